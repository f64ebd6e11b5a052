"""The gate on two runs."""

from collections.abc import Iterator
from fractions import Fraction

import polars as pl

from ciintel_analytics.analysis.kinds import kinds_of
from ciintel_analytics.analysis.renames import under_new_names
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import SERIES, SeriesError, Side
from ciintel_analytics.analysis.statistics import Trials, run_is_worse
from ciintel_analytics.ci.job import Job
from ciintel_analytics.gate import measures, planned
from ciintel_analytics.gate.judged import (
    HAD_RUN,
    MEETS_QUOTA,
    PASSED_TRIALS,
    RAN,
    RED,
    WAS_RED,
    by_quota,
    marked,
    unmuted,
    with_golden,
)
from ciintel_analytics.gate.policy import Case, Finding, conclude, new_errors
from ciintel_analytics.gate.rates import PassRates, Rates, rate
from ciintel_analytics.gate.rules import Rules, since_fork
from ciintel_analytics.gate.verdict import BROKEN, FLAKY, NEW, QUARANTINED, MeasureChange, Verdict
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed, one_in
from ciintel_analytics.model.runs import ChangedFile

_PASSED_BEFORE = pl.col("baseline_trials") - pl.col("baseline_failed_trials")
_REPEATED = pl.max_horizontal("trials", "baseline_trials") > 1


def judge(session: Session, baseline: Side, current: Side, rules: Rules, checkout: Checkout) -> Verdict:
    fork = next((run.fork_point for run in current.runs if run.fork_point), None)
    fork = fork or (Job(checkout).fields.get("fork_point") if checkout.repo else None)
    rules = since_fork(rules, checkout, fork, current.runs)
    baseline = _narrowed(baseline, current)
    baseline.check_executed()
    current.check_executed()
    several = len(current.runs) > 1
    series = pl.concat_str(SERIES, separator="\0") if several else pl.lit("")
    marked_before = with_golden(baseline.results, rules).with_columns(own_id="test_id")
    renamed = under_new_names(marked_before, current.results, _moves(baseline, current, checkout, fork))
    before, after = (results.with_columns(series=series) for results in (renamed, current.results))
    tests = _labelled(session, marked(session.ask("side_by_side", baseline=before, judged=after), rules, several))

    counted, is_eval = unmuted(tests, current.label), baseline.is_eval or current.is_eval
    rates = _rates(counted, is_eval, rules.settings.gate.max_regression_pct or 0.0)
    level = rules.settings.gate.false_alarm_rate / len(current.runs)
    changes: list[MeasureChange] = []
    findings = list(planned.missing_shards(current.runs))
    for run in current.runs if is_eval or rules.demanded or measures.any_in(before, after) else ():
        own = pl.col("series") == ("\0".join(run.series) if several else "")
        other = next((one for one in baseline.runs if one.series == run.series or not several), run)
        now = measures.values_of(after.filter(own), current.grades)
        past = measures.values_of(before.filter(own), baseline.grades, "own_id").with_columns(run=0, plateau=0)
        found = measures.judged(
            measures.Compared(run.series, tests.filter(own), now, past, False, several), rules, level
        )
        changes += found.changes
        findings += _fewer_passes(counted.filter(own), rates.tolerated, level)
        findings += [*found.findings, *measures.graded_alike(run.series, run.grading, other.grading)]

    tests = by_quota(tests.with_columns(blocks=(pl.col("label") == NEW) & rates.exceeded))
    known = baseline.errors if several else [SeriesError(current.runs[0].series, error) for _, error in baseline.errors]
    errors = new_errors(current.errors, known)
    return conclude(Case(baseline.label, current, tests, rates, changes, errors, findings), rules)


