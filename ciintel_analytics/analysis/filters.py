"""Turn the flags that listings take into a `Scope`, and say what exists when one matches nothing."""

from difflib import get_close_matches

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.patterns import quota_under
from ciintel_analytics.model.periods import When, start_of
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.settings import Golden

_MOST_TESTS = 500


class Filters(Struct, frozen=True):
    """The flags that every listing takes, as the caller gave them. No branch means the default branch."""

    suite: str | None = None
    variant: str | None = None
    branch: str | None = None
    since: When | None = None


def scope_of(session: Session, filters: Filters) -> Scope:
    runs = session.database.frame(
        "SELECT suite, variant, branch, max(started_at) AS newest FROM run_facts GROUP BY ALL"
    )
    for column, value in (("suite", filters.suite), ("variant", filters.variant), ("branch", filters.branch)):
        if value is not None and (column, value) != ("branch", EVERY_BRANCH):
            if value not in runs[column].to_list():
                known = listed(runs[column].drop_nulls())
                raise CiintelError(f"No stored run has the {column} {value!r}. What exists: {known}.")
            runs = runs.filter(pl.col(column) == value)
    last = runs.select(pl.col("newest").max()).item()
    start = start_of(filters.since, last)
    if start and (last is None or last < start):
        exists = f"The newest started at {last:%Y-%m-%d %H:%M} UTC" if last else "None has a start time"
        raise CiintelError(f"No stored run started since {start:%Y-%m-%d %H:%M}. {exists}.")
    return Scope(filters.suite, filters.variant, filters.branch, start)


def checked_order(session: Session, scope: Scope, fewest_runs: int = 0, widen: bool = False) -> Scope:
    """Say what a verdict over a scope rests on, where that is less than git order over enough runs.

    With `widen`, a scope that holds no run becomes one of every branch.
    """
    series = session.ask("series", scope)
    if series.is_empty():
        branches = filter(None, session.database.column("SELECT DISTINCT branch FROM run_facts"))
        advice = "Showing every branch." if widen else "Give --branch, or set default_branch in ciintel.toml."
        log.warning("No run of the default branch matches. Stored branches: %s. %s", listed(branches), advice)
        return replace(scope, branch=EVERY_BRANCH) if widen else scope
    if by_time := series.filter(pl.col("runs") > 1)["by_time"].sum():
        log.warning(
            "%d of %d runs are ordered by time, as their git ancestry is unknown.", by_time, series["runs"].sum()
        )
    if short := [f"{label} ({runs})" for label, runs in series.select("label", "runs").rows() if runs < fewest_runs]:
        log.warning("Too little history to be sure, at under %d runs: %s.", fewest_runs, listed(short))
    return scope


def with_golden(session: Session, scope: Scope, golden: Golden) -> Scope:
    if not golden:
        return scope
    tests = session.database.frame("FROM test_facts").select("test_id", quota=quota_under(golden)).drop_nulls()
    return replace(scope, golden_ids=tuple(tests["test_id"]), golden_quotas=tuple(tests["quota"]))


def with_name(session: Session, scope: Scope, name: str) -> Scope:
    scope = replace(scope, name=name)
    found = session.query("SELECT name FROM wanted_tests", scope)["name"]
    if found.is_empty():
        names = session.database.frame("SELECT DISTINCT name FROM test_facts ORDER BY ALL")["name"].to_list()
        close = get_close_matches(name, names[:20_000], 5)
        hint = f"The closest: {listed(close)}" if close else f"Some that exist: {listed(names[:5])}"
        raise CiintelError(f"No test's name holds {name!r}. {hint}.")
    if len(found) > _MOST_TESTS:
        raise CiintelError(
            f"{len(found):,} tests match {name!r}, such as {listed(found.head(3))}. Give more of the name."
        )
    return scope


def checked_limit(limit: int | None, flag: str = "--limit") -> int | None:
    if limit is not None and limit < 0:
        raise CiintelError(f"{flag} cannot be negative.")
    return limit or None


def first(rows: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    return rows.head(checked_limit(limit) or len(rows))


def newest(trend: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """At most so many rows of a trend: the newest, shared out between its suites, variants and graders."""
    age = pl.int_range(pl.len(), 0, -1).over(key for key in ("suite", "variant", "grader") if key in trend)
    return trend.filter(age.rank("ordinal") <= limit) if limit and len(trend) else trend
