"""Remove runs. DuckDB does not shrink a file, so the rest is copied to a new store that then replaces it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.store import access
from ciintel_analytics.store.database import literal
from ciintel_analytics.store.tables import RESULTS, RUNS, TABLES, Table


def remove_runs(path: Path, run_ids: Sequence[str]) -> None:
    with access.exclusive(path):
        access.flush(path)
        with access.building(path) as database:
            database.put("doomed", pl.DataFrame({"run_id": run_ids}, {"run_id": pl.String}))
            database.run(f"ATTACH {literal(str(path.resolve()))} AS ciintel_before (READ_ONLY)")
            for table in TABLES:
                ordered = "ORDER BY run_key, test_key" if table is RESULTS else ""  # they compress best that way
                database.run(
                    f"INSERT INTO {table.name} BY NAME FROM ciintel_before.{table.name} {_kept(table)} {ordered}"
                )
            database.run("DETACH ciintel_before")


def _kept(table: Table) -> str:
    if table is RUNS:
        return "ANTI JOIN doomed USING (run_id)"
    return f"SEMI JOIN main.{table.parent.table} AS parent USING ({table.parent.key})" if table.parent else ""
