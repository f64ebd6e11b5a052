"""The gate on two runs."""

from collections.abc import Iterator

import polars as pl

from ciintel_analytics.analysis.kinds import kinds_of
from ciintel_analytics.analysis.renames import under_new_names
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import SERIES, SeriesError, Side
from ciintel_analytics.ci.job import Job
from ciintel_analytics.gate.judged import RED, WAS_RED, marked, unmuted, with_golden
from ciintel_analytics.gate.policy import Case, conclude, new_errors
from ciintel_analytics.gate.rates import Rates, pass_rate
from ciintel_analytics.gate.rules import Rules, since_fork
from ciintel_analytics.gate.verdict import BROKEN, NEW, QUARANTINED, Verdict
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import ChangedFile


def judge(session: Session, baseline: Side, current: Side, rules: Rules, checkout: Checkout) -> Verdict:
    fork = next((run.fork_point for run in current.runs if run.fork_point), None)
    fork = fork or (Job(checkout).fields.get("fork_point") if checkout.repo else None)
    rules = since_fork(rules, checkout, fork, current.runs)
    settings = rules.settings
    baseline = _narrowed(baseline, current)
    baseline.check_executed()
    current.check_executed()
    several = len(current.runs) > 1
    series = pl.concat_str(SERIES, separator="\0") if several else pl.lit("")
    renamed = under_new_names(
        with_golden(baseline.results, settings), current.results, _moves(baseline, current, checkout, fork)
    )
    before, after = (results.with_columns(series=series) for results in (renamed, current.results))
    tests = marked(session.ask("side_by_side", baseline=before, judged=after), settings, several)
    kinds = kinds_of(session, tests.filter(RED)["message"])
    tests = tests.join(kinds, on="message", how="left", maintain_order="left")
    muted = pl.col("muted").is_not_null()
    tests = tests.with_columns(
        is_new=pl.col("baseline_status").is_null(),
        is_new_flake=(
            (pl.col("status") == "passed") & pl.col("flaky") & ~pl.col("baseline_flaky").fill_null(False) & ~WAS_RED
        ).fill_null(False),
        is_fixed=(WAS_RED & (pl.col("status") == "passed")).fill_null(False),
        chance=pl.lit(None, pl.Float64),
        broken_commit=pl.lit(None, pl.String),
        label=pl.when(muted).then(pl.lit(QUARANTINED)).when(WAS_RED).then(pl.lit(BROKEN)).otherwise(pl.lit(NEW)),
        evidence=pl.coalesce("muted", pl.col("baseline_status") + " in the baseline", pl.lit("not in the baseline")),
    )
    counted = unmuted(tests, current.label)
    tolerated = settings.gate.max_regression_pct or 0.0
    rates = Rates(pass_rate(counted["baseline_status"]), pass_rate(counted["status"]), tolerated)
    tests = tests.with_columns(blocks=(pl.col("label") == NEW) & rates.exceeded)
    known = baseline.errors if several else [SeriesError(current.runs[0].series, error) for _, error in baseline.errors]
    return conclude(Case(baseline.label, current, tests, rates, new_errors(current.errors, known)), rules)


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
