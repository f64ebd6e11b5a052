"""Read some builds' downloaded artifacts, and file their reports as runs."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from ciintel_analytics.ci.apis.builds import Artifact
from ciintel_analytics.ci.job import Job
from ciintel_analytics.ingest.assemble import assemble
from ciintel_analytics.ingest.fetching.labels import label_of
from ciintel_analytics.ingest.fetching.ledger import Entry, Ledger
from ciintel_analytics.ingest.fetching.pieces import Piece, repeating, samples, split, without_copies
from ciintel_analytics.ingest.fetching.sightings import SAMPLE, Sighting, decide
from ciintel_analytics.ingest.fetching.spool import Spool
from ciintel_analytics.ingest.inputs import Flags, Upload
from ciintel_analytics.ingest.load import Load
from ciintel_analytics.ingest.records import Records
from ciintel_analytics.model.runs import DEFAULT_SUITE, MERGED_UNNAMED, Part, Run, RunFacts

_ALIKE = (
    "ran the same tests, and nothing shows them to be different legs of a matrix. "
    "If every build does that, leave one out with --artifact or --ignore, or give each a variant in a run.json"
)


class Filed(NamedTuple):
    load: Load
    pieces: Sequence[Piece]
    """As they are in the load's runs."""
    entries: Sequence[Entry]
    faults: Mapping[Artifact, str]
    """Why each damaged artifact is left out."""


def file(labels: Mapping[Artifact, str], spool: Spool, ledger: Ledger, flags: Flags, job: Job) -> Filed:
    """Each artifact is first read as a run of its own, so that a damaged one spoils no other."""
    by_folder = {spool.folder(one).name: one for one in labels}
    load = assemble([_upload(one, spool) for one in labels], flags, job, skip_bad=True, may_be_empty=True)
    inside = re.compile(rf"{re.escape(os.path.join(spool.root, ''))}(\w+)[\\/](?:artifact\.zip/?|artifact )?")
    faults: dict[Artifact, str] = {}
    for fault in load.bad:
        cause = inside.sub("", fault).removeprefix(": ").partition(" Its run is left out")[0].rstrip(".")
        faults |= {by_folder[folder]: cause for folder in inside.findall(fault)}

    def path_of(part: Part) -> str:
        owner = by_folder[found[1]] if (found := inside.search(part.source)) else None
        path = inside.sub("", part.source).replace("\\", "/")
        return label_of(path, owner.build) if owner else path

    whole = [Piece(by_folder[run.run], labels[by_folder[run.run]], run) for run in load.runs]
    whole = [piece for piece in whole if piece.artifact not in faults]
    pieces = split(without_copies(whole, load.records), load.records, path_of, ledger.labels())
    suites = {} if flags.facts.suite else _suites(pieces, ledger)
    pieces = [_in_suite(piece, suites) for piece in pieces]
    pairs = repeating(pieces, load.records)
    decided = _variants(pieces, pairs, load.records, ledger)
    variants = {piece: entry.variant or None for piece, entry in decided.items()}
    for one, other in pairs:
        if variants.get(one) == variants.get(other):
            who = f"{one.label} and {other.label}" if one.label != other.label else "two reports of that name"
            why = f"{who} {_ALIKE}"
            faults |= {one.artifact: why, other.artifact: why}

    filed = [_as_filed(piece, variants.get(piece)) for piece in pieces if piece.artifact not in faults]
    entries = [Entry(f"workflow {workflow}", "named", workflow, suite=suite) for workflow, suite in suites.items()]
    entries += [entry for piece, entry in decided.items() if piece.artifact not in faults]
    with_reports = {piece.artifact for piece in whole}
    entries += [
        Entry(
            one.id,
            "damaged" if one in faults else "loaded" if one in with_reports else "no report",
            one.build.workflow,
            label,
        )
        for one, label in labels.items()
    ]
    return Filed(replace(load, runs=_joined(filed), bad=(), empty_runs=()), filed, entries, faults)


def _upload(artifact: Artifact, spool: Spool) -> Upload:
    """The CI system knows best whether a build was the default branch's. A run.json knows best what it tested."""
    build, folder = artifact.build, spool.folder(artifact)
    facts = RunFacts(
        attempt=artifact.attempt,
        commit_sha=build.commit_sha,
        head_sha=build.commit_sha if build.tests_merge else None,
        fork_point=build.fork_point,
        branch=build.branch,
        started_at=build.started_at,
    )
    certain = RunFacts(run=folder.name, pull_request=build.pull_request, default_branch=build.default_branch)
    if artifact.attempt > 1 or build.is_foreign:  # a job cannot always tell that it is a re-run
        certain = replace(certain, attempt=artifact.attempt)
    if build.is_foreign:
        certain = replace(certain, branch=build.branch, started_at=build.started_at)
    return Upload(folder, facts, certain, build.is_foreign)


