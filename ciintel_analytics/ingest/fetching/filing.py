"""Read some builds' downloaded artifacts, and file their reports as runs."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.ci.apis.builds import Artifact
from ciintel_analytics.ci.job import Job
from ciintel_analytics.ingest.assemble import assemble
from ciintel_analytics.ingest.fetching import legs
from ciintel_analytics.ingest.fetching.ledger import Entry, Ledger
from ciintel_analytics.ingest.fetching.pieces import Piece, repeating, split, without_copies
from ciintel_analytics.ingest.fetching.spool import Spool
from ciintel_analytics.ingest.grouping import DEFAULT_SUITE
from ciintel_analytics.ingest.inputs import Flags, Upload
from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.runs import MERGED_UNNAMED, Part, Run, RunFacts
from ciintel_analytics.model.secrets import masked


class Filed(NamedTuple):
    load: Load
    pieces: Sequence[Piece]
    """As they are in the load's runs."""
    entries: Sequence[Entry]
    faults: Mapping[Artifact, str]
    """Why each damaged artifact is left out."""


def labels_of(artifacts: Sequence[Artifact]) -> dict[Artifact, str]:
    labels = [legs.label_of(one.name, one.build.name, one.build.commit_sha) for one in artifacts]
    return dict(zip(artifacts, masked(pl.Series(labels, dtype=pl.String)), strict=True))


def file(artifacts: Sequence[Artifact], spool: Spool, ledger: Ledger, flags: Flags, job: Job) -> Filed:
    """Each artifact is first read as a run of its own, so that a damaged one spoils no other."""
    labels, by_folder = labels_of(artifacts), {spool.folder(one).name: one for one in artifacts}
    load = assemble([_upload(one, spool) for one in artifacts], flags, job, skip_bad=True, may_be_empty=True)
    inside = re.compile(rf"{re.escape(os.path.join(spool.root, ''))}(\w+)[\\/](?:artifact\.zip/?|artifact )?")
    faults: dict[Artifact, str] = {}
    for fault in load.bad:
        cause = inside.sub("", fault).removeprefix(": ").partition(" Its run is left out")[0].rstrip(".")
        faults |= {by_folder[folder]: cause for folder in inside.findall(fault)}

    def path_of(part: Part) -> str:
        owner = by_folder[found[1]] if (found := inside.search(part.source)) else None
        path = inside.sub("", part.source).replace("\\", "/")
        return legs.label_of(path, owner.build.name, owner.build.commit_sha) if owner else path

    whole = [Piece(by_folder[run.run], labels[by_folder[run.run]], run) for run in load.runs]
    whole = [piece for piece in whole if piece.artifact not in faults]
    pieces = split(without_copies(whole), load.records, path_of, ledger.labels())
    suites = {} if flags.facts.suite else _suites(pieces, ledger)
    pieces = [_in_suite(piece, suites) for piece in pieces]
    pairs = repeating(pieces, load.records)
    variants = _variants(pieces, pairs, ledger)
    for one, other in pairs:
        if variants.get(one) == variants.get(other):
            why = f"{one.label} and {other.label} ran the same tests, and their names do not tell them apart"
            faults |= {one.artifact: why, other.artifact: why}

    filed = [_as_filed(piece, variants.get(piece)) for piece in pieces if piece.artifact not in faults]
    entries = [Entry(f"workflow {workflow}", "named", workflow, suite=suite) for workflow, suite in suites.items()]
    entries += [
        Entry(piece.artifact.id, "loaded", piece.artifact.build.workflow, piece.label, piece.run.suite, variant)
        for piece, variant in variants.items()
        if piece.artifact not in faults
    ]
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
    return piece.run.suite == DEFAULT_SUITE and not any(shard.folder for shard in piece.run.shards)


def _suites(pieces: Sequence[Piece], ledger: Ledger) -> dict[str, str]:
    """By workflow. The one that reports most often is the default suite, which a bare `gate` asks for."""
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


def _variants(pieces: Sequence[Piece], pairs: Sequence[tuple[Piece, Piece]], ledger: Ledger) -> dict[Piece, str]:
    """For the pieces that do not name their own."""
    groups = defaultdict(list)
    for piece in (piece for piece in pieces if not piece.run.variant):
        groups[piece.artifact.build.workflow, piece.run.suite].append(piece)
    found: dict[Piece, str] = {}
    for (workflow, suite), group in groups.items():
        members = set(group)
        apart = {(one.label, other.label) for one, other in pairs if one in members and one.label != other.label}
        by_label = legs.variants_of({piece.label for piece in group}, apart, ledger.variants(workflow, suite))
        found |= {piece: by_label[piece.label] for piece in group}
    return found


def _as_filed(piece: Piece, variant: str | None) -> Piece:
    run, build = piece.run, piece.artifact.build
    is_unnamed_merge = build.tests_merge and run.commit_sha == build.commit_sha
    is_described = any(shard.folder for shard in run.shards) and not build.is_foreign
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
