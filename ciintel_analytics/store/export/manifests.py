"""A segment's manifest: what it says, and what its name says."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.runs import content_id
from ciintel_analytics.readers.export import MANIFESTS
from ciintel_analytics.store.export.checksums import checksum, checksum_in, matches
from ciintel_analytics.store.tables import EXPORTED

VERSION = 2
INDEX = "index"
_NAME = re.compile(r".*-(?P<first>[0-9]{8}T[0-9]{6})-(?P<last>[0-9]{8}T[0-9]{6})(?:-(?P<mark>compacted|\w{8}))?\.json")
_OWN_FILE = re.compile(rf"(?:(?:{'|'.join(EXPORTED)})(?:/month=[\w-]+)?|{INDEX}/\w+)/[0-9a-f]{{32}}[\w-]*\.parquet")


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
    """When the first and the last of some runs started, and a hash of each of their names."""

    first: str
    last: str
    builds: frozenset[str]

    @classmethod
    def of(cls, runs: pl.DataFrame) -> Span:
        times = runs.select(pl.coalesce("started_at", "seen_at").dt.strftime("%Y%m%dT%H%M%S").sort()).to_series()
        first, last = times.drop_nulls().gather([0, -1]) if times.count() else ["00000000T000000"] * 2
        return cls(first, last, frozenset(content_id(name)[:8] for name in runs["run"].unique()))


class Unfinished(Exception):
    """A manifest that is cut short."""


def named(manifest: Manifest, span: Span) -> tuple[str, bytes]:
    """Its path and content. A writer sees by the name alone whether a segment can hold its runs."""
    content = msgspec.json.encode(manifest, order="sorted")
    ending = "-compacted" if manifest.replaces else f"-{min(span.builds)}" if len(span.builds) == 1 else ""
    return f"{MANIFESTS}/{checksum(content)}-{span.first}-{span.last}{ending}.json", content


def may_overlap(path: str, span: Span) -> bool:
    """The shards of one build can differ in their times, so a segment of one build goes by its name."""
    if not (name := _NAME.fullmatch(path)):
        return True
    if name["mark"] not in (None, "compacted"):
        return name["mark"] in span.builds
    return name["first"] <= span.last and name["last"] >= span.first


def days_of(paths: Iterable[str]) -> str | None:
    """In words, when the runs of some segments started."""
    times = sorted(name[end] for path in paths if (name := _NAME.fullmatch(path)) for end in ("first", "last"))
    days = [f"{time[:4]}-{time[4:6]}-{time[6:8]}" for time in times if not time.startswith("0000")]
    return " to ".join(dict.fromkeys([days[0], days[-1]])) if days else None


def is_own_file(path: str) -> bool:
    """Anything else, such as another export in a folder of this one, is not ours to read or to delete."""
    return bool(_OWN_FILE.fullmatch(path))


def is_compacted(path: str) -> bool:
    return bool((name := _NAME.fullmatch(path)) and name["mark"] == "compacted")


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
        if not is_own_file(file):
            raise ValueError(f"{path} lists {file}, which is no part of an export")
    return manifest
