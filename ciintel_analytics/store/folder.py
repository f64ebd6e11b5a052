"""Query an export in place, by giving it the tables of a store."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers import export
from ciintel_analytics.store.access import create_tables, create_views
from ciintel_analytics.store.database import Database, first_line, literal, sql_text

ROWS = {
    "runs": "SELECT * EXCLUDE (run_key) FROM run_facts",
    "parts": """SELECT part_id, run_id, build_attempt, digest, executed,
                    CAST(NULL AS VARCHAR) AS results_file, CAST(NULL AS VARCHAR) AS attempts_file
                FROM parts JOIN run_facts USING (run_key)""",
    "tests": "SELECT * EXCLUDE (test_key) FROM test_facts",
    "run_errors": "SELECT part_id, scope, message FROM error_facts JOIN parts USING (part_key)",
    "run_metadata": "SELECT run_id, key, value FROM metadata_facts JOIN run_facts USING (run_key)",
    "commits": "SELECT * FROM commits",
    "commit_files": "SELECT * FROM commit_files",
    "selections": "SELECT * FROM selection_facts",
    "results": """SELECT run_id, test_id, classname, name, CAST(status AS VARCHAR) AS status, flaky, golden, cached,
                      attempts, duration_ms, score, tokens, message, part_id
                  FROM {results} AS r JOIN run_facts USING (run_key) JOIN test_facts USING (test_key)
                  LEFT JOIN parts USING (part_key)""",
    "attempts": """SELECT run_id, test_id, part_id, ordinal, trial, CAST(status AS VARCHAR) AS status,
                       CAST(verdict AS VARCHAR) AS verdict, golden, cached, duration_ms, score, tokens, message
                   FROM {attempts} AS a JOIN run_facts USING (run_key) JOIN test_facts USING (test_key)
                   JOIN parts USING (part_key)""",
}
"""Each table of an export, from the tables of a store."""


def name_files(database: Database, folder: Path, files: Mapping[str, list[str]]) -> None:
    """Make `exported_<table>` read each table's files."""
    for table, paths in files.items():
        if paths:
            listed = ", ".join(literal(_unglobbed(str(folder / path))) for path in paths)
            database.run(
                f"CREATE TEMP VIEW exported_{table} AS FROM read_parquet([{listed}], hive_partitioning = false)"
            )


def name_missing(database: Database, files: Mapping[str, list[str]]) -> None:
    for table, paths in files.items():
        if not paths:
            rows = ROWS[table].format(results="result_facts", attempts="attempt_facts")
            database.run(f"CREATE TEMP TABLE exported_{table} AS {rows} LIMIT 0")


def create_small_tables(database: Database, files: Mapping[str, list[str]]) -> None:
    create_tables(database)
    name_missing(database, files)
    database.run(sql_text("export_small_tables"))
    database.run("DROP TABLE result_facts; DROP TABLE attempt_facts; DROP TABLE outcome_words; DROP TABLE run_totals")


def big_views() -> list[tuple[str, str]]:
    names = {"unfolded": "export_unfolded", "folded": "folded", "result_facts": "export_result_facts"}
    names |= {"attempt_facts": "export_attempt_facts"}
    return [(name, sql_text(file)) for name, file in names.items()]


@contextmanager
def reading(folder: Path) -> Iterator[Database]:
    folder = folder.resolve()
    files = export.local_files(folder)
    try:
        with Database() as database:
            database.run(f"SET allowed_directories = [{literal(str(folder))}]")
            name_files(database, folder, files)
            create_small_tables(database, files)
            for name, sql in big_views():
                database.run(f"CREATE VIEW {name} AS {sql}")
            create_views(database)
            yield database
    except (duckdb.IOException, duckdb.InvalidInputException) as error:
        raise CiintelError(f"{folder}: the export is damaged ({first_line(error)}). Copy it again.") from None


def _unglobbed(path: str) -> str:
    return "".join(f"[{character}]" if character in "*?[" else character for character in path)
