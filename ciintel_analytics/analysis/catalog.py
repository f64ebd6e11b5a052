"""Find the SQL files, and what each one needs."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path

from ciintel_analytics.store.database import literal

_HERE = Path(__file__).parent
_SUMMARIES = [_HERE.parent / "store" / "sql" / f"{name}.sql" for name in ("outcome_words", "run_totals")]


@dataclass(frozen=True)
class Query:
    name: str
    path: Path

    @property
    def reduces(self) -> bool:
        return self.path.parent.name in ("reduce", "sql")

    @cached_property
    def sql(self) -> str:
        return self.path.read_text("utf-8")


@cache
def queries(*folders: str) -> dict[str, Query]:
    paths = [path for folder in folders for path in sorted((_HERE / folder).glob("*.sql"))]
    return {path.stem: Query(path.stem, path) for path in paths + (_SUMMARIES if "reduce" in folders else [])}


def answer(name: str) -> Query:
    return queries("answers")[name]


def step(name: str) -> Query | None:
    return queries("reduce", "steps").get(name)


def tables_in(sql: str) -> list[str]:
    """The tables that one of our files reads, apart from its own CTEs."""
    code = re.sub(r"--.*", "", sql)
    own = re.findall(r"(\w+) AS (?:MATERIALIZED )?\(", code)
    return [
        name
        for name in dict.fromkeys(re.findall(r"(?<!DISTINCT )\b(?:FROM|JOIN) (\w+)\b(?![(.])", code))
        if name not in own
    ]


def script(query: Query, parameters: Mapping[str, object], stored: Container[str]) -> str:
    """A query and its steps as one statement with the values written in, for people to read and adapt."""
    parts: dict[str, str] = {}

    def add(sql: str) -> None:
        for name in tables_in(sql):
            if name not in parts and name not in stored and (needed := step(name)):
                add(needed.sql)
                parts[name] = f"{name} AS MATERIALIZED (\n{needed.sql})"

    add(query.sql)
    joined = ",\n\n".join([*parts.values(), f"answer AS (\n{query.sql})"])
    text = f"WITH {joined}\nSELECT * FROM answer\n" if parts else query.sql
    return re.sub(r"--.*|\$([a-z_]+)", lambda found: _literal(parameters[found[1]]) if found[1] else found[0], text)


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, datetime):
        return f"TIMESTAMPTZ {literal(value.isoformat())}"
    return literal(value) if isinstance(value, str) else "NULL" if value is None else repr(value)
