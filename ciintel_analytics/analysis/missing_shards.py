"""Which shards left no report, and have not been made up for by a re-run of their own?"""

import polars as pl

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session

_SHARDS = "FROM shard_facts SEMI JOIN wanted_runs USING (run_key) ORDER BY ALL"


def missing_shards(session: Session, scope: Scope) -> list[str]:
    shards = session.query(_SHARDS, scope)
    if shards["reported"].all():
        return []
    reported = shards.filter("reported").join(
        session.ask("fresh_jobs", scope), on=["run_key", "build_attempt", "job"], how="left"
    )
    missing = []
    for (run_key, attempt), dead in shards.filter(~pl.col("reported")).group_by(
        "run_key", "build_attempt", maintain_order=True
    ):
        since = reported.filter(pl.col("build_attempt") >= attempt, run_key=run_key)
        dead = dead.filter(~pl.col("job").is_in(since["job"].implode()))
        missing += dead.drop_nulls("shard")["shard"].to_list()
        unnamed = dead.filter(pl.col("shard").is_null() & ~pl.col("folder").is_in(since["folder"].implode()))
        if not _are_made_up_for(len(unnamed), since.filter(pl.col("shard").is_null()), attempt):
            missing += unnamed["folder"].to_list()
    return missing


def _are_made_up_for(dead: int, since: pl.DataFrame, attempt: int) -> bool:
    """With no name to go by: later jobs ran tests that the run lacked, or one later attempt repeated every job."""
    later = since.filter(pl.col("build_attempt") > attempt)
    jobs = dead + len(since) - len(later)
    return dead <= later["fresh"].sum() or bool((later.group_by("build_attempt").len()["len"] >= jobs).any())
