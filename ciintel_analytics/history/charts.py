"""`history.charts`: ask for an aggregate, and plot it."""

from collections.abc import Callable, Sequence
from typing import TypedDict, Unpack

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.question import Question
from ciintel_analytics.ingest.inputs import Input, label_of
from ciintel_analytics.model.periods import When
from ciintel_analytics.model.plans import Allowance
from ciintel_analytics.render.plots import evals, per_test, plans
from ciintel_analytics.render.plots.parts import MOST_ROWS, Chart, stacked
from ciintel_analytics.render.plots.trends import over_time


class Filters(TypedDict, total=False):
    suite: str | None
    variant: str | None
    branch: str | None
    since: When | None


class Charts:
    """Each returns an Altair chart, and takes the filters `suite`, `variant`, `branch` and `since`."""

    def __init__(
        self,
        answer: Callable[[Question], pl.DataFrame],
        flaky: Callable[..., pl.DataFrame],
        compare: Callable[..., pl.DataFrame],
        reliability: Callable[..., pl.DataFrame],
        backtest: Callable[..., pl.DataFrame],
    ) -> None:
        self._answer, self._flaky, self._compare, self._reliability = answer, flaky, compare, reliability
        self._backtest = backtest

    def trend(self, *, test: str | None = None, **where: Unpack[Filters]) -> Chart:
        """Pass rate over time with regressions marked, and below it the score, where results have one."""
        rows = self._ask("trend", where, test, by="points", points=400)
        scores = over_time(rows, "score", "Score") if rows["score"].count() else []
        return stacked([*over_time(rows, "pass_rate", "Pass rate"), *scores])

    def pass_rate(self, *, test: str | None = None, **where: Unpack[Filters]) -> Chart:
        """Pass rate over time, with regressions and incidents marked."""
        rows = self._ask("trend", where, test, by="points", points=400)
        return stacked(over_time(rows, "pass_rate", "Pass rate"))

    def score(self, *, test: str | None = None, **where: Unpack[Filters]) -> Chart:
        """Mean score over time, with regressions marked."""
        rows = self._ask("trend", where, test, by="points", points=400)
        return stacked(over_time(rows, "score", "Score"))

    def flaky_trend(self, *, test: str | None = None, points: int = 20, **where: Unpack[Filters]) -> Chart:
        """The flake rate of each suite, or of the tests named `test`, in so many equal groups of runs."""
        rows = self._ask("trend", where, test, by="points", points=max(1, min(points, 400)))
        return stacked(over_time(rows, "flake_rate", f"Flaky trend of {test}" if test else "Flaky trend"))

    def top_flaky(self, *, limit: int = 15, owner: str | None = None, **where: Unpack[Filters]) -> Chart:
        """The most harmful flaky tests, with their rates and intervals."""
        return per_test.top_flaky(self._flaky(limit=limit, owner=owner, **where).head(MOST_ROWS))

    def grid(self, *, test: str | None = None, tests: int = 25, runs: int = 60, **where: Unpack[Filters]) -> Chart:
        """Tests by commit: the ones that changed most over the newest runs."""
        cells = self._ask("grid", where, test, golden=False, **_grid_size(tests, runs))
        return per_test.grid(
            cells, "Tests by commit", "Those that started to fail most often; the newest run is on the right"
        )

    def golden(self, *, tests: int = 50, runs: int = 40, **where: Unpack[Filters]) -> Chart:
        """The golden tasks by commit."""
        cells = self._ask("grid", where, None, golden=True, **_grid_size(tests, runs))
        return per_test.grid(cells, "Golden tasks", "The newest run is on the right")

    def timeline(self, name: str, *, runs: int = 1000, **where: Unpack[Filters]) -> Chart:
        """One test's results and durations. Of several matching tests, the one with the most results is shown."""
        shown = min(filters.checked_limit(runs, "runs") or MOST_ROWS, MOST_ROWS)
        results = self._ask("test", where, name)
        test_id = results["test_id"].mode().min()
        return per_test.timeline(results.filter(test_id=test_id).head(shown) if test_id else results)

    def compare(self, first: Input, second: Input, **where: Unpack[Filters]) -> Chart:
        """What changed between two runs, and the largest moves in score or duration."""
        tests = self._compare(first, second, **where)
        return per_test.comparison(tests, (label_of(first), label_of(second)))

    def leaderboard(self, **where: Unpack[Filters]) -> Chart:
        """An eval's variants ranked by pass rate, with error bars. It pools runs as `reliability` does."""
        return evals.leaderboard(self._reliability(by="variant", **where))

    def tasks_by_variant(self, *, tasks: int = 40, **where: Unpack[Filters]) -> Chart:
        """Each task's pass rate on each model, for the tasks on which they differ most."""
        most = filters.checked_limit(tasks, "tasks") or MOST_ROWS
        return evals.tasks_by_variant(self._reliability(by="test", **where), most)

    def pass_k(self, **where: Unpack[Filters]) -> Chart:
        """pass^k: the chance that a task passes k trials in a row, for each variant."""
        return evals.pass_k(self._reliability(**where))

    def score_by_cost(self, **where: Unpack[Filters]) -> Chart:
        """Each variant's score against the cost of a trial. Pass rate and tokens stand in where those are missing."""
        return evals.score_by_cost(self._reliability(by="variant", **where))

    def backtest(
        self, *, budget: Sequence[Allowance] = (), limit: int | None = None, **where: Unpack[Filters]
    ) -> Chart:
        """The failing builds and the failures that a plan would have caught, against the time that it ran."""
        return plans.caught_by_budget(self._backtest(plans=True, budget=budget, limit=limit, **where))

    def _ask(self, question: str, where: Filters, name: str | None, **parameters: object) -> pl.DataFrame:
        if unknown := where.keys() - Filters.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        asked = Question(question, filters.Filters(**where), values=parameters, test=name, golden=())
        return self._answer(replace(asked, branches="default, else every"))


def _grid_size(tests: int, runs: int) -> dict[str, int]:
    runs = max(1, min(runs, 500))
    return {"runs": runs, "tests": min(filters.checked_limit(tests, "tests") or MOST_ROWS, MOST_ROWS // runs)}
