"""Write what a folder lacks of a store, as Parquet files named by their content."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.readers import export
from ciintel_analytics.store import access, rows
from ciintel_analytics.store.database import FAULTS, Database, first_line, is_damage, literal, sql_text
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.export.reading import damaged, name_files, unglobbed
from ciintel_analytics.store.tables import BIG, EXPORTED, PARTS, SMALL

_FILE_RESULTS = 4_000_000
_LATE_ATTEMPTS = "FROM attempt_records SEMI JOIN (FROM batch WHERE NOT whole) USING (part_key)"
_NEW_PARTS = "(SELECT parts.*, results_file, attempts_file FROM parts JOIN new_parts USING (part_key))"
_ORDER = {"results": "test_id, run_id", "attempts": "test_id, run_id, part_id, ordinal"}


@dataclass(frozen=True)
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


def write_export(store: Path, folder: str | Path, progress: Progress) -> Exported:
    if "://" in str(folder):
        raise CiintelError(f"{folder}: export writes to a local folder. Copy that with rclone or `aws s3 sync`.")
    with access.reading(store) as database:
        return _write(database, store, Path(folder).expanduser(), progress)


def _write(database: Database, store: Path, folder: Path, progress: Progress) -> Exported:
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
    except (OSError, *FAULTS) as error:
        if is_damage(error):
            is_the_stores = "database file" in str(error) or store.name in first_line(error)
            raise error if is_the_stores else damaged(folder, error) from None
        raise CiintelError(f"{folder}: the export failed: {first_line(error)}. Mend that, and export again.") from None


class _Exporter:
    def __init__(self, database: Database, folder: Path) -> None:
        self._database, self._folder = database, folder
        self._held, self._is_masked = manifests.local_files(folder, may_be_empty=True)
        self._files: dict[str, int] = {}

    def write(self, progress: Progress) -> Exported:
        database = self._database
        name_files(database, self._folder.resolve(), {name: self._held[name] for name in SMALL}, self._is_masked)
        database.run(f"CREATE TEMP TABLE new_parts AS {sql_text('export_new_parts')}", {"size": _FILE_RESULTS})
        batches = database.rows("SELECT DISTINCT month, batch FROM new_parts ORDER BY ALL")
        results = 0
        for index, (month, batch) in enumerate(batches):
            progress("Exporting", index, len(batches))
            results += self._write_batch(month, batch)

        for name, table in SMALL.items():
            new = rows.exported(table, _NEW_PARTS) if table is PARTS else rows.lacking(table, f"exported_{name}")
            self._write_file(name, name, new, "ALL")
        runs = database.value("SELECT count(DISTINCT run_key) FROM new_parts")
        if self._files:
            with _draft(self._folder) as draft:
                draft.write_text(
                    json.dumps({"version": manifests.VERSION, "files": self._files}, sort_keys=True) + "\n"
                )
                self._publish(draft, export.MANIFESTS, "json")
        return Exported(self._folder, runs, results, self._files)

    def _write_batch(self, month: str, batch: int) -> int:
        """Write one file of each big table, and return the number of results."""
        database, chosen = self._database, {"month": month, "batch": batch}
        where = "WHERE month = $month AND batch = $batch"
        database.run(f"CREATE OR REPLACE TEMP TABLE batch AS FROM new_parts {where}", chosen)
        database.run(f"CREATE OR REPLACE TEMP TABLE unfolded AS {_LATE_ATTEMPTS}")
        database.run(f"CREATE OR REPLACE TEMP TABLE folded AS {sql_text('folded')}")
        counts = {}
        for name, table in BIG.items():
            select = rows.exported(table, f"({sql_text(f'export_batch_{name}')})")
            path, counts[name] = self._write_file(name, f"{name}/month={month}", select, _ORDER[name])
            database.run(f"UPDATE new_parts SET {name}_file = $path {where}", chosen | {"path": path})
        return counts["results"]

    def _write_file(self, name: str, directory: str, select: str, order: str) -> tuple[str | None, int]:
        select = f"SELECT {', '.join(self._columns(name, select))} FROM ({select}) ORDER BY {order}"
        with _draft(self._folder) as draft:
            options = "FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false"
            count = self._database.value(f"COPY ({select}) TO {literal(str(draft.resolve()))} ({options})")
            return self._publish(draft, directory, "parquet") if count else None, count

    def _columns(self, name: str, select: str) -> list[str]:
        """A column that older files in the folder lack is left out unless it is used. Many readers want files alike."""
        table = EXPORTED[name]
        columns = list(table.exported_columns)
        if not self._held[name]:
            return columns
        held = self._database.column(
            "SELECT name FROM parquet_schema($path)", {"path": unglobbed(self._folder.resolve() / self._held[name][0])}
        )
        if not (newer := [column for column in columns if column not in held]):
            return columns
        checks = (f"bool_or({column} IS DISTINCT FROM {table.defaults.get(column, 'NULL')})" for column in newer)
        is_used = dict(zip(newer, self._database.rows(f"SELECT {', '.join(checks)} FROM ({select})")[0], strict=True))
        return [column for column in columns if is_used.get(column, True)]

    def _publish(self, draft: Path, directory: str, extension: str) -> str:
        with draft.open("rb+") as file:
            path = f"{directory}/{hashlib.file_digest(file, 'sha256').hexdigest()[:32]}.{extension}"
            os.fsync(file.fileno())
        self._files[path] = draft.stat().st_size
        (self._folder / directory).mkdir(parents=True, exist_ok=True)
        draft.replace(self._folder / path)
        return path


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    path = folder / f".draft-{uuid.uuid4().hex}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
