"""Runs, the parts that they are made of, and what sources say about them."""

import hashlib
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec import Struct, structs

from ciintel_analytics.model.grading import METADATA_KEY

Pairs = tuple[tuple[str, str], ...]
DEFAULT_SUITE = "default"


def content_id(*fields: object) -> str:
    """An id that depends on nothing but these values, so that it is the same in every store."""
    text = "\0".join("" if value is None else str(value) for value in fields)
    return hashlib.blake2b(text.encode(), digest_size=8).hexdigest()


class Series(NamedTuple):
    """One suite on one variant."""

    suite: str
    variant: str


class RunError(NamedTuple):
    """A failure outside any test."""

    scope: str
    """The package or file that it happened in, or the empty string."""
    message: str


MERGED_UNNAMED = ("tested", "a merge of this commit")
"""In the metadata of a run that tested a merge which its CI system does not name."""

FAILED_RUNNER = "the runner's exit code"
"""The scope of an error that nothing else tells of."""
UNFINISHED_EVAL = "an unfinished eval"
NEVER_EXCUSED = (FAILED_RUNNER, UNFINISHED_EVAL)
"""What such a run would have shown is unknown, so the same error on the base excuses nothing."""


class UnreadFiles(NamedTuple):
    """How many files of an input were not read."""

    passed_over: int = 0
    """They are plainly no reports."""
    ignored: int = 0
    """They match `--ignore`."""


class ChangedFile(NamedTuple):
    path: str
    old_path: str | None = None
    """Its name before a rename."""
    added: int | None = None
    deleted: int | None = None


class Shard(NamedTuple):
    """One job's share of one attempt of a run."""

    attempt: int
    job: str
    """Tells it from the attempt's other shards: its name, else its reports' digests, else its folder."""
    name: str | None
    folder: str | None
    """That of its run.json, from where the folders of its load part."""
    reported: bool
    wall_ms: float | None
    exit_code: int | None


class RunFacts(Struct, frozen=True, kw_only=True):
    """What one source says about a run: flags, a run.json, a report or a CI system. None is "does not say"."""

    suite: str | None = None
    variant: str | None = None
    run: str | None = None
    attempt: int | None = None
    commit_sha: str | None = None
    branch: str | None = None
    default_branch: str | None = None
    pull_request: str | None = None
    head_sha: str | None = None
    fork_point: str | None = None
    repository_url: str | None = None
    started_at: datetime | None = None
    changes: tuple[ChangedFile, ...] | None = None
    """From the fork point to the tested commit."""
    shard: str | None = None
    wall_ms: float | None = None
    exit_code: int | None = None
    run_error: str | None = None
    """Why its runner failed, where the reports do not show that."""
    metadata: Pairs = ()

    def over(self, weaker: RunFacts) -> RunFacts:
        """These facts, and the weaker source's where this one does not say."""
        if weaker == _SILENT or self == _SILENT:
            return self if weaker == _SILENT else weaker
        said = {key: value for key, value in structs.asdict(self).items() if value is not None}
        return structs.replace(weaker, **said | {"metadata": tuple(dict(weaker.metadata + self.metadata).items())})


_SILENT = RunFacts()


class Details(Struct, frozen=True):
    """The version of a table's tokens, cost and messages, which a later load of the same run can correct."""

    version: str
    """The columns that the table has, with commas between, then a colon and a checksum."""
    loaded_at: datetime

    @classmethod
    def of(cls, columns: Iterable[str], *content: object) -> Details:
        return cls(f"{','.join(sorted(columns))}:{content_id(*content)}", datetime.now(UTC))

    @property
    def columns(self) -> set[str]:
        return set(self.version.partition(":")[0].split(","))


class Part(Struct, frozen=True):
    """One report's share of a run."""

    code: int
    """Marks its rows among the records of a load."""
    source: str
    digest: str
    """Tells it from the run's other parts."""
    attempt: int = 1
    attempt_is_stated: bool = True
    """False where it is merely the attempt of the CI job that loads the file."""
    errors: tuple[RunError, ...] = ()
    job: str | None = None
    """That of its `Shard`."""
    details: Details | None = None
    part_id: str | None = None
    """Set where it has been stored before."""


class Run(Struct, frozen=True):
    """One execution of a suite on a variant."""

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
    """The comparison arm of another run. A gate never judges it."""
    is_eval: bool = False
    """It has just been read from an eval tool's file."""
    branch_from_table: bool = False
    """A table names its branch or pull request, so loading that again can correct them."""
    metadata: Pairs = ()
    changes: tuple[ChangedFile, ...] = ()
    shards: tuple[Shard, ...] = ()
    parts: tuple[Part, ...] = ()

    @property
    def run_id(self) -> str:
        return content_id(self.suite, self.variant, self.commit_sha, self.run)

    @property
    def grading(self) -> str | None:
        """The flags that decided which of its trials passed."""
        return dict(self.metadata).get(METADATA_KEY)

    @property
    def series(self) -> Series:
        return Series(self.suite, self.variant)
