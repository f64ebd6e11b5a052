"""Copy the rows of a store, of any format, into a new one."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.store.database import Database, literal
from ciintel_analytics.store.masking import FIRST_MASKED_FORMAT, all_columns, in_need_of_masking
from ciintel_analytics.store.schema import stored_columns
from ciintel_analytics.store.tables import RESULTS, RUNS, TABLES, Table


def copy_store(database: Database, source: Path, without_runs: Sequence[str]) -> None:
    """Text is masked on its way, so that no secret is ever written to the new file."""
    database.put("doomed", pl.DataFrame({"run_id": without_runs}, {"run_id": pl.String}))
    database.run(f"ATTACH {literal(str(source.resolve()))} AS ciintel_before (READ_ONLY)")
    has = stored_columns(database, "ciintel_before")
    held = {f"ciintel_before.{table.name}": table for table in TABLES if table.name in dict(has)}
    texts = {name: [text for text in table.free_text if (table.name, text) in has] for name, table in held.items()}
    is_masked = database.value("SELECT max(version) FROM ciintel_before.store_format") >= FIRST_MASKED_FORMAT
    unsafe = set() if is_masked else in_need_of_masking(database, texts)
    for name, table in held.items():
        columns = all_columns(texts[name] if name in unsafe else ())
        ordered = "ORDER BY run_key, test_key" if table is RESULTS else ""  # they compress best that way
        kept = _kept(table) if without_runs else ""
        database.run(f"INSERT INTO {table.name} BY NAME SELECT {columns} FROM {name} {kept} {ordered}")
    database.run("DETACH ciintel_before")


def _kept(table: Table) -> str:
    if table is RUNS:
        return "ANTI JOIN doomed USING (run_id)"
    return f"SEMI JOIN main.{table.parent.table} AS parent USING ({table.parent.key})" if table.parent else ""
