"""Files, folders and globs as a sequence of sources, each with the run.json that governs it."""

import glob
import io
import os
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import natural
from ciintel_analytics.readers.export import is_export
from ciintel_analytics.readers.run_file import RUN_FILE
from ciintel_analytics.readers.source import Source

_NEVER_REPORTS = {".git", ".venv", ".ciintel", "node_modules", "__pycache__"}


@dataclass
class Found:
    source: Source
    named: bool
    """The user named this very file, so it must be something that we read."""
    run_file: Source | None
    unit: str
    """With --each: the path, or the child of the lone folder, that it came from."""


@dataclass
class Listing:
    files: list[Found] = field(default_factory=list)
    exports: list[Path] = field(default_factory=list)
    lone: bool = False
    """The call names one path, so with --each the children of an archive are the runs."""


def discover(paths: Sequence[str | Path]) -> Listing:
    matches = [match for path in paths for match in _matches(os.path.expanduser(path))]
    listing = Listing(lone=len(matches) == 1)
    run_files: dict[str, Source | None] = {}
    for path, named in matches:
        if os.path.isdir(path):
            _scan(listing, path, None, None if listing.lone else path)
            continue
        folder = os.path.dirname(path)
        if folder not in run_files:
            beside = os.path.join(folder, RUN_FILE)
            run_files[folder] = _on_disk(beside) if os.path.isfile(beside) else None
        listing.files.append(Found(_on_disk(path), named, run_files[folder], path))
    return listing


def _matches(path: str) -> list[tuple[str, bool]]:
    if os.path.exists(path):
        return [(path, True)]
    if matches := glob.glob(path, recursive=True):
        folders = {Path(match) for match in matches if os.path.isdir(match)}
        return [(match, False) for match in sorted(matches, key=natural) if folders.isdisjoint(Path(match).parents)]
    raise CiintelError(f"{path}: no such file or folder. Check the path, and that the tests wrote their report.")


def _scan(
    listing: Listing, folder: str, run_file: Source | None, unit: str | None, above: tuple[str, ...] = ()
) -> None:
    real = os.path.realpath(folder)
    if real in above:
        return
    if len(above) > limits.NESTING:
        raise CiintelError(f"{folder}: folders nest deeper than the limit of {limits.NESTING}. Name the reports.")
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: natural(entry.name))
    except OSError as error:
        raise CiintelError(f"{folder}: cannot be listed: {error.strerror}. Check its permissions.") from None
    if is_export(Path(folder), [entry.name for entry in entries]):
        listing.exports.append(Path(folder))
        return
    run_file = next((_on_disk(entry.path) for entry in entries if entry.name == RUN_FILE), run_file)
    for entry in entries:
        if entry.is_file() and not entry.name.startswith("._"):
            listing.files.append(Found(_on_disk(entry.path), False, run_file, unit or entry.path))
        elif entry.is_dir() and entry.name not in _NEVER_REPORTS:
            _scan(listing, entry.path, run_file, unit or entry.path, (*above, real))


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
