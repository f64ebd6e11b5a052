"""What a query covers."""

from datetime import datetime

import polars as pl
from msgspec import Struct


class Unstored(Struct, frozen=True, eq=False):
    """A run, and commits, that take a place in the order of the stored runs."""

    run: pl.DataFrame
    """One row of runs_to_order."""
    commits: pl.DataFrame | None


class Scope(Struct, frozen=True, eq=False):
    """Each field is a parameter of the SQL files, under its own name. None is no limit."""

    suite: str | None = None
    variant: str | None = None
    branch: str | None = None
    """None is the default branch."""
    since: datetime | None = None
    """Limits the rows of an answer, which still rests on the whole history."""
    evidence_since: datetime | None = None
    """Limits the runs that an answer rests on."""
    evidence_until: datetime | None = None
    """Leaves out the witnesses that started later."""
    judged_ids: tuple[str, ...] = ()
    """The runs that a gate judges, which are no evidence about themselves."""
    last_order: int | None = None
    """Leaves out the runs that come later in git order."""
    wanted_runs: pl.DataFrame | None = None
    """Exactly these rows of that step, whatever the fields above say."""
    unstored: Unstored | None = None
    name: str | None = None
    """A test's name, or part of one."""
    test_ids: tuple[str, ...] | None = None
    golden_ids: tuple[str, ...] = ()
    """The tests that a pattern marks as golden."""
    golden_quotas: tuple[float, ...] = ()
    """For each of those, the share of its trials that must pass."""
    newest_runs: int | None = None
    """Limits the runs of each series in which measures are followed."""
    whole_suites: bool = False
    """Measures are followed only for suites, and not for each task."""
