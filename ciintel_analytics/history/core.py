"""History: what can be done with a store, beside the `listings`. Each method imports only what it needs."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.filters import Filters
from ciintel_analytics.analysis.question import Question
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.history.listings import Listings, as_list
from ciintel_analytics.history.place import Place
from ciintel_analytics.ingest.inputs import Flags, Input, Upload
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.periods import When, start_of
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.settings import Settings

if TYPE_CHECKING:
    from ciintel_analytics.history.charts import Charts
    from ciintel_analytics.history.quarantine import Quarantine
    from ciintel_analytics.model.selection import Selection
    from ciintel_analytics.render.gate_report import GateReport
    from ciintel_analytics.store.export.compacting import Compacted
    from ciintel_analytics.store.export.writing import Exported
    from ciintel_analytics.store.summary import LoadSummary


class History(Listings):
    """A test history. It holds no lock between calls, so an open notebook blocks nobody.

    Every listing takes `suite`, `variant`, `branch` ("*" for all; verdicts default to the default branch), `since`
    (a date, or a span such as "30d" counted back from the newest run) and `limit`.
    """

    def __init__(self, db: str | Path | None = None, *, repo: str | Path = ".", spark: Any = None) -> None:
        self._place = Place.given(db, repo, spark)

    @property
    def location(self) -> str:
        return self._place.location

    def ingest(
        self,
        *paths: Input | Upload | list[Input] | Iterator[Input],
        suite: str | None = None,
        variant: str | None = None,
        commit: str | None = None,
        branch: str | None = None,
        run: str | None = None,
        attempt: int | None = None,
        started_at: str | datetime | None = None,
        each: bool = False,
        metadata: Mapping[str, str] | None = None,
        skip_bad: bool = False,
        ignore: Sequence[str] = (),
        scorer: str | None = None,
        pass_score: float | None = None,
        repo: str | Path | None = None,
        progress: Progress = silent,
    ) -> "LoadSummary":
        """Load files, folders, globs, archives, exports and polars frames, in one transaction.

        Reports given together are shards of one run, unless `each` makes a run of every path, or of every child of
        a lone folder. With `skip_bad`, a run with a damaged file is left out instead of stopping the load. Files
        that match a glob in `ignore` are not read. `scorer` and `pass_score` say which of an eval's trials passed.
        """
        from ciintel_analytics.ci.job import Job
        from ciintel_analytics.ingest.assemble import assemble
        from ciintel_analytics.store.ingest import ingest

        checkout = self._place.checkout(repo)
        inputs = [one for given in paths for one in (given if isinstance(given, list | tuple | Iterator) else [given])]
        named: dict[str, Any] = {"suite": suite, "variant": variant, "commit_sha": commit, "branch": branch, "run": run}
        reading = _reading(checkout.settings, ignore, scorer, pass_score)
        flags = Flags.given(**named, attempt=attempt, started_at=started_at, each=each, metadata=metadata, **reading)
        load = assemble(inputs, flags, Job(checkout), skip_bad=skip_bad, progress=progress)
        return self._place.add(lambda store: ingest(store, load, checkout, skip_bad, progress), progress)

    def backfill(
        self, *, since: When | None = None, repo: str | Path | None = None, progress: Progress = silent
    ) -> "LoadSummary":
        """Load the commits that HEAD reaches, and those that stored runs name, with their changed files."""
        from ciintel_analytics.store.ingest import backfill

        checkout, start = self._place.checkout(repo), start_of(since, datetime.now(UTC))
        return self._place.add(lambda store: backfill(store, checkout, start, progress), progress)

    def metadata(self, **options: Any) -> dict[str, str]:
        """What commit, diff and build is this? See `ciintel_analytics.metadata`."""
        from ciintel_analytics.ci.metadata import metadata

        return metadata(**{"repo": self._place.repo, **options})

    def select(self, *, record: bool = False, **options: Any) -> "Selection":
        """Which tests did this change edit? See `ciintel_analytics.select`. `record` stores the answer."""
        from ciintel_analytics.planning.edited import select

        selection = select(**{"repo_root": self._place.repo, **options})
        if record:
            self.record_selection(selection)
        return selection

    def record_selection(self, selection: "Selection") -> "LoadSummary":
        """Store a selection, for the `selection` audit and so that the gate expects only those tests."""
        from ciintel_analytics.ingest.load import Load, selection_rows
        from ciintel_analytics.store.ingest import ingest

        tests = dict.fromkeys(selection.runnable, selection.count)
        load = Load(rows=(selection_rows(selection.base_sha, selection.head_sha, tests),))
        return self._place.add(lambda store: ingest(store, load, self._place.checkout()))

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
        repo: str | Path | None = None,
    ) -> "GateReport":
        """May this change merge? `current` is judged against `baseline` or, with none, against the stored history.

        Each side is a file, a folder, a polars frame or a stored run. What is not given comes from ciintel.toml.
        """
        from ciintel_analytics.analysis.sides import Sides
        from ciintel_analytics.gate import two_runs
        from ciintel_analytics.gate.rules import Rules
        from ciintel_analytics.render.gate_report import GateReport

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
        reading = _reading(settings, ignore, scorer, pass_score)
        flags = Flags.given(suite=suite, variant=variant, commit_sha=commit, **reading)
        sides = Sides(partial(self._place.open, checkout), checkout, flags)
        if baseline is None:
            from ciintel_analytics.gate import on_history
            from ciintel_analytics.gate.build import Request

            request = Request(rules, checkout, variant, base_variant, suite)
            with sides.with_history(current) as (session, side):
                return GateReport(**vars(on_history.judge(session, side, request, base)))
        with sides.alone(baseline, current) as (session, (before, after)):
            return GateReport(**vars(two_runs.judge(session, before, after, rules, checkout)))

    def backtest(
        self,
        *,
        summary: bool = False,
        false_alarm_rate: float | None = None,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
        progress: Progress = silent,
    ) -> pl.DataFrame:
        """What would the gate have said of each stored build, and was it right? `summary` gives only the counts.

        Each build is judged by those before it. `since` and `limit` choose the newest builds to replay.
        """
        from ciintel_analytics.gate import backtest

        filters.checked_limit(limit)
        with self._place.open(checkout := self._place.checkout()) as session:
            scope = filters.checked_order(session, filters.scope_of(session, Filters(suite, variant, branch, since)))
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
        from ciintel_analytics.analysis.comparison import compare
        from ciintel_analytics.analysis.sides import Sides

        if len(runs) < 2:
            raise CiintelError("compare needs two runs or more: files, folders or stored runs.")
        checkout = self._place.checkout()
        flags = Flags.given(suite=suite, variant=variant, **_reading(checkout.settings, ignore, scorer, pass_score))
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
        from ciintel_analytics.analysis.adhoc import run_sql

        with self._place.open(checkout := self._place.checkout()) as session:
            golden_ids = filters.with_golden(session, Scope(), checkout.settings.golden).golden_ids
            return run_sql(session, query, parameters, frames, golden_ids)

    @property
    def quarantine(self) -> "Quarantine":
        """The muted tests of ciintel.toml: call it to list them, or `add`, `remove`, `suggest` and `export`."""
        from ciintel_analytics.history.quarantine import Quarantine

        return Quarantine(self._place.checkout(), self._health)

    @property
    def charts(self) -> "Charts":
        """Altair charts of this history."""
        from ciintel_analytics.history.charts import Charts

        return Charts(self._place.answer, self.flaky, self.compare, self.reliability)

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
        from ciintel_analytics.analysis.digest import gather
        from ciintel_analytics.render.pages import check_output, write_report

        check_output(Path(output))
        with self._place.open(checkout := self._place.checkout()) as session:
            digest = gather(session, Filters(suite, variant, branch), since, checkout)
        return write_report(Path(output), digest, self.quarantine.list())

    def export(self, folder: str | Path, *, progress: Progress = silent) -> "Exported":
        """Add to a folder or bucket what it lacks of this history, as Parquet. `ingest` and `open` read it."""
        from ciintel_analytics.store.export.writing import write_export

        return write_export(self._place.store, folder, progress)

    def compact(
        self,
        place: str | Path | None = None,
        *,
        before: When | None = None,
        drop_broken: bool = False,
        yes: bool = False,
        progress: Progress = silent,
    ) -> "Compacted":
        """Merge the small files of an export, by default this history's own, beside running readers and writers.

        With `yes`, it also drops the runs that started `before`, and with `drop_broken` unfinished and damaged uploads.
        """
        from ciintel_analytics.store.export.compacting import compact

        if os.path.isfile(place := place or self.location):
            raise CiintelError(f"{place} is a file, and compact takes an export. To shrink a store, use `prune`.")
        return compact(place, before, drop_broken, yes, self._place.checkout(), progress)

    def prune(
        self,
        *,
        before: When | None = None,
        run: str | Sequence[str] = (),
        suite: str | None = None,
        variant: str | None = None,
        yes: bool = False,
    ) -> pl.DataFrame:
        """The runs that started `before`, or have these ids or names. They are removed only with `yes`."""
        from ciintel_analytics.store.prune import chosen, remove_runs

        path = self._place.store
        if before is None and not run:
            raise CiintelError("Say what to prune, with --before DATE or --run ID.")
        runs = chosen(self.runs(suite=suite, variant=variant), before, as_list(run))
        if yes and len(runs):
            remove_runs(path, runs["run_id"].to_list())
        return runs

    def __repr__(self) -> str:
        return f"History({self.location!r})"

    def _repr_html_(self) -> str:
        from ciintel_analytics.render.pages import history_html

        try:
            return history_html(self.location, self._place.answer(Question("overview", branches="every")))
        except CiintelError as error:
            return history_html(self.location, None, str(error))

    def _health(self) -> pl.DataFrame | None:
        if not self._place.exists:
            return None
        with self._place.open(checkout := self._place.checkout()) as session:
            return session.ask("test_health", filters.with_golden(session, Scope(), checkout.settings.golden))


def _reading(settings: Settings, ignore: Sequence[str], scorer: str | None, pass_score: float | None) -> dict[str, Any]:
    """The keywords of `Flags.given` that say how files are read."""
    return {"ignore": [*settings.ignore, *as_list(ignore)], "grading": settings.grading(scorer, pass_score)}
