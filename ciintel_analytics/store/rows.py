"""Move a table's rows between their stored and their exported form, and merge rows that are one."""

import polars as pl

from ciintel_analytics.store.database import Database
from ciintel_analytics.store.masking import masked_rows
from ciintel_analytics.store.tables import KEYED, Table, id_of


def exported(table: Table, source: str | None = None, with_keys: bool = False) -> str:
    """A SELECT of the table, or of a `source` with its columns, as an export holds it."""
    columns = [
        f"CAST(t.{name} AS VARCHAR) AS {name}" if table.columns[name] != kind else f"t.{name}"
        for name, kind in table.exported_columns.items()
        if name in table.columns
    ]
    ids = [f"{KEYED[key].name}.{id_of(key)}" for key in _references(table)]
    joins = [f"LEFT JOIN {KEYED[key].name} ON {KEYED[key].name}.{key} = t.{key}" for key in _references(table)]
    keys = [f"t.{key}" for key in _references(table) if with_keys]
    shown = ", ".join([*ids, *columns, *table.export_only, *keys])
    return f"SELECT {shown} FROM {source or table.name} AS t {' '.join(joins)}"


def lacking(table: Table, source: str) -> str:
    """A SELECT of the table's exported rows that a `source` of such rows does not hold."""
    columns = ", ".join(_or_default(table, name) for name in table.exported_columns)
    return f"{exported(table)} EXCEPT SELECT {columns} FROM {source} AS s"


def fill(database: Database, table: Table, source: str, keys: str | None = None) -> None:
    """Fill an empty table from a `source` of exported rows. Those with an `id` in `keys` take its `key`."""
    rows = f"({_distinct(table, source)})"
    if table.key:
        order = ", ".join([*table.sorted_by, id_of(table.key)])
        known = f"LEFT JOIN {keys or '(SELECT NULL AS id, 0 AS key)'} AS k ON k.id = {id_of(table.key)}"
        free = f"coalesce(max(k.key) OVER (), 0) + row_number() OVER (PARTITION BY k.key IS NULL ORDER BY {order})"
        rows = f"(SELECT n.*, coalesce(k.key, {free}) AS {table.key} FROM {rows} AS n {known})"
    database.run(f"INSERT INTO {table.name} BY NAME FROM {rows}")


def merge(database: Database, table: Table, frame: pl.DataFrame) -> int:
    """Add what the table lacks of a frame of exported rows, and return how many rows changed.

    The outcome is the same in any order. Rows of a table with a key are only completed, never added.
    """
    if frame.is_empty():
        return 0
    wanted = table.exported_columns
    database.put(
        "offered", masked_rows(table, frame).match_to_schema(wanted, missing_columns="insert", extra_columns="ignore")
    )
    rows = f"({_distinct(table, 'offered')})"
    if table.preferred:
        return _merge_whole(database, table, rows)
    same = " AND ".join(f"t.{name} IS NOT DISTINCT FROM n.{name}" for name in _identity(table))
    actions = [] if table.key else ["WHEN NOT MATCHED THEN INSERT BY NAME"]
    if kept := {name: f"{table.keeps}(t.{name}, n.{name})" for name in _values(table) if name not in _identity(table)}:
        differs = " OR ".join(f"{value} IS DISTINCT FROM t.{name}" for name, value in kept.items())
        changes = ", ".join(f"{name} = {value}" for name, value in kept.items())
        actions.append(f"WHEN MATCHED AND ({differs}) THEN UPDATE SET {changes}")
    return int(database.value(f"MERGE INTO {table.name} AS t USING {rows} AS n ON {same} {' '.join(actions)}"))


def _merge_whole(database: Database, table: Table, rows: str) -> int:
    """Rows that share the first column of their identity, as a commit's files do, stay or give way together."""
    name, whole, preferred = table.name, table.identity[0], table.preferred
    poor = f"SELECT {whole} FROM {name} GROUP BY ALL HAVING count({preferred}) = 0"
    better = f"SELECT {whole} FROM offered WHERE {preferred} IS NOT NULL"
    database.run(f"DELETE FROM {name} WHERE {whole} IN ({poor} INTERSECT {better})")
    return int(database.value(f"INSERT INTO {name} BY NAME FROM {rows} ANTI JOIN {name} USING ({whole}) ORDER BY ALL"))


def _distinct(table: Table, source: str) -> str:
    """A SELECT of exported rows as they are stored, each once. A row whose run, part or test is unknown is dropped."""
    keys = _references(table)
    columns = [f"{KEYED[name].name}.{name}" if name in keys else _or_default(table, name) for name in _values(table)]
    joins = [f"JOIN {KEYED[key].name} ON {KEYED[key].name}.{id_of(key)} = s.{id_of(key)}" for key in keys]
    keyed = f"(SELECT {', '.join(columns)} FROM {source} AS s {' '.join(joins)})"
    identity = _identity(table)
    if table.preferred:
        order = ", ".join([f"{table.preferred} DESC NULLS LAST", *_values(table)])
        return f"SELECT DISTINCT ON ({', '.join(identity)}) * FROM {keyed} ORDER BY {order}"
    extreme = "min" if table.keeps == "least" else "max"
    kept = [name if name in identity else f"{extreme}({name}) AS {name}" for name in _values(table)]
    return f"SELECT {', '.join(kept)} FROM {keyed} GROUP BY {', '.join(identity)}"


def _or_default(table: Table, name: str) -> str:
    return f"coalesce(s.{name}, {table.defaults[name]}) AS {name}" if name in table.defaults else f"s.{name}"


def _values(table: Table) -> list[str]:
    return [name for name in table.columns if name != table.key]


def _identity(table: Table) -> list[str]:
    return list(table.identity or _values(table))


def _references(table: Table) -> list[str]:
    return [name for name in _values(table) if name in KEYED]
