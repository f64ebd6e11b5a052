"""Which stored runs come before a change, and which of those every job of its build sees alike."""

from datetime import timedelta

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import log
from ciintel_analytics.planning.change import Change
from ciintel_analytics.planning.past import STARTED

_PLACED_COMMITS = 2000
"""Git is asked about so many of the default branch's newest. A change seldom forks from an older one."""


def with_ancestry(runs: pl.DataFrame, checkout: Checkout) -> pl.DataFrame:
    """Add whether a run of the default branch is known to be of an `earlier` commit than HEAD, or of a `later` one."""
    tested = runs.filter("mainline")["commit_sha"].drop_nulls().unique(maintain_order=True).tail(_PLACED_COMMITS)
    earlier, later = checkout.ancestors_among(tested.to_list())
    commit = pl.col("commit_sha").fill_null("")
    runs = runs.with_columns(earlier=commit.is_in(earlier), later=commit.is_in(later) & pl.col("mainline"))
    return runs.with_columns(later=pl.col("later") & (pl.col("mainline") & ~pl.col("later")).any())


def settled(runs: pl.DataFrame, change: Change) -> pl.DataFrame:
    """Those that started well before the commit was made, which is the one time that all its jobs agree on.

    A younger history has none. It gives its runs from before the base commit, whose own build may still be running,
    and failing that its first run.
    """
    runs = runs.filter(pl.col("run").ne_missing(change.build), ~pl.col("unfinished"), ~pl.col("later"))
    if change.head is None or change.committed_at is None:
        return runs
    before = runs.filter(pl.col("commit_sha").ne_missing(change.head), pl.col("head_sha").ne_missing(change.head))
    old = before.filter(STARTED.le(change.committed_at - timedelta(hours=thresholds.SETTLING_HOURS)))
    if old["mainline"].any():
        return old
    is_earlier = pl.col("earlier") | STARTED.lt(change.committed_at)
    young = before.filter(is_earlier, pl.col("commit_sha").ne_missing(change.base or change.head))
    if not young["mainline"].any():
        young = runs.filter("mainline").head(1)
    if len(young) < len(before):
        log.warning(
            "The history is young. So that all jobs agree, the shards rest on %d of its %d runs.", len(young), len(runs)
        )
    return young
