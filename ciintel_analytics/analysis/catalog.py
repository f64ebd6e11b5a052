"""Find the SQL files, and what each one needs."""

import json
import re
from collections.abc import Container, Mapping
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from msgspec import Struct

from ciintel_analytics.store.database import Database, literal

_HERE = Path(__file__).parent
_TABLES_IN: dict[str, list[str]] = {}


class Query(Struct, frozen=True, dict=True):
    name: str
    path: Path

    @property
    def reduces(self) -> bool:
        return self.path.parent.name == "reduce"

    @cached_property
    def sql(self) -> str:
        return self.path.read_text("utf-8")


@cache
def queries(*folders: str) -> dict[str, Query]:
    paths = [path for folder in folders for path in sorted((_HERE / folder).glob("*.sql"))]
    return {path.stem: Query(path.stem, path) for path in paths}


def answer(name: str) -> Query:
    return queries("answers")[name]


def step(name: str) -> Query | None:
    return queries("reduce", "steps").get(name)


def tables_in(sql: str, database: Database) -> list[str]:
    """The tables that a SELECT reads, apart from its own CTEs, as DuckDB's parser finds them."""
    if sql not in _TABLES_IN:
        nodes: list[dict[str, Any]] = []

        def collect(node: dict[str, Any]) -> dict[str, Any]:
            nodes.append(node)
            return node

        json.loads(
            database.value("SELECT json_serialize_sql($sql, skip_null := true)", {"sql": sql}), object_hook=collect
        )
        own = {cte["key"] for node in nodes if "cte_map" in node for cte in node["cte_map"]["map"]}
        named = (node["table_name"] for node in nodes if node.get("type") == "BASE_TABLE")
        _TABLES_IN[sql] = [name for name in dict.fromkeys(named) if name not in own]
    return _TABLES_IN[sql]


def script(query: Query, parameters: Mapping[str, object], stored: Container[str], database: Database) -> str:
    """A query and its steps as one statement with the values written in, for people to read and adapt."""
    parts: dict[str, str] = {}

    def add(sql: str) -> None:
        for name in tables_in(sql, database):
            if name not in parts and name not in stored and (needed := step(name)):
                add(needed.sql)
                parts[name] = f"{name} AS MATERIALIZED (\n{needed.sql})"

    add(query.sql)
    joined = ",\n\n".join([*parts.values(), f"answer AS (\n{query.sql})"])
    text = f"WITH {joined}\nSELECT * FROM answer\n" if parts else query.sql
    return re.sub(r"--.*|\$([a-z_]+)", lambda found: _literal(parameters[found[1]]) if found[1] else found[0], text)


def _literal(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, datetime):
        return f"TIMESTAMPTZ {literal(value.isoformat())}"
    return literal(value) if isinstance(value, str) else "NULL" if value is None else repr(value)
