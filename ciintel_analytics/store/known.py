"""Recognise what a store holds already, so that loading a file again changes nothing."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ciintel_analytics.ingest.load import Part, Run
from ciintel_analytics.store.database import Database

_CONTENT_NAME = r"^[0-9a-f]{12}$|@[0-9a-f]{8}$"
_DESCRIBED = "SELECT commit_sha FROM commits WHERE committer_date IS NOT NULL"


class _Stored(NamedTuple):
    run_id: str
    commit_sha: str | None
    run: str
    started_at_us: int | None
    digests: list[str]


def adopt_stored_names(database: Database, runs: Sequence[Run], any_name: bool = False) -> None:
    """A run named by its content is a stored run where one of the two holds all the other's files.

    That covers a folder that has grown, one shard loaded again, and a checkout whose HEAD has moved on. With
    `any_name`, stored runs that were given a name count too.
    """
    unnamed = [run for run in runs if not run.named]
    if not unnamed:
        return
    database.put("digests", pl.DataFrame({"digest": [part.digest for run in unnamed for part in run.parts]}))
    rows = database.rows(
        """SELECT suite, variant, run_id, commit_sha, run, epoch_us(started_at) AS time, list(DISTINCT digest)
           FROM run_facts JOIN parts USING (run_key)
           WHERE run_key IN (SELECT run_key FROM parts SEMI JOIN digests USING (digest))
               AND ($any_name OR regexp_matches(run, $content_name))
           GROUP BY ALL ORDER BY time DESC, max(run_key) DESC""",
        {"any_name": any_name, "content_name": _CONTENT_NAME},
    )
    stored_ids = {row[2] for row in rows}
    holders = defaultdict(list)
    for suite, variant, *row in rows:
        for digest in row[-1]:
            holders[suite, variant, digest].append(_Stored(*row))
    for run in (run for run in unnamed if any_name or run.run_id not in stored_ids):
        own = {part.digest for part in run.parts}
        holding = {held.run_id: held for digest in sorted(own) for held in holders[run.suite, run.variant, digest]}
        if same := next((held for held in holding.values() if _is_same(run, own, held)), None):
            if any_name and run.seen_at and run.commit_sha is None:
                run.twin_id = same.run_id
            else:
                run.commit_sha, run.run = same.commit_sha, same.run


def _is_same(run: Run, digests: set[str], stored: _Stored) -> bool:
    if run.commit_sha not in (None, stored.commit_sha):
        return False
    if "@" in stored.run and "@" in run.run and stored.run.rpartition("@")[0] != run.run.rpartition("@")[0]:
        return False  # --each made them from different paths
    if run.time_is_stated and run.started_at and round(run.started_at.timestamp() * 1e6) != stored.started_at_us:
        return False
    return digests.issuperset(stored.digests) or digests.issubset(stored.digests)


def new_parts(database: Database, runs: Sequence[Run]) -> dict[Run, list[Part]]:
    """For each run, the parts that the store lacks. Runs with the same id become one."""
    database.put("run_ids", pl.DataFrame({"run_id": [run.run_id for run in runs]}, {"run_id": pl.String}))
    stored = database.rows(
        """SELECT run_id, digest, build_attempt
           FROM parts JOIN run_facts USING (run_key) SEMI JOIN run_ids USING (run_id)"""
    )
    attempts = defaultdict(set)
    for run_id, digest, attempt in stored:
        attempts[run_id, digest].add(attempt)
    first: dict[str, Run] = {}
    parts: dict[Run, list[Part]] = {}
    for run in runs:
        run_id = run.run_id
        added = parts.setdefault(first.setdefault(run_id, run), [])
        for part in run.parts:
            seen = attempts[run_id, part.digest]
            if part.attempt not in seen and (part.attempt_is_stated or not seen):
                seen.add(part.attempt)
                added.append(part)
    return parts


def stored_commits(database: Database) -> set[str]:
    return set(database.frame(_DESCRIBED)["commit_sha"].to_list())


def commit_frontier(database: Database) -> tuple[set[str], set[str]]:
    """The commits that are stored, and those that stored commits and runs name but that are not."""
    missing = database.rows(
        f"""SELECT sha FROM (
               SELECT unnest(parent_shas) AS sha FROM commits
               UNION SELECT unnest([commit_sha, head_sha, fork_point]) FROM run_facts
           ) ANTI JOIN ({_DESCRIBED}) ON sha = commit_sha
           WHERE regexp_full_match(sha, '[0-9a-f]{{40}}')"""
    )
    return stored_commits(database), {sha for (sha,) in missing}
