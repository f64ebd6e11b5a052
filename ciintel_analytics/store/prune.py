"""Remove runs. DuckDB does not shrink a file, so the rest is copied to a new store that then replaces it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.periods import When, start_of
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.store import access
from ciintel_analytics.store.database import literal
from ciintel_analytics.store.masking import FIRST_MASKED_FORMAT, mask_store
from ciintel_analytics.store.tables import RESULTS, RUNS, TABLES, Table


def chosen(runs: pl.DataFrame, before: When | None, names: Sequence[str]) -> pl.DataFrame:
    """Those rows of the listing `runs` that started before a time, and have one of these ids or names."""
    cutoff = start_of(before, runs.select(pl.col("started_at").max()).item(), "--before")
    if unknown := set(names).difference(runs["run_id"], runs["run"]):
        raise CiintelError(f"No stored run is called {listed(unknown)}. The newest: {listed(runs['run'].head(6))}.")
    if names:
        runs = runs.filter(pl.col("run_id").is_in(names) | pl.col("run").is_in(names))
    if cutoff:
        runs = runs.filter(pl.col("started_at") < cutoff)
    return runs


def remove_runs(path: Path, run_ids: Sequence[str]) -> None:
    with access.exclusive(path):
        access.flush(path)
        with access.building(path) as database:
            database.put("doomed", pl.DataFrame({"run_id": run_ids}, {"run_id": pl.String}))
            database.run(f"ATTACH {literal(str(path.resolve()))} AS ciintel_before (READ_ONLY)")
            held = database.column("SELECT table_name FROM duckdb_tables() WHERE database_name = 'ciintel_before'")
            for table in (table for table in TABLES if table.name in held):  # an older format lacks some
                ordered = "ORDER BY run_key, test_key" if table is RESULTS else ""  # they compress best that way
                database.run(
                    f"INSERT INTO {table.name} BY NAME FROM ciintel_before.{table.name} {_kept(table)} {ordered}"
                )
            if database.value("SELECT max(version) FROM ciintel_before.store_format") < FIRST_MASKED_FORMAT:
                mask_store(database)
            database.run("DETACH ciintel_before")


def _kept(table: Table) -> str:
    if table is RUNS:
        return "ANTI JOIN doomed USING (run_id)"
    return f"SEMI JOIN main.{table.parent.table} AS parent USING ({table.parent.key})" if table.parent else ""
