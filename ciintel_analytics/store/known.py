"""Recognise what a store holds already, so that loading a file again changes nothing."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from ciintel_analytics.loading.load import Part, Run
from ciintel_analytics.store.database import Database


def adopt_stored_names(database: Database, runs: Sequence[Run], any_name: bool = False) -> None:
    """A run named by its content is a stored run where one of the two holds all the other's files.

    That covers a folder that has grown, one shard loaded again, and a checkout whose HEAD has moved on.
    """
    unnamed = [run for run in runs if not run.named]
    if not unnamed:
        return
    database.put("digests", pl.DataFrame({"digest": [part.digest for run in unnamed for part in run.parts]}))
    stored = database.rows(
        """SELECT suite, variant, commit_sha, run, epoch_us(started_at), list(DISTINCT digest)
           FROM run_facts JOIN parts USING (run_key)
           WHERE run_key IN (SELECT run_key FROM parts SEMI JOIN digests USING (digest))
               AND ($any_name OR regexp_matches(run, '^[0-9a-f]{12}$|@[0-9a-f]{8}$'))
           GROUP BY ALL ORDER BY 5 DESC, run""",
        {"any_name": any_name},
    )
    holders = defaultdict(list)
    for suite, variant, commit_sha, label, started_at, digests in stored:
        for digest in digests:
            holders[suite, variant, digest].append((commit_sha, label, started_at, digests))
    for run in unnamed:
        own = {part.digest for part in run.parts}
        holding = {id(held[3]): held for digest in sorted(own) for held in holders[run.suite, run.variant, digest]}
        for commit_sha, label, started_at, digests in holding.values():
            same_commit = commit_sha == run.commit_sha or run.commit_sha is None
            other_unit = "@" in label and "@" in run.run and label.rpartition("@")[0] != run.run.rpartition("@")[0]
            other_time = run.time_is_stated and run.started_at and round(run.started_at.timestamp() * 1e6) != started_at
            if same_commit and not other_unit and not other_time and (own.issuperset(digests) or own <= set(digests)):
                run.commit_sha, run.run = commit_sha, label
                break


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


def commit_frontier(database: Database) -> tuple[set[str], set[str]]:
    """The commits that are stored, and those that stored commits and runs name but that are not."""
    known = set(database.frame("SELECT commit_sha FROM commits")["commit_sha"].to_list())
    missing = database.rows(
        """SELECT sha FROM (
               SELECT unnest(parent_shas) AS sha FROM commits
               UNION SELECT unnest([commit_sha, head_sha, fork_point]) FROM run_facts
           ) ANTI JOIN commits ON sha = commit_sha
           WHERE regexp_full_match(sha, '[0-9a-f]{40}')"""
    )
    return known, {sha for (sha,) in missing}
