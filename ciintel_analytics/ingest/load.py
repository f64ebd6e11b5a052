"""A load: everything that one call read, grouped into runs and ready to be written."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec import Struct, field

from ciintel_analytics.ingest.changes import Changes
from ciintel_analytics.ingest.records import Records
from ciintel_analytics.model.frames import SELECTIONS
from ciintel_analytics.model.runs import Run, UnreadFiles
from ciintel_analytics.model.selection import SelectedTest


class Rows(NamedTuple):
    """Rows for a small table. The table and its columns are named as in an export."""

    table: str
    frame: pl.DataFrame


class Load(Struct, frozen=True):
    runs: tuple[Run, ...] = ()
    records: Records = field(default_factory=Records)
    rows: tuple[Rows, ...] = ()
    exports: tuple[Path | str, ...] = ()
    """Folders and buckets that the store reads for itself."""
    unread: UnreadFiles = UnreadFiles()
    bad: tuple[str, ...] = ()
    """With --skip-bad: why each run that was left out was left out."""
    empty_runs: tuple[str, ...] = ()
    """The folders whose run.json describes a run that has no report at all."""
    notes: tuple[str, ...] = ()
    changes: tuple[Changes, ...] = ()
    """Tables of changed files, which may name stored runs too."""
    merging: bool = False
    """Its runs come from a store or an export, so they have been accepted before."""


def selection_rows(base_sha: str | None, head_sha: str, repetitions: Mapping[SelectedTest, int]) -> Rows:
    """A selection as it is stored. A selection of nothing is one row with no name."""
    tests = [{**vars(test), "count": count} for test, count in repetitions.items()]
    change = {"base_sha": base_sha, "head_sha": head_sha}
    return Rows("selections", pl.DataFrame([change | test for test in tests or [{}]], SELECTIONS))
