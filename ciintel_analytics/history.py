"""History: what can be done with a store, beside the questions in `questions`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ciintel_analytics.analysis import catalog
from ciintel_analytics.analysis.filters import When, start_of
from ciintel_analytics.ci.job import Job
from ciintel_analytics.gate import api
from ciintel_analytics.gate.verdict import GateReport, Rules
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.assemble import assemble
from ciintel_analytics.ingest.inputs import Flags, Input, Upload
from ciintel_analytics.ingest.load import Load, selection_rows
from ciintel_analytics.model import settings
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.questions import Questions, as_list
from ciintel_analytics.store import access, ingest
from ciintel_analytics.store.summary import LoadSummary

if TYPE_CHECKING:
    from ciintel_analytics.gate.quarantine import Quarantine
    from ciintel_analytics.model.selection import Selection
    from ciintel_analytics.render.charts import Charts
    from ciintel_analytics.store.export.writing import Exported

DEFAULT_STORE = os.path.join(".ciintel", "history.duckdb")


class History(Questions):
    """A test history. It holds no lock between calls, so an open notebook blocks nobody.

    Every listing takes `suite`, `variant`, `branch` ("*" for all; verdicts default to the default branch), `since`
    (a date, or a span such as "30d" counted back from the newest run) and `limit`.
    """

    def __init__(self, db: str | Path | None = None, *, repo: str | Path = ".", spark: Any = None) -> None:
        location = os.path.expanduser(db or os.environ.get("CIINTEL_DB") or DEFAULT_STORE)
        super().__init__(location if "://" in location else os.path.abspath(location), os.path.abspath(repo), spark)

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
        repo: str | Path | None = None,
        progress: Progress = silent,
    ) -> LoadSummary:
        """Load files, folders, globs, archives, exports and polars frames, in one transaction.

        Reports given together are shards of one run, unless `each` makes a run of every path, or of every child of
        a lone folder. With `skip_bad`, a run with a damaged file is left out instead of stopping the load.
        """
        path = self._store()
        inputs = [one for given in paths for one in (given if isinstance(given, list | tuple | Iterator) else [given])]
        flags = Flags.given(
            suite=suite,
            variant=variant,
            commit_sha=commit,
            branch=branch,
            run=run,
            attempt=attempt,
            started_at=started_at,
            each=each,
            metadata=metadata,
        )
        checkout = Checkout(repo or self._repo)
        load = assemble(inputs, flags, Job(checkout), skip_bad=skip_bad, progress=progress)
        return ingest.ingest(path, load, checkout, skip_bad, progress)

    def backfill(
        self, *, since: When | None = None, repo: str | Path | None = None, progress: Progress = silent
    ) -> LoadSummary:
        """Load the commits that HEAD reaches, and those that stored runs name, with their changed files."""
        return ingest.backfill(
            self._store(), Checkout(repo or self._repo), start_of(since, datetime.now(UTC)), progress
        )

    def metadata(self, **options: Any) -> dict[str, str]:
        """What commit, diff and build is this? See `ciintel_analytics.metadata`."""
        from ciintel_analytics.ci.metadata import metadata

        return metadata(**{"repo": self._repo, **options})

    def select(self, *, record: bool = False, **options: Any) -> "Selection":
        """Which tests did this change edit? See `ciintel_analytics.select`. `record` stores the answer."""
        from ciintel_analytics.planning.edited import select

        selection = select(**{"repo_root": self._repo, **options})
        if record:
            self.record_selection(selection)
        return selection

    def record_selection(self, selection: "Selection") -> LoadSummary:
        """Store a selection, for the `selection` audit and so that the gate expects only those tests."""
        rows = selection_rows(
            selection.base_sha, selection.head_sha, dict.fromkeys(selection.runnable, selection.count)
        )
        return ingest.ingest(self._store(), Load(rows=(rows,)), Checkout(self._repo))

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
        false_alarm_rate: float | None = None,
        suite: str | None = None,
        variant: str | None = None,
        commit: str | None = None,
        repo: str | Path | None = None,
    ) -> GateReport:
        """May this change merge? `current` is judged against `baseline` or, with none, against the stored history.

        Each side is a file, a folder, a polars frame or a stored run. What is not given comes from ciintel.toml.
        """
        shared = self._settings(repo)
        policy = shared.gate.overridden(
            max_regression_pct=max_regression_pct,
            golden_must_pass=golden_must_pass,
            on_new_tasks=on_new_tasks,
            on_removed_tasks=on_removed_tasks,
            on_new_failures=on_new_failures,
            false_alarm_rate=false_alarm_rate,
        )
        rules = Rules(policy, as_list(golden) or shared.golden, shared.quarantine)
        flags, checkout = Flags.given(suite=suite, variant=variant, commit_sha=commit), Checkout(repo or self._repo)
        if baseline is None:
            return api.gate_on_history(current, flags, rules, checkout, lambda: self._open(repo), base, base_variant)
        if base or base_variant:
            raise CiintelError(
                "--base and --base-variant choose a history, which --baseline replaces. Give one or the other."
            )
        return api.gate_on_runs(baseline, current, flags, rules, checkout, lambda: self._open(repo))

    def compare(
        self,
        *runs: Input,
        summary: bool = False,
        suite: str | None = None,
        variant: str | None = None,
        branch: str | None = None,
        since: When | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """How do these runs differ, test by test? `summary` gives the paired differences with their intervals.

        Each run is a file, a folder, a polars frame or a stored run. The filters narrow the stored runs.
        """
        if self._shown is not None:
            self._shown.append(catalog.answer("compare_summary" if summary else "compare").sql)
        rows = api.comparison(
            runs,
            Flags.given(suite=suite, variant=variant),
            Checkout(self._repo),
            lambda: self._filtered(suite, variant, branch, since, True),
            summary,
        )
        return rows.head(limit or len(rows))

    @property
    def quarantine(self) -> "Quarantine":
        """The muted tests of ciintel.toml: call it to list them, or `add`, `remove`, `suggest` and `export`."""
        from ciintel_analytics.gate.quarantine import Quarantine

        return Quarantine(settings.locate(Checkout(self._repo).folders), self._health)

    @property
    def charts(self) -> "Charts":
        """Altair charts of this history."""
        from ciintel_analytics.render.charts import Charts

        return Charts(self)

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
        with self._filtered(suite, variant, branch, None) as session:
            self._mark_golden(session, ())
            digest = gather(session, since, Checkout(self._repo), self._settings().gate.false_alarm_rate)
        return write_report(Path(output), digest, self.quarantine.list())

    def export(self, folder: str | Path, *, progress: Progress = silent) -> "Exported":
        """Add to a folder of Parquet files what it lacks of this history. `ingest` and `open` read it back."""
        from ciintel_analytics.store.export.writing import write_export

        if "://" in str(folder):
            raise CiintelError(f"{folder}: export writes to a local folder. Copy that with rclone or `aws s3 sync`.")
        with access.reading(self._store()) as database:
            return write_export(database, Path(folder).expanduser(), progress)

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
        from ciintel_analytics.store.prune import remove_runs

        path, names = self._store(), as_list(run)
        if before is None and not names:
            raise CiintelError("Say what to prune, with --before DATE or --run ID.")
        runs = self.runs(suite=suite, variant=variant)
        cutoff = start_of(before, runs.select(pl.col("started_at").max()).item())
        if unknown := set(names).difference(runs["run_id"], runs["run"]):
            raise CiintelError(f"No stored run is called {listed(unknown)}. The newest: {listed(runs['run'].head(6))}.")
        if names:
            runs = runs.filter(pl.col("run_id").is_in(names) | pl.col("run").is_in(names))
        if cutoff:
            runs = runs.filter(pl.col("started_at") < cutoff)
        if yes and len(runs):
            remove_runs(path, runs["run_id"].to_list())
        return runs

    def __repr__(self) -> str:
        return f"History({self.location!r})"

    def _repr_html_(self) -> str:
        from ciintel_analytics.render.pages import history_html

        try:
            with self._filtered(None, None, EVERY_BRANCH, None) as session:
                return history_html(self.location, session.ask("overview"))
        except CiintelError as error:
            return history_html(self.location, None, str(error))

    def _store(self) -> Path:
        if "://" in self.location or os.path.isdir(self.location):
            raise CiintelError(
                f"{self.location} is an export or another folder, and this needs a store. Give --db FILE."
            )
        return Path(self.location)

    def _health(self) -> pl.DataFrame | None:
        if "://" not in self.location and not os.path.exists(self.location):
            return None
        with self._open() as session:
            self._mark_golden(session, ())
            return session.ask("test_health")
