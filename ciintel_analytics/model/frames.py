"""The columns of the frames that pass between folders. The store builds its tables from these."""

from collections import defaultdict
from collections.abc import Iterable

import polars as pl

from ciintel_analytics.model.runs import Run
from ciintel_analytics.model.status import STATUSES

STATUS = pl.Enum(STATUSES)
TIME = pl.Datetime("us", "UTC")


def texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


COMMITS = pl.Schema(
    {
        "commit_sha": pl.String(),
        "parent_shas": pl.List(pl.String),
        **texts("author_name", "author_email"),
        "author_date": TIME,
        **texts("committer_name", "committer_email"),
        "committer_date": TIME,
        "message": pl.String(),
    }
)
CHANGED_FILE = pl.Schema({**texts("path", "old_path"), "added": pl.Int32(), "deleted": pl.Int32()})
COMMIT_FILES = pl.Schema({"commit_sha": pl.String(), **CHANGED_FILE})

RUNS = pl.Schema(
    {
        **texts("run_id", "run", "suite", "variant", "commit_sha", "branch", "default_branch", "pull_request"),
        **texts("head_sha", "fork_point", "repository_url"),
        "started_at": TIME,
        "seen_at": TIME,
    }
)
TESTS = pl.Schema(texts("test_id", "classname", "name", "file", "title"))
MEASURES = pl.Schema(
    {
        "duration_ms": pl.Float64(),
        "score": pl.Float64(),
        "tokens": pl.Int64(),
        "message": pl.String(),
        "cost": pl.Float64(),
    }
)
"""What is known of an attempt beside its status. store/sql/folded.sql says how each adds up to a result's."""
DETAILS = ("tokens", "cost", "message")
"""The measures that do not tell one run of a table from another."""
GRADES = pl.Schema({"trial": pl.Int32(), "grader": pl.String(), "score": pl.Float64(), "passed": pl.Boolean()})
SELECTIONS = pl.Schema(
    {
        **texts("base_sha", "head_sha", "language", "package", "name", "import_path"),
        "count": pl.Int32(),
        **texts("strategy", "suite", "variant", "test_id"),
        "shard": pl.Int32(),
    }
)
"""The last four are for a strategy that picks stored tests, and not declarations in source files."""

DOWNLOADS = pl.Schema(
    texts(
        "project_url", "artifact", "digest", "outcome", "workflow", "label", "suite", "variant", "build", "pull_request"
    )
)
"""What became of each artifact that was fetched, and where its label was filed. A build that is done has a row too."""


def frame_of(runs: Iterable[Run]) -> pl.DataFrame:
    return pl.DataFrame([[getattr(run, column) for column in RUNS] for run in runs], RUNS, orient="row")


def runs_in(frame: pl.DataFrame, metadata: pl.DataFrame | None = None) -> list[Run]:
    """`metadata` has run_id, key and value."""
    pairs = defaultdict(list)
    for run_id, key, value in () if metadata is None else metadata.sort(pl.all()).iter_rows():
        pairs[run_id].append((key, value))
    described = frame.select(RUNS.names()).iter_rows(named=True)
    return [Run(metadata=tuple(pairs[row.pop("run_id")]), **row) for row in described]
