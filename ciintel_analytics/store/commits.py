"""Write commits, their files and test selections, adding only what the store lacks."""

from datetime import datetime

import polars as pl

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.store.database import Database


def write_commits(database: Database, load: Load) -> tuple[int, int]:
    """Return how many commits, and how many changed files, were new."""
    commits = pl.concat(load.commits).sort("committer_date", nulls_last=True, maintain_order=True)
    commits = commits.unique("commit_sha", keep="first", maintain_order=True)
    added = added_files = 0
    if len(commits):
        database.put("described", commits)
        database.run(
            """DELETE FROM commits WHERE committer_date IS NULL
               AND commit_sha IN (SELECT commit_sha FROM described WHERE committer_date IS NOT NULL)"""
        )
        added = database.value("INSERT INTO commits FROM described ANTI JOIN commits USING (commit_sha)")
    for files in filter(len, load.commit_files):
        # Paths without line counts, as from a blobless clone, give way to paths with them.
        database.put("changed", files.sort("added", nulls_last=True).unique(["commit_sha", "path"], keep="first"))
        database.run(
            """DELETE FROM commit_files WHERE commit_sha IN (
                   SELECT commit_sha FROM commit_files GROUP BY ALL HAVING count(added) = 0
                   INTERSECT SELECT commit_sha FROM changed WHERE added IS NOT NULL)"""
        )
        added_files += database.value(
            "INSERT INTO commit_files FROM changed ANTI JOIN commit_files USING (commit_sha) ORDER BY commit_sha, path"
        )
    return added, added_files


def write_selections(database: Database, load: Load) -> int:
    """Return how many selected tests were new."""
    selections = pl.concat(load.selections)
    if selections.is_empty():
        return 0
    database.put("selected", selections)
    return int(database.value("INSERT INTO selection_facts FROM selected EXCEPT FROM selection_facts"))


def commits_without_files(database: Database, since: datetime | None) -> list[str]:
    return database.frame(
        """SELECT commit_sha FROM commits WHERE $since IS NULL OR committer_date >= $since
           EXCEPT SELECT commit_sha FROM commit_files WHERE added IS NOT NULL ORDER BY ALL""",
        {"since": since},
    )["commit_sha"].to_list()