def _is_nameless(piece: Piece) -> bool:
    """A run.json that names no suite means the default one, as it does to the gate."""
    return piece.run.suite == DEFAULT_SUITE and not _is_described(piece)


def _is_described(piece: Piece) -> bool:
    return any(shard.folder for shard in piece.run.shards)


def _suites(pieces: Sequence[Piece], ledger: Ledger) -> dict[str, str]:
    """By workflow. The default suite is the one with the most builds, and then reports, among the first few."""
    suites = ledger.suites()
    builds = {piece.artifact.build for piece in pieces if _is_nameless(piece)}
    on_branch = Counter(build.workflow for build in builds if not build.pull_request)
    sizes = Counter(piece.artifact.build.workflow for piece in pieces)
    for workflow in sorted(
        {build.workflow for build in builds}, key=lambda name: (-on_branch[name], -sizes[name], name)
    ):
        suites.setdefault(workflow, workflow if DEFAULT_SUITE in suites.values() else DEFAULT_SUITE)
    return suites


def _in_suite(piece: Piece, suites: Mapping[str, str]) -> Piece:
    suite = suites.get(piece.artifact.build.workflow) if _is_nameless(piece) else None
    return replace(piece, run=replace(piece.run, suite=suite)) if suite else piece


def _variants(
    pieces: Sequence[Piece], pairs: Sequence[tuple[Piece, Piece]], records: Records, ledger: Ledger
) -> dict[Piece, Entry]:
    """For the pieces that do not name their own. Those with a run.json have none, unless a build's tests demand it."""
    earlier = ledger.filed()
    in_legs = {(entry.workflow, entry.label) for entry in earlier if entry.variant}
    in_legs.update((piece.artifact.build.workflow, piece.label) for pair in pairs for piece in pair)
    pieces = [
        piece
        for piece in pieces
        if not piece.run.variant
        and (not _is_described(piece) or (piece.artifact.build.workflow, piece.label) in in_legs)
    ]
    entries = {
        piece: Entry(
            piece.artifact.id,
            "loaded",
            piece.artifact.build.workflow,
            piece.label,
            piece.run.suite,
            build=f"{piece.artifact.build.name} {piece.run.parts[0].attempt}",
            pull_request=piece.artifact.build.pull_request,
            digest=" ".join(sorted(sample)),
        )
        for piece, sample in samples(pieces, records, SAMPLE).items()
    }
    seen = {piece: _sighting(entry) for piece, entry in entries.items()}
    for suite in {piece.run.suite for piece in pieces}:
        own = {piece: one for piece, one in seen.items() if piece.run.suite == suite}
        met = [sorted([own[a], own[b]]) for a, b in pairs if a in own and b in own and (own[a].sample or own[b].sample)]
        repeats = [(one.build, (one.name, other.name)) for one, other in met if one.name != other.name]
        variants = decide(list(own.values()), [_sighting(one) for one in earlier if one.suite == suite], repeats)
        entries |= {piece: entries[piece]._replace(variant=variants[one.name]) for piece, one in own.items()}
    return entries


def _sighting(entry: Entry) -> Sighting:
    name, sample = f"{entry.workflow} {entry.label}", frozenset((entry.digest or "").split())
    return Sighting(name, entry.workflow or "", entry.build or "", bool(entry.pull_request), sample, entry.variant)


def _as_filed(piece: Piece, variant: str | None) -> Piece:
    run, build = piece.run, piece.artifact.build
    is_unnamed_merge = build.tests_merge and run.commit_sha == build.commit_sha
    is_described = _is_described(piece) and not build.is_foreign
    metadata = (*run.metadata, MERGED_UNNAMED) if is_unnamed_merge and not is_described else run.metadata
    return replace(piece, run=replace(run, run=build.name, variant=variant or run.variant, metadata=metadata))


def _joined(pieces: Sequence[Piece]) -> tuple[Run, ...]:
    runs: dict[str, Run] = {}
    for run in sorted((piece.run for piece in pieces), key=lambda run: run.started_at or run.seen_at or 0):
        first = runs.setdefault(run.run_id, replace(run, parts=(), shards=()))
        runs[run.run_id] = replace(
            first,
            parts=first.parts + run.parts,
            shards=tuple(dict.fromkeys(first.shards + run.shards)),
            metadata=tuple(sorted({*first.metadata, *run.metadata})),
        )
    return tuple(runs.values())
