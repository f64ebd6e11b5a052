"""A load: everything that one call read, grouped into runs and ready to be written."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

import polars as pl

from ciintel_analytics.ingest.records import Records
from ciintel_analytics.model.frames import COMMIT_FILES, COMMITS

SELECTIONS = pl.Schema(
    {
        **dict.fromkeys(("base_sha", "head_sha", "language", "package", "name", "import_path"), pl.String),
        "count": pl.Int32,
    }
)


def selection_rows(base_sha: str | None, head_sha: str, tests: Iterable[tuple[object, ...]]) -> pl.DataFrame:
    """A selection as it is stored, from each test's other columns. A selection of nothing is one row with no name."""
    rows = [(base_sha, head_sha, *test) for test in tests] or [(base_sha, head_sha, *[None] * (len(SELECTIONS) - 2))]
    return pl.DataFrame(rows, SELECTIONS, orient="row")


def content_id(*fields: object) -> str:
    """An id that depends on nothing but these values, so that it is the same in every store."""
    text = "\0".join("" if value is None else str(value) for value in fields)
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


@dataclass(eq=False)
class Part:
    """One report's share of a run."""

    code: int
    """Marks its rows in `Load.records`."""
    source: str
    digest: str
    attempt: int = 1
    attempt_is_stated: bool = True
    """False where it is merely the attempt of the CI job that loads the file."""
    errors: list[tuple[str, str]] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    suite: str
    variant: str
    commit_sha: str | None
    run: str
    branch: str | None = None
    default_branch: str | None = None
    pull_request: str | None = None
    head_sha: str | None = None
    fork_point: str | None = None
    repository_url: str | None = None
    started_at: datetime | None = None
    seen_at: datetime | None = None
    """Orders a run whose files give no time."""
    named: bool = True
    """False where `run` is made from the content."""
    time_is_stated: bool = False
    """True where a run.json gives the time, which then tells runs with the same content apart."""
    twin_id: str | None = None
    """A stored run with the same bytes. With no commit or time in them, that may be this run or an older one."""
    control: bool = False
    metadata: set[tuple[str, str]] = field(default_factory=set)
    parts: list[Part] = field(default_factory=list)

    @property
    def run_id(self) -> str:
        return content_id(self.suite, self.variant, self.commit_sha, self.run)


DESCRIPTION = pl.Schema(
    {
        **dict.fromkeys(("run_id", "run", "suite", "variant", "commit_sha", "branch", "default_branch"), pl.String()),
        **dict.fromkeys(("pull_request", "head_sha", "fork_point", "repository_url"), pl.String()),
        **dict.fromkeys(("started_at", "seen_at"), pl.Datetime("us", "UTC")),
    }
)


def describe(runs: Iterable[Run]) -> pl.DataFrame:
    return pl.DataFrame([[getattr(run, column) for column in DESCRIPTION] for run in runs], DESCRIPTION, orient="row")


@dataclass
class Load:
    records: Records = field(default_factory=Records)
    runs: list[Run] = field(default_factory=list)
    commits: list[pl.DataFrame] = field(default_factory=lambda: [COMMITS.to_frame()])
    commit_files: list[pl.DataFrame] = field(default_factory=lambda: [COMMIT_FILES.to_frame()])
    selections: list[pl.DataFrame] = field(default_factory=lambda: [SELECTIONS.to_frame()])
    part_codes: Iterator[int] = field(default_factory=count)
    """The codes that no part has yet."""
    files: int = 0
    passed_over: int = 0
    bad: list[str] = field(default_factory=list)
    """With --skip-bad: why each run that was left out was left out."""
    empty_shards: list[str] = field(default_factory=list)
    """Folders with a run.json and no report."""
    notes: list[str] = field(default_factory=list)
    merging: bool = False
    """It comes from an export, whose runs other stores have accepted already."""

    @property
    def has_errors(self) -> bool:
        return any(part.errors for run in self.runs for part in run.parts)
