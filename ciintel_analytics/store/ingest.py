"""Put a load, or a repository's commits, into a store in one transaction."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import frame_of
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.store import access, commits, known, writer
from ciintel_analytics.store.corrections import correct_runs, graded_otherwise
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.export.merging import load_of
from ciintel_analytics.store.summary import LoadSummary
from ciintel_analytics.store.tables import SMALL
from ciintel_analytics.store.writer import Written


def ingest(
    path: Path,
    load: Load,
    checkout: Checkout,
    skip_bad: bool = False,
    progress: Progress = silent,
    may_be_empty: bool = False,
) -> LoadSummary:
    """With `may_be_empty`, the load's other rows are stored even where every one of its runs is refused."""
    loads = [load, *(load_of(folder, progress) for folder in load.exports)]
    with access.writing(path) as database:
        written = [_write(database, one, checkout, skip_bad, progress) for one in loads]
        summary = _summary(path, load, written)
        if summary.skipped and summary.runs.is_empty() and not may_be_empty:
            raise CiintelError("\n".join([*summary.skipped, "No run was good, so nothing was loaded."]))
    for fault in summary.skipped:
        log.warning("Left out: %s", fault)
    for folder in (
        *load.empty_runs,
        *(shard.folder for run in load.runs for shard in run.shards if not shard.reported),
    ):
        log.warning("%s has a run.json and no report. Did that job die?", folder)
    return summary


def backfill(path: Path, checkout: Checkout, since: datetime | None, progress: Progress) -> LoadSummary:
    """Git is read while the store is free, so that a long backfill blocks nobody."""
    if checkout.repo is None:
        raise CiintelError(f"No git repository can be read at {checkout.path}. Give --repo.")
    gaps = commits.Gaps()
    if path.is_file():
        with access.reading(path) as database:
            gaps = commits.gaps(database, since)
    if not checkout.resolve("HEAD"):
        log.warning("HEAD has no commit yet. Commit, or check out a branch.")
    return ingest(path, Load(rows=commits.backfilled(gaps, checkout, since, progress)), checkout)


def _write(database: Database, load: Load, checkout: Checkout, skip_bad: bool, progress: Progress) -> Written:
    runs = known.under_stored_names(database, load.runs)
    filled, refused = correct_runs(database, runs)
    refused |= graded_otherwise(database, runs)
    if refused and not skip_bad:
        raise CiintelError(next(iter(refused.values())))
    runs = tuple(run for run in runs if run.run_id not in refused) if refused else runs
    load = replace(load, runs=runs, rows=(*commits.ancestry(database, runs, checkout), *load.rows))
    done = writer.write(database, load, skip_bad=skip_bad, progress=progress)
    return replace(done, corrected_runs=done.corrected_runs + filled, refused=(*refused.values(), *done.refused))


def _summary(path: Path, load: Load, written: Sequence[Written]) -> LoadSummary:
    new = {run.run_id: run for one in written for run in one.new_runs}
    changed = new | {run.run_id: run for one in written for run in one.joined_runs}
    corrected = changed | {run.run_id: run for one in written for run in one.corrected_runs}
    runs = corrected | {run.run_id: run for one in written for run in one.unchanged_runs}

    def added(table: str) -> int:
        return sum(one.rows.get(table, 0) for one in written)

    return LoadSummary(
        str(path),
        frame_of(runs.values()).drop("seen_at"),
        new_runs=len(new),
        joined_runs=len(changed) - len(new),
        corrected_runs=len(corrected) - len(changed),
        unchanged_runs=len(runs) - len(corrected),
        results=sum(one.results for one in written),
        failed=sum(one.failed for one in written),
        flaky=sum(one.flaky for one in written),
        run_errors=added("run_errors"),
        commits=added("commits"),
        commit_files=added("commit_files"),
        selections=added("selections"),
        other_rows=sum(map(added, SMALL.keys() - {"run_errors", "commits", "commit_files", "selections"})),
        passed_over=load.unread.passed_over,
        ignored=load.unread.ignored,
        skipped=[*load.bad, *(fault for one in written for fault in one.refused)],
        notes=list(load.notes) if changed else [],
    )
