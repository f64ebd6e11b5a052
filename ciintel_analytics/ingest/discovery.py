"""Files, folders and globs as a sequence of sources, each with the run.json that governs it."""

import glob
import io
import os
import time
from collections.abc import Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.ingest.inputs import Upload
from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import natural
from ciintel_analytics.readers.export import is_bucket, is_export
from ciintel_analytics.readers.formats import report_format
from ciintel_analytics.readers.run_file import RUN_FILE
from ciintel_analytics.readers.source import Source

_NEVER_REPORTS = {".git", ".venv", ".ciintel", "node_modules", "__pycache__"}


class Found(Struct, frozen=True):
    source: Source
    named: bool
    """The user named this very file, so it must be something that we read."""
    run_file: Source | None
    unit: str
    """With --each: the path, or the child of the lone folder, that it came from."""
    upload: Upload | None = None

    @property
    def is_foreign(self) -> bool:
        return self.upload is not None and self.upload.is_foreign


class Listing(Struct, frozen=True):
    files: tuple[Found, ...]
    exports: tuple[Path | str, ...]
    lone: bool
    """The call names one path, so with --each the children of an archive are the runs."""


def discover(paths: Sequence[str | Path | Upload]) -> Listing:
    given = [(path.path, path) if isinstance(path, Upload) else (path, None) for path in paths]
    exports: list[Path | str] = [path for path, _ in given if is_bucket(path)]
    matches = [
        (match, upload) for path, upload in given if not is_bucket(path) for match in _matches(os.path.expanduser(path))
    ]
    lone, beside = sum(not match.is_dead_shard for match, _ in matches) == 1, cache(_run_file_in)
    files = []
    for (path, named, folders, _), upload in matches:
        run_file = next(filter(None, map(beside, folders)), None)
        if not os.path.isdir(path):
            files.append(Found(_on_disk(path), named, run_file, path, upload))
            continue
        for entry in _scan(path, run_file, None if lone else path):
            if isinstance(entry, Path):
                exports.append(entry)
            else:
                files.append(replace(entry, upload=upload) if upload else entry)
    return Listing(tuple(files), tuple(exports), lone)


def _run_file_in(folder: str) -> Source | None:
    path = str(Path(folder, RUN_FILE))
    return _on_disk(path) if os.path.isfile(path) else None


class _Match(NamedTuple):
    path: str
    named: bool
    folders: Sequence[str]
    """Those whose run.json would govern it, nearest first."""
    is_dead_shard: bool = False


def _matches(path: str) -> list[_Match]:
    """A glob is heeded like the folder that it starts in, so that it loses no run.json."""
    if os.path.exists(path):
        return [_Match(path, True, [] if os.path.isdir(path) else [os.path.dirname(path)])]
    if not (found := sorted(glob.glob(path, recursive=True), key=natural)):
        raise CiintelError(f"{path}: no such file or folder. Check the path, and that the tests wrote their report.")
    levels = [str(level) for level in Path(path).parents]
    top = next(level for level in levels if not glob.has_magic(level))
    inside = {Path(match) for match in found if os.path.isdir(match)}
    matches = [
        _Match(match, False, [str(folder) for folder in Path(match).parents if folder.is_relative_to(top)])
        for match in found
        if inside.isdisjoint(Path(match).parents)
    ]
    reached = {folder for match in matches for folder in match.folders}
    described = {
        Path(file).parent
        for level in levels[: levels.index(top)]
        for file in glob.glob(os.path.join(level, RUN_FILE), recursive=True)
    }
    others = [one for one in sorted(described) if str(one) not in reached and inside.isdisjoint([one, *one.parents])]
    return matches + [_Match(str(one / RUN_FILE), False, [str(one)], True) for one in others if _is_dead(one)]


def _is_dead(folder: Path) -> bool:
    """Whether a job left its run.json and no report, as opposed to reports that a glob leaves out."""
    sources = (found.source for found in _scan(str(folder), None, None) if isinstance(found, Found))
    return _NEVER_REPORTS.isdisjoint(folder.parts) and not any(map(report_format, sources))


def _scan(
    folder: str, run_file: Source | None, unit: str | None, above: tuple[str, ...] = ()
) -> Iterator[Found | Path]:
    """The files under a folder, and the folders that are exports."""
    real = os.path.realpath(folder)
    if real in above:
        return
    if len(above) > limits.NESTING:
        raise CiintelError(f"{folder}: folders nest deeper than the limit of {limits.NESTING}. Name the reports.")
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural(entry.name))
    except OSError as error:
        raise CiintelError(f"{folder}: cannot be listed: {error.strerror}. Check its permissions.") from None
    if is_export([entry.name for entry in entries]):
        yield Path(folder)
        return
    run_file = next((_on_disk(entry.path) for entry in entries if entry.name == RUN_FILE), run_file)
    for entry in entries:
        if entry.is_file() and not entry.name.startswith("._"):
            yield Found(_on_disk(entry.path), False, run_file, unit or entry.path)
        elif entry.is_dir() and entry.name not in _NEVER_REPORTS:
            yield from _scan(entry.path, run_file, unit or entry.path, (*above, real))


def _on_disk(path: str) -> Source:
    try:
        if not os.path.isfile(path):  # a pipe can be read only once
            with open(path, "rb") as pipe:
                data = pipe.read(limits.REPORT_BYTES + 1)
            return Source(path, partial(io.BytesIO, data), len(data), time.time())
        status = os.stat(path)
    except OSError as error:
        raise CiintelError(f"{path}: cannot be read: {error.strerror}. Check the path.") from None
    return Source.on_disk(path, status.st_size, status.st_mtime)
