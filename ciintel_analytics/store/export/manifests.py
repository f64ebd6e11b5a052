"""A segment's manifest: what it says, and what its name says."""

import re
from datetime import datetime
from typing import NamedTuple

import msgspec

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers.export import MANIFESTS
from ciintel_analytics.store.export.checksums import checksum, checksum_in, matches
from ciintel_analytics.store.tables import EXPORTED

VERSION = 2
INDEX = "index"
_NAME = re.compile(r".*-(?P<first>[0-9]{8}T[0-9]{6})-(?P<last>[0-9]{8}T[0-9]{6})(?P<compacted>-compacted)?\.json")
_PLAIN_PATH = re.compile(r"\w+(/[\w=-]+)+\.parquet")


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class Manifest(_Versioned, frozen=True, omit_defaults=True):
    files: dict[str, int]
    """Sizes in bytes, by path."""
    replaces: tuple[str, ...] = ()
    """The manifests of the segments that this one was compacted from."""
    index_format: int | None = None
    """The store format whose keys and summaries its index holds."""


class Span(NamedTuple):
    """When the first and the last run of a segment started."""

    first: str
    last: str

    @classmethod
    def between(cls, first: datetime | None, last: datetime | None) -> "Span":
        return cls(*(f"{time.year:04}{time:%m%dT%H%M%S}" if time else "00000000T000000" for time in (first, last)))


class Unfinished(Exception):
    """A manifest that is cut short."""


def named(manifest: Manifest, span: Span) -> tuple[str, bytes]:
    """Its path and content. A writer sees by the name alone whether a segment can hold its runs."""
    content = msgspec.json.encode(manifest, order="sorted")
    ending = "-compacted" if manifest.replaces else ""
    return f"{MANIFESTS}/{checksum(content)}-{span.first}-{span.last}{ending}.json", content


def may_overlap(path: str, span: Span) -> bool:
    return not (name := _NAME.fullmatch(path)) or (name["first"] <= span.last and name["last"] >= span.first)


def is_compacted(path: str) -> bool:
    return bool((name := _NAME.fullmatch(path)) and name["compacted"])


def is_self_contained(path: str) -> bool:
    """A segment of format 1 left out the tests that an earlier one had listed."""
    return bool(_NAME.fullmatch(path))


def table_of(path: str) -> str:
    """A table's folder, such as `results` or `index/keys`."""
    return path.rpartition("/")[0] if path.startswith(INDEX) else path.partition("/")[0]


def parsed(folder: str, path: str, content: bytes) -> Manifest:
    """A manifest that cannot be trusted raises ValueError."""
    try:
        version = msgspec.json.decode(content, type=_Versioned).version
    except msgspec.DecodeError as error:
        if "truncated" in str(error) and not is_compacted(path):
            raise Unfinished from None
        raise ValueError(f"{path} cannot be read") from None
    if checksum_in(path) and not matches(path, content):
        raise ValueError(f"{path} does not match its checksum")
    if version > VERSION:
        raise CiintelError(
            f"{folder} holds an export of format {version}, and this release reads up to {VERSION}. "
            "Upgrade ciintel-analytics."
        )
    try:
        manifest = msgspec.json.decode(content, type=Manifest)
    except msgspec.DecodeError as error:
        raise ValueError(f"{path} is no manifest: {error}") from None
    for file in manifest.files:
        if not (_PLAIN_PATH.fullmatch(file) and checksum_in(file) and file.partition("/")[0] in (*EXPORTED, INDEX)):
            raise ValueError(f"{path} lists {file}, which is no part of an export")
    return manifest
