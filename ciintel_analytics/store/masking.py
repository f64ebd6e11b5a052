"""Keep secrets out of the tables, and out of what is read from those that an older release wrote."""

from collections.abc import Collection, Mapping

import polars as pl

from ciintel_analytics.model.secrets import MASK, SECRET_KEY, SIGNS, holds_names, masked, rules
from ciintel_analytics.store.database import Database, literal
from ciintel_analytics.store.tables import TABLES, Table

FIRST_MASKED_FORMAT = 2
KEYED_TEXT = "value"
"""The column of metadata whose `key` may say that it is secret."""
_SEARCHED_MESSAGES, _SEARCHED_NAMES = 10_000, 200_000


def masked_rows(table: Table, frame: pl.DataFrame) -> pl.DataFrame:
    frame = frame.with_columns(masked(frame[name].cast(pl.String)) for name in table.free_text if name in frame)
    if KEYED_TEXT in table.free_text:
        return frame.with_columns(
            pl.when(~pl.col("key").str.contains(SECRET_KEY)).then(KEYED_TEXT).otherwise(pl.lit(MASK))
        )
    return frame


def masked_sql(column: str) -> str:
    """An expression for a column of free text. It needs `define_masked`."""
    clean = f"masked_{'name' if holds_names(column) else 'text'}({column})"
    if column == KEYED_TEXT:
        return f"CASE WHEN regexp_matches(key, {literal(SECRET_KEY)}) THEN '{MASK}' ELSE {clean} END"
    return clean


def all_columns(texts: Collection[str]) -> str:
    """A SELECT list of every column, with these masked."""
    return f"* REPLACE ({', '.join(f'{masked_sql(text)} AS {text}' for text in texts)})" if texts else "*"


def define_masked(database: Database) -> None:
    for kind in ("text", "name"):
        clean = "text"
        for rule in rules(kind == "name"):
            clean = f"regexp_replace({clean}, {literal(rule.pattern)}, '\\1{rule.replacement}\\2', 'g')"
        body = f"CASE WHEN regexp_matches(text, {literal(SIGNS)}) THEN {clean} ELSE text END"
        database.run(f"CREATE OR REPLACE TEMP MACRO masked_{kind}(text) AS {body}")


def in_need_of_masking(database: Database, texts: Mapping[str, Collection[str]]) -> set[str]:
    """Which of these tables may hold a secret in these columns. If any does, `masked_sql` can be used.

    Masking slows every query that reads such a table, so a table with little text is searched first.
    """
    most = {name: _SEARCHED_MESSAGES if "message" in columns else _SEARCHED_NAMES for name, columns in texts.items()}
    rows = [
        f"(SELECT '{name}' AS source, {most[name]} AS most, {_searched(columns)} AS text "
        f"FROM {name} WHERE {' OR '.join(f'{column} IS NOT NULL' for column in columns)} LIMIT {most[name]})"
        for name, columns in texts.items()
        if columns
    ]
    suspect = "count(*) = min(most) OR bool_or(regexp_matches(text, $signs))"
    query = f"SELECT source FROM ({' UNION ALL '.join(rows)}) GROUP BY source HAVING {suspect}"
    if found := set(database.column(query, {"signs": SIGNS}) if rows else ()):
        define_masked(database)
    return found


def _searched(columns: Collection[str]) -> str:
    texts = (f"key || '=' || {column}" if column == KEYED_TEXT else column for column in columns)
    return f"concat_ws(chr(10), {', '.join(texts)})"


def mask_store(database: Database) -> bool:
    """Whether any text had to change."""
    unsafe = in_need_of_masking(database, {table.name: table.free_text for table in TABLES})
    changed = 0
    for table in (table for table in TABLES if table.name in unsafe):
        for name in table.free_text:
            clean = masked_sql(name)
            changed += database.value(f"UPDATE {table.name} SET {name} = {clean} WHERE {name} <> {clean}")
    return changed > 0
