"""The files that `--ignore` passes over."""

import os
import re
from collections.abc import Iterable, Sequence

from ciintel_analytics.ingest.discovery import Found
from ciintel_analytics.model.globs import glob_regex
from ciintel_analytics.readers.run_file import RUN_FILE


class Ignored:
    """A glob matches the end of a file's path, or of a folder above it. A run.json is never passed over."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._as_given = _pattern(globs)
        self._absolute = _pattern(filter(os.path.isabs, globs))

    def __contains__(self, found: Found) -> bool:
        name = found.source.name
        matches = _matches(self._as_given, name) or (self._absolute and _matches(self._absolute, os.path.abspath(name)))
        return bool(matches) and os.path.basename(name) != RUN_FILE


def _pattern(globs: Iterable[str]) -> re.Pattern[str] | None:
    patterns = [glob_regex(glob.replace("\\", "/").removeprefix("./").strip("/")) for glob in globs]
    return re.compile(f"(?:^|/)(?:{'|'.join(patterns)})(?:/|$)") if patterns else None


def _matches(pattern: re.Pattern[str] | None, path: str) -> bool:
    return bool(pattern and pattern.search(path.replace(os.sep, "/")))
