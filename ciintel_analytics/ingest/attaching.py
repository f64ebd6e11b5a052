"""What the repository and the CI build add to the runs of a load."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.inputs import Flags
from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.model.branches import UNMERGED
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import Run
from ciintel_analytics.readers.run_file import RunFile, described
lazy from ciintel_analytics.git.mainline import only_branch, unmerged

_SHORT_SHA = re.compile(r"[0-9a-fA-F]{7,39}")
_ABOUT_THE_BUILD = ("run", "attempt", "pipeline_slug", "build_uuid", "pull_request", "default_branch", "repository_url")


class Attachment(NamedTuple):
    description: RunFile | None = None
    note: str | None = None


def flags_in_full(flags: Flags, checkout: Checkout) -> Flags:
    """The flags, with their revision as a SHA."""
    if not (revision := flags.facts.commit_sha):
        return flags
    commit = checkout.resolve(revision)
    if commit is None and re.search(r"HEAD|[~^/ ]", revision):
        raise CiintelError(f"--commit {revision} does not resolve in {checkout.path}. Give the SHA, or --repo.")
    return replace(flags, facts=replace(flags.facts, commit_sha=commit or revision))


def parts_in_full(parts: Sequence[LoosePart], checkout: Checkout) -> list[LoosePart]:
    """The parts, with the short SHAs that the repository knows written out."""
    full = cache(partial(full_sha, checkout=checkout))
    return [replace(loose, facts=replace(loose.facts, commit_sha=full(loose.facts.commit_sha))) for loose in parts]


def full_sha(sha: str | None, checkout: Checkout) -> str | None:
    return (checkout.resolve(sha) or sha) if sha and _SHORT_SHA.fullmatch(sha) else sha


def attachment(job: Job, parts: Sequence[LoosePart], runs: Sequence[Run]) -> Attachment:
    """What of the job may be attached to the runs of a call, which are of one build and name the same commit."""
    if any(loose.origin.is_described for loose in parts) or not (fields := job.fields):
        return Attachment()
    head, note, run = fields.get("commit_sha"), None, runs[0]
    if run.commit_sha and run.commit_sha not in (head, fields.get("head_sha")):
        if any(loose.facts.commit_sha for loose in parts):
            return Attachment()
        fields = {key: fields[key] for key in _ABOUT_THE_BUILD if key in fields}
    elif not run.commit_sha and head:
        if not _are_fresh(parts, runs, moment(fields.get("committer_date"))):
            return Attachment(note=f"No commit attached: the reports are older than HEAD ({head[:8]}). See --commit.")
        note = f"Attached commit {head[:8]} on {run.branch or fields.get('branch', 'no branch')}."
    description = described("the checkout", fields)
    if head and (fork := description.facts.fork_point):
        description = description._replace(facts=replace(description.facts, changes=job.checkout.changes(fork, head)))
    return Attachment(description, note)


def completed(runs: Sequence[Run], job: Job) -> tuple[Run, ...]:
    """The runs, with what the repository knows of their commits: its default branch, and whether they are on it."""
    shas = {run.commit_sha for run in runs if run.commit_sha}
    if not shas or (repo := job.checkout.repo) is None:
        return tuple(runs)
    known = {sha for sha in shas if job.checkout.resolve(sha)}
    default, only = job.fields.get("default_branch"), only_branch(repo)
    outside = unmerged(repo, {run.commit_sha for run in runs if run.commit_sha in known and not run.branch})
    return tuple(
        replace(
            run,
            default_branch=run.default_branch or default or (only if only == run.branch else None),
            repository_url=run.repository_url or job.fields.get("repository_url"),
            branch=run.branch or (UNMERGED if run.commit_sha in outside else None),
        )
        if run.commit_sha in known
        else run
        for run in runs
    )


def _are_fresh(parts: Sequence[LoosePart], runs: Sequence[Run], committed: datetime | None) -> bool:
    if committed is None:
        return True
    written = datetime.fromtimestamp(min(loose.origin.modified for loose in parts), UTC)
    # Some producers write local time with no zone, which we read as UTC.
    slack = timedelta(seconds=1) - min(timedelta(0), datetime.now().astimezone().utcoffset() or timedelta(0))
    started = min(run.started_at or written for run in runs)
    return min(written + timedelta(seconds=1), started + slack) >= committed
