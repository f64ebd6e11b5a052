"""Merge an export's segments into one, beside running readers and writers."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.periods import When, start_of
from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.store import commits, rows
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.export.folders import Folder, folder_at
from ciintel_analytics.store.export.reading import as_store, exported_rows, name_views
from ciintel_analytics.store.export.segment import Segment
from ciintel_analytics.store.export.snapshot import snapshot
from ciintel_analytics.store.export.survey import Survey
from ciintel_analytics.store.export.writing import named_faults
from ciintel_analytics.store.migrations import FORMAT
from ciintel_analytics.store.tables import KEYED, RESULTS, SMALL, TESTS, id_of

_LONGEST_UPLOAD = timedelta(hours=1)
"""A file that no manifest lists may belong to a job that is still writing."""


@dataclass(frozen=True)
class Compacted:
    """What one compaction did, or with `done` false, would do."""

    place: str
    done: bool
    segments: int = 0
    """How many were merged."""
    runs: int = 0
    dropped_runs: int = 0
    dropped_files: int = 0
    """Those of unfinished and damaged uploads."""
    broken_days: str | None = None
    """When the runs in those files started, where that is known."""
    files_before: int = 0
    files_after: int = 0

    def __str__(self) -> str:
        losses = [count(self.dropped_runs, "old run")] * bool(self.dropped_runs)
        runs = f"runs of {self.broken_days}" if self.broken_days else "runs"
        losses += [f"{count(self.dropped_files, 'file')} of broken uploads with all their {runs}"] * bool(
            self.dropped_files
        )
        if not self.done:
            return f"This would drop {' and '.join(losses)}, and keep {count(self.runs, 'run')}. Add --yes to do it."
        if not (self.segments or losses):
            return f"{self.place} is compact already."
        kept = f"{self.place} holds {count(self.runs, 'run')} in {count(self.files_after, 'file')}"
        return f"{kept}, where it had {self.files_before:,}." + f" Dropped {' and '.join(losses)}." * bool(losses)


def compact(
    location: str | Path, before: When | None, drop_broken: bool, yes: bool, checkout: Checkout, progress: Progress
) -> Compacted:
    folder = folder_at(location)
    with snapshot(folder) as taken, named_faults(folder):
        found = taken.survey
        if not (drop_broken and found.names):
            found.check()
        broken = _broken(folder, found) if drop_broken else set()
        days = manifests.days_of(broken & found.names)
        files_before = len(_files_of(found, found.names) | found.strays)
        with as_store(taken, holding_all=True) as database:
            if not (drop_broken and yes) and _has_orphans(database):
                raise CiintelError(
                    f"{folder.name}: some uploads add to runs whose first upload is missing, and compacting would lose "
                    "that. Copy the missing files again, or give them up with --drop-broken --yes."
                )
            dropped = _drop_runs(database, before)
            runs = database.value("SELECT count(*) FROM run_facts")
            if (dropped or broken) and not yes:
                return Compacted(folder.name, False, 0, runs, dropped, len(broken), days)
            merged, kept = set[str](), _files_of(found, found.whole)
            if dropped or _is_scattered(found):
                if checkout.repo:
                    rows.merge(database, SMALL["commits"], commits.linking(database, checkout))
                name_views(database, exported_rows(SMALL), prefix="held")
                merged = set(found.whole)
                replaces = sorted(merged | found.replaced)
                written = Segment(database, taken.copies, {}).publish(folder, found.names, progress, replaces)
                kept = {*written.files, *filter(None, [written.name])}

        # Manifests go last, so that a compaction which is cut short leaves the next one a list of what to delete.
        doomed = _files_of(found, merged | found.replaced) | broken
        doomed -= kept | (_files_of(found, found.unfinished) - broken)
        folder.delete(doomed - found.names)
        folder.delete(doomed & found.names)
    return Compacted(folder.name, True, len(merged), runs, dropped, len(broken), days, files_before, len(kept))


def _is_scattered(found: Survey) -> bool:
    has_old_index = any(manifest.index_format not in (None, FORMAT) for manifest in found.whole.values())
    return len(found.whole) > 1 or not found.is_self_contained or has_old_index


def _has_orphans(database: Database) -> bool:
    """Whether a segment has rows about a run or a part that none of the whole segments has."""
    checks = [
        f"EXISTS (SELECT 1 FROM exported_{name} ANTI JOIN exported_parts USING ({id_of(key)}))"
        for name, table in SMALL.items()
        for key, parent in KEYED.items()
        if key in table.columns and parent is not TESTS
    ]
    checks.append("EXISTS (SELECT 1 FROM exported_parts ANTI JOIN exported_runs USING (run_id))")
    return bool(database.value(f"SELECT {' OR '.join(checks)}"))


def _files_of(found: Survey, segments: Collection[str]) -> set[str]:
    return {*segments, *(path for name in segments if name in found.readable for path in found.readable[name].files)}


def _broken(folder: Folder, found: Survey) -> set[str]:
    def is_abandoned(path: str) -> bool:
        with suppress(FileNotFoundError):
            return folder.written_at(path) < datetime.now(UTC) - _LONGEST_UPLOAD
        return False

    strays = list(found.strays)
    abandoned = {path for path, is_old in zip(strays, folder.each(is_abandoned, strays), strict=True) if is_old}
    return (_files_of(found, {*found.unfinished, *found.damaged}) | abandoned) - _files_of(found, found.whole)


def _drop_runs(database: Database, before: When | None) -> int:
    """Take the runs that started earlier out of the database, with whatever only they needed."""
    if before is None:
        return 0
    newest = database.frame("SELECT max(started_at) FROM run_facts").item()
    cutoff = start_of(before, newest and min(newest, datetime.now(UTC)), "--before")
    if not (dropped := int(database.value("DELETE FROM run_facts WHERE started_at < $cutoff", {"cutoff": cutoff}))):
        return 0
    if not database.value("SELECT count(*) FROM run_facts"):
        raise CiintelError(f"--before {before} would drop every run. Give an earlier date, or a longer span.")
    for table in SMALL.values():
        if parent := table.parent:
            living = "SEMI JOIN run_facts USING (run_key)" if parent.table == RESULTS.name else ""
            kept = f"SELECT DISTINCT {parent.key} FROM {parent.table} {living}"
            database.run(f"DELETE FROM {table.name} WHERE {parent.key} NOT IN ({kept})")
    return dropped
