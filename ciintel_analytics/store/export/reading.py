"""Query an export in place, by giving it the tables of a store."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store import rows, schema
from ciintel_analytics.store.database import FAULTS, Database, first_line, is_damage, literal, sql_text
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.masking import all_columns, in_need_of_masking
from ciintel_analytics.store.tables import BIG, EXPORTED, SMALL

Files = Mapping[str, list[str]]
BIG_VIEWS = {
    "unfolded": "export_unfolded",
    "folded": "folded",
    "result_facts": "export_result_facts",
    "attempt_facts": "export_attempt_facts",
}
"""The views that stand in for a store's big tables, and their SQL files."""


def name_files(database: Database, folder: Path, files: Files, is_masked: bool = True) -> None:
    """Make `exported_<table>` read each table's files. A column that a file lacks is NULL."""
    selects = {name: _select(folder, name, paths) for name, paths in files.items()}
    for name, select in selects.items():
        database.run(f"CREATE TEMP VIEW exported_{name} AS {select}")
    texts = {f"exported_{name}": EXPORTED[name].free_text for name, paths in files.items() if paths and not is_masked}
    for view in in_need_of_masking(database, texts):
        select = selects[view.removeprefix("exported_")]
        database.run(f"CREATE OR REPLACE TEMP VIEW {view} AS SELECT {all_columns(texts[view])} {select}")


def _select(folder: Path, name: str, paths: list[str]) -> str:
    types = schema.sql_types(EXPORTED[name].exported_columns).items()
    if not paths:
        return f"SELECT {', '.join(f'CAST(NULL AS {kind}) AS {n}' for n, kind in types)} LIMIT 0"
    listed = ", ".join(literal(unglobbed(folder / path)) for path in paths)
    columns = ", ".join(f"'{n}': {{name: '{n}', type: '{kind}', default_value: NULL}}" for n, kind in types)
    return f"FROM read_parquet([{listed}], hive_partitioning = false, schema = MAP {{{columns}}})"


def create_small_tables(database: Database, files: Files) -> None:
    """Fill a store's small tables from `exported_<table>`. Rows that several jobs exported become one."""
    schema.create_tables(database, SMALL.values())
    for name, table in SMALL.items():
        if files[name]:
            rows.fill(database, table, f"exported_{name}")
    database.run(f"CREATE TABLE run_keys AS {sql_text('export_run_keys')}")


@contextmanager
def reading(folder: Path, listed: manifests.Listed | None = None) -> Iterator[Database]:
    folder = folder.resolve()
    files, is_masked = listed or manifests.local_files(folder)
    try:
        with Database() as database:
            paths = [str(folder / path) for name in BIG for path in files[name]]
            database.run(f"SET allowed_paths = [{', '.join(map(literal, {*paths, *map(unglobbed, paths)}))}]")
            name_files(database, folder, files, is_masked)
            create_small_tables(database, files)
            for name, file in BIG_VIEWS.items():
                database.run(f"CREATE VIEW {name} AS {sql_text(file)}")
            schema.create_views(database)
            yield database
    except FAULTS as error:
        if not (is_damage(error) or isinstance(error, duckdb.IOException | duckdb.InvalidInputException)):
            raise
        raise damaged(folder, error) from None


def damaged(folder: Path, error: BaseException) -> CiintelError:
    return CiintelError(f"{folder}: the export is damaged ({first_line(error)}). Copy it again.")


def unglobbed(path: Path | str) -> str:
    return "".join(f"[{character}]" if character in "*?[" else character for character in str(path))
