"""Each folder with a run.json is the work of one job, whether or not a report lies in it."""

import os
from collections.abc import Sequence

from ciintel_analytics.model.runs import Part, RunFacts, Shard, content_id
from ciintel_analytics.readers.run_file import RunFile


class Folders:
    """Names the folders of one load by where they differ, so that no machine's paths are stored."""

    def __init__(self, run_files: Sequence[RunFile]) -> None:
        self._paths = {run_file.name: os.path.dirname(os.path.abspath(run_file.name)) for run_file in run_files}
        above = [os.path.dirname(path) for path in self._paths.values()]
        self._start = len(os.path.join(os.path.commonpath(above), "")) if above else 0

    def of(self, run_file: RunFile | None) -> str | None:
        return self._paths[run_file.name][self._start :].encode(errors="replace").decode() if run_file else None


def shard_of(facts: RunFacts, folder: str | None, parts: Sequence[Part]) -> Shard:
    content = content_id(*sorted({part.digest for part in parts})) if parts else None
    job = facts.shard or content or folder or ""
    return Shard(facts.attempt or 1, job, facts.shard or None, folder, bool(parts), facts.wall_ms, facts.exit_code)
