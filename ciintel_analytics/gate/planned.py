"""What a plan leaves the gate to expect: the tests that it selected, and every one of its shards."""

from collections.abc import Iterator, Sequence

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.gate.judged import RAN
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.plans import REPLAN, STRATEGY, followed_by, gaps_in
from ciintel_analytics.model.runs import Run

_PLANS = "SELECT strategy, variant, test_id FROM selection_facts WHERE suite = $suite"
_PLANS += " AND (head_sha IN $heads OR strategy IN $own)"


def less_left_out(session: Session, build: Side, tests: pl.DataFrame) -> pl.DataFrame:
    """Tests that a plan `left_out` are not expected. No plan can leave out a golden test."""
    if build.one_shard is not None:
        kept = pl.col("test_id").is_in(build.one_shard.implode())
        return tests.with_columns(pl.col("expected", "lost") & kept)
    run = build.runs[0]
    own = ["", *(STRATEGY + job.plan_id for one in build.runs for job in followed_by(one))]
    heads = [run.commit_sha or "", run.head_sha or ""]
    plans = session.database.frame(_PLANS, {"suite": run.suite, "heads": heads, "own": own})
    if build.plans is not None:
        plans = pl.concat([plans, build.plans.filter(pl.col("strategy").is_in(own)).select(plans.columns)])
    for run in build.runs if len(plans) else ():
        if (chosen := _chosen(run, plans, tests.filter(variant=run.variant))) is not None:
            is_out = (pl.col("variant") == run.variant) & ~pl.col("test_id").is_in(chosen.implode())
            is_out &= pl.col("expected") & pl.col("status").is_null() & ~pl.col("golden")
            tests = tests.with_columns(expected=pl.col("expected") & ~is_out, left_out=pl.col("left_out") | is_out)
    return tests


def _chosen(run: Run, plans: pl.DataFrame, tests: pl.DataFrame) -> pl.Series | None:
    """The ids of the plan that a run names, or else of the recorded one that it fits best. None for a full run."""
    if followed := [STRATEGY + job.plan_id for job in followed_by(run)]:
        named = plans.filter(pl.col("strategy").is_in(followed))
        return named["test_id"].drop_nulls() if len(named) else None
    plans = plans.filter(pl.col("variant").is_null() | (pl.col("variant") == run.variant))
    usual = tests.filter("expected").select("test_id", ran=RAN)
    fits = plans.join(usual, on="test_id").group_by("strategy").agg(missing=(~pl.col("ran")).sum(), size=pl.len())
    if fits.is_empty():
        return None
    best = fits.sort("missing", "size", "strategy", descending=[False, True, False])["strategy"][0]
    chosen = plans.filter(strategy=best)["test_id"].drop_nulls()
    others = usual.filter(~pl.col("test_id").is_in(chosen.implode()))["ran"]
    return chosen if 2 * others.sum() < len(others) else None


def about_left_out(tests: pl.DataFrame) -> Iterator[Finding]:
    if left_out := tests.filter("left_out")["test_id"].n_unique():
        yield Finding("warn", f"A plan left out {count(left_out, 'test')}, so this verdict says nothing of them.")


def missing_shards(runs: Sequence[Run]) -> Iterator[Finding]:
    for run in runs:
        on = f" on {run.variant}" if run.variant else ""
        for gap in gaps_in(run):
            if gap.plans_differ:
                yield Finding(
                    "doubt",
                    f"The shards of {gap.runner}{on} followed different plans, so some tests may have run in none.",
                    REPLAN,
                )
            else:
                which = f"shard {listed(gap.shards, 6)} of {gap.of}"
                yield Finding(
                    "doubt",
                    f"No results came from {which} of {gap.runner}{on}.",
                    f"Give the gate every shard's reports, or re-run {which}.",
                )
