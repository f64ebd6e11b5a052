"""Query an export in place, by giving it the tables of a store."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from ciintel_analytics.store import results, rows, schema
from ciintel_analytics.store.database import Database, literal, sql_text
from ciintel_analytics.store.export import index, manifests
from ciintel_analytics.store.export.folders import folder_at
from ciintel_analytics.store.export.snapshot import Snapshot, snapshot
from ciintel_analytics.store.masking import all_columns, in_need_of_masking
from ciintel_analytics.store.tables import BIG, EXPORTED, RESULTS, SMALL, SUMMARIES, Columns

BIG_VIEWS = {
    "unfolded": "export_unfolded",
    "folded": "folded",
    "result_facts": "export_result_facts",
    "attempt_facts": "export_attempt_facts",
}
"""The views that stand in for a store's big tables, and their SQL files."""
_HELD_RESULTS = 5_000_000
"""Results that no index covers are read once and held in memory, up to this many."""
_UNINDEXED = "FROM run_keys WHERE scattered OR run_key NOT IN (SELECT run_key FROM run_totals)"


@contextmanager
def reading(location: str | Path) -> Iterator[Database]:
    with snapshot(folder_at(location)) as taken:
        taken.survey.check()
        with as_store(taken) as database:
            yield database


@contextmanager
def small_tables(taken: Snapshot) -> Iterator[Database]:
    """A database with the small tables of a store, and `exported_<table>`."""
    files, indexed = taken.survey.files, index.indexed_files(taken.survey)
    with Database() as database:
        database.run(f"SET temp_directory = {literal(str(taken.copies / 'spilled'))}")
        database.run(f"SET allowed_directories = [{literal(str(taken.copies))}]; SET parquet_metadata_cache = true")
        selects = exported_rows(EXPORTED, taken)
        if not taken.survey.is_self_contained:
            selects["tests"] = _with_tests_of_results(selects["tests"], selects["results"])
        name_views(database, selects, taken.survey.is_masked)
        keys = taken.distinct(indexed.intersection(files.get(index.KEYS, ())))
        create_small_tables(database, files, f"({select(keys, index.TABLES[index.KEYS])})" if keys else None)
        yield database


@contextmanager
def as_store(taken: Snapshot, holding_all: bool = False) -> Iterator[Database]:
    """A database with every table of a store. The results of an indexed segment stay in their files."""
    files, indexed = taken.survey.files, index.indexed_files(taken.survey)

    def of_index(table: str, columns: Columns) -> str:
        return select(taken.distinct(path for path in files.get(table, ()) if path in indexed), columns)

    with small_tables(taken) as database:
        for table in SUMMARIES:
            stored = of_index(f"{manifests.INDEX}/{table.name}", table.columns)
            database.run(f"CREATE TABLE {table.name} AS {stored}")
        runs = database.column(f"SELECT run_key {_UNINDEXED}")
        stale = database.column("SELECT run_key FROM run_keys SEMI JOIN run_totals USING (run_key) WHERE scattered")
        is_stale = f"run_key IN ({', '.join(map(str, stale))})" if stale else "false"

        later = {}
        for name, table in BIG.items() if indexed else ():
            others = select(taken.distinct(path for path in files[name] if path not in indexed), table.exported_columns)
            again = f"SELECT {', '.join(table.exported_columns)} FROM ({of_index(name, table.file_columns)})"
            later[name] = f"FROM ({others}) UNION ALL {again} WHERE {is_stale}"
        name_views(database, later, taken.survey.is_masked)
        size = database.value(f"SELECT sum(executed) FROM parts SEMI JOIN ({_UNINDEXED}) USING (run_key)") or 0
        is_held = holding_all or size <= _HELD_RESULTS
        is_scattered = database.value("SELECT bool_or(scattered) FROM run_keys")
        for name, file in BIG_VIEWS.items():
            nothing = not runs or (name == "unfolded" and not is_scattered)
            kind, limit = "TABLE" if is_held or nothing else "VIEW", "LIMIT 0" if nothing else ""
            database.run(f"CREATE {kind} {name} AS FROM ({sql_text(file)}) {limit}")
        if runs:
            results.summarise(database, SUMMARIES, runs, stale)

        for name, table in BIG.items() if indexed else ():
            database.run(f"ALTER {'TABLE' if is_held else 'VIEW'} {table.name} RENAME TO later_{name}")
            parts = "" if table is RESULTS else "JOIN (SELECT part_key, build_attempt FROM parts) USING (part_key)"
            stored = f"SELECT {', '.join(table.columns)} FROM ({of_index(name, table.file_columns)}) {parts}"
            more = f"UNION ALL BY NAME FROM later_{name}" if runs else ""
            database.run(f"CREATE VIEW {table.name} AS {stored} WHERE NOT {is_stale} {more}")
        schema.create_views(database)
        yield database


def select(paths: Sequence[Path], columns: Columns) -> str:
    """The rows of some files. A column that a file lacks is NULL."""
    types = schema.sql_types(columns).items()
    if not paths:
        return f"SELECT {', '.join(f'CAST(NULL AS {kind}) AS {n}' for n, kind in types)} LIMIT 0"
    listed = ", ".join(literal(str(path)) for path in paths)
    fields = ", ".join(f"'{n}': {{name: '{n}', type: '{kind}', default_value: NULL}}" for n, kind in types)
    return f"FROM read_parquet([{listed}], hive_partitioning = false, schema = MAP {{{fields}}})"


def exported_rows(tables: Iterable[str], taken: Snapshot | None = None) -> dict[str, str]:
    """A SELECT of each table's rows in a snapshot, or with none, of no rows."""
    return {
        name: select(taken.distinct(taken.survey.files[name]) if taken else [], EXPORTED[name].exported_columns)
        for name in tables
    }


def _with_tests_of_results(tests: str, results: str) -> str:
    """The rows of `tests`, and one for each other test that has a result."""
    named = f"SELECT DISTINCT test_id, classname, name FROM ({results})"
    return f"FROM (FROM ({tests}) UNION ALL BY NAME FROM ({named}) ANTI JOIN ({tests}) USING (test_id))"


def name_views(
    database: Database, selects: Mapping[str, str], is_masked: bool = True, prefix: str = "exported"
) -> None:
    """Make `<prefix>_<table>` give each table's exported rows."""
    if selects:
        views = (f"CREATE OR REPLACE TEMP VIEW {prefix}_{name} AS {rows}" for name, rows in selects.items())
        database.run(";".join(views))
    texts = {f"{prefix}_{name}": EXPORTED[name].free_text for name in selects if not is_masked}
    for view in in_need_of_masking(database, texts):
        rows = selects[view.removeprefix(f"{prefix}_")]
        database.run(f"CREATE OR REPLACE TEMP VIEW {view} AS SELECT {all_columns(texts[view])} FROM ({rows})")


def create_small_tables(database: Database, files: Mapping[str, Sequence[str]], keys: str | None = None) -> None:
    """Fill a store's small tables from `exported_<table>`. Rows that several jobs exported become one.

    `keys` is a relation of `id` and `key`, for the rows that have their keys already.
    """
    schema.create_tables(database, SMALL.values())
    for name, table in SMALL.items():
        if files[name] or name == "tests":
            rows.fill(database, table, f"exported_{name}", keys)
    # A segment can correct a run whose results were lost with another.
    database.run("DELETE FROM run_facts WHERE run_key NOT IN (SELECT run_key FROM parts)")
    database.run(f"CREATE TABLE run_keys AS {sql_text('export_run_keys')}")
