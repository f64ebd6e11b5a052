"""Write what an export lacks of a database as one segment, and publish it."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from ciintel_analytics.model.progress import Progress
from ciintel_analytics.model.runs import content_id
from ciintel_analytics.store import rows
from ciintel_analytics.store.database import Database, literal, sql_text
from ciintel_analytics.store.export import index, manifests
from ciintel_analytics.store.export.checksums import file_checksum
from ciintel_analytics.store.export.folders import Folder
from ciintel_analytics.store.export.manifests import Manifest, Span
from ciintel_analytics.store.migrations import FORMAT
from ciintel_analytics.store.tables import BIG, EXPORTED, KEYED, PARTS, SMALL, TESTS, Table

_FILE_RESULTS = 4_000_000
_LATE_ATTEMPTS = "FROM attempt_records SEMI JOIN (FROM batch WHERE NOT whole) USING (part_key)"
_ORDER = {"results": "test_key, run_key", "attempts": "test_key, run_key, part_id, ordinal"}
_OPTIONS = "FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false"


class Written(NamedTuple):
    name: str | None
    """The path of its manifest. None where there was nothing to write."""
    runs: int
    results: int
    files: dict[str, int]


class _Draft(NamedTuple):
    folder: str
    file: Path
    rows: int

    def path(self, tag: str) -> str:
        return f"{self.folder}/{self.file.stem}-{tag}.parquet"


def span_of(database: Database, runs: str = "run_facts") -> Span:
    return Span.of(database.frame(f"FROM run_facts WHERE run_key IN (SELECT run_key FROM {runs})"))


class Segment:
    """The database has the tables of a store, and in `held_<table>` the rows that the export has already.

    `older_columns` are, for each table, those of the files of format 1 that lie in the folder.
    """

    def __init__(self, database: Database, drafts: Path, older_columns: Mapping[str, Collection[str]]) -> None:
        self._database, self._folder, self._older_columns = database, drafts, older_columns
        self._drafts: list[_Draft] = []

    def publish(
        self, folder: Folder, neighbours: Collection[str], progress: Progress, replaces: Sequence[str] = ()
    ) -> Written:
        """`neighbours` are the segments that the folder has."""
        database = self._database
        database.run(f"CREATE TEMP TABLE new_parts AS {sql_text('export_new_parts')}", {"size": _FILE_RESULTS})
        runs, are_whole = database.rows("SELECT count(DISTINCT run_key), bool_and(whole) FROM new_parts")[0]
        results = self._draft_results(progress)
        is_indexed = results >= index.FEWEST_RESULTS and are_whole and not self._older_columns
        for name, select in index.selects("new_parts").items() if is_indexed else ():
            self._draft(name, f"{select} ORDER BY ALL")
        database.run(f"CREATE TEMP TABLE own_commits AS {sql_text('export_own_commits')}")
        for name, table in SMALL.items():
            if table is not PARTS:
                self._draft_table(name, name, _needed(name, table))

        # The tag keeps other segments from sharing these files. Past a compaction, a run that it dropped is new again.
        parts = database.column("SELECT part_id FROM parts SEMI JOIN new_parts USING (part_key) ORDER BY ALL")
        compacted = sorted(filter(manifests.is_compacted, neighbours))
        tag = content_id(*(draft.file.stem for draft in self._drafts), *parts, *compacted, *replaces)
        paths = [(str(draft.file), draft.path(tag)) for draft in self._drafts]
        database.put("paths", pl.DataFrame(paths, {"draft": pl.String, "path": pl.String}, orient="row"))
        self._draft_table("parts", "parts", rows.exported(PARTS, f"({sql_text('export_placed_parts')})"))
        files = {draft.path(tag): draft.file for draft in self._drafts}
        if not files:
            return Written(None, 0, 0, {})

        sizes = {path: file.stat().st_size for path, file in files.items()}
        manifest = Manifest(manifests.VERSION, sizes, tuple(replaces), FORMAT if is_indexed else None)
        name, content = manifests.named(manifest, span_of(database, "new_parts" if runs else "run_facts"))
        folder.each(lambda path: folder.put(path, files[path]), files)
        (self._folder / "manifest").write_bytes(content)
        folder.put(name, self._folder / "manifest")
        return Written(name, runs, results, sizes)

    def _draft_results(self, progress: Progress) -> int:
        """Write the big tables, a file of each for every batch, and return the number of results."""
        database, results = self._database, 0
        database.run("CREATE TEMP TABLE own_tests (test_key INTEGER)")
        batches = database.rows("SELECT DISTINCT month, batch FROM new_parts ORDER BY ALL")
        for done, (month, batch) in enumerate(batches):
            progress("Exporting", done, len(batches))
            where, chosen = "WHERE month = $month AND batch = $batch", {"month": month, "batch": batch}
            database.run(f"CREATE OR REPLACE TEMP TABLE batch AS FROM new_parts {where}", chosen)
            database.run(f"CREATE OR REPLACE TEMP TABLE unfolded AS {_LATE_ATTEMPTS}")
            database.run(f"CREATE OR REPLACE TEMP TABLE folded AS {sql_text('folded')}")
            for name, table in BIG.items():
                select = rows.exported(table, f"({sql_text(f'export_batch_{name}')})", with_keys=True)
                if draft := self._draft_table(name, f"{name}/month={month}", select):
                    database.run(
                        f"UPDATE new_parts SET {name}_draft = $file {where}", chosen | {"file": str(draft.file)}
                    )
                    results += draft.rows if name == "results" else 0
            database.run(f"INSERT INTO own_tests SELECT DISTINCT test_key FROM ({sql_text('export_batch_results')})")
        return results

    def _draft_table(self, name: str, folder: str, select: str) -> _Draft | None:
        order = _ORDER.get(name) or ", ".join([*EXPORTED[name].sorted_by, *EXPORTED[name].exported_columns])
        return self._draft(folder, f"SELECT {', '.join(self._columns(name, select))} FROM ({select}) ORDER BY {order}")

    def _draft(self, folder: str, select: str) -> _Draft | None:
        file = self._folder / "draft"
        if not (count := self._database.value(f"COPY ({select}) TO {literal(str(file))} ({_OPTIONS})")):
            return None
        self._drafts.append(_Draft(folder, file.replace(file.with_name(f"{file_checksum(file)}.new")), count))
        return self._drafts[-1]

    def _columns(self, name: str, select: str) -> list[str]:
        """A column that older files in the folder lack is left out unless it is used. Many readers want files alike."""
        table = EXPORTED[name]
        columns = list(table.file_columns)
        if name not in self._older_columns:
            return columns
        is_used = {column: column not in KEYED for column in columns if column not in self._older_columns[name]}
        if newer := [column for column, used in is_used.items() if used]:
            checks = (f"bool_or({column} IS DISTINCT FROM {table.defaults.get(column, 'NULL')})" for column in newer)
            is_used |= zip(newer, self._database.rows(f"SELECT {', '.join(checks)} FROM ({select})")[0], strict=True)
        return [column for column in columns if is_used.get(column, True)]


def _needed(name: str, table: Table) -> str:
    """The rows that the export lacks, and those without which the new parts would mean less, held or not."""
    lacking = rows.lacking(table, f"held_{name}")
    if "part_key" in table.columns:
        own = "SEMI JOIN new_parts USING (part_key)"
    elif "run_key" in table.columns:
        own = "SEMI JOIN new_parts USING (run_key)"
    elif table is TESTS or "test_key" in table.columns:
        own = "SEMI JOIN own_tests USING (test_key)"
    elif commit := next((column for column in ("commit_sha", "head_sha") if column in table.columns), None):
        own = f"WHERE {commit} IN (FROM own_commits)"
    else:
        return lacking
    return f"({lacking}) UNION {rows.exported(table, f'(FROM {table.name} {own})')}"
