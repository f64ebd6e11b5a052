"""Decide which run each part belongs to, and what is known about that run."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ciintel_analytics.ingest.inputs import Flags
from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.ingest.shards import Folders, shard_of
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import DEFAULT_SUITE, Details, Part, Run, RunFacts, Shard, content_id
from ciintel_analytics.readers.run_file import RunFile

_UNNAMED = RunFacts(suite=DEFAULT_SUITE, variant="", attempt=1)


class Grouped(NamedTuple):
    runs: tuple[Run, ...]
    bad: tuple[str, ...]
    """Why each run that was left out was left out."""
    empty_runs: tuple[str, ...]
    """The folders whose run.json describes a run that has no report at all."""


class _Member(NamedTuple):
    loose: LoosePart
    part: Part
    facts: RunFacts


def group(
    parts: Sequence[LoosePart], unreported: Sequence[RunFile], flags: Flags, attached: RunFacts | None = None
) -> Grouped:
    """The runs that the parts make. What is `attached` comes from the checkout and CI, and ranks last."""
    last = attached.over(_UNNAMED) if attached else _UNNAMED
    groups: defaultdict[tuple[object, ...], list[_Member]] = defaultdict(list)
    for loose in parts:
        stated = flags.facts.over(loose.facts)
        facts = stated.over(last)
        if loose.control:
            facts = replace(facts, variant=f"{facts.variant}+baseline")
        part = replace(loose.part, attempt=facts.attempt, attempt_is_stated=stated.attempt is not None)
        groups[_key(facts, _company(loose, flags.each))].append(_Member(loose, part, facts))

    folders = Folders([*unreported, *filter(None, (loose.origin.run_file for loose in parts))])
    dead: defaultdict[tuple[object, ...], list[Shard]] = defaultdict(list)
    empty_runs = []
    for run_file in unreported:
        facts = flags.facts.over(run_file.facts).over(last)
        if (key := _key(facts, (False, run_file.stated_time))) in groups:
            dead[key].append(shard_of(facts, folders.of(run_file), []))
        else:
            empty_runs.append(os.path.dirname(run_file.name) or ".")

    runs: dict[str, Run] = {}
    bad: list[str] = []
    for key, members in groups.items():
        faults = [member.loose.fault for member in members if member.loose.fault]
        if faults := faults or _merged_variants(members) or _disagreements([member.part for member in members]):
            others = len(members) - len(faults)
            bad += dict.fromkeys(faults)
            is_unreadable = any(member.loose.fault for member in members)
            bad[-1] += f" Its run is left out, with {others} more of its files." if others and is_unreadable else ""
        else:
            run = _run(members, flags.each, folders, dead[key])
            runs.setdefault(run.run_id, run)
    return Grouped(tuple(runs.values()), tuple(bad), tuple(empty_runs))


def _key(facts: RunFacts, company: tuple[object, ...]) -> tuple[object, ...]:
    return facts.suite, facts.variant, (facts.commit_sha or "").lower(), facts.run or company


def _company(loose: LoosePart, each: bool) -> tuple[object, ...]:
    """What the parts of a run with no name have in common."""
    unit = each and loose.origin.unit
    return (loose.part.digest, loose.fault, unit) if loose.standalone else (unit, loose.stated_time)


def _run(members: Sequence[_Member], each: bool, folders: Folders, dead: Sequence[Shard]) -> Run:
    first, _, facts = members[0]
    said = [member.facts for member in members]
    jobs = defaultdict(list)
    for member in members:
        jobs[folders.of(member.loose.origin.run_file)].append(member)
    shards = {folder: shard_of(held[0].facts, folder, [one.part for one in held]) for folder, held in jobs.items()}
    shards = {folder: shard for folder, shard in shards.items() if folder or _says_something(shard)}
    parts = _distinct(
        [
            replace(one.part, job=shards[folder].job) if folder in shards else one.part
            for folder in jobs
            for one in jobs[folder]
        ]
    )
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
        is_eval=first.standalone and not first.is_table,
        branch_from_table=first.is_table and bool(first.facts.branch or first.facts.pull_request),
        metadata=tuple(sorted({pair for one in said for pair in one.metadata})),
        changes=tuple(
            dict.fromkeys(change for changes in dict.fromkeys(one.changes for one in said) for change in changes or ())
        ),
        shards=(*shards.values(), *dead),
        parts=parts,
    )


def _distinct(parts: Sequence[Part]) -> tuple[Part, ...]:
    """Of parts that are one, the first that has details, or else the first."""
    ranked = sorted(parts, key=lambda part: (part.details is not None, -part.code))
    return tuple(sorted({(part.attempt, part.digest): part for part in ranked}.values(), key=lambda part: part.code))


def _merged_variants(members: Sequence[_Member]) -> list[str]:
    """A file that holds several variants cannot be given one name."""
    arms = defaultdict(set)
    for loose, part, _ in members:
        if loose.own_variant:
            arms[part.source].add(loose.own_variant)
    return [
        f"{source} holds the variants {listed(names, 4)}, and all would become {members[0].facts.variant!r}. "
        "Leave the variant out of the flags and of run.json."
        for source, names in arms.items()
        if len(names) > 1
    ]


def _disagreements(parts: Sequence[Part]) -> list[str]:
    first: dict[tuple[int, str], tuple[str, Details]] = {}
    faults = []
    for part in parts:
        if part.details:
            source, details = first.setdefault((part.attempt, part.digest), (part.source, part.details))
            if details.version != part.details.version:
                faults.append(
                    f"{part.source} is the same run as {source}, with other tokens, cost or messages. "
                    "Load only the right one."
                )
    return faults


def _says_something(shard: Shard) -> bool:
    return bool(shard.name) or shard.wall_ms is not None or shard.exit_code is not None


def _least(values: Iterable[str | None]) -> str | None:
    """Where shards disagree, this is the same in whatever order they come."""
    return min(filter(None, values), default=None)


def _seen_at(members: Sequence[_Member]) -> datetime:
    """When the run's files were written. The runs of one table follow their rows."""
    first = members[0].loose
    if first.place_in_table is not None:
        return datetime.fromtimestamp(first.origin.modified, UTC) + timedelta(microseconds=first.place_in_table)
    return datetime.fromtimestamp(min(member.loose.origin.modified for member in members), UTC)
