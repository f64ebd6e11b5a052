"""The gate on two runs."""

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import SERIES, Side
from ciintel_analytics.gate.judged import WAS_RED, marked, unmuted
from ciintel_analytics.gate.policy import Case, conclude, new_errors
from ciintel_analytics.gate.rates import Rates, pass_rate
from ciintel_analytics.gate.verdict import BROKEN, NEW, QUARANTINED, Verdict
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.settings import Settings


def judge(session: Session, baseline: Side, current: Side, settings: Settings) -> Verdict:
    baseline = _narrowed(baseline, current)
    baseline.check_executed()
    current.check_executed()
    several = len(current.runs) > 1
    series = pl.concat_str(SERIES, separator="\0") if several else pl.lit("")
    before, after = (side.results.with_columns(series=series) for side in (baseline, current))
    tests = marked(session.ask("side_by_side", baseline=before, judged=after), settings, several)
    muted = pl.col("muted").is_not_null()
    tests = tests.with_columns(
        broken_commit=pl.lit(None, pl.String),
        label=pl.when(muted).then(pl.lit(QUARANTINED)).when(WAS_RED).then(pl.lit(BROKEN)).otherwise(pl.lit(NEW)),
        evidence=pl.coalesce("muted", pl.col("baseline_status") + " in the baseline", pl.lit("not in the baseline")),
    )
    counted = unmuted(tests, current.label)
    tolerated = settings.gate.max_regression_pct or 0.0
    rates = Rates(pass_rate(counted["baseline_status"]), pass_rate(counted["status"]), tolerated)
    tests = tests.with_columns(blocks=(pl.col("label") == NEW) & rates.exceeded)
    return conclude(Case(baseline.label, current, tests, rates, new_errors(current.errors, baseline.errors)), settings)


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
