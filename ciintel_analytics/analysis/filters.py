"""Check the filters that every listing takes, and say what exists when one matches nothing."""

import re
from datetime import date, datetime, timedelta
from difflib import get_close_matches

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.phrases import listed

When = str | date | datetime | timedelta
"""A date, or a span such as `30d` that counts back from the newest stored run."""

_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}
_MOST_TESTS = 500


def start_of(since: When | None, newest: datetime | None) -> datetime | None:
    if since is None:
        return None
    if isinstance(since, str) and (
        span := re.fullmatch(r"(\d{1,4}) *([hdw])(?:ours?|ays?|eeks?)?", since.strip().lower())
    ):
        since = int(span[1]) * _UNITS[span[2]]
    if isinstance(since, timedelta):
        if newest is None:
            raise CiintelError("No stored run has a start time to count back from. Leave out --since.")
        return newest - since
    if found := moment(str(since)):
        return found
    raise CiintelError(f"--since {since} is neither a span such as 30d or 2w nor a date such as 2026-03-04.")


def apply(session: Session, suite: str | None, variant: str | None, branch: str | None, since: When | None) -> None:
    """Set a session's filters. No branch means the default branch."""
    runs = session.database.frame(
        "SELECT suite, variant, branch, max(started_at) AS newest FROM run_facts GROUP BY ALL"
    )
    for column, value in (("suite", suite), ("variant", variant), ("branch", branch)):
        if value is not None and (column, value) != ("branch", EVERY_BRANCH):
            if value not in runs[column].to_list():
                known = listed(runs[column].drop_nulls())
                raise CiintelError(f"No stored run has the {column} {value!r}. What exists: {known}.")
            runs = runs.filter(pl.col(column) == value)
    last = runs.select(pl.col("newest").max()).item()
    start = start_of(since, last)
    if start and (last is None or last < start):
        exists = f"The newest started at {last:%Y-%m-%d %H:%M} UTC" if last else "None has a start time"
        raise CiintelError(f"No stored run started since {start:%Y-%m-%d %H:%M}. {exists}.")
    session.parameters |= {"suite": suite, "variant": variant, "branch": branch, "since": start}


def check_line(session: Session, fewest_runs: int = 0, widen: bool = False) -> None:
    """Say what a verdict over the wanted runs rests on, where that is less than git order over enough runs."""
    session.need("wanted_runs")
    series = session.database.rows(
        """SELECT concat_ws(' on ', suite, nullif(variant, '')), count(*), count(*) FILTER (ordered_by = 'time')
           FROM wanted_runs GROUP BY ALL ORDER BY ALL"""
    )
    if not series:
        branches = [branch for (branch,) in session.database.rows("SELECT DISTINCT branch FROM run_facts")]
        advice = "Showing every branch." if widen else "Give --branch, or set default_branch in ciintel.toml."
        log.warning(
            "No run of the default branch matches. Stored branches: %s. %s", listed(filter(None, branches)), advice
        )
        if widen:
            session.restart(branch=EVERY_BRANCH)
    if by_time := sum(timed for _, runs, timed in series if runs > 1):
        log.warning(
            "%d of %d runs are ordered by time, as their git ancestry is unknown.", by_time, sum(s[1] for s in series)
        )
    if short := [f"{name} ({runs})" for name, runs, _ in series if runs < fewest_runs]:
        log.warning("Too little history to be sure, at under %d runs: %s.", fewest_runs, listed(short))


def check_name(session: Session, name: str) -> None:
    session.parameters["name"] = name
    session.need("wanted_tests")
    found = session.database.frame("SELECT name FROM wanted_tests")["name"]
    if found.is_empty():
        names = session.database.frame("SELECT DISTINCT name FROM test_facts ORDER BY ALL")["name"].to_list()
        close = get_close_matches(name, names[:20_000], 5)
        hint = f"The closest: {listed(close)}" if close else f"Some that exist: {listed(names[:5])}"
        raise CiintelError(f"No test's name holds {name!r}. {hint}.")
    if len(found) > _MOST_TESTS:
        raise CiintelError(
            f"{len(found):,} tests match {name!r}, such as {listed(found.head(3))}. Give more of the name."
        )


def newest(trend: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    """At most so many rows of a trend: the newest, shared out between its suites and variants."""
    age = pl.int_range(pl.len(), 0, -1).over("suite", "variant")
    return trend.filter(age.rank("ordinal") <= limit) if limit and len(trend) else trend
