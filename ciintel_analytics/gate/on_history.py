"""The gate on history."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side, errors_in
from ciintel_analytics.gate import calibration
from ciintel_analytics.gate.base import Base, find_base
from ciintel_analytics.gate.judged import HAD_RUN, RAN, marked, unmuted
from ciintel_analytics.gate.policy import Case, Finding, conclude, new_errors
from ciintel_analytics.gate.rates import Rates, pass_rate
from ciintel_analytics.gate.verdict import BaseUsed, SeriesHistory, Verdict
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.runs import Run, RunError
from ciintel_analytics.model.settings import Settings

_PAST = ("runs", "flaky", "attempts", "failed_attempts", "trials", "failed_trials")
_NAMES = ("classname", "name", "title", "file")
_DISPERSION_RUNS = 10


class _Summary(NamedTuple):
    """The row of answers/base_summary.sql."""

    runs: int
    incident_runs: int
    noisy: bool
    dispersion: float
    reference_key: int | None


class _Judged(NamedTuple):
    tests: pl.DataFrame
    history: SeriesHistory
    new_errors: list[RunError]


def judge(
    session: Session, current: Side, settings: Settings, checkout: Checkout, base: str | None, base_variant: str | None
) -> Verdict:
    current.check_executed()
    judged = [
        _judge_run(
            session, current, run, find_base(session, run, current.commits, checkout, base, base_variant), settings
        )
        for run in current.runs
    ]
    tests = pl.concat([one.tests for one in judged], how="vertical_relaxed")
    history = [one.history for one in judged]
    findings = list(_findings(tests, history))
    if settings.gate.on_removed_tasks != "allow":
        findings += [doubt for one in judged for doubt in _absence(one.tests)]
    label = "; ".join(f"{count(one['runs'], 'run')} of {one['base'] or 'the default branch'}" for one in history)
    rates = _rates(unmuted(tests, current.label), settings.gate.max_regression_pct)
    errors = [error for one in judged for error in one.new_errors]
    return conclude(Case(label, current, tests, rates, errors, findings, history), settings)


def _judge_run(session: Session, current: Side, run: Run, base: Base, settings: Settings) -> _Judged:
    own, scope = current.only(run.series), Scope(wanted_runs=base.runs)
    summary = _Summary(**session.ask("base_summary", scope).row(0, named=True))
    if summary.reference_key is None:
        raise CiintelError(
            f"No usable history for {run.suite}: no run of the base executed a test. Ingest one that did."
        )
    tests = marked(_with_records(session, scope, run, own.results), settings, len(current.runs) > 1)
    rate = settings.gate.false_alarm_rate / len(current.runs)
    budget = calibration.share_out(tests, summary.runs, rate)
    if budget.steady_blocks and budget.steady_rate > rate / 4 and len(base.other_variants):
        elsewhere = session.ask("flakes_elsewhere", Scope(wanted_runs=base.other_variants))
        tests = calibration.with_flakes_elsewhere(tests, elsewhere)
        budget = calibration.share_out(tests, summary.runs, rate)
    dispersion = max(1.0, summary.dispersion) if summary.runs >= _DISPERSION_RUNS else 1.0
    history: SeriesHistory = {
        **_described(base, run, summary, budget, rate),
        **calibration.whole_run(tests, budget, dispersion),
    }
    reference = Scope(wanted_runs=base.runs.filter(run_key=summary.reference_key))
    errors = new_errors(own.errors, errors_in(session, reference)) if own.errors else []
    return _Judged(calibration.labelled(tests, budget), history, errors)


def _with_records(session: Session, scope: Scope, run: Run, results: pl.DataFrame) -> pl.DataFrame:
    """Each test that ran now or is expected to, with its record."""
    records = session.ask("test_records", scope).rename({column: f"past_{column}" for column in _PAST})
    tests = results.join(records, on="test_id", how="full", coalesce=True).with_columns(
        *(pl.coalesce(column, f"{column}_right") for column in _NAMES),
        golden=pl.col("golden").fill_null(False) | pl.col("golden_right").fill_null(False),
        suite=pl.lit(run.suite),
        variant=pl.lit(run.variant),
        elsewhere=pl.lit(None, pl.String),
    )
    expected = pl.col("baseline_status").is_not_null()
    if (selected := _selected(session, run, tests)) is not None:
        # The change edited these tests, so it may well have renamed their subtests and parameters.
        family_ran = RAN.any().over("classname", pl.col("name").str.extract(r"^([^/\[]*)"))
        expected &= pl.col("test_id").is_in(selected.implode()) & (~family_ran | pl.col("golden"))
    return tests.filter(pl.col("status").is_not_null() | expected)


def _selected(session: Session, run: Run, tests: pl.DataFrame) -> pl.Series | None:
    """The tests that a recorded selection asks of this run. None for a full run, whose missing shard must show."""
    heads = {"heads": [run.commit_sha or "", run.head_sha or ""]}
    if not session.database.value("SELECT count(name) FROM selection_facts WHERE head_sha IN $heads", heads):
        return None
    known = tests.select("test_id", "classname", "name")
    chosen = session.query("FROM selected_tests WHERE head_sha IN $heads", heads=heads["heads"], known_tests=known)
    selected = chosen["test_id"].drop_nulls()
    ran = tests.filter(RAN)["test_id"]
    return selected if 2 * ran.is_in(selected.implode()).sum() >= len(ran) else None


def _absence(tests: pl.DataFrame) -> list[Finding]:
    expected = tests.filter(HAD_RUN & pl.col("muted").is_null())
    absent = len(expected.filter(~RAN))
    share = absent / max(1, len(expected))
    if share >= 0.5 or (share >= 0.2 and absent >= 2) or (share >= 0.05 and absent >= 10):
        return [
            Finding(
                "doubt",
                f"{absent:,} of {count(len(expected), 'expected test')} did not run, as when a shard dies. "
                "Give the gate every shard, or --on-removed-tasks allow if they were removed on purpose.",
            )
        ]
    return []


def _described(base: Base, run: Run, summary: _Summary, budget: calibration.Budget, rate: float) -> BaseUsed:
    first, last = base.runs.row(0, named=True), base.runs.row(-1, named=True)
    return {
        "suite": run.suite,
        "variant": last["variant"],
        "base": base.branch or last["branch"],
        "fork_point": base.fork_point,
        "runs": len(base.runs),
        "incident_runs": summary.incident_runs,
        "first_run": first["run"],
        "last_run": last["run"],
        "first_commit": first["commit_sha"],
        "last_commit": last["commit_sha"],
        "ordered_by": "time" if (base.runs["ordered_by"] == "time").any() and len(base.runs) > 1 else "ancestry",
        "mode": "steady" if budget.steady_blocks else "noisy",
        "false_alarm_rate": rate,
        "rate_is_promised": not budget.steady_blocks or budget.steady_rate <= rate,
        "first_failure_rate": round(min(budget.steady_rate, 1), 9),
    }


def _rates(counted: pl.DataFrame, tolerated: float | None) -> Rates:
    """The pass rate that the tests' records lead us to expect, and this run's."""
    chance = (
        pl.when(pl.col("broken_runs").is_null()).then(1 - pl.col("red_runs") / pl.col("past_runs").clip(1)).otherwise(0)
    )
    passes, expected = counted.filter(HAD_RUN).select(chance.sum().alias("passes"), pl.len()).row(0)
    return Rates(Fraction(f"{passes:.9f}") / max(1, expected), pass_rate(counted["status"]), tolerated)


def _findings(tests: pl.DataFrame, history: Sequence[SeriesHistory]) -> Iterator[Finding]:
    if blocking := tests.filter("blocks")["id"].to_list():
        yield Finding(
            "fail", f"{count(len(blocking), 'failure')} that history does not explain: {listed(blocking, 3)}."
        )
    for series in history:
        if series["run_is_worse"]:
            chance_text = "under 0.001" if series["p_value"] < 0.001 else f"{series['p_value']:.3f}"
            yield Finding(
                "fail",
                f"The run as a whole is {series['drop'] * 100:.3g} points worse than history explains "
                f"(chance {chance_text}).",
            )
        if not series["rate_is_promised"]:
            yield Finding(
                "warn",
                f"The false-alarm rate of {series['false_alarm_rate']:.1%} is not yet promised: "
                f"{count(series['runs'], 'run')} cannot show all of this suite's noise, so every new failure blocks.",
            )
