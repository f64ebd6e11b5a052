"""Keep secrets out of the tables, and out of what is read from those that an older release wrote."""

from collections.abc import Collection, Mapping

import polars as pl

from ciintel_analytics.model.secrets import GROUPS, SIGNS, masked
from ciintel_analytics.store.database import Database, literal
from ciintel_analytics.store.tables import TABLES, Table

FIRST_MASKED_FORMAT = 2
_SEARCHED_MESSAGES, _SEARCHED_NAMES = 10_000, 200_000


def masked_rows(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(masked(frame[name].cast(pl.String)) for name in table.free_text if name in frame)


def define_masked(database: Database) -> None:
    """Give this connection the SQL function `masked`."""
    clean = "text"
    for rule in (rule for _, rules in GROUPS for rule in rules):
        clean = f"regexp_replace({clean}, {literal(rule.pattern)}, '\\1{rule.replacement}\\2', 'g')"
    body = f"CASE WHEN regexp_matches(text, {literal(SIGNS)}) THEN {clean} ELSE text END"
    database.run(f"CREATE OR REPLACE TEMP MACRO masked(text) AS {body}")


def in_need_of_masking(database: Database, texts: Mapping[str, Collection[str]]) -> set[str]:
    """Which of these tables may hold a secret in these columns. If any does, `masked` is defined.

    That function slows every query that reads such a table, so a table with little text is searched first.
    """
    most = {name: _SEARCHED_MESSAGES if "message" in columns else _SEARCHED_NAMES for name, columns in texts.items()}
    rows = [
        f"(SELECT '{name}' AS source, {most[name]} AS most, concat_ws(chr(10), {', '.join(columns)}) AS text "
        f"FROM {name} WHERE {' OR '.join(f'{column} IS NOT NULL' for column in columns)} LIMIT {most[name]})"
        for name, columns in texts.items()
        if columns
    ]
    suspect = "count(*) = min(most) OR bool_or(regexp_matches(text, $signs))"
    query = f"SELECT source FROM ({' UNION ALL '.join(rows)}) GROUP BY source HAVING {suspect}"
    if found := set(database.column(query, {"signs": SIGNS}) if rows else ()):
        define_masked(database)
    return found


def mask_store(database: Database) -> None:
    unsafe = in_need_of_masking(database, {table.name: table.free_text for table in TABLES})
    for table in (table for table in TABLES if table.name in unsafe):
        for name in table.free_text:
            database.run(f"UPDATE {table.name} SET {name} = masked({name}) WHERE {name} <> masked({name})")
