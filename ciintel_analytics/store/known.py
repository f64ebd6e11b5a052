"""Recognise what a store holds already, so that loading a file again changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.model.runs import Part, Run
from ciintel_analytics.store.database import Database, sql_text

_STORED_PARTS = "SELECT run_id, digest, build_attempt FROM parts JOIN run_facts USING (run_key)"


class _Stored(NamedTuple):
    suite: str
    variant: str
    run_id: str
    commit_sha: str | None
    run: str
    started_at_us: int | None
    digests: list[str]


def under_stored_names(database: Database, runs: Sequence[Run], any_name: bool = False) -> tuple[Run, ...]:
    """A run named by its content is a stored run where one of the two holds all the other's files.

    That covers a folder that has grown, one shard loaded again, and a checkout whose HEAD has moved on. With
    `any_name`, stored runs that were given a name count too.
    """
    digests = [part.digest for run in runs if not run.named for part in run.parts]
    if not digests:
        return tuple(runs)
    database.put("digests", pl.DataFrame({"digest": digests}))
    stored = [_Stored(*row) for row in database.rows(sql_text("runs_holding"), {"any_name": any_name})]
    stored_ids = {held.run_id for held in stored}
    holders = defaultdict(list)
    for held in stored:
        for digest in held.digests:
            holders[held.suite, held.variant, digest].append(held)

    def renamed(run: Run) -> Run:
        own = {part.digest for part in run.parts}
        holding = (held for digest in sorted(own) for held in holders[run.suite, run.variant, digest])
        distinct = {held.run_id: held for held in holding}.values()
        if (same := next((held for held in distinct if _is_same(run, own, held)), None)) is None:
            return run
        if any_name and run.seen_at and run.commit_sha is None:
            return replace(run, twin_id=same.run_id)
        return replace(run, commit_sha=same.commit_sha, run=same.run)

    return tuple(run if run.named or (run.run_id in stored_ids and not any_name) else renamed(run) for run in runs)


def _is_same(run: Run, digests: set[str], stored: _Stored) -> bool:
    if run.commit_sha not in (None, stored.commit_sha):
        return False
    if "@" in stored.run and "@" in run.run and stored.run.rpartition("@")[0] != run.run.rpartition("@")[0]:
        return False  # --each made them from different paths
    if run.time_is_stated and run.started_at and round(run.started_at.timestamp() * 1e6) != stored.started_at_us:
        return False
    return digests.issuperset(stored.digests) or digests.issubset(stored.digests)


def with_new_parts(database: Database, runs: Sequence[Run]) -> list[Run]:
    """The runs, with only the parts that the store lacks. Runs with the same id become one."""
    database.put("run_ids", pl.DataFrame({"run_id": [run.run_id for run in runs]}, {"run_id": pl.String}))
    attempts = defaultdict(set)
    for run_id, digest, attempt in database.rows(f"{_STORED_PARTS} SEMI JOIN run_ids USING (run_id)"):
        attempts[run_id, digest].add(attempt)
    first: dict[str, Run] = {}
    added: defaultdict[str, list[Part]] = defaultdict(list)
    for run in runs:
        first.setdefault(run_id := run.run_id, run)
        for part in run.parts:
            seen = attempts[run_id, part.digest]
            if part.attempt not in seen and (part.attempt_is_stated or not seen):
                seen.add(part.attempt)
                added[run_id].append(part)
    return [replace(run, parts=tuple(added[run_id])) for run_id, run in first.items()]
