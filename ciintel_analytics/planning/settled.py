"""The runs that every job of a build sees alike, however the history grows while those jobs start."""

from datetime import timedelta

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import log
from ciintel_analytics.planning.change import Change

_STARTED = pl.coalesce("started_at", "seen_at")


def settled(runs: pl.DataFrame, change: Change, checkout: Checkout) -> pl.DataFrame:
    """Those that started well before the commit was made, which is the one time that all its jobs agree on.

    A younger history has none. It gives its runs from before the base commit, whose own build may still be running,
    and failing that its first run.
    """
    runs = runs.filter(pl.col("run").ne_missing(change.build), ~pl.col("unfinished"))
    if change.head is None or change.committed_at is None:
        return runs
    tested = runs["commit_sha"].drop_nulls().unique().to_list()
    earlier, later = checkout.ancestors_among(tested)
    is_own = pl.col("commit_sha").eq_missing(change.head) | pl.col("head_sha").eq_missing(change.head)
    is_later = pl.col("commit_sha").is_in(later).fill_null(False) & pl.col("mainline")
    before = runs.filter(~is_own & ~is_later)
    old = before.filter(change.committed_at - timedelta(hours=thresholds.SETTLING_HOURS) >= _STARTED)
    if old["mainline"].any():
        return old
    is_earlier = pl.col("commit_sha").is_in(earlier).fill_null(False) | (change.committed_at > _STARTED)
    young = before.filter(is_earlier & pl.col("commit_sha").ne_missing(change.base or change.head))
    if not young["mainline"].any():
        young = runs.filter(pl.col("mainline") & ~is_later).head(1)
    if len(young) < len(before):
        log.warning(
            "The history is young. So that all jobs agree, the shards rest on %d of its %d runs.", len(young), len(runs)
        )
    return young
