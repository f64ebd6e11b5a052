"""The commands that list rows. Each only describes its `Question`, which is one SQL file in `analysis/answers`."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, Literal

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import catalog
from ciintel_analytics.analysis.filters import Filters
from ciintel_analytics.analysis.question import Question
from ciintel_analytics.history.place import Place
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.periods import When
from ciintel_analytics.model.phrases import share

_VERDICT_RUNS = 5
_TIMING_RUNS = 8
_DESCRIBERS: dict[str, Callable[..., Question]] = {}


def _listing[**P](
    describe: Callable[Concatenate[Listings, P], Question],
) -> Callable[Concatenate[Listings, P], pl.DataFrame]:
    """Make a method that answers of one that describes a question."""

    @functools.wraps(describe)
    def answer(self: Listings, /, *arguments: P.args, **keywords: P.kwargs) -> pl.DataFrame:
        return self._place.answer(describe(self, *arguments, **keywords))

    answer.__signature__ = inspect.signature(describe).replace(return_annotation=pl.DataFrame)  # type: ignore[attr-defined]
    _DESCRIBERS[describe.__name__] = describe
    return answer


class Listings:
    _place: Place

    @_listing
    def runs(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """What is stored? A row per run of any branch, newest first."""
        return Question("runs", Filters(suite, variant, branch, since), limit, branches="every")

    @_listing
    def test(
        self,
        name: str,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """What happened to the test with this name, or part of one? A row per result, newest first."""
        return Question("test", Filters(suite, variant, branch, since), limit, branches="every", test=name)

    @_listing
    def trend(
        self,
        *,
        by: Literal["run", "commit", "day", "week"] = "run",
        by_grader: bool = False,
        test: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """Pass rate, flake rate, score and duration, oldest first, for each suite or for the tests named `test`.

        `by_grader` gives each grader's score instead. `limit` keeps the newest rows.
        """
        _one_of("by", by, "run", "commit", "day", "week")
        asked = Question(
            "trend_by_grader" if by_grader else "trend",
            Filters(suite, variant, branch, since),
            limit,
            {"by": by, "points": 1},
        )
        return replace(asked, branches="default, else every", test=test)

    @_listing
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
    ) -> Question:
        """Which golden tests fail, since when, how often, and which are too noisy to be golden?

        `golden` patterns replace those of ciintel.toml. `since` limits the history that the rates cover.
        """
        asked = _about_tests("golden", Filters(suite, variant, branch, since), limit, owner)
        return replace(asked, branches="default, else every", since_limits_evidence=True, golden=as_list(golden))

    @_listing
    def flaky(
        self,
        *,
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """Which tests are flaky now? The most harmful first. `since` limits the history that is weighed."""
        asked = _about_tests("flaky", Filters(suite, variant, branch, since), limit, owner)
        return replace(asked, fewest_runs=_VERDICT_RUNS, since_limits_evidence=True)

    @_listing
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
    ) -> Question:
        """What is broken or has got worse, and by which commit?

        `all` adds what has been fixed, and `by="commit"` groups the tests. A row with a `measure` is a lasting step in
        an eval's pass rate, score, tokens or cost, and has no `name` if it is the whole suite's.
        """
        _one_of("by", by, "test", "commit")
        asked = _about_tests("regressions", Filters(suite, variant, branch, since), limit, owner)
        asked = replace(asked, fewest_runs=_VERDICT_RUNS, values={"all": all})
        return asked if by == "test" else replace(asked, name="regressions_by_commit", rows_are_tests=False)

    @_listing
    def incidents(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """When did a shifting crowd of tests fail and heal? Those runs are kept out of every per-test rate."""
        return Question("incidents", Filters(suite, variant, branch, since), limit, fewest_runs=_VERDICT_RUNS)

    @_listing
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
    ) -> Question:
        """Which tests became lastingly slower, by `min_ratio` or more, and at which commit?"""
        if not min_ratio >= 1.2:
            raise CiintelError("--min-ratio must be 1.2 or more. Smaller steps are lost in the noise of CI machines.")
        asked = _about_tests("slowdowns", Filters(suite, variant, branch, since), limit, owner)
        return replace(asked, fewest_runs=_TIMING_RUNS, values={"min_ratio": min_ratio})

    @_listing
    def failures(
        self,
        *,
        owner: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """Which few causes are behind the many failures? A row per signature of the message, on any branch."""
        asked = Question("failures", Filters(suite, variant, branch, since), limit, owner=owner)
        return replace(asked, branches="every", since_limits_evidence=True)

    @_listing
    def reliability(
        self,
        *,
        by: Literal["k", "test", "variant"] = "k",
        drop: float | str = 0.05,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """How reliably does an eval pass? It pools the trials on the newest commit, or all those `since`.

        `by` gives pass@k and pass^k, each task's passes, or the variants ranked. `trials_needed` is how many trials
        of each task would show a `drop` in pass rate of that share.
        """
        _one_of("by", by, "k", "test", "variant")
        if not 0.0001 <= (size := share(str(drop))) <= 1:
            raise CiintelError(f"--drop cannot be {drop}. Give a share up to 1, such as 0.05 or 5% for five points.")
        name = "reliability" if by == "k" else f"reliability_by_{by}"
        return Question(name, Filters(suite, variant, branch, since), limit, {"drop": size}, "default, else every")

    @_listing
    def selection(
        self,
        *,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> Question:
        """Did selecting tests save time, and which failures did it miss? A row per change."""
        return Question("selection", Filters(suite, variant, branch, since), limit, branches="every")

    def show_sql(self, question: str, *arguments: Any, **keywords: Any) -> str:
        """The SQL behind a listing, as one statement that `sql` accepts: `show_sql("flaky", suite="api")`."""
        if question == "compare":
            return catalog.answer("compare_summary" if keywords.get("summary") else "compare").sql
        if question not in _DESCRIBERS:
            listings = ", ".join(sorted(["compare", *_DESCRIBERS]))
            raise CiintelError(f"{question} is not a listing, so it has no SQL to show. The listings are {listings}.")
        return self._place.script(_DESCRIBERS[question](self, *arguments, **keywords))


def as_list(patterns: Sequence[str] | None) -> Sequence[str]:
    return [patterns] if isinstance(patterns, str) else patterns or ()


def _about_tests(name: str, filters: Filters, limit: int | None, owner: str | None) -> Question:
    return Question(name, filters, limit, owner=owner, rows_are_tests=True)


def _one_of(name: str, value: str, *allowed: str) -> None:
    if value not in allowed:
        raise CiintelError(f"--{name} must be {', '.join(allowed[:-1])} or {allowed[-1]}, not {value}.")
