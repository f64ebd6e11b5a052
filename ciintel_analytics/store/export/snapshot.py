"""An export as it stood at one moment: checked copies of its files, which a compaction cannot take away."""

import os
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.export.checksums import checksum_in, file_checksum
from ciintel_analytics.store.export.folders import Folder
from ciintel_analytics.store.export.manifests import Span
from ciintel_analytics.store.export.survey import Survey, segment_names, survey

_TRIES = 20
_HASHERS = min(8, os.cpu_count() or 1)


class Snapshot(Struct, frozen=True):
    survey: Survey
    copies: Path
    """A folder of this process's own."""

    def local(self, path: str) -> Path:
        return _copy_of(path, self.copies)

    def distinct(self, paths: Iterable[str]) -> list[Path]:
        """Builds mostly list the same tests, and files that are alike are read once."""
        return list(dict.fromkeys(map(self.local, paths)))


@contextmanager
def snapshot(folder: Folder, span: Span | None = None, tables: Collection[str] | None = None) -> Iterator[Snapshot]:
    """Of the whole export, or of some `tables` of the segments that can hold runs of a `span`."""
    with tempfile.TemporaryDirectory(prefix="ciintel-") as copies:
        try:
            taken = Snapshot(_settled(folder, Path(copies), span, tables), Path(copies))
        except OSError as error:
            raise CiintelError(
                f"{folder.name} cannot be read: {error}. Check its permissions, and the space in TMPDIR."
            ) from None
        yield taken


def _settled(folder: Folder, copies: Path, span: Span | None, tables: Collection[str] | None) -> Survey:
    spoilt: set[str] = set()
    for tried in range(_TRIES):
        with suppress(FileNotFoundError):
            found = survey(folder, span, spoilt)
            while wrong := _copied(folder, found, copies, tables):
                spoilt |= wrong
                found = survey(folder, span, spoilt)
            # A listing that a compaction overtook can lack both a segment and its replacement.
            now = found.names if span else segment_names(folder)
            if found.names <= now and not any(map(manifests.is_compacted, now - found.names)):
                return found
        time.sleep(0.05 * tried)
    raise CiintelError(f"{folder.name}: its files keep vanishing as they are read. Try again after the compaction.")


def _copied(folder: Folder, found: Survey, copies: Path, tables: Collection[str] | None) -> set[str]:
    """Copy the files that count, and return those that do not match their checksums."""
    paths = [path for table, own in found.files.items() if tables is None or table in tables for path in own]
    lacking = {copy: path for path in paths if not (copy := _copy_of(path, copies)).exists()}

    def spoilt_among(some: list[Path]) -> list[Path]:
        return [copy for copy in some if file_checksum(copy) != copy.stem]

    spoilt = order = list(lacking)
    try:
        folder.each(lambda copy: folder.copy(lacking[copy], copy), order)
        with ThreadPoolExecutor(_HASHERS) as pool:
            shares = pool.map(spoilt_among, [order[first::_HASHERS] for first in range(_HASHERS)])
            spoilt = [copy for share in shares for copy in share]
    finally:  # only checked copies may stay for the next try
        for copy in spoilt:
            copy.unlink(missing_ok=True)
    return {lacking[copy] for copy in spoilt}


def _copy_of(path: str, copies: Path) -> Path:
    return copies / f"{checksum_in(path)}.parquet"
