"""Read from git the commits that a store lacks."""

from collections.abc import Collection, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

import polars as pl

from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.load import Rows
from ciintel_analytics.model.frames import COMMITS
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.model.runs import Run
from ciintel_analytics.store.database import Database, sql_text
lazy from ciintel_analytics.git.commits import committed_at

_FILES_AT_INGEST = _MARGIN = 200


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
    """The commits that place new runs among the stored ones, and the changed files of the newest."""
    if not any(run.commit_sha for run in runs) or checkout.repo is None:
        return ()
    commits = linking(
        database,
        checkout,
        {sha for run in runs for sha in (run.commit_sha, run.fork_point) if sha},
        {run.head_sha for run in runs if run.head_sha},
    )
    newest = commits.head(_FILES_AT_INGEST).select("commit_sha", pl.col("parent_shas").list.first())
    comparable = [sha for sha, parent in newest.iter_rows() if parent is None or parent in checkout.repo]
    return Rows("commits", commits), Rows("commit_files", checkout.changed_files(comparable))


def linking(
    database: Database, checkout: Checkout, tested: Collection[str] = (), others: Collection[str] = ()
) -> pl.DataFrame:
    """What the store lacks of the commits between the `tested` ones and its own, and of a margin before the oldest.

    The margin reaches a run that another store holds. The rest of the repository costs nothing.
    """
    assert checkout.repo is not None
    date = partial(committed_at, checkout.repo)
    missing = {sha: date(sha) for sha in database.column(sql_text("missing_commits"))}
    held = database.frame(sql_text("tested_commits"))
    dates = [held["committer_date"].min(), *map(missing.get, held["commit_sha"]), *map(date, tested)]
    if (since := min((one for one in dates if isinstance(one, datetime)), default=None)) is None:
        return COMMITS.to_frame()
    tips = {*tested, *others, *(sha for sha, when in missing.items() if when and when >= since)}
    return checkout.ancestry(sorted(tips), stored_commits(database), since, _MARGIN)


def backfilled(known: Gaps, checkout: Checkout, since: datetime | None, progress: Progress) -> tuple[Rows, ...]:
    """The commits that HEAD reaches and those that runs tested, with their changed files."""
    commits = checkout.ancestry(["HEAD", *sorted(known.missing)], known.stored, since)
    walked = known.stored.union(commits["commit_sha"].to_list())
    if older := [sha for sha in known.tested if sha not in walked]:
        commits = pl.concat([commits, checkout.ancestry(older, walked).filter(pl.col("commit_sha").is_in(older))])
    shas = list(dict.fromkeys([*commits["commit_sha"].to_list(), *known.uncounted]))
    return Rows("commits", commits), Rows("commit_files", checkout.changed_files(shas, progress))
