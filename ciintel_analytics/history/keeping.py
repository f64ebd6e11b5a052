"""What changes a history: loading, fetching, exporting, compacting and pruning."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.history.listings import Listings, as_list
from ciintel_analytics.ingest.inputs import Flags, Input, Upload
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.frames import RUNS, frame_of, runs_in
from ciintel_analytics.model.periods import When, start_of
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import Run
from ciintel_analytics.model.settings import Settings
lazy from ciintel_analytics.ci.job import Job
lazy from ciintel_analytics.history.fetching import fetch, provider_of
lazy from ciintel_analytics.ingest import changes
lazy from ciintel_analytics.ingest.assemble import assemble
lazy from ciintel_analytics.ingest.fetching.fetcher import Wanted
lazy from ciintel_analytics.ingest.fetching.tally import Fetched
lazy from ciintel_analytics.ingest.load import Load, Rows, selection_rows
lazy from ciintel_analytics.model.selection import Selection
lazy from ciintel_analytics.store.export.compacting import Compacted, compact
lazy from ciintel_analytics.store.export.writing import Exported, write_export
lazy from ciintel_analytics.store.ingest import backfill, ingest
lazy from ciintel_analytics.store.prune import chosen, remove_runs
lazy from ciintel_analytics.store.summary import LoadSummary


class Keeping(Listings):
    """The methods of `History` that write."""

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
    ) -> LoadSummary:
        """Load files, folders, globs, archives, exports and polars frames, in one transaction.

        Reports given together are shards of one run, unless `each` makes a run of every path, or of every child of
        a lone folder. With `skip_bad`, a run with a damaged file is left out instead of stopping the load. Files
        that match a glob in `ignore` are not read. `scorer` and `pass_score` say which of an eval's trials passed.
        """
        checkout = self._place.checkout(repo)
        inputs = [one for given in paths for one in (given if isinstance(given, list | tuple | Iterator) else [given])]
        named: dict[str, Any] = {"suite": suite, "variant": variant, "commit_sha": commit, "branch": branch, "run": run}
        reading = reading_flags(checkout.settings, ignore, scorer, pass_score)
        flags = Flags.given(**named, attempt=attempt, started_at=started_at, each=each, metadata=metadata, **reading)
        load = assemble(inputs, flags, Job(checkout), skip_bad=skip_bad, progress=progress)
        load, touched = self._with_changes(load, flags, checkout) if load.changes else (load, load.runs)
        return self._place.add(lambda store: ingest(store, load, checkout, skip_bad, progress), touched, progress)

    def _with_changes(self, load: Load, flags: Flags, checkout: Checkout) -> tuple[Load, Sequence[Run]]:
        """The load with its tables of changed files as rows, and the runs that it now adds to."""
        with self._place.open_or_empty(checkout) as session:
            runs = pl.concat([frame_of(load.runs), session.database.frame("FROM run_facts").select(RUNS.names())])
        rows = changes.of_runs(load.changes, runs.unique("run_id"), flags.facts)
        touched = runs_in(runs.join(rows, on="run_id", how="semi"))
        return replace(load, rows=(*load.rows, Rows("run_changes", rows))), [*load.runs, *touched]

    def fetch(
        self,
        system: str,
        project: str | None = None,
        *,
        since: When | None = None,
        api_url: str | None = None,
        workflow: str | Sequence[str] = (),
        artifact: str | Sequence[str] = (),
        again: bool = False,
        suite: str | None = None,
        ignore: Sequence[str] = (),
        scorer: str | None = None,
        pass_score: float | None = None,
        progress: Progress = silent,
    ) -> Fetched:
        """Load past builds from "github", "gitlab" or "jenkins". The project defaults to the checkout's remote.

        `workflow` and `artifact` are patterns for their names. A second call downloads only what is new, unless
        `again` has it try what was passed over. The answer's `flaky` and `regressions` are the history's, as frames.
        """
        checkout = self._place.checkout()
        flags = Flags.given(suite=suite, **reading_flags(checkout.settings, ignore, scorer, pass_score))
        wanted = Wanted(start_of(since, datetime.now(UTC)), as_list(workflow), as_list(artifact), again, flags)
        fetched = fetch(self._place, checkout, provider_of(system, project, api_url, checkout), wanted, progress)
        if fetched.builds or fetched.known_builds:
            with suppress(CiintelError):  # there may be no run of the default branch yet
                fetched.flaky, fetched.regressions = self.flaky(), self.regressions()
        return fetched

    def backfill(
        self, *, since: When | None = None, repo: str | Path | None = None, progress: Progress = silent
    ) -> LoadSummary:
        """Load the commits that HEAD reaches, and those that stored runs name, with their changed files."""
        checkout, start = self._place.checkout(repo), start_of(since, datetime.now(UTC))
        return self._place.add(lambda store: backfill(store, checkout, start, progress), progress=progress)

    def record_selection(self, selection: Selection) -> LoadSummary:
        """Store a selection, for the `selection` audit and so that the gate expects only those tests."""
        tests = dict.fromkeys(selection.runnable, selection.count)
        load = Load(rows=(selection_rows(selection.base_sha, selection.head_sha, tests),))
        return self._place.add(lambda store: ingest(store, load, self._place.checkout()))

    def export(self, folder: str | Path, *, progress: Progress = silent) -> Exported:
        """Add to a folder or bucket what it lacks of this history, as Parquet. `ingest` and `open` read it."""
        return write_export(self._place.store, folder, progress)

    def compact(
        self,
        place: str | Path | None = None,
        *,
        before: When | None = None,
        drop_broken: bool = False,
        yes: bool = False,
        progress: Progress = silent,
    ) -> Compacted:
        """Merge the small files of an export, by default this history's own, beside running readers and writers.

        With `yes`, it also drops the runs that started `before`, and with `drop_broken` unfinished and damaged uploads.
        """
        if os.path.isfile(place := place or self._place.location):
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
        path = self._place.store
        if before is None and not run:
            raise CiintelError("Say what to prune, with --before DATE or --run ID.")
        runs = chosen(self.runs(suite=suite, variant=variant), before, as_list(run))
        if yes and len(runs):
            remove_runs(path, runs["run_id"].to_list())
        return runs


def reading_flags(
    settings: Settings, ignore: Sequence[str], scorer: str | None, pass_score: float | None
) -> dict[str, Any]:
    """The keywords of `Flags.given` that say how files are read."""
    return {"ignore": [*settings.ignore, *as_list(ignore)], "grading": settings.grading(scorer, pass_score)}
