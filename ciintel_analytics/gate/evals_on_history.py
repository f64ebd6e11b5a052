"""What the base's newest runs say about an eval: where its measures stand, and what pass rate to expect now."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.paired import ON_NEWEST_PLATEAU
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.gate import measures
from ciintel_analytics.gate.base import Base
from ciintel_analytics.gate.judged import MOSTLY_REPEATED, PASSED_TRIALS, RAN, RED
from ciintel_analytics.gate.limits import Limit
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.gate.verdict import MeasureChange
from ciintel_analytics.model.grading import METADATA_KEY


class Standing(NamedTuple):
    """The runs of one variant since its pass rate last stepped."""

    first_build: int
    runs: int


class Evals(NamedTuple):
    tests: pl.DataFrame
    """With the past trials of those runs, where a task has any."""
    standings: dict[str, Standing]
    changes: list[MeasureChange]
    findings: list[Finding]


def judged(
    session: Session,
    build: Side,
    base: Base,
    rules: Rules,
    tests: pl.DataFrame,
    variants: Mapping[str, str],
    level: float,
) -> Evals:
    """`variants` gives the base's variant for each judged one. `level` is as in `measures.judged`."""
    about = session.ask("base_grading", base.scope, key=METADATA_KEY)
    has_trials = tests.select(MOSTLY_REPEATED).item()
    if not (has_trials or about["measured"].any() or measures.any_in(build.results) or rules.demanded):
        return Evals(tests, {}, [], [])
    past = session.ask("past_measures", replace(base.scope, newest_runs=thresholds.MEASURE_RUNS, whole_suites=True))
    gradings, found, counts = dict(about.select("variant", "grading").iter_rows()), Evals(tests, {}, [], []), []
    for run in (run for run in build.runs if variants[run.variant] in gradings):
        own, before = tests.filter(variant=run.variant), past.filter(variant=variants[run.variant])
        now = measures.values_of(own, build.grades, "own_id")
        compared = measures.Compared(run.series, own, now, before, True, len(build.runs) > 1)
        changes, findings = measures.judged(compared, rules, level)
        findings += measures.graded_alike(run.series, run.grading, gradings[variants[run.variant]])
        rates, about_rates = _current_plateau(compared, level)
        if len(rates):
            found.standings[run.variant] = Standing(rates["plateau"][0], rates["run"].n_unique())
            counts.append(rates.with_columns(variant=pl.lit(run.variant)))
        found.changes.extend(changes)
        found.findings.extend(findings + about_rates)
    return found._replace(tests=_with_past_trials(tests, pl.concat(counts))) if counts else found


def _current_plateau(compared: measures.Compared, level: float) -> tuple[pl.DataFrame, list[Finding]]:
    """Each task's pass rate in the runs since the suite's last stepped, and a finding if that was only just now."""
    past = compared.past.filter(measure="pass_rate").with_columns(id="test_id")
    now = compared.tests.filter(RAN).select(id="test_id", value=PASSED_TRIALS / pl.col("trials"), red=RED)
    limit = Limit("score", thresholds.SCORE_DROP, False, True, level)
    past, moved = limit.settled(past, now)
    findings = limit.inherited(
        past, now, moved, lambda fall: f"The pass rate fell from {fall.before:.1%} to {fall.now:.1%}{compared.on}"
    )
    return past.filter(ON_NEWEST_PLATEAU), list(findings)


def _with_past_trials(tests: pl.DataFrame, rates: pl.DataFrame) -> pl.DataFrame:
    counts = rates.group_by("variant", "test_id").agg(
        recent=pl.col("trials").sum(),
        recent_failed=((1 - pl.col("value")) * pl.col("trials")).sum().round().cast(pl.Int64),
        recent_runs=pl.len(),
        recent_red=(pl.col("value") < 1).sum(),
    )
    return (
        tests.join(counts, on=["variant", "test_id"], how="left", maintain_order="left")
        .with_columns(
            past_trials=pl.coalesce("recent", "past_trials"),
            past_failed_trials=pl.coalesce("recent_failed", "past_failed_trials"),
            own_runs=pl.coalesce("recent_runs", "own_runs"),
            red_runs=pl.coalesce("recent_red", "red_runs"),
        )
        .select(tests.columns)
    )
