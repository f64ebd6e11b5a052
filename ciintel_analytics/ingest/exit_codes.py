"""A runner can fail for a reason that its report lacks, such as a coverage limit. Only its exit code then tells."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.ingest.records import Records
from ciintel_analytics.model.runs import FAILED_RUNNER, RunError


def heeded(parts: Sequence[LoosePart], records: Records) -> Sequence[LoosePart]:
    """The parts, with a run error wherever a run.json states one, or has a failing exit code and no failure."""
    jobs: defaultdict[str, list[LoosePart]] = defaultdict(list)
    for loose in parts:
        if (loose.facts.exit_code or loose.facts.run_error) and loose.origin.run_file:
            jobs[loose.origin.run_file.name].append(loose)
    if not jobs:
        return parts
    red = set(records.endings([loose.part.code for job in jobs.values() for loose in job]).filter("red")["part"])
    silent = [job for job in jobs.values() if not any(one.part.code in red or one.part.errors for one in job)]
    codes = {loose.part.code for job in silent for loose in job}
    return [_with_error(loose) if loose.part.code in codes or loose.facts.run_error else loose for loose in parts]


def unexplained(exit_code: int | None) -> str:
    return f"the test runner exited with {exit_code}, and its report shows no failure"


def _with_error(loose: LoosePart) -> LoosePart:
    error = RunError(FAILED_RUNNER, loose.facts.run_error or unexplained(loose.facts.exit_code))
    return replace(loose, part=replace(loose.part, errors=(*loose.part.errors, error)))
