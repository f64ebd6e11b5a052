"""The gate on history."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.gate import planned
from ciintel_analytics.gate.base import find_base
from ciintel_analytics.gate.build import Judged, Request, judge_build
from ciintel_analytics.gate.judged import HAD_RUN, PASSED_TRIALS, RAN, unmuted
from ciintel_analytics.gate.policy import Case, Finding, conclude
from ciintel_analytics.gate.rates import PassRates, Rates, rate
from ciintel_analytics.gate.rules import since_fork
from ciintel_analytics.gate.verdict import SeriesHistory, Verdict
from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.model.phrases import count, listed, one_in
from ciintel_analytics.model.runs import Run


def judge(session: Session, current: Side, request: Request, base: str | None) -> Verdict:
    current.check_executed()
    builds = [
        current.only(*(run.series for run in runs)) for _, runs in groupby(sorted(current.runs, key=_build), _build)
    ]
    bases = [find_base(session, build, request.checkout, base, request.base_variants(build)) for build in builds]
    fork = bases[0].fork_point or bases[0].runs["commit_sha"][-1]
    request = replace(request, rules=since_fork(request.rules, request.checkout, fork, current.runs))
    return verdict_on(
        current, [judge_build(session, *pair, request, current) for pair in zip(builds, bases, strict=True)], request
    )


def verdict_on(current: Side, builds: Sequence[Judged], request: Request) -> Verdict:
    tests = pl.concat([build.tests for build in builds], how="vertical_relaxed")
    history = [series for build in builds for series in build.history]
    findings = [*_about_failures(tests, history), *(finding for build in builds for finding in build.findings)]
    findings += planned.missing_shards(current.runs if current.one_shard is None else ())
    label = "; ".join(f"{count(one['runs'], 'run')} of {one['base'] or 'the default branch'}" for one in history)
    rates = _rates(unmuted(tests, current.label), request.rules.settings.gate.max_regression_pct)
    errors = [error for build in builds for error in build.new_errors]
    changes = [change for build in builds for change in build.changes]
    return conclude(Case(label, current, tests, rates, changes, errors, findings, history), request.rules)


def _build(run: Run) -> tuple[str, str]:
    return run.suite, run.commit_sha or ""


def _rates(counted: pl.DataFrame, tolerated: float | None) -> PassRates:
    """The pass rates that the tests' records lead us to expect, and this run's."""
    known, ran, runs = counted.filter(HAD_RUN), counted.filter(RAN), pl.col("own_runs").clip(1)
    sound = pl.when(pl.col("broken")).then(0).otherwise(1)
    trials = pl.coalesce("trials", pl.col("past_trials") / runs, 1).clip(1)
    passes = sound * trials * (1 - pl.col("past_failed_trials") / pl.col("past_trials").clip(1))
    by_trial = Rates(rate(known, passes, trials), rate(ran, PASSED_TRIALS, pl.col("trials")))
    by_test = Rates(
        rate(known, sound * (1 - pl.col("red_runs") / runs), HAD_RUN), rate(ran, pl.col("status") == "passed", RAN)
    )
    return PassRates(by_trial, by_test, by_trial, tolerated)


def _about_failures(tests: pl.DataFrame, history: Sequence[SeriesHistory]) -> Iterator[Finding]:
    blocking = tests.filter("blocks")
    if names := blocking.select(LABEL).to_series().unique(maintain_order=True).to_list():
        yield Finding(
            "fail",
            f"{count(len(names), 'test')} failed in a way that the history does not explain: {listed(names, 3)}.",
            f"If you suspect a flake, run {listed(names, 3)} again on this commit, as a retry or a re-run of the job. "
            "A pass settles it.",
        )
    for series in history:
        on = f" on {series['variant']}" if series["variant"] and len(history) > 1 else ""
        if series["run_is_worse"]:
            yield Finding(
                "fail",
                f"Too many tests failed{on} to put down to flakes: the pass rate is {series['drop'] * 100:.3g} points "
                f"below their records, which a clean build does {one_in(series['p_value'])}.",
                None
                if names
                else "Run the whole suite again. If this was bad luck, the next run will be back to normal.",
            )
    if unpromised := next((series for series in history if not series["rate_is_promised"]), None):
        yield Finding(
            "warn",
            f"The false-alarm rate of {unpromised['false_alarm_rate']:.1%} is not yet promised. "
            f"{count(unpromised['runs'], 'run')} cannot show all of this suite's flakes, and a failure blocks unless "
            "the history speaks for it.",
        )
