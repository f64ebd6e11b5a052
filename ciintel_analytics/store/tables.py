"""Every table of a store, described once. The schema, pruning, export and merging all follow from this file.

An id comes from content, and is the same in every store. A key is one store's small number for it, which compresses.
Where a stored row has a key, an exported row has the id.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import polars as pl
from msgspec import Struct, field

from ciintel_analytics.model import frames
from ciintel_analytics.model.frames import MEASURES, STATUS, TIME, texts

Columns = Mapping[str, pl.DataType]
_INTEGER, _BIGINT, _BOOLEAN = pl.Int32(), pl.Int64(), pl.Boolean()
_FREE_TEXT = {"classname", "name", "file", "title", "message", "scope", "value", "grader", "tag", "shard", "branch"}
_FREE_TEXT |= {"repository_url", "project_url"}


class Parent(NamedTuple):
    """Pruning keeps a row for as long as this table has a row with the same key."""

    table: str
    key: str


class Table(Struct, frozen=True, eq=False):
    name: str
    columns: Columns
    parent: Parent | None = None
    exported_as: str | None = None
    """Its folder in an export. None for a summary, which sql/<name>.sql works out from the results."""
    key: str | None = None
    """The column by which other tables refer to its rows."""
    identity: tuple[str, ...] = ()
    """Rows that agree in these columns (by default, all) are one."""
    keeps: Literal["least", "greatest"] = "least"
    """Which of their other values that one row has."""
    preferred: str | None = None
    """Of rows that are one, that with the greatest value in this column stands whole instead."""
    sorted_by: tuple[str, ...] = ()
    """The order in which its rows get their keys, and compress best."""
    by_month: bool = False
    """It grows with the results, so an export splits it by month, and queries leave it in its files."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    """As SQL. Any other column defaults to NULL."""
    store_only: tuple[str, ...] = ()
    export_only: Columns = field(default_factory=dict)

    @property
    def free_text(self) -> list[str]:
        """The columns that people or their tests wrote, in which a secret could stand."""
        return [name for name, kind in self.columns.items() if name in _FREE_TEXT and kind == pl.String]

    @property
    def is_summary(self) -> bool:
        return self.exported_as is None

    @property
    def exported_columns(self) -> dict[str, pl.DataType]:
        kept = {name: kind for name, kind in self.columns.items() if name not in (self.key, *self.store_only)}
        ids = texts(*(id_of(name) for name in kept if name in KEYED))
        values = {name: pl.String() if kind == STATUS else kind for name, kind in kept.items() if name not in KEYED}
        return {**ids, **values, **self.export_only}

    @property
    def file_columns(self) -> dict[str, pl.DataType]:
        """A big table's files also have the keys of the store that wrote them, which an index gives a meaning."""
        return self.exported_columns | {
            name: kind for name, kind in self.columns.items() if self.by_month and name in KEYED
        }


def id_of(key: str) -> str:
    return key.removesuffix("_key") + "_id"


def _integers(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, _INTEGER)


_OF_RUN, _OF_PART = Parent("run_facts", "run_key"), Parent("parts", "part_key")
_MARKS = {"golden": _BOOLEAN, "cached": _BOOLEAN}

RUNS = Table(
    "run_facts",
    {"run_key": _INTEGER, **frames.RUNS},
    None,
    "runs",
    key="run_key",
    identity=("run_id",),
    sorted_by=("started_at",),
)

# `executed` counts the part's tests that were not skipped. `details` and `loaded_at` say which version of a table's
# tokens, cost and messages it has.
PARTS = Table(
    "parts",
    {"part_key": _INTEGER, "part_id": pl.String(), **_integers("run_key", "build_attempt")}
    | {"digest": pl.String(), "executed": _INTEGER, **texts("job", "details"), "loaded_at": TIME},
    _OF_RUN,
    "parts",
    key="part_key",
    identity=("run_key", "build_attempt", "digest"),
    preferred="loaded_at",
    export_only=texts("results_file", "attempts_file"),
)

