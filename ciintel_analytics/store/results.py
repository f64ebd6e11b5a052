"""Read back, replace and summarise the stored results of some runs."""

from collections.abc import Sequence

import polars as pl

from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.store.database import Database, sql_text
from ciintel_analytics.store.tables import ATTEMPTS, RESULTS, Table


def stored_attempts(database: Database, records: pl.DataFrame) -> pl.DataFrame:
    """What the store holds about the results that keyed records report on, in the same form."""
    database.put("reported_again", records.select("run_key", "test_key").unique())
    return database.frame(sql_text("stored_attempts")).with_columns(pl.col("status", "verdict").cast(STATUS))


def write(database: Database, results: pl.DataFrame, attempts: pl.DataFrame, stored_runs: Sequence[int]) -> None:
    """Store results and their attempts, in place of any that the `stored_runs` have for the same tests."""
    if stored_runs:
        database.put("replaced", results.select("run_key", "test_key").filter(pl.col("run_key").is_in(stored_runs)))
        same = "r.run_key = t.run_key AND r.test_key = t.test_key"
        for table in (RESULTS, ATTEMPTS):
            database.run(f"DELETE FROM {table.name} AS t USING replaced AS r WHERE {same}")
    database.insert(RESULTS.name, results)
    database.insert(ATTEMPTS.name, attempts)


def summarise(database: Database, tables: Sequence[Table], runs: Sequence[int], stored_runs: Sequence[int]) -> None:
    """Bring those of the tables that are summaries up to date."""
    for table in (table for table in tables if table.is_summary):
        if stored_runs:
            database.run(f"DELETE FROM {table.name} WHERE run_key IN $keys", {"keys": list(stored_runs)})
        database.put("wanted_runs", pl.DataFrame({"run_key": runs}, {"run_key": pl.Int32}))
        database.run(f"INSERT INTO {table.name} BY NAME {sql_text(table.name)} ORDER BY ALL")
        database.connection.unregister("wanted_runs")
