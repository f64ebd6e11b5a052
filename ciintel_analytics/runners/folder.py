"""The folder of one job's reports, and the run.json that describes them."""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import SoftFileLock, Timeout

from ciintel_analytics.ingest.discovery import discover
from ciintel_analytics.ingest.retry_files import RETRY_FOLDER
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.readers import formats, table
from ciintel_analytics.readers.plan_file import PLAN_FILE
from ciintel_analytics.readers.run_file import RUN_FILE, WRITTEN_KEY
from ciintel_analytics.readers.source import Source

USUAL_FOLDER = "ciintel-reports"
UNFINISHED = "the job ended before its tests had finished"
NO_TESTS = "no-tests.xml"
_LOCK_SECONDS = 60
_INNER = "ciintel-job-"
_ALWAYS_OWN = ("junit.xml", "go.json", "jest.json", "vitest.json", "report.xml", NO_TESTS, PLAN_FILE)


class Owner(NamedTuple):
    """Whose reports a folder holds. The first two are digests."""

    build: str
    job: str
    gate_later: bool


class Folder:
    """A call replaces what `run` wrote there before. Another job of the same build gets a folder inside it instead."""

    def __init__(self, given: str | Path | None, owner: Owner, fields: Mapping[str, str], in_ci: bool) -> None:
        self._owner, self._fields = owner, dict(fields)
        self.label = top = os.path.expanduser(given or USUAL_FOLDER)
        with self._writing():
            self.path.mkdir(parents=True, exist_ok=True)
            with SoftFileLock(self.path / ".ciintel.lock", timeout=_LOCK_SECONDS):
                if _written_in(self.path).get("build") != owner.build:
                    for inner in self.path.glob(f"{_INNER}*"):
                        shutil.rmtree(inner)
                for number in count(1):
                    if self._is_free(in_ci):
                        break
                    self.label = os.path.join(top, f"{_INNER}{owner.job}-{number}")
                self.path.mkdir(exist_ok=True)
                self._clear()
                self.describe(run_error=UNFINISHED)

    def _is_free(self, in_ci: bool) -> bool:
        """In CI, a failure that waits for the gate stays, since the same words may have run with other settings."""
        earlier, fields = _written_in(self.path), _fields_in(self.path / RUN_FILE)
        if earlier.get("build") != self._owner.build:
            return True
        if earlier.get("job") != self._owner.job:
            return False
        is_owed = bool(earlier.get("gate_later") and (fields.get("exit_code") or fields.get("run_error")))
        if is_owed and not in_ci:
            log.warning(
                "This replaces a failed run of the same command in %s. To keep both, give --variant.", self.label
            )
        return not (is_owed and in_ci)

    @property
    def path(self) -> Path:
        return Path(self.label).absolute()

    @property
    def of_others(self) -> str:
        """A pattern, as for --ignore, of the other jobs' folders inside this one."""
        return f"{_INNER}*" if not self.path.name.startswith(_INNER) else f"{_INNER}*/{_INNER}*"

    def retry(self, number: int) -> Path:
        return self.path / RETRY_FOLDER.format(number)

    def reports(self) -> Iterator[Source]:
        for found in discover([self.path]).files:
            is_others = Path(found.source.name).relative_to(self.path).parts[0].startswith(_INNER)
            with suppress(CiintelError), formats.reading(found.source.name, "a report"):
                if not is_others and (formats.report_format(found.source) or table.claims(found.source)):
                    yield found.source

    def describe(self, **more: str | int) -> None:
        """Write the run.json anew. A job that is killed at any moment leaves one that says so."""
        written = [Path(source.name).relative_to(self.path).as_posix() for source in self.reports()]
        fields = {**self._fields, **{key: value for key, value in more.items() if value != ""}}
        text = json.dumps(
            {**fields, WRITTEN_KEY: {**self._owner._asdict(), "files": written}}, indent=2, sort_keys=True
        )
        with self._writing():
            (draft := self.path / ".run.json.part").write_text(text, "utf-8")
            draft.replace(self.path / RUN_FILE)

    def _clear(self) -> None:
        """Only what an earlier call wrote is removed, and any other report is refused."""
        if earlier := _written_in(self.path):
            for path in (self.path / str(name) for name in (*_ALWAYS_OWN, *earlier.get("files", ()))):
                if path.is_file() and path.parent.resolve().is_relative_to(self.path.resolve()):
                    path.unlink()
            for path in self.path.iterdir():
                if re.fullmatch(RETRY_FOLDER.format("[0-9]+"), path.name) and path.is_dir():
                    shutil.rmtree(path)
        if stale := next(self.reports(), None):
            raise CiintelError(
                f"{os.path.relpath(stale.name)} is a report that `run` did not write, and it would be judged with this "
                "run. Remove it, or give --reports a folder of its own."
            )
        described = self.path / RUN_FILE
        if (
            described.exists()
            and not earlier
            and _fields_in(described).keys().isdisjoint(("commit_sha", "run", "shard"))
        ):
            raise CiintelError(f"{described} does not describe a run. Give --reports a folder of its own.")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except Timeout as lock:
            raise CiintelError(f"{self.label} stays locked. If no job is starting, delete {lock.lock_file}.") from None
        except OSError as error:
            raise CiintelError(f"{self.label} cannot hold the reports: {error.strerror}. Give --reports.") from None


def _written_in(folder: Path) -> dict[str, Any]:
    written = _fields_in(folder / RUN_FILE).get(WRITTEN_KEY)
    return written if isinstance(written, dict) else {}


def _fields_in(path: Path) -> dict[str, Any]:
    with suppress(FileNotFoundError, ValueError):
        return fields if isinstance(fields := json.loads(path.read_bytes()), dict) else {}
    return {}
