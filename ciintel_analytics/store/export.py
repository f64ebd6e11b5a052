"""Write what a folder lacks of a store, as Parquet files named by their content."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.readers import export
from ciintel_analytics.store import folder as layout
from ciintel_analytics.store.database import Database, first_line, literal, sql_text

_FILE_RESULTS = 4_000_000

# A run that is new to the folder goes as it is stored. Of any other, only the new parts go, folded by themselves.
_NEW_PARTS = """
CREATE TEMP TABLE new_parts AS
WITH new AS (FROM parts ANTI JOIN exported_parts USING (part_id)),
runs AS (
    SELECT
        run_key,
        run_id NOT IN (SELECT run_id FROM exported_parts) AS whole,
        coalesce(strftime(started_at, '%Y-%m'), 'unknown') AS month,
        sum(coalesce(tests, 0)) OVER (PARTITION BY month ORDER BY started_at, run_id) // $size AS batch
    FROM run_facts SEMI JOIN new USING (run_key) LEFT JOIN run_totals USING (run_key)
)
SELECT part_key, part_id, runs.*, CAST(NULL AS VARCHAR) AS results_file, CAST(NULL AS VARCHAR) AS attempts_file
FROM new JOIN runs USING (run_key)
"""
_WHOLE_RUNS = "run_key IN (SELECT run_key FROM batch WHERE whole)"
_LATE_ATTEMPTS = """CREATE OR REPLACE TEMP TABLE unfolded AS
                    FROM attempt_records SEMI JOIN (FROM batch WHERE NOT whole) USING (part_key)"""
_SOURCES = {
    "results": f"(FROM result_facts WHERE {_WHOLE_RUNS} UNION ALL FROM folded)",
    "attempts": f"""(FROM attempt_facts WHERE {_WHOLE_RUNS}
                     UNION ALL (FROM unfolded QUALIFY count(*) OVER (PARTITION BY run_key, test_key) > 1))""",
}
_ORDER = {"results": "test_id, run_id", "attempts": "test_id, run_id, part_id, ordinal"}


@dataclass
class Exported:
    """What one export added to its folder."""

    folder: Path
    runs: int = 0
    results: int = 0
    files: dict[str, int] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        if not self.files:
            return f"{self.folder} is up to date."
        megabytes = sum(self.files.values()) / 1e6
        return f"Exported {self.runs:,} run(s) with {self.results:,} results to {self.folder} ({megabytes:.1f} MB)."


def write_export(database: Database, folder: Path, progress: Progress) -> Exported:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        names = [path.name for path in folder.iterdir() if not path.name.startswith((".", "README"))]
        if names and not export.is_export(folder):
            raise CiintelError(f"{folder} holds other files, and an export needs a folder of its own. Name another.")
        if not (folder / export.MARKER).exists():
            with _draft(folder) as draft:
                draft.write_text(json.dumps({"format": "ciintel-analytics export"}) + "\n")
                draft.replace(folder / export.MARKER)
        return _Exporter(database, folder).write(progress)
    except (OSError, duckdb.IOException, duckdb.InvalidInputException) as error:
        raise CiintelError(f"{folder}: the export failed: {first_line(error)}. Mend that, and export again.") from None


class _Exporter:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database = database
        self._done = Exported(folder)

    def write(self, progress: Progress) -> Exported:
        database, done = self._database, self._done
        files = export.local_files(done.folder, may_be_empty=True)
        small = {table: files[table] for table in export.SMALL_TABLES}
        layout.name_files(database, done.folder.resolve(), small)
        layout.name_missing(database, small)
        database.run(_NEW_PARTS, {"size": _FILE_RESULTS})
        batches = database.rows("SELECT DISTINCT month, batch FROM new_parts ORDER BY ALL")
        for index, (month, batch) in enumerate(batches):
            progress("Exporting", index, len(batches))
            self._write_batch(month, batch)

        parts = f"""SELECT p.* REPLACE (n.results_file AS results_file, n.attempts_file AS attempts_file)
                    FROM ({layout.ROWS["parts"]}) AS p JOIN new_parts AS n USING (part_id)"""
        for table in export.SMALL_TABLES:
            rows = parts if table == "parts" else f"{layout.ROWS[table]} EXCEPT FROM exported_{table}"
            self._write_file(table, f"FROM ({rows}) ORDER BY ALL")
        done.runs = database.value("SELECT count(DISTINCT run_key) FROM new_parts")
        if done.files:
            with _draft(done.folder) as draft:
                draft.write_text(json.dumps({"version": export.VERSION, "files": done.files}, sort_keys=True) + "\n")
                self._publish(draft, export.MANIFESTS, "json")
        return done

    def _write_batch(self, month: str, batch: int) -> None:
        database, chosen = self._database, {"month": month, "batch": batch}
        database.run(
            "CREATE OR REPLACE TEMP TABLE batch AS FROM new_parts WHERE month = $month AND batch = $batch", chosen
        )
        database.run(_LATE_ATTEMPTS)
        database.run(f"CREATE OR REPLACE TEMP TABLE folded AS {sql_text('folded')}")
        for table in export.BIG_TABLES:
            rows = f"{layout.ROWS[table].format(**_SOURCES)} ORDER BY {_ORDER[table]}"
            path, count = self._write_file(f"{table}/month={month}", rows)
            self._done.results += count if table == "results" else 0
            update = f"UPDATE new_parts SET {table}_file = $path WHERE month = $month AND batch = $batch"
            database.run(update, chosen | {"path": path})

    def _write_file(self, directory: str, rows: str) -> tuple[str | None, int]:
        with _draft(self._done.folder) as draft:
            options = "FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false"
            count = self._database.value(f"COPY ({rows}) TO {literal(str(draft.resolve()))} ({options})")
            return self._publish(draft, directory, "parquet") if count else None, count

    def _publish(self, draft: Path, directory: str, extension: str) -> str:
        with draft.open("rb+") as file:
            path = f"{directory}/{hashlib.file_digest(file, 'sha256').hexdigest()[:32]}.{extension}"
            os.fsync(file.fileno())
        self._done.files[path] = draft.stat().st_size
        (self._done.folder / directory).mkdir(parents=True, exist_ok=True)
        draft.replace(self._done.folder / path)
        return path


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    path = folder / f".draft-{uuid.uuid4().hex}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