# A result with one attempt is that attempt, and names its part. The others have rows in attempt_facts.
RESULTS = Table(
    "result_facts",
    {**_integers("run_key", "test_key", "part_key"), "status": STATUS, "attempts": _INTEGER, "flaky": _BOOLEAN}
    | {**_MARKS, **MEASURES},
    _OF_RUN,
    "results",
    by_month=True,
    defaults={"attempts": "1", "flaky": "false", "golden": "false", "cached": "false"},
    export_only=texts("classname", "name"),
)

# `verdict` is what the attempt says about its result, and NULL where a retry in its own report replaced it.
ATTEMPTS = Table(
    "attempt_facts",
    _integers("run_key", "test_key", "part_key", "build_attempt", "ordinal", "trial")
    | {"status": STATUS, "verdict": STATUS, **_MARKS, **MEASURES},
    _OF_RUN,
    "attempts",
    by_month=True,
    store_only=("build_attempt",),
)

TESTS = Table(
    "test_facts",
    {"test_key": _INTEGER, **frames.TESTS},
    Parent("result_facts", "test_key"),
    "tests",
    key="test_key",
    identity=("test_id",),
    sorted_by=("classname", "name"),
)

ERRORS = Table("error_facts", {"part_key": _INTEGER, **texts("scope", "message")}, _OF_PART, "run_errors")

SHARDS = Table(
    "shard_facts",
    {**_integers("run_key", "build_attempt"), **texts("job", "shard", "folder")}
    | {"reported": _BOOLEAN, "wall_ms": pl.Float64(), "exit_code": _BIGINT},
    _OF_RUN,
    "shards",
    identity=("run_key", "build_attempt", "job"),
    keeps="greatest",
)

GRADES = Table(
    "grade_facts",
    {**_integers("part_key", "test_key"), **frames.GRADES},
    _OF_PART,
    "grader_scores",
    identity=("part_key", "test_key", "trial", "grader"),
)

TABLES = (
    RUNS,
    PARTS,
    RESULTS,
    ATTEMPTS,
    TESTS,
    ERRORS,
    Table("metadata_facts", {"run_key": _INTEGER, **texts("key", "value")}, _OF_RUN, "run_metadata"),
    Table(
        "change_facts",
        {"run_key": _INTEGER, **frames.CHANGED_FILE},
        _OF_RUN,
        "run_changes",
        identity=("run_key", "path"),
    ),
    SHARDS,
    GRADES,
    Table("tag_facts", {"test_key": _INTEGER, "tag": pl.String()}, Parent("test_facts", "test_key"), "test_tags"),
    # What has been downloaded from a CI system. It outlives its runs, so that pruned ones do not come back.
    Table("download_facts", frames.DOWNLOADS, None, "downloads"),
    # A selection of nothing is one row with no name.
    Table("selection_facts", frames.SELECTIONS, None, "selections", defaults={"strategy": "'edited'"}),
    # A commit that is known only by its parents gives way to one with dates, and paths to those with line counts.
    Table("commits", frames.COMMITS, None, "commits", identity=("commit_sha",), preferred="committer_date"),
    Table(
        "commit_files", frames.COMMIT_FILES, None, "commit_files", identity=("commit_sha", "path"), preferred="added"
    ),
    Table(
        "outcome_words",
        _integers("run_key", "word") | dict.fromkeys(("passes", "failures", "red", "repeated", "replayed"), _BIGINT),
        _OF_RUN,
    ),
    Table(
        "run_totals",
        {"run_key": _INTEGER, **dict.fromkeys(("tests", "passed", "failed", "skipped", "flaky"), _BIGINT)}
        | {
            "duration_ms": pl.Float64(),
            "score_sum": pl.Float64(),
            "scored": _BIGINT,
            "tokens": _BIGINT,
            "cost": pl.Float64(),
        },
        _OF_RUN,
    ),
)
"""Each comes after its parent."""

KEYED = {table.key: table for table in TABLES if table.key}
EXPORTED = {table.exported_as: table for table in TABLES if table.exported_as}
BIG = {name: table for name, table in EXPORTED.items() if table.by_month}
SMALL = {name: table for name, table in EXPORTED.items() if not table.by_month}
SUMMARIES = tuple(table for table in TABLES if table.is_summary)
