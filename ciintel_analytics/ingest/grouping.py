"""Decide which run each piece belongs to, and what is known about that run."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ciintel_analytics.ci.fields import FIELDS
from ciintel_analytics.ingest.intake import Piece
from ciintel_analytics.ingest.load import Load, Run, content_id
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.moments import moment

_DETAILS = ("branch", "default_branch", "pull_request", "head_sha", "fork_point", "repository_url")
_NOT_METADATA = (FIELDS | {"started_at"}) - {"base_branch", "base_sha", "pipeline_slug", "build_uuid"}


@dataclass(frozen=True)
class Flags:
    """What the caller says about the runs. It wins over anything found."""

    suite: str | None = None
    variant: str | None = None
    commit: str | None = None
    branch: str | None = None
    run: str | None = None
    attempt: int | None = None
    started_at: str | datetime | None = None
    each: bool = False
    metadata: tuple[tuple[str, str], ...] = ()

    def __post_init__(self) -> None:
        if self.each and self.run:
            raise CiintelError("--each makes a run of each path, and --run names one run. Leave one of them out.")
        stated = self.stated()
        if (started_at := stated.get("started_at")) and not moment(started_at):
            raise CiintelError(f"--started-at {started_at} is ambiguous or no date. Write it as 2026-03-04T10:00Z.")
        if not re.fullmatch(r"[1-9][0-9]{0,5}", attempt := stated.get("attempt", "1")):
            raise CiintelError(f"--attempt counts from 1, up to 999999. It cannot be {attempt!r}.")

    def stated(self) -> dict[str, Any]:
        given = {key: getattr(self, key) for key in ("suite", "variant", "branch", "run", "attempt", "started_at")}
        given["commit_sha"] = self.commit
        return dict(self.metadata) | {key: str(value) for key, value in given.items() if value not in (None, "")}


def group(load: Load, pieces: Sequence[Piece], flags: Flags, collected: dict[str, str]) -> list[Run]:
    """The runs that the pieces make. `collected` comes from the checkout and CI, and ranks last."""
    stated = flags.stated()
    groups: defaultdict[tuple[object, ...], list[tuple[Piece, dict[str, Any]]]] = defaultdict(list)
    for piece in pieces:
        own = {key: value for key, value in piece.own.items() if value}
        facts = (piece.run_file | own if piece.is_table else own | piece.run_file) | stated
        piece.part.attempt_is_stated = "attempt" in facts
        facts = {"suite": "default", "variant": ""} | collected | facts
        piece.part.attempt = max(1, int(facts.get("attempt", 1)))
        if piece.control:
            facts["variant"] += "+baseline"
        if facts.get("run"):
            company: object = facts["run"]
        elif piece.standalone:
            company = (piece.part.digest, piece.fault, flags.each and piece.unit)
        else:
            company = (flags.each and piece.unit, piece.run_file.get("started_at"))
        groups[facts["suite"], facts["variant"], facts.get("commit_sha", "").lower(), company].append((piece, facts))

    runs: dict[str, Run] = {}
    for members in groups.values():
        if faults := [piece.fault for piece, _ in members if piece.fault]:
            others = len(members) - len(faults)
            load.bad += dict.fromkeys(faults)
            load.bad[-1] += f" Its run is left out, with {others} more of its files." if others else ""
        else:
            run = _run(members, flags.each)
            runs.setdefault(run.run_id, run)
    return list(runs.values())


def _run(members: list[tuple[Piece, dict[str, Any]]], each: bool) -> Run:
    first, facts = members[0]
    parts = {(piece.part.attempt, piece.part.digest): piece.part for piece, _ in reversed(members)}
    label = content_id(*sorted({digest for _, digest in parts}), *filter(None, [first.run_file.get("started_at")]))[:12]
    if each:
        label = f"{Path(first.unit).resolve().name.encode(errors='replace').decode()}@{label[:8]}"
    run = Run(
        facts["suite"],
        facts["variant"],
        facts.get("commit_sha", "").lower() or None,
        facts.get("run") or label,
        named=bool(facts.get("run")),
        time_is_stated="started_at" in first.run_file,
        control=first.control,
        parts=sorted(parts.values(), key=lambda part: part.code),
    )
    for key in _DETAILS:
        setattr(run, key, min((facts[key] for _, facts in members if facts.get(key)), default=None))
    if run.branch:
        run.branch = run.branch.removeprefix("refs/heads/")
    times = {facts["started_at"] for _, facts in members if "started_at" in facts}
    run.started_at = min(
        filter(None, (moment(time) if isinstance(time, str) else time for time in times)), default=None
    )
    if run.started_at is None:
        run.seen_at = first.own.get("seen_at") or datetime.fromtimestamp(min(p.modified for p, _ in members), UTC)
        run.started_at = None if first.is_table else run.seen_at
    own_keys = {key for _, facts in members for key in facts} - _NOT_METADATA - {"seen_at"}
    run.metadata = {(key, facts[key]) for key in own_keys for _, facts in members if key in facts}
    return run
