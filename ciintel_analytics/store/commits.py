"""Read from git the commits that a store lacks."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import polars as pl

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.load import Rows
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.model.runs import Run
from ciintel_analytics.store.database import Database, sql_text

_FILES_AT_INGEST = 200


class Gaps(NamedTuple):
    """What a store knows of git, and what it lacks."""

    stored: frozenset[str] = frozenset()
    missing: frozenset[str] = frozenset()
    """Named by a stored commit or run."""
    tested: Sequence[str] = ()
    """Those of the missing commits that a run tested."""
    uncounted: Sequence[str] = ()


def stored_commits(database: Database) -> frozenset[str]:
    return frozenset(database.column("SELECT commit_sha FROM commits WHERE committer_date IS NOT NULL"))


def gaps(database: Database, since: datetime | None) -> Gaps:
    missing = frozenset(database.column(sql_text("missing_commits")))
    tested = [sha for sha in database.column("SELECT DISTINCT commit_sha FROM run_facts") if sha in missing]
    return Gaps(
        stored_commits(database), missing, tested, database.column(sql_text("uncounted_commits"), {"since": since})
    )


def ancestry(database: Database, runs: Sequence[Run], checkout: Checkout) -> tuple[Rows, ...]:
    """The commits that the runs name, with their ancestors, and the changed files of the newest."""
    if not any(run.commit_sha for run in runs) or checkout.repo is None:
        return ()
    from ciintel_analytics.git.repository import is_shallow

    named = {sha for run in runs for sha in (run.commit_sha, run.head_sha, run.fork_point) if sha}
    commits = checkout.ancestry(
        sorted(named.union(database.column(sql_text("missing_commits")))), stored_commits(database)
    )
    newest = [] if is_shallow(checkout.repo) else commits["commit_sha"].head(_FILES_AT_INGEST).to_list()
    return Rows("commits", commits), Rows("commit_files", checkout.changed_files(newest))


def backfilled(known: Gaps, checkout: Checkout, since: datetime | None, progress: Progress) -> tuple[Rows, ...]:
    """The commits that HEAD reaches and those that runs tested, with their changed files."""
    commits = checkout.ancestry(["HEAD", *sorted(known.missing)], known.stored, since)
    walked = known.stored.union(commits["commit_sha"].to_list())
    if older := [sha for sha in known.tested if sha not in walked]:
        commits = pl.concat([commits, checkout.ancestry(older, walked).filter(pl.col("commit_sha").is_in(older))])
    shas = list(dict.fromkeys([*commits["commit_sha"].to_list(), *known.uncounted]))
    return Rows("commits", commits), Rows("commit_files", checkout.changed_files(shas, progress))
