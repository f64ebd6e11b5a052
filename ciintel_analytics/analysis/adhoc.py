"""Users' own SQL, which can read the history and nothing else."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import duckdb
import polars as pl

from ciintel_analytics.analysis.session import IN_PYTHON, Session
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store.database import plain, sql_text
from ciintel_analytics.store.schema import PUBLIC_VIEWS

_PUBLIC = ", ".join(sorted([*PUBLIC_VIEWS, "commits", "commit_files", "run_order", "test_renames"]))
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
    try:
        kinds = [statement.type for statement in database.connection.extract_statements(query)]
        if kinds == [duckdb.StatementType.MULTI]:  # it holds a PIVOT. As a subquery it can only be one that reads
            query = f"FROM (\n{query.strip().rstrip(';')}\n)"
        elif kinds != [duckdb.StatementType.SELECT]:
            raise CiintelError("sql is read-only, and takes a single SELECT. To remove runs, use prune.")
        return plain(pl.DataFrame(_for_polars(database.connection.sql(query, params=parameters))))
    except duckdb.CatalogException as error:
        raise CiintelError(f"{str(error).strip()}\nThe tables are {_PUBLIC}.") from None
    except (duckdb.ProgrammingError, duckdb.DataError, duckdb.PermissionException, duckdb.NotSupportedError) as error:
        raise CiintelError(str(error).strip()) from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise CiintelError(f"The query failed, or gave a type that polars lacks (cast it): {error}") from None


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
