"""Users' own SQL, which can read the history and nothing else."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

import duckdb
import polars as pl

from ciintel_analytics.analysis.session import IN_PYTHON, Session
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store.database import FAULTS, is_damage, plain, sql_text
from ciintel_analytics.store.schema import PUBLIC_VIEWS

_PUBLIC = ", ".join(sorted([*PUBLIC_VIEWS, "commits", "commit_files", "run_order", "test_renames"]))
_READER = re.compile(r"read_|parquet_|glob\b|sniff_csv\b|query(_table)?\b|json_execute|histogram_values", re.IGNORECASE)
_HISTORY_FILE = re.compile(r"[0-9a-f]{32}(-[0-9a-f]{16})?\.parquet")
_FOREIGN = re.compile(r"\b(INTERVAL|UNION|MAP|BIT|BIGNUM|VARIANT|TIME WITH TIME ZONE)\b")


def run_sql(
    session: Session,
    query: str,
    parameters: Sequence[object] | Mapping[str, object] | None,
    frames: Mapping[str, pl.DataFrame | pl.LazyFrame],
    golden_ids: Sequence[str],
) -> pl.DataFrame:
    database = session.database
    if session.cluster:
        raise CiintelError(
            "sql runs on DuckDB. Leave out --engine spark, or read the export in your own Spark session."
        )
    for step in (step for step in IN_PYTHON if step in query.lower()):
        session.build(step)
    if golden_ids:
        database.put("golden_ids", pl.DataFrame({"test_id": golden_ids}))
        marked = "* REPLACE (golden OR test_id IN (FROM golden_ids) AS golden)"
        database.run(f"CREATE OR REPLACE TEMP VIEW results AS SELECT {marked} FROM ({sql_text('public/results')})")
    for name, frame in frames.items():
        if not isinstance(frame, pl.DataFrame | pl.LazyFrame):
            raise CiintelError(f"{name} is not a polars frame. Bind values with sql(query, {{'{name}': ...}}).")
        database.put(name, frame.lazy().collect())
    database.run("SET enable_external_access = false; SET lock_configuration = true")
    _refuse_files(query)
    try:
        kinds = [statement.type for statement in database.connection.extract_statements(query)]
        if kinds == [duckdb.StatementType.MULTI]:  # it holds a PIVOT. As a subquery it can only be one that reads
            query = f"FROM (\n{query.strip().rstrip(';')}\n)"
        elif kinds != [duckdb.StatementType.SELECT]:
            raise CiintelError("sql is read-only, and takes a single SELECT. To remove runs, use prune.")
        return plain(pl.DataFrame(_for_polars(database.connection.sql(query, params=parameters))))
    except duckdb.CatalogException as error:
        raise CiintelError(f"{str(error).strip()}\nThe tables are {_PUBLIC}.") from None
    except (*FAULTS, pl.exceptions.PanicException) as error:
        if is_damage(error):
            raise
        if isinstance(error, duckdb.Error):
            raise CiintelError(str(error).strip()) from None
        raise CiintelError(f"The query failed, or gave a type that polars lacks (cast it): {error}") from None


def _refuse_files(query: str) -> None:
    """DuckDB refuses every file but those that hold the history itself, which must be read as tables."""
    data = query.encode()
    tokens = [*duckdb.tokenize(query), (len(data), None)]
    words = [
        "'file'"
        if _HISTORY_FILE.search(text)
        else "''"
        if kind == duckdb.token_type.string_const
        else text.strip('" \n')
        for (start, kind), (end, _) in pairwise(tokens)
        for text in [data[start:end].decode(errors="replace")]
    ]
    if any(word == "'file'" or (_READER.match(word) and after[:1] == "(") for word, after in pairwise([*words, ""])):
        raise CiintelError(f"sql reads no file. The tables are {_PUBLIC}, and in Python a keyword adds a frame.")


def _for_polars(relation: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """Number the columns that share a name, and turn the types that polars lacks into text."""
    seen: Counter[str] = Counter()
    columns = []
    for place, (name, kind) in enumerate(zip(relation.columns, relation.types, strict=True), 1):
        seen[name] += 1
        alias = (name if seen[name] == 1 else f"{name}_{seen[name]}").replace('"', '""')
        cast = "::VARCHAR" if _FOREIGN.search(str(kind)) else ""
        columns.append(f'#{place}{cast} AS "{alias}"')
    return relation.project(", ".join(columns))
