"""What a plan leaves the gate to expect: the tests that it selected, and every one of its shards."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.gate.completeness import FAMILY
from ciintel_analytics.gate.judged import RAN
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.plans import REPLAN, STRATEGY, followed_by, gaps_in
from ciintel_analytics.model.runs import DEFAULT_SUITE, Run

_FOLLOWED = "SELECT strategy, test_id FROM selection_facts WHERE strategy IN $own"


class Planned(NamedTuple):
    tests: pl.DataFrame
    """Those that a plan left out are not `expected`. Each says if its variant is `planned`, and has their count."""
    findings: list[Finding]


def under_plans(session: Session, build: Side, tests: pl.DataFrame) -> Planned:
    """A run has the plan that it names, or else the last that was recorded. No plan can leave out a golden test."""
    if build.one_shard is not None:
        kept = pl.col("test_id").is_in(build.one_shard.implode())
        return Planned(tests.with_columns(pl.col("expected", "lost") & kept), [])
    if build.plans is None and not session.database.value("SELECT count(suite) FROM selection_facts"):
        return Planned(tests, [])
    findings: list[Finding] = []
    is_out = pl.lit(False)
    for run in build.runs:
        own = pl.col("variant") == run.variant
        if followed_by(run):
            chosen = _followed(session, build, run)
        else:
            chosen = _recorded(session, run, tests.filter(own))
            findings += _never_run(chosen, tests.filter(own))
        if len(chosen):
            is_out |= own & ~pl.col("test_id").is_in(chosen["test_id"].drop_nulls().implode())
            tests = tests.with_columns(planned=pl.col("planned") | own)
    is_out &= pl.col("expected") & pl.col("status").is_null() & ~pl.col("golden")
    of = "" if (suite := build.runs[0].suite) == DEFAULT_SUITE else f" of {suite}"
    if left_out := tests.filter(is_out)["test_id"].n_unique():
        findings.append(
            Finding("warn", f"A plan left out {count(left_out, 'test')}{of}, so this verdict says nothing of them.")
        )
    return Planned(
        tests.with_columns(expected=pl.col("expected") & ~is_out, left_out=is_out.sum().over("variant")), findings
    )


def _followed(session: Session, build: Side, run: Run) -> pl.DataFrame:
    own = [STRATEGY + job.plan_id for job in followed_by(run)]
    stored = session.database.frame(_FOLLOWED, {"own": own})
    given = [] if build.plans is None else [build.plans.filter(pl.col("strategy").is_in(own)).select(stored.columns)]
    return pl.concat([stored, *given])


def _recorded(session: Session, run: Run, tests: pl.DataFrame) -> pl.DataFrame:
    """No rows for a full run, which is one that holds half the tests of the files that the plan left out whole."""
    heads = (run.commit_sha or "", run.head_sha or "")
    plans = session.query("FROM recorded_plans", Scope(run.suite), heads=heads)
    plans = plans.filter(pl.col("variant").fill_null(run.variant) == run.variant)
    chosen = plans.filter(pl.col("recording") == pl.col("recording").max())
    is_touched = pl.col("test_id").is_in(chosen["test_id"].drop_nulls().implode()).any().over("classname", "file")
    others = tests.filter("expected", ~is_touched).select(RAN).to_series()
    return chosen.clear() if len(others) and 2 * others.sum() >= len(others) else chosen


def _never_run(chosen: pl.DataFrame, tests: pl.DataFrame) -> Iterator[Finding]:
    """A plan names the change's new tests as their files declare them. The base knows nothing of those."""
    reported = tests.filter(pl.col("status").is_not_null()).select(FAMILY).to_series()
    function = pl.col("name").str.replace(r".*::", "")
    if len(missing := chosen.filter(pl.col("test_id").is_null(), ~function.is_in(reported.implode()))["name"]):
        yield Finding(
            "doubt",
            f"{count(len(missing), 'new test')} that the recorded plan selected did not run: {listed(missing, 3)}.",
            "Run them too. If they belong to another suite, give --on-removed-tasks allow.",
        )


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
