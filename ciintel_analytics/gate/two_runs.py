"""The gate on two runs."""

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.gate import verdict
from ciintel_analytics.gate.sides import LEG, Side
from ciintel_analytics.gate.verdict import BROKEN, NEW, QUARANTINED, WAS_RED, GateReport, Rules
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed


def judge(session: Session, baseline: Side, current: Side, rules: Rules) -> GateReport:
    _narrow(baseline, current)
    several = len(current.runs) > 1
    for name, side in (("baseline", baseline), ("judged", current)):
        side.check_executed()
        leg = pl.concat_str(LEG, separator="\0") if several else pl.lit("")
        session.database.put(name, side.results.with_columns(leg=leg))
    tests = verdict.marked(session.ask("side_by_side"), rules, several)
    muted = pl.col("muted").is_not_null()
    tests = tests.with_columns(
        broken_commit=pl.lit(None, pl.String),
        label=pl.when(muted).then(pl.lit(QUARANTINED)).when(WAS_RED).then(pl.lit(BROKEN)).otherwise(pl.lit(NEW)),
        evidence=pl.coalesce("muted", pl.col("baseline_status") + " in the baseline", pl.lit("not in the baseline")),
    )

    report = GateReport(baseline.label, current.label)
    counted = verdict.unmuted(tests, current.label)
    rates = verdict.pass_rate(counted["baseline_status"]), verdict.pass_rate(counted["status"])
    verdict.compare_rates(report, *rates, rules.policy.max_regression_pct or 0.0)
    tests = tests.with_columns(blocks=(pl.col("label") == NEW) & report.regression_exceeds_threshold)
    verdict.apply_rules(report, tests, rules, verdict.new_errors(current.errors, baseline.errors))
    verdict.check_shards(report, current.empty_shards, rules.policy)
    return report


def _narrow(side: Side, other: Side) -> None:
    """A single run is compared with the same suite and variant of a baseline that has several."""
    if len(side.runs) > 1 and len(other.runs) == 1:
        leg = (other.runs[0].suite, other.runs[0].variant)
        legs = {(run.suite, run.variant): run for run in side.runs}
        if leg not in legs:
            raise CiintelError(
                f"{side.label} holds several runs ({listed(' '.join(leg).strip() for leg in legs)}), and "
                f"{other.label} one. Choose with --suite and --variant, or name a run by its id."
            )
        side.runs, side.results = [legs[leg]], side.results.filter(suite=leg[0], variant=leg[1])
        side.errors = [error for error in side.errors if error[:2] == leg]
