"""Read an export back, to merge it into a store."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.store import rows
from ciintel_analytics.store.database import sql_text
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.export.reading import Files, damaged, reading
from ciintel_analytics.store.masking import masked_rows
from ciintel_analytics.store.readback import as_load
from ciintel_analytics.store.tables import BIG, RESULTS, SMALL

_BATCH_ROWS = 1_000_000


def load_of(folder: Path, progress: Progress = silent) -> Load:
    listed = manifests.local_files(folder)
    with reading(folder, listed) as database:
        runs = database.frame("FROM run_facts ORDER BY started_at, run_key")
        tests = database.frame("FROM test_facts ORDER BY test_key")
        parts = database.frame(sql_text("export_part_files"))
        others = {name: database.frame(rows.exported(table)) for name, table in SMALL.items() if not table.key}
    try:
        return as_load(str(folder), runs, parts, tests, _attempts(folder, listed.files, parts, progress), others)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(folder, error) from None


def _attempts(folder: Path, files: Files, parts: pl.DataFrame, progress: Progress) -> Iterator[pl.DataFrame]:
    paths = [(name, path) for name in BIG for path in files[name]]
    for done, (name, path) in enumerate(paths):
        progress("Reading the export", done, len(paths))
        owned = parts.filter(pl.col(f"{name}_file") == path)["part_id"]
        found = pl.scan_parquet(folder / path, glob=False, hive_partitioning=False)
        if BIG[name] is RESULTS:
            found = found.drop(*RESULTS.export_only).filter(pl.col("attempts") == 1)
        if len(owned):
            batches = found.filter(pl.col("part_id").is_in(owned.implode())).collect_batches(chunk_size=_BATCH_ROWS)
            yield from (masked_rows(BIG[name], batch) for batch in batches)
