"""Create the tables that `tables` describes, and the views over them."""

from collections.abc import Iterable

import polars as pl

from ciintel_analytics.model.frames import STATUS, TIME
from ciintel_analytics.model.status import STATUSES
from ciintel_analytics.store.database import SQL_FOLDER, Database, sql_text
from ciintel_analytics.store.tables import TABLES, Columns, Table

DERIVED_VIEWS = ("attempt_records", "standing_errors")
PUBLIC_VIEWS = tuple(sorted(path.stem for path in (SQL_FOLDER / "public").glob("*.sql")))
_TYPES: dict[pl.DataType, str] = {
    pl.String(): "VARCHAR",
    pl.Boolean(): "BOOLEAN",
    pl.Int32(): "INTEGER",
    pl.Int64(): "BIGINT",
    pl.Float64(): "DOUBLE",
    pl.List(pl.String): "VARCHAR[]",
    TIME: "TIMESTAMPTZ",
    STATUS: "outcome",
}


def sql_types(columns: Columns) -> dict[str, str]:
    return {name: _TYPES[kind] for name, kind in columns.items()}


def create_tables(database: Database, tables: Iterable[Table] = TABLES) -> None:
    database.run(";".join([f"CREATE TYPE outcome AS ENUM {STATUSES}", *map(_definition, tables)]))


def create_views(
    database: Database, names: Iterable[str] = DERIVED_VIEWS + PUBLIC_VIEWS, temporary: bool = False
) -> None:
    for name in names:
        select = sql_text(f"public/{name}" if name in PUBLIC_VIEWS else name)
        database.run(f"CREATE OR REPLACE {'TEMP' if temporary else ''} VIEW {name} AS {select}")


def _definition(table: Table) -> str:
    defaults = {name: f" DEFAULT {value}" for name, value in table.defaults.items()}
    columns = [f"{name} {kind}{defaults.get(name, '')}" for name, kind in sql_types(table.columns).items()]
    return f"CREATE TABLE {table.name} ({', '.join(columns)})"


def stored_columns(database: Database, catalog: str) -> set[tuple[str, str]]:
    """Each table and column that an attached store has. One of an older format lacks some."""
    query = "SELECT table_name, column_name FROM duckdb_columns() WHERE database_name = $catalog"
    return set(database.rows(query, {"catalog": catalog}))
