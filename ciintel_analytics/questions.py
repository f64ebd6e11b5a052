"""The questions that a history answers with a frame. Each is one SQL file in `queries/answers`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Any, Literal

import polars as pl

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.filters import When
from ciintel_analytics.analysis.session import Session, opened
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.owners import with_owner
from ciintel_analytics.model import settings
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.patterns import matching

_VERDICT_RUNS = 5
_TIMING_RUNS = 8


class Questions:
    def __init__(self, location: str, repo: str | Path, spark: Any) -> None:
        self.location = location
        self._repo, self._spark = repo, spark
        self._shown: list[str] | None = None

    def runs(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """What is stored? A row per run of any branch, newest first."""
        with self._filtered(suite, variant, branch or EVERY_BRANCH, since) as session:
            return _first(self._ask(session, "runs"), limit)

    def test(
        self,
        name: str,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """What happened to the test with this name, or part of one? A row per result, newest first."""
        with self._filtered(suite, variant, branch or EVERY_BRANCH, since) as session:
            filters.check_name(session, name)
            return _first(self._ask(session, "test"), limit)

    def trend(
        self,
        *,
        by: Literal["run", "commit", "day", "week"] = "run",
        test: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Pass rate, flake rate, score and duration, oldest first, for each suite or for the tests named `test`.

        `limit` keeps the newest rows.
        """
        _one_of("by", by, "run", "commit", "day", "week")
        with self._filtered(suite, variant, branch, since) as session:
            filters.check_line(session, widen=True)
            if test is not None:
                filters.check_name(session, test)
            return filters.newest(self._ask(session, "trend", by=by), _checked(limit))

    def golden(
        self,
        *,
        golden: Sequence[str] = (),
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Which golden tests fail, since when, how often, and which are too noisy to be golden?

        `golden` patterns replace those of ciintel.toml. `since` limits the history that the rates cover.
        """
        with self._filtered(suite, variant, branch, since, evidence=True) as session:
            filters.check_line(session, widen=True)
            self._mark_golden(session, golden)
            rows = self._ask(session, "golden", tolerance=self._settings().gate.false_alarm_rate)
        return _first(with_owner(rows, Checkout(self._repo), owner), limit)

    def flaky(
        self,
        *,
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Which tests are flaky now? The most harmful first. `since` limits the history that is weighed."""
        with self._filtered(suite, variant, branch, since, evidence=True) as session:
            filters.check_line(session, _VERDICT_RUNS)
            rows = self._ask(session, "flaky")
        return _first(with_owner(rows, Checkout(self._repo), owner), limit)

    def regressions(
        self,
        *,
        all: bool = False,
        by: Literal["test", "commit"] = "test",
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """What is broken, and by which commit? `all` adds what has been fixed, and `by="commit"` groups the tests."""
        _one_of("by", by, "test", "commit")
        with self._filtered(suite, variant, branch, since) as session:
            filters.check_line(session, _VERDICT_RUNS)
            if by == "commit":
                return _first(
                    self._ask(session, "regressions_by_commit", all=all, **self._owned(session, owner)), limit
                )
            rows = self._ask(session, "regressions", all=all)
        return _first(with_owner(rows, Checkout(self._repo), owner), limit)

    def incidents(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """When did a shifting crowd of tests fail and heal? Those runs are kept out of every per-test rate."""
        with self._filtered(suite, variant, branch, since) as session:
            filters.check_line(session, _VERDICT_RUNS)
            return _first(self._ask(session, "incidents"), limit)

    def slowdowns(
        self,
        *,
        min_ratio: float = 1.3,
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Which tests became lastingly slower, by `min_ratio` or more, and at which commit?"""
        if not min_ratio >= 1.2:
            raise CiintelError("--min-ratio must be 1.2 or more. Smaller steps are lost in the noise of CI machines.")
        with self._filtered(suite, variant, branch, since) as session:
            filters.check_line(session, _TIMING_RUNS)
            rows = self._ask(session, "slowdowns", min_ratio=min_ratio)
        return _first(with_owner(rows, Checkout(self._repo), owner), limit)

    def failures(
        self,
        *,
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Which few causes are behind the many failures? A row per signature of the message, on any branch."""
        with self._filtered(suite, variant, branch or EVERY_BRANCH, since, evidence=True) as session:
            return _first(self._ask(session, "failures", **self._owned(session, owner)), limit)

    def reliability(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """pass@k and pass^k with standard errors, over the trials on the newest commit, or all those `since`."""
        with self._filtered(suite, variant, branch, since) as session:
            filters.check_line(session, widen=True)
            return _first(self._ask(session, "reliability"), limit)

    def selection(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Did selecting tests save time, and which failures did it miss? A row per change."""
        with self._filtered(suite, variant, branch or EVERY_BRANCH, since) as session:
            return _first(self._ask(session, "selection"), limit)

    def sql(
        self,
        query: str,
        parameters: Sequence[object] | Mapping[str, object] | None = None,
        /,
        **frames: pl.DataFrame | pl.LazyFrame,
    ) -> pl.DataFrame:
        """Any SELECT over the tables. Values bind to `?` or `$name`, and each keyword adds a frame as a table.

        history.sql("FROM results JOIN teams USING (classname) WHERE status = ?", ["failed"], teams=frame)
        """
        from ciintel_analytics.analysis.adhoc import run_sql

        with self._open() as session:
            self._mark_golden(session, ())
            return run_sql(session, query, parameters, frames, session.parameters["golden_ids"])

    def show_sql(self, question: str, *arguments: Any, **keywords: Any) -> str:
        """The SQL behind a listing, as one statement that `sql` accepts: `show_sql("flaky", suite="api")`."""
        watched = copy(self)
        watched._shown = []
        getattr(watched, question)(*arguments, **keywords)
        return "\n".join(watched._shown)

    def _settings(self, repo: str | Path | None = None) -> settings.Settings:
        return settings.read(settings.locate(Checkout(repo or self._repo).folders))

    @contextmanager
    def _open(self, repo: str | Path | None = None) -> Iterator[Session]:
        with opened(self.location, self._settings(repo).default_branch, self._spark) as session:
            yield session

    @contextmanager
    def _filtered(
        self, suite: str | None, variant: str | None, branch: str | None, since: When | None, evidence: bool = False
    ) -> Iterator[Session]:
        with self._open() as session:
            filters.apply(session, suite, variant, branch, since)
            if evidence:
                session.parameters["evidence_since"] = session.parameters["since"]
            yield session

    def _ask(self, session: Session, question: str, **parameters: object) -> pl.DataFrame:
        if self._shown is not None:
            self._shown.append(session.script(question, **parameters))
        return session.ask(question, **parameters)

    def _mark_golden(self, session: Session, patterns: Sequence[str]) -> None:
        if patterns := as_list(patterns) or self._settings().golden:
            tests = session.database.frame("FROM test_facts").filter(matching(patterns))
            session.parameters["golden_ids"] = tests["test_id"].to_list()

    def _owned(self, session: Session, owner: str | None) -> dict[str, object]:
        if owner is None:
            return {}
        tests = with_owner(session.database.frame("FROM test_facts"), Checkout(self._repo), owner)
        return {"test_ids": tests["test_id"].to_list()}


def as_list(patterns: Sequence[str] | None) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns or ()


def _checked(limit: int | None) -> int | None:
    if limit is not None and limit < 0:
        raise CiintelError("--limit cannot be negative.")
    return limit or None


def _first(rows: pl.DataFrame, limit: int | None) -> pl.DataFrame:
    return rows.head(_checked(limit) or len(rows))


def _one_of(name: str, value: str, *allowed: str) -> None:
    if value not in allowed:
        raise CiintelError(f"--{name} must be {', '.join(allowed[:-1])} or {allowed[-1]}, not {value}.")
