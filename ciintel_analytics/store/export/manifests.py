"""Which of an export's files count. docs/sharing.md describes the layout for other readers."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.readers.export import MANIFESTS
from ciintel_analytics.store.masking import FIRST_MASKED_FORMAT
from ciintel_analytics.store.tables import EXPORTED

VERSION = 2


class _Versioned(msgspec.Struct):
    version: int


class Manifest(_Versioned):
    """One export call. It is written last, and files that no manifest lists do not count."""

    files: dict[str, int]
    """Sizes in bytes, by path from the export's root."""


class Listed(NamedTuple):
    files: dict[str, list[str]]
    """Each table's files."""
    is_masked: bool
    """No release that stored secrets wrote any of them."""


def listed_files(
    folder: str, manifests: Iterable[tuple[str, bytes]], size_of: Callable[[str], int | None] | None = None
) -> Listed:
    """From the manifests' names and contents."""
    is_masked = True
    sizes: dict[str, int] = {}
    for name, content in manifests:
        try:
            if (version := msgspec.json.decode(content, type=_Versioned).version) > VERSION:
                raise CiintelError(
                    f"{folder} holds an export of format {version}, and this release reads up to {VERSION}. "
                    "Upgrade ciintel-analytics."
                )
            is_masked &= version >= FIRST_MASKED_FORMAT
            sizes |= msgspec.json.decode(content, type=Manifest).files
        except msgspec.DecodeError as error:
            raise CiintelError(f"{name}: the manifest is damaged ({error}). Copy the export again.") from None
    tables: dict[str, list[str]] = {table: [] for table in EXPORTED}
    for path, size in sorted(sizes.items()):
        table = path.partition("/")[0]
        if table not in tables or ".." in path or "\\" in path or any(mark in path for mark in "*?[{"):
            raise CiintelError(f"{folder}: a manifest lists {path}, which is no part of an export. Export again.")
        if size_of and size_of(path) != size:
            raise CiintelError(f"{folder}: the export is incomplete: {path} is missing or cut short. Copy it again.")
        tables[table].append(path)
    return Listed(tables, is_masked)


def local_files(folder: Path, may_be_empty: bool = False) -> Listed:
    def size_of(path: str) -> int | None:
        return (folder / path).stat().st_size if (folder / path).is_file() else None

    manifests = [(str(path), path.read_bytes()) for path in sorted(folder.glob(f"{MANIFESTS}/*.json"))]
    listed = listed_files(str(folder), manifests, size_of)
    tables = listed.files
    if may_be_empty:
        return listed
    if not manifests:
        raise unfinished(str(folder))
    on_disk = {path.relative_to(folder).as_posix() for table in tables for path in folder.glob(f"{table}/**/*.parquet")}
    if strays := on_disk.difference(*tables.values()):
        log.warning("%s: %d file(s) of an unfinished export are left out. Export or copy again.", folder, len(strays))
    return listed


def unfinished(folder: str) -> CiintelError:
    return CiintelError(f"{folder} holds no finished export. Run `ciintel-analytics export`, or copy the folder again.")
