"""Decide which run each part belongs to, and what is known about that run."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ciintel_analytics.ingest.inputs import Flags
from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.model.runs import Details, Part, Run, RunFacts, Shard, content_id

_UNNAMED = RunFacts(suite="default", variant="", attempt=1)


class Grouped(NamedTuple):
    runs: tuple[Run, ...]
    bad: tuple[str, ...]
    """Why each run that was left out was left out."""


class _Member(NamedTuple):
    loose: LoosePart
    part: Part
    facts: RunFacts


def group(parts: Sequence[LoosePart], flags: Flags, attached: RunFacts | None = None) -> Grouped:
    """The runs that the parts make. What is `attached` comes from the checkout and CI, and ranks last."""
    last = attached.over(_UNNAMED) if attached else _UNNAMED
    groups: defaultdict[tuple[object, ...], list[_Member]] = defaultdict(list)
    for loose in parts:
        stated = flags.facts.over(loose.facts)
        facts = stated.over(last)
        if loose.control:
            facts = replace(facts, variant=f"{facts.variant}+baseline")
        part = replace(
            loose.part, attempt=facts.attempt, attempt_is_stated=stated.attempt is not None, shard=facts.shard or None
        )
        key = facts.suite, facts.variant, (facts.commit_sha or "").lower(), facts.run or _company(loose, flags.each)
        groups[key].append(_Member(loose, part, facts))

    runs: dict[str, Run] = {}
    bad: list[str] = []
    for members in groups.values():
        faults = [member.loose.fault for member in members if member.loose.fault]
        if faults := faults or _disagreements([member.part for member in members]):
            others = len(members) - len(faults)
            bad += dict.fromkeys(faults)
            bad[-1] += f" Its run is left out, with {others} more of its files." if others else ""
        else:
            run = _run(members, flags.each)
            runs.setdefault(run.run_id, run)
    return Grouped(tuple(runs.values()), tuple(bad))


def _company(loose: LoosePart, each: bool) -> tuple[object, ...]:
    """What the parts of a run with no name have in common."""
    unit = each and loose.origin.unit
    return (loose.part.digest, loose.fault, unit) if loose.standalone else (unit, loose.stated_time)


def _run(members: Sequence[_Member], each: bool) -> Run:
    first, _, facts = members[0]
    said = [member.facts for member in members]
    parts = _distinct([member.part for member in members])
    label = content_id(*sorted({part.digest for part in parts}), *filter(None, [first.stated_time]))[:12]
    if each:
        label = f"{Path(first.origin.unit).resolve().name.encode(errors='replace').decode()}@{label[:8]}"
    started_at = min(filter(None, (one.started_at for one in said)), default=None)
    seen_at = None if started_at else _seen_at(members)
    branch = _least(one.branch for one in said)
    return Run(
        facts.suite or "",
        facts.variant or "",
        (facts.commit_sha or "").lower() or None,
        facts.run or label,
        branch=branch and branch.removeprefix("refs/heads/"),
        default_branch=_least(one.default_branch for one in said),
        pull_request=_least(one.pull_request for one in said),
        head_sha=_least(one.head_sha for one in said),
        fork_point=_least(one.fork_point for one in said),
        repository_url=_least(one.repository_url for one in said),
        started_at=started_at or (None if first.is_table else seen_at),
        seen_at=seen_at,
        named=bool(facts.run),
        time_is_stated=first.stated_time is not None,
        control=first.control,
        branch_from_table=first.is_table and bool(first.facts.branch or first.facts.pull_request),
        metadata=tuple(sorted({pair for one in said for pair in one.metadata})),
        changes=tuple(
            dict.fromkeys(change for changes in dict.fromkeys(one.changes for one in said) for change in changes or ())
        ),
        shards=tuple(dict.fromkeys(filter(None, map(_shard, said)))),
        parts=parts,
    )


def _distinct(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Of parts that are one, the first that has details, or else the first."""
    ranked = sorted(parts, key=lambda part: (part.details is not None, -part.code))
    return tuple(sorted({(part.attempt, part.digest): part for part in ranked}.values(), key=lambda part: part.code))


def _disagreements(parts: Sequence[Part]) -> list[str]:
    first: dict[tuple[int, str], tuple[str, Details]] = {}
    faults = []
    for part in parts:
        if part.details:
            source, details = first.setdefault((part.attempt, part.digest), (part.source, part.details))
            if details.checksum != part.details.checksum:
                faults.append(
                    f"{part.source} is the same run as {source}, with other tokens, cost or messages. "
                    "Load only the right one."
                )
    return faults


def _shard(facts: RunFacts) -> Shard | None:
    told = facts.shard or facts.wall_ms is not None or facts.exit_code is not None
    return Shard(facts.attempt or 1, facts.shard or None, facts.wall_ms, facts.exit_code) if told else None


def _least(values: Iterable[str | None]) -> str | None:
    """Where shards disagree, this is the same in whatever order they come."""
    return min(filter(None, values), default=None)


def _seen_at(members: Sequence[_Member]) -> datetime:
    """When the run's files were written. The runs of one table follow their rows."""
    first = members[0].loose
    if first.place_in_table is not None:
        return datetime.fromtimestamp(first.origin.modified, UTC) + timedelta(microseconds=first.place_in_table)
    return datetime.fromtimestamp(min(member.loose.origin.modified for member in members), UTC)
