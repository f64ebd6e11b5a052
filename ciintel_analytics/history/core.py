"""History: what can be asked of a store, beside `listings`, `keeping` and `running`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.filters import Filters
from ciintel_analytics.analysis.question import Question
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.history.commenting import commenting
from ciintel_analytics.history.keeping import reading_flags
from ciintel_analytics.history.listings import as_list
from ciintel_analytics.history.place import Place
from ciintel_analytics.history.running import Running
from ciintel_analytics.ingest.inputs import Flags, Input
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.periods import When
from ciintel_analytics.model.plans import Allowance, Budget
from ciintel_analytics.model.progress import Progress, silent
lazy from ciintel_analytics.analysis.adhoc import run_sql
lazy from ciintel_analytics.analysis.comparison import compare
lazy from ciintel_analytics.analysis.digest import gather
lazy from ciintel_analytics.analysis.sides import Sides
lazy from ciintel_analytics.ci.metadata import metadata
lazy from ciintel_analytics.ci.setup.writing import Choices, SetUp, set_up
lazy from ciintel_analytics.gate import backtest, on_history, two_runs
lazy from ciintel_analytics.gate.build import Request
lazy from ciintel_analytics.gate.rules import Rules
lazy from ciintel_analytics.history.charts import Charts
lazy from ciintel_analytics.history.quarantine import Quarantine
lazy from ciintel_analytics.model.selection import Selection
lazy from ciintel_analytics.planning.edited import select
lazy from ciintel_analytics.planning.replay import USUAL_BUDGETS, replay
lazy from ciintel_analytics.render.gate_report import GateReport
lazy from ciintel_analytics.render.pages import check_output, history_html, write_report


class History(Running):
    """A test history. It holds no lock between calls, so an open notebook blocks nobody.

    Every listing takes `suite`, `variant`, `branch` ("*" for all; verdicts default to the default branch), `since`
    (a date, or a span such as "30d" counted back from the newest run) and `limit`.
    """

    def __init__(self, db: str | Path | None = None, *, repo: str | Path = ".", spark: Any = None) -> None:
        self._place = Place.given(db, repo, spark)

    @property
    def location(self) -> str:
        return self._place.location

    def metadata(self, **options: Any) -> dict[str, str]:
        """What commit, diff and build is this? See `ciintel_analytics.metadata`."""
        return metadata(**{"repo": self._place.repo, **options})

    def init(
        self,
        system: str,
        *,
        command: str | None = None,
        branch: str | None = None,
        source: str | None = None,
        changed_tests: bool = False,
        force: bool = False,
    ) -> SetUp:
        """Write the checkout's CI set-up for "github" or "gitlab". If this history is a bucket's, the jobs use it.

        `command` runs the tests where their runner is not detected. `source` is where pip finds this package.
        """
        bucket = self.location if "://" in self.location else None
        return set_up(system, self._place.checkout(), Choices(bucket, command, branch, source, changed_tests), force)

    def select(self, *, record: bool = False, **options: Any) -> Selection:
        """Which tests did this change edit? See `ciintel_analytics.select`. `record` stores the answer."""
        selection = select(**{"repo_root": self._place.repo, **options})
        if record:
            self.record_selection(selection)
        return selection

    @commenting
    def gate(
        self,
        *,
        current: Input,
        baseline: Input | None = None,
        base: str | None = None,
        base_variant: str | None = None,
        max_regression_pct: float | None = None,
        golden_must_pass: bool | None = None,
        golden: Sequence[str] = (),
        on_new_tasks: str | None = None,
        on_removed_tasks: str | None = None,
        on_new_failures: str | None = None,
        on_new_flakes: str | None = None,
        false_alarm_rate: float | None = None,
        max_score_drop: float | None = None,
        max_token_growth: float | str | None = None,
        max_cost_growth: float | str | None = None,
        ignore: Sequence[str] = (),
        scorer: str | None = None,
        pass_score: float | None = None,
        suite: str | None = None,
        variant: str | None = None,
        commit: str | None = None,
        comment: bool = False,
        repo: str | Path | None = None,
    ) -> GateReport:
        """May this change merge? `current` is judged against `baseline` or, with none, against the stored history.

        Each side is a file, a folder, a polars frame or a stored run. What is not given comes from ciintel.toml.
        In CI, `comment` keeps the verdict in a comment on the pull or merge request.
        """
        if baseline is not None and (base or base_variant):
            raise CiintelError(
                "--base and --base-variant choose a history, which --baseline replaces. Give one or the other."
            )
        checkout = self._place.checkout(repo)
        limits = {
            "max_score_drop": max_score_drop,
            "max_token_growth": max_token_growth,
            "max_cost_growth": max_cost_growth,
        }
        policy = checkout.settings.gate.overridden(
            **limits,
            max_regression_pct=max_regression_pct,
            golden_must_pass=golden_must_pass,
            on_new_tasks=on_new_tasks,
            on_removed_tasks=on_removed_tasks,
            on_new_failures=on_new_failures,
            on_new_flakes=on_new_flakes,
            false_alarm_rate=false_alarm_rate,
        )
        settings = replace(checkout.settings, gate=policy, golden=tuple(as_list(golden)) or checkout.settings.golden)
        demanded = frozenset(key for key, limit in limits.items() if limit is not None)
        rules = Rules(settings, demanded=demanded, golden_is_given=bool(golden))
        reading = reading_flags(settings, ignore, scorer, pass_score)
        flags = Flags.given(suite=suite, variant=variant, commit_sha=commit, **reading)
        sides = Sides(partial(self._place.open, checkout), checkout, flags)
        if baseline is None:
            request = Request(rules, checkout, variant, base_variant, suite)
            with sides.with_history(current) as (session, side):
                verdict = on_history.judge(session, side, request, base)
        else:
            with sides.alone(baseline, current) as (session, (before, after)):
                verdict = two_runs.judge(session, before, after, rules, checkout)
        return GateReport(**vars(verdict))

    def backtest(
        self,
        *,
        summary: bool = False,
        plans: bool = False,
        budget: Allowance | Sequence[Allowance] = (),
        false_alarm_rate: float | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """What would the gate have said of each stored build, and was it right? `summary` gives only the counts.

        Each build is judged by those before it. `since` and `limit` choose the newest builds to replay. With `plans`,
        or any `budget`, it replays plans instead, and gives what each budget would have caught on any branch.
        """
        filters.checked_limit(limit)
        budgets = [budget] if isinstance(budget, str) or not isinstance(budget, Sequence) else budget
        with self._place.open(checkout := self._place.checkout()) as session:
            scope = filters.scope_of(session, Filters(suite, variant, branch, since))
            if plans or budgets:
                return replay(session, scope, list(map(Budget.of, budgets or USUAL_BUDGETS)), checkout, limit, progress)
            scope = filters.checked_order(session, scope)
            rows = backtest.replay(session, scope, checkout, false_alarm_rate, limit, progress)
        return backtest.summary(rows) if summary else rows

    def compare(
        self,
        *runs: Input,
        summary: bool = False,
        by_grader: bool = False,
        ignore: Sequence[str] = (),
        scorer: str | None = None,
        pass_score: float | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """How do these runs differ, test by test? `summary` gives the paired differences with their intervals.

        Each run is a file, a folder, a polars frame, a stored run, or a variant, whose runs are pooled. The filters
        narrow the stored runs. `by_grader` compares what each grader said.
        """
        if len(runs) < 2:
            raise CiintelError("compare needs two runs or more: files, folders or stored runs.")
        checkout = self._place.checkout()
        flags = Flags.given(
            suite=suite, variant=variant, **reading_flags(checkout.settings, ignore, scorer, pass_score)
        )
        among = Filters(suite, variant, branch, since)
        sides = Sides(partial(self._place.open, checkout), checkout, flags, among, pools=True)
        with sides.alone(*runs) as (session, read):
            return filters.first(compare(session, read, summary, by_grader), limit)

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
        with self._place.open(checkout := self._place.checkout()) as session:
            golden_ids = filters.with_golden(session, Scope(), checkout.settings.golden).golden_ids
            return run_sql(session, query, parameters, frames, golden_ids)

    @property
    def quarantine(self) -> Quarantine:
        """The muted tests of ciintel.toml: call it to list them, or `add`, `remove`, `suggest` and `export`."""
        return Quarantine(self._place.checkout(), self._health)

    @property
    def charts(self) -> Charts:
        """Altair charts of this history."""
        return Charts(self._place.answer, self.flaky, self.compare, self.reliability, self.backtest)

    def report(
        self,
        output: str | Path,
        *,
        since: When = "7d",
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
    ) -> Path:
        """Write what changed in the period `since`, as one .html file that needs no network, or as .md."""
        check_output(Path(output))
        with self._place.open(checkout := self._place.checkout()) as session:
            digest = gather(session, Filters(suite, variant, branch), since, checkout)
        return write_report(Path(output), digest, self.quarantine.list())

    def __repr__(self) -> str:
        return f"History({self.location!r})"

    def _repr_html_(self) -> str:
        try:
            return history_html(self.location, self._place.answer(Question("overview", branches="every")))
        except CiintelError as error:
            return history_html(self.location, None, str(error))

    def _health(self) -> pl.DataFrame | None:
        if not self._place.exists:
            return None
        with self._place.open(checkout := self._place.checkout()) as session:
            return session.ask("test_health", filters.with_golden(session, Scope(), checkout.settings.golden))