def _labelled(session: Session, tests: pl.DataFrame) -> pl.DataFrame:
    kinds = kinds_of(session, tests.filter(RED)["message"])
    muted, was_mixed = pl.col("muted").is_not_null(), WAS_RED & (_PASSED_BEFORE > 0)
    label = (
        pl.when(muted).then(pl.lit(QUARANTINED))
        .when(was_mixed & (PASSED_TRIALS > 0)).then(pl.lit(FLAKY))
        .when(WAS_RED & ~was_mixed).then(pl.lit(BROKEN))
        .otherwise(pl.lit(NEW))
    )  # fmt: skip
    counts = pl.format(
        "passed {} of {} trials, and {} of {} in the baseline",
        PASSED_TRIALS,
        "trials",
        _PASSED_BEFORE,
        "baseline_trials",
    )
    has_trials = HAD_RUN & _REPEATED
    was = pl.when(has_trials).then(counts).otherwise(pl.col("baseline_status") + " in the baseline")
    return tests.join(kinds, on="message", how="left", maintain_order="left").with_columns(
        is_new=pl.col("baseline_status").is_null(),
        is_new_flake=(
            (pl.col("status") == "passed") & pl.col("flaky") & ~pl.col("baseline_flaky").fill_null(False) & ~WAS_RED
        ).fill_null(False),
        is_fixed=(WAS_RED & (pl.col("status") == "passed")).fill_null(False),
        chance=pl.lit(None, pl.Float64),
        broken_commit=pl.lit(None, pl.String),
        label=label,
        evidence=pl.coalesce("muted", was, pl.lit("not in the baseline")),
    )


def _rates(counted: pl.DataFrame, is_eval: bool, tolerated: float) -> PassRates:
    """As in waza, an eval's skipped task counts as not passed. One that meets its quota counts as passed."""
    met_before = WAS_RED & (_PASSED_BEFORE / pl.col("baseline_trials") >= pl.col("quota") - 1e-9).fill_null(False)
    by_test = Rates(
        *(
            rate(counted, (pl.col(status) == "passed") | met, pl.col(status).is_not_null() if is_eval else ran)
            for status, met, ran in (("baseline_status", met_before, HAD_RUN), ("status", MEETS_QUOTA, RAN))
        )
    )
    by_trial = Rates(
        rate(counted.filter(HAD_RUN), _PASSED_BEFORE, pl.col("baseline_trials")),
        rate(counted.filter(RAN), PASSED_TRIALS, pl.col("trials")),
    )
    return PassRates(by_trial, by_test, by_test, tolerated)


def _fewer_passes(counted: pl.DataFrame, tolerated: float | None, level: float) -> Iterator[Finding]:
    """A task that passed 9 of 10 trials counts as failed already, so only its trials can show it getting worse."""
    paired = counted.filter(RAN & HAD_RUN)
    if not paired.select(_REPEATED.any()).item():
        return
    before, now = _PASSED_BEFORE / pl.col("baseline_trials"), PASSED_TRIALS / pl.col("trials")
    rates = Rates(rate(paired, before, RAN), rate(paired, now, RAN))
    if round(rates.drop, 6) <= Fraction(str(tolerated)):
        return
    trials = paired.select("failed_trials", "trials", "baseline_failed_trials", "baseline_trials").iter_rows()
    if (chance := run_is_worse(list(map(Trials._make, trials)), 1)) <= level:
        worst = paired.filter(now < before).sort(now - before, maintain_order=True)["id"].head(3)
        yield Finding(
            "fail",
            f"The pass rate fell from {float(rates.baseline):.1%} to {float(rates.current):.1%} of the trials, "
            f"which luck does {one_in(chance)}. {tolerated:g} points are tolerated. Worst: {', '.join(worst)}.",
        )


def _moves(baseline: Side, current: Side, checkout: Checkout, fork: str | None) -> Iterator[ChangedFile]:
    """Git is asked only once these are needed."""
    yield from (*baseline.moves, *current.moves)
    if older := baseline.runs[0].commit_sha or fork:
        yield from checkout.changes(older, current.runs[0].commit_sha or "HEAD") or ()


def _narrowed(baseline: Side, current: Side) -> Side:
    """A single run is compared with the same series of a baseline that has several."""
    if len(baseline.runs) == 1 or len(current.runs) != 1:
        return baseline
    held = [run.series for run in baseline.runs]
    if held and current.runs[0].series not in held:
        raise CiintelError(
            f"{baseline.label} holds several runs ({listed(' '.join(series).strip() for series in held)}), and "
            f"{current.label} one. Choose with --suite and --variant, or name a run by its id."
        )
    return baseline.only(current.runs[0].series)
