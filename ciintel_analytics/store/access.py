"""Open a store for one call: create it, check its format, and wait for other processes."""

import os
import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb
lazy from filelock import FileLock, Timeout

from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store import migrations, schema
from ciintel_analytics.store.copying import copy_store
from ciintel_analytics.store.database import FAULTS, Database, first_line, is_damage
from ciintel_analytics.store.migrations import FORMAT

# A file lock does not keep the threads of one process apart.
_THREAD_LOCKS: defaultdict[Path, threading.RLock] = defaultdict(threading.RLock)
_LOCKED = ("Could not set lock", "already open in", "used by another process")


class NoStoreError(CiintelError):
    """Only commands that load data create a store."""


@contextmanager
def reading(path: Path) -> Iterator[Database]:
    if not path.exists():
        others = sorted(map(str, {*Path().glob("*.duckdb"), *Path().glob(".ciintel/*.duckdb")}))
        raise NoStoreError(
            f"There is no store at {path}. "
            + (f"Stores here: {', '.join(others)}; choose one with --db. " if others else "")
            + "`ciintel-analytics ingest PATH` makes one, and `ciintel-analytics demo` shows a sample."
        )
    with _THREAD_LOCKS[path.resolve()], _named_faults(path), _open(path, read_only=True) as database:
        migrations.present_as_migrated(database, _format_of(database))
        yield database


@contextmanager
def writing(path: Path) -> Iterator[Database]:
    """One transaction, which also migrates an older store. A new store appears only once that has succeeded."""
    with exclusive(path):
        with _open(path, read_only=False) if path.exists() else building(path) as database:
            database.run("BEGIN")
            held_secrets = migrations.migrate(database, _format_of(database))
            yield database
            database.run("COMMIT")
        if held_secrets:  # their bytes are still in the file
            rewrite(path)


def rewrite(path: Path, without_runs: Sequence[str] = ()) -> None:
    """Replace a store by a copy, since DuckDB neither shrinks a file nor wipes it. The caller holds `exclusive`."""
    with _open(path, read_only=False) as database:
        database.run("CHECKPOINT")
    with building(path) as database:
        copy_store(database, path, without_runs)


@contextmanager
def building(path: Path) -> Iterator[Database]:
    """A new store, made beside `path` and moved there when it is whole. The caller holds `exclusive`."""
    draft = _beside(path.resolve(), ".new")
    leftovers = (draft, _beside(draft, ".wal"))
    try:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)
        with Database(draft) as database:
            database.run("BEGIN")
            database.run(f"CREATE TABLE store_format AS SELECT {FORMAT} AS version")
            schema.create_tables(database)
            schema.create_views(database)
            database.run("COMMIT")
            yield database
            database.run("CHECKPOINT")
        if path.exists():
            draft.chmod(path.stat().st_mode)
        _beside(path.resolve(), ".wal").unlink(missing_ok=True)
        draft.replace(path.resolve())
    finally:
        for leftover in leftovers:
            leftover.unlink(missing_ok=True)


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Queue behind other writers. The lock is on a file of its own, since a store can be replaced."""
    if path.is_dir():
        raise CiintelError(f"{path} is a folder, and loading needs a store file. Give --db FILE.")
    with _THREAD_LOCKS[path.resolve()], _named_faults(path):
        if path.parent.name == ".ciintel" and not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            (path.parent / ".gitignore").write_text("*\n")
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(_beside(path.resolve(), ".lock"), _patience()):
                yield
        except Timeout:
            _open(path, read_only=True, patience=0).connection.close()  # names the holder where it can
            raise CiintelError(f"{path}: another load still holds it after {_patience():g} s. Try again.") from None


def _format_of(database: Database) -> int:
    return int(database.value("SELECT coalesce(max(version), 0) FROM store_format"))


def _beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def _patience() -> float:
    try:
        return float(os.environ.get("CIINTEL_LOCK_TIMEOUT") or limits.LOCK_SECONDS)
    except ValueError:
        raise CiintelError("CIINTEL_LOCK_TIMEOUT must be a number of seconds.") from None


def _open(path: Path, read_only: bool, patience: float | None = None) -> Database:
    if not path.exists():
        raise CiintelError(f"{path}: another process is still creating it. Try again.")
    with path.open("rb") as file:  # DuckDB would open a CSV or SQLite file as well
        if file.read(12)[8:] != b"DUCK":
            raise _damaged(path, "it is not a DuckDB file")
    deadline = time.monotonic() + (_patience() if patience is None else patience)
    while True:
        try:
            database = Database(path.resolve(), read_only)
            break
        except duckdb.ConnectionException:
            raise CiintelError(f"{path} is open in this process through duckdb. Close that connection.") from None
        except duckdb.Error as error:
            if not any(sign in str(error) for sign in _LOCKED):
                raise _damaged(path, first_line(error)) from None
            if time.monotonic() >= deadline:
                raise CiintelError(
                    f"{path} stays locked. Close its holder, or try again. {first_line(error)}."
                ) from None
            time.sleep(random.uniform(0.01, 0.05))
    try:
        version = _format_of(database)
    except duckdb.Error:
        version = 0
    if version in range(1, FORMAT + 1):
        return database
    database.connection.close()
    if not version:
        raise _damaged(path, "it lacks the tables of a store")
    raise CiintelError(
        f"{path} has the newer format {version}, and this release reads up to {FORMAT}. Upgrade ciintel-analytics."
    )


def _damaged(path: Path, cause: str) -> CiintelError:
    return CiintelError(
        f"{path} is damaged or is not a store: {cause}. It was left as it is. "
        "Choose another --db, or move it away and load the reports or an export again."
    )


@contextmanager
def _named_faults(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, *FAULTS) as error:
        if is_damage(error):
            raise _damaged(path, first_line(error)) from None
        if not isinstance(error, OSError | duckdb.OperationalError | duckdb.FatalException):
            raise
        raise CiintelError(
            f"{path}: {first_line(error)}. Check the disk's space, the memory and the permissions, and try again."
        ) from None
