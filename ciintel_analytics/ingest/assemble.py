"""Turn the inputs of one call into a `Load`."""

import os
from collections.abc import Sequence

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.ci.job import Job
from ciintel_analytics.ingest import attaching, exit_codes, intake, resumed, retry_files, twins
from ciintel_analytics.ingest.grouping import group
from ciintel_analytics.ingest.inputs import Flags, Input, Upload
from ciintel_analytics.ingest.intake import Intake, Matrix
from ciintel_analytics.ingest.load import Load, Rows, selection_rows
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import Run, RunFacts
from ciintel_analytics.model.secrets import masked
from ciintel_analytics.model.selection import SelectedTest
from ciintel_analytics.readers import commit_log
from ciintel_analytics.readers.run_file import RunFile


def assemble(
    inputs: Sequence[Input | Upload],
    flags: Flags,
    job: Job | None,
    *,
    skip_bad: bool = False,
    may_be_empty: bool = False,
    progress: Progress = silent,
) -> Load:
    """Read the inputs and group them into runs. With no job, nothing is attached from git or CI."""
    taken = intake.read(inputs, flags, skip_bad, progress)
    if taken.exports and (flags.facts, flags.each) != (RunFacts(), False):
        raise CiintelError(f"{taken.exports[0]} is an export, which names its own runs. Load it with no run flags.")
    parts = exit_codes.heeded(resumed.without_superseded(taken.parts), taken.records)
    if job:
        flags, parts = attaching.flags_in_full(flags, job.checkout), attaching.parts_in_full(parts, job.checkout)
    unreported = _unreported(taken)
    if flags.chooses:
        parts, unreported = _chosen(parts, unreported, flags.facts)
    runs, bad, empty_runs = group(parts, unreported, flags)
    if bad and not skip_bad:
        raise CiintelError(bad[0])
    if not (runs or taken.files or taken.commits or taken.exports or taken.changes or may_be_empty):
        names = ", ".join(str(path) for path in inputs if isinstance(path, str | os.PathLike))
        found = "\n".join(bad) or f"{names or 'Nothing was given'}: no test report ({sum(taken.unread)} other files)."
        raise CiintelError(f"{found} Check that the tests wrote their report there.")

    commits, note, rows = taken.commits, None, []
    if job:
        judged = [run for run in runs if not run.control]
        if not bad and _are_one_build(judged):
            attached, note = attaching.attachment(job, parts, judged)
            if attached:
                runs = group(parts, unreported, flags, attached.facts).runs
                commits += (attached.commit,) if attached.commit else ()
        runs = attaching.completed(runs, job)
        rows = [_selection(matrix, flags, job) for matrix in taken.matrices]
    rows += [Rows("selections", plan) for plan in taken.plans]
    if commits:
        rows += map(Rows, ("commits", "commit_files"), commit_log.frames(commits), strict=True)
    notes = (note,) if note else ()
    runs, records = retry_files.joined(_masked(runs), taken.records, parts)
    records = twins.counted_once(runs, records, parts)
    return Load(runs, records, tuple(rows), taken.exports, taken.unread, bad, empty_runs, notes, taken.changes)


def _are_one_build(runs: Sequence[Run]) -> bool:
    """One run, or the evals of several models or tasks side by side."""
    side_by_side = all(run.is_eval for run in runs) and len({run.series for run in runs}) == len(runs)
    return len(runs) == 1 or (side_by_side and len({run.commit_sha for run in runs}) == 1)


def _masked(runs: Sequence[Run]) -> Sequence[Run]:
    """Runs and shards are keyed by their names, so those are masked before the store sees them."""
    names = {name for run in runs for name in (run.suite, run.variant, run.run, *(one.job for one in run.shards))}
    texts = pl.Series(list(names), dtype=pl.String)
    if not (clean := {text: safe for text, safe in zip(texts, masked(texts), strict=True) if text != safe}):
        return runs
    return [
        replace(
            run,
            **{key: clean.get(getattr(run, key), getattr(run, key)) for key in ("suite", "variant", "run")},
            shards=tuple(shard._replace(job=clean.get(shard.job, shard.job)) for shard in run.shards),
            parts=tuple(replace(part, job=clean.get(part.job, part.job)) for part in run.parts),
        )
        for run in runs
    ]


def _selection(matrix: Matrix, flags: Flags, job: Job) -> Rows:
    facts = matrix.origin.facts
    head = flags.facts.commit_sha or attaching.full_sha(facts.commit_sha, job.checkout) or job.fields.get("commit_sha")
    if not head:
        raise CiintelError(f"{matrix.name}: a test matrix does not name its commit. Give --commit.")
    base = facts.fork_point
    if not matrix.origin.is_described and job.fields.get("commit_sha") == head:
        base = job.fields.get("fork_point")
    tests = {SelectedTest("go", entry.package, entry.name): entry.repetitions for entry in matrix.entries}
    return selection_rows(base, head, tests)


def _chosen(
    parts: Sequence[intake.LoosePart], unreported: list[RunFile], wanted: RunFacts
) -> tuple[Sequence[intake.LoosePart], list[RunFile]]:
    for key in ("suite", "variant"):
        if (value := getattr(wanted, key)) is None:
            continue
        named = {getattr(loose.facts, key) for loose in parts}
        if value in named:
            parts = [loose for loose in parts if getattr(loose.facts, key) in (value, None)]
            unreported = [file for file in unreported if getattr(file.facts, key) in (value, None)]
        elif key == "variant" and parts and all(loose.facts.variant and not loose.standalone for loose in parts):
            raise CiintelError(
                f"--variant {value}: these reports are of {listed(named)}. Check that its job wrote its own. "
                "To judge one variant by another's history, give --base-variant."
            )
    return parts, unreported


def _unreported(taken: Intake) -> list[RunFile]:
    beside = [*(loose.origin.run_file for loose in taken.parts), *(one.origin.run_file for one in taken.matrices)]
    used = {run_file.name for run_file in beside if run_file}
    return [run_file for run_file in taken.run_files if run_file.name not in used]
