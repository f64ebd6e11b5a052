"""Read an export back, to merge it into a store."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.frames import frame_of
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import Run
from ciintel_analytics.store import rows
from ciintel_analytics.store.database import sql_text
from ciintel_analytics.store.export.folders import folder_at
from ciintel_analytics.store.export.manifests import Span
from ciintel_analytics.store.export.reading import small_tables
from ciintel_analytics.store.export.snapshot import Snapshot, snapshot
from ciintel_analytics.store.masking import masked_rows
from ciintel_analytics.store.readback import as_load
from ciintel_analytics.store.tables import BIG, KEYED, RESULTS, SMALL

_BATCH_ROWS = 1_000_000


def load_of(location: str | Path, progress: Progress = silent) -> Load:
    with snapshot(folder_at(location)) as taken:
        taken.survey.check()
        return _load(taken, None, progress)


def held_of(location: str | Path, runs: Sequence[Run]) -> Load | None:
    """What an export has of these runs already. That is mostly nothing, and then costs one listing."""
    folder, span, ids = folder_at(location), Span.of(frame_of(runs)), [run.run_id for run in runs]
    with snapshot(folder, span, ["parts"]) as taken:
        files = taken.distinct(taken.survey.files["parts"])
        if not any(pl.read_parquet(file, columns=["run_id"], glob=False)["run_id"].is_in(ids).any() for file in files):
            return None
    with snapshot(folder, span) as taken:
        return _load(taken, ids, silent)


def _load(taken: Snapshot, run_ids: Sequence[str] | None, progress: Progress) -> Load:
    with small_tables(taken) as database:
        if run_ids is not None:
            database.run("DELETE FROM run_facts WHERE run_id NOT IN $ids", {"ids": run_ids})
            database.run("DELETE FROM parts WHERE run_key NOT IN (SELECT run_key FROM run_facts)")
        runs = database.frame("FROM run_facts ORDER BY started_at, run_key")
        tests = database.frame("FROM test_facts ORDER BY test_key")
        parts = database.frame(sql_text("export_part_files"))
        wanted = {name: table for name, table in SMALL.items() if not table.key and (run_ids is None or table.parent)}
        others = {name: database.frame(rows.exported(table)) for name, table in wanted.items()}
    return as_load(taken.survey.folder, runs, parts, tests, _attempts(taken, parts, progress), others)


def _attempts(taken: Snapshot, parts: pl.DataFrame, progress: Progress) -> Iterator[pl.DataFrame]:
    paths = [(name, path) for name in BIG for path in taken.survey.files[name]]
    for done, (name, path) in enumerate(paths):
        progress("Reading the export", done, len(paths))
        owned = parts.filter(pl.col(f"{name}_file") == path)["part_id"]
        found = pl.scan_parquet(taken.local(path), glob=False, hive_partitioning=False).drop(*KEYED, strict=False)
        if BIG[name] is RESULTS:
            found = found.drop(*RESULTS.export_only).filter(pl.col("attempts") == 1)
        if len(owned):
            batches = found.filter(pl.col("part_id").is_in(owned.implode())).collect_batches(chunk_size=_BATCH_ROWS)
            yield from (masked_rows(BIG[name], batch) for batch in batches)
