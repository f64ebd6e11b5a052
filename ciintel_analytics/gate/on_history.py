"""The gate on history."""

from fractions import Fraction
from typing import Any

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.gate import calibration, verdict
from ciintel_analytics.gate.base import Base, find_base
from ciintel_analytics.gate.sides import Side, standing_errors
from ciintel_analytics.gate.verdict import HAD_RUN, RAN, GateReport, Rules
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.runs import Run

_PAST = ("runs", "flaky", "attempts", "failed_attempts", "trials", "failed_trials")
_NAMES = ("classname", "name", "title", "file")
_DISPERSION_RUNS = 10


def judge(
    session: Session, current: Side, rules: Rules, checkout: Checkout, base: str | None, base_variant: str | None
) -> GateReport:
    current.check_executed()
    report = GateReport("", current.label)
    rate = rules.policy.false_alarm_rate / len(current.runs)
    legs, errors, doubts = [], [], []
    for run in current.runs:
        found = find_base(session, run, current.commits, checkout, base, base_variant)
        tests, summary = _against(session, found, run, current.results.filter(suite=run.suite, variant=run.variant))
        tests = verdict.marked(tests, rules, len(current.runs) > 1)
        budget = calibration.share_out(tests, summary["runs"], rate)
        if budget.steady_blocks and budget.steady_rate > rate / 4 and len(found.other_variants):
            session.focus(found.other_variants)
            tests = calibration.with_flakes_elsewhere(tests, session.ask("flakes_elsewhere"))
            budget = calibration.share_out(tests, summary["runs"], rate)
        dispersion = max(1.0, summary["dispersion"]) if summary["runs"] >= _DISPERSION_RUNS else 1.0
        facts = _described(found, run, summary, budget, rate) | calibration.whole_run(tests, budget, dispersion)
        report.history.append(facts)
        legs.append(calibration.labelled(tests, budget))
        doubts += _absence(tests)

        if own_errors := [error for error in current.errors if error[:2] == (run.suite, run.variant)]:
            session.focus(found.runs.filter(run_key=summary["reference_key"]))
            errors += verdict.new_errors(own_errors, standing_errors(session))

    tests = pl.concat(legs, how="vertical_relaxed")
    _conclude(report, tests, rules)
    verdict.apply_rules(report, tests, rules, errors)
    if rules.policy.on_removed_tasks != "allow":
        for doubt in doubts:
            verdict.cannot_tell(report, doubt)
    verdict.check_shards(report, current.empty_shards, rules.policy)
    return report


def _against(session: Session, base: Base, run: Run, results: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, Any]]:
    """Each test that ran now or is expected to, with its record."""
    session.focus(base.runs)
    summary = session.ask("base_summary").row(0, named=True)
    if summary["reference_key"] is None:
        raise CiintelError(
            f"No usable history for {run.suite}: no run of the base executed a test. Ingest one that did."
        )
    records = session.ask("test_records").rename({column: f"past_{column}" for column in _PAST})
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
    return tests.filter(pl.col("status").is_not_null() | expected), summary


def _selected(session: Session, run: Run, tests: pl.DataFrame) -> pl.Series | None:
    """The tests that a recorded selection asks of this run. None for a full run, whose missing shard must show."""
    heads = {"heads": [run.commit_sha or "", run.head_sha or ""]}
    if not session.database.value("SELECT count(name) FROM selection_facts WHERE head_sha IN $heads", heads):
        return None
    session.provide("known_tests", tests.select("test_id", "classname", "name"))
    session.need("selected_tests")
    selected = session.database.frame("FROM selected_tests WHERE head_sha IN $heads", heads)["test_id"].drop_nulls()
    ran = tests.filter(RAN)["test_id"]
    return selected if 2 * ran.is_in(selected.implode()).sum() >= len(ran) else None


def _absence(tests: pl.DataFrame) -> list[str]:
    expected = tests.filter(HAD_RUN & pl.col("muted").is_null())
    absent = len(expected.filter(~RAN))
    share = absent / max(1, len(expected))
    if share >= 0.5 or (share >= 0.2 and absent >= 2) or (share >= 0.05 and absent >= 10):
        return [
            f"{absent:,} of {count(len(expected), 'expected test')} did not run, as when a shard dies. Give the gate "
            "every shard, or --on-removed-tasks allow if they were removed on purpose."
        ]
    return []


def _described(
    base: Base, run: Run, summary: dict[str, Any], budget: calibration.Budget, rate: float
) -> dict[str, Any]:
    first, last = base.runs.row(0, named=True), base.runs.row(-1, named=True)
    return {
        "suite": run.suite,
        "variant": last["variant"],
        "base": base.branch or last["branch"],
        "fork_point": base.fork_point,
        "runs": len(base.runs),
        "incident_runs": summary["incident_runs"],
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


def _conclude(report: GateReport, tests: pl.DataFrame, rules: Rules) -> None:
    report.baseline_file = "; ".join(
        f"{count(leg['runs'], 'run')} of {leg['base'] or 'the default branch'}" for leg in report.history
    )
    counted = verdict.unmuted(tests, report.current_file)
    chance = (
        pl.when(pl.col("broken_runs").is_null()).then(1 - pl.col("red_runs") / pl.col("past_runs").clip(1)).otherwise(0)
    )
    passes, expected = counted.filter(HAD_RUN).select(chance.sum().alias("passes"), pl.len()).row(0)
    baseline = Fraction(f"{passes:.9f}") / max(1, expected)
    verdict.compare_rates(report, baseline, verdict.pass_rate(counted["status"]), rules.policy.max_regression_pct)

    if blocking := tests.filter("blocks")["id"].to_list():
        report.errors.append(f"{count(len(blocking), 'failure')} that history does not explain: {listed(blocking, 3)}.")
    for leg in report.history:
        if leg["run_is_worse"]:
            chance_text = "under 0.001" if leg["p_value"] < 0.001 else f"{leg['p_value']:.3f}"
            report.errors.append(
                f"The run as a whole is {leg['drop'] * 100:.3g} points worse than history explains "
                f"(chance {chance_text})."
            )
        if not leg["rate_is_promised"]:
            report.warnings.append(
                f"The false-alarm rate of {leg['false_alarm_rate']:.1%} is not yet promised: "
                f"{count(leg['runs'], 'run')} cannot show all of this suite's noise, so every new failure blocks."
            )
