"""From what a gate found to its verdict, by the rules that both gates share."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal, NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis.side import SeriesError, Side
from ciintel_analytics.gate.judged import HAD_RUN, MEETS_QUOTA, PASSES_ENOUGH, RED
from ciintel_analytics.gate.rates import PassRates
from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.gate.verdict import (
    BROKEN,
    FLAKY,
    IN_QUOTA,
    LIKELY,
    NEW,
    QUARANTINED,
    GoldenFailure,
    MeasureChange,
    NewRunError,
    Outcome,
    SeriesHistory,
    Verdict,
)
from ciintel_analytics.model.patterns import matching
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.runs import NEVER_EXCUSED, RunError
from ciintel_analytics.model.settings import Action, Policy

_FAILURE_COLUMNS = [
    "test_id",
    "label",
    "blocks",
    "evidence",
    "chance",
    "broken_commit",
    "golden",
    "status",
    "classname",
    "name",
]
_FAILURE_COLUMNS += ["variant", "file", "headline", "message"]
_FETCH = "Fetch it (in actions/checkout, raise `fetch-depth`)."
_BY_LUCK = "In a noisy eval that share falls by luck. The gate on history, with no --baseline, allows for that."


class Finding(NamedTuple):
    effect: Action | Literal["doubt"]
    """A doubt means that the gate cannot tell."""
    message: str
    next_step: str | None = None


class Case(Struct, frozen=True):
    """What one of the gates found."""

    baseline_label: str
    current: Side
    tests: pl.DataFrame
    """Marked, and with `baseline_status`, `status`, `is_new`, `is_new_flake`, `is_fixed` and a failure's columns."""
    rates: PassRates
    measures: Sequence[MeasureChange]
    new_errors: Sequence[RunError]
    findings: Sequence[Finding] = ()
    history: Sequence[SeriesHistory] = ()


class _Changes(NamedTuple):
    """The ids of the tests that are not as in the baseline."""

    new: list[str]
    removed: list[str]
    skipped: list[str]
    cut_short: list[str]
    failing: list[str]
    flaking: list[str]
    fixed: list[str]


def conclude(case: Case, rules: Rules) -> Verdict:
    policy, rates = rules.settings.gate, case.rates
    changes, golden = _changes(case.tests), case.tests.filter("golden")
    golden_failures = [
        GoldenFailure(
            test_id=row["id"],
            display_name=row["title"] or row["name"],
            baseline_status=row["baseline_status"] or "n/a",
            current_status="skipped" if row["status"] == "passed" else row["status"] or "n/a",
        )
        for row in golden.filter(~PASSES_ENOUGH).iter_rows(named=True)
    ]
    findings = list(_findings(case, changes, golden_failures, rules))
    doubts, errors, warnings = ([f.message for f in findings if f.effect == kind] for kind in ("doubt", "fail", "warn"))
    outcome = _outcome(golden_failures if policy.golden_must_pass else [], bool(doubts), bool(errors))
    return Verdict(
        baseline_file=case.baseline_label,
        current_file=case.current.label,
        outcome=outcome,
        baseline_pass_rate=float(rates.judged.baseline),
        current_pass_rate=float(rates.judged.current),
        pass_rate_delta=float(rates.judged.current - rates.judged.baseline),
        max_regression_pct=rates.tolerated,
        regression_pct=float(rates.judged.drop),
        regression_exceeds_threshold=rates.exceeded,
        baseline_trial_pass_rate=float(rates.by_trial.baseline),
        current_trial_pass_rate=float(rates.by_trial.current),
        baseline_all_pass_rate=float(rates.by_test.baseline),
        current_all_pass_rate=float(rates.by_test.current),
        measures=list(case.measures),
        golden_total=len(golden),
        golden_must_pass=policy.golden_must_pass,
        golden_failures=golden_failures,
        new_tasks=changes.new,
        removed_tasks=changes.removed,
        new_failures=changes.failing,
        new_flakes=changes.flaking,
        fixed=changes.fixed,
        on_new_tasks=policy.on_new_tasks,
        on_removed_tasks=policy.on_removed_tasks,
        on_new_failures=policy.on_new_failures,
        on_new_flakes=policy.on_new_flakes,
        run_errors=[NewRunError(scope=error.scope, message=error.message) for error in case.new_errors],
        warnings=warnings,
        errors=errors + doubts if outcome == "golden_failure" else doubts + errors,
        next_steps=list(dict.fromkeys(finding.next_step for finding in findings if finding.next_step)),
        policy_changes=list(rules.loosened),
        passed_over=case.current.unread.passed_over,
        ignored=case.current.unread.ignored,
        history=list(case.history),
        failures=_failures(case.tests, policy),
    )


def new_errors(current: Sequence[SeriesError], baseline: Sequence[SeriesError]) -> list[RunError]:
    """An error is known to its own series by where it is, or failing that by what it says."""
    known = {(series, error.scope or error.message) for series, error in baseline if error.scope not in NEVER_EXCUSED}
    return [error for series, error in current if (series, error.scope or error.message) not in known]


def _outcome(golden_failures: Sequence[GoldenFailure], in_doubt: bool, failed: bool) -> Outcome:
    """Only a golden test that ran and failed outranks not knowing."""
    if in_doubt and not any(failure["current_status"] in ("failed", "error") for failure in golden_failures):
        return "inconclusive"
    return "golden_failure" if golden_failures else "regression" if failed else "pass"


def _changes(tests: pl.DataFrame) -> _Changes:
    unmuted = pl.col("muted").is_null()
    chosen = {
        "new": pl.col("is_new"),
        "removed": pl.col("status").is_null() & pl.col("baseline_status").is_not_null() & unmuted,
        "skipped": HAD_RUN & (pl.col("status") == "skipped") & unmuted,
        "cut_short": (pl.col("skipped_trials") > 0) & unmuted,
        "failing": RED & (pl.col("label") == NEW),
        "flaking": pl.col("is_new_flake") & unmuted,
        "fixed": pl.col("is_fixed"),
    }
    ids = tests.select(**{key: pl.col("id").filter(condition).implode() for key, condition in chosen.items()})
    return _Changes(**ids.row(0, named=True))


def _findings(case: Case, changes: _Changes, golden: Sequence[GoldenFailure], rules: Rules) -> Iterator[Finding]:
    policy, rates = rules.settings.gate, case.rates
    golden_ids = [failure["test_id"] for failure in golden]
    yield from _about("fail" if policy.golden_must_pass else "warn", golden_ids, "did not pass", "golden test")
    if rates.exceeded:
        by_trial = rates.judged == rates.by_trial
        what = "pass rate" if by_trial else "share of tests that pass every trial"
        message = f"The {what} dropped by {float(rates.judged.drop):.3g} points, and {rates.tolerated:g} are tolerated."
        by_luck = not by_trial and FLAKY in case.tests["label"] and all(one.effect != "fail" for one in case.findings)
        yield Finding("fail", message, _BY_LUCK if by_luck else None)
    yield from case.findings
    about = partial(_about, noun="result" if len(case.current.runs) > 1 else "test")
    yield from about(policy.on_new_tasks, changes.new, "not in the baseline")
    yield from about(policy.on_removed_tasks, changes.removed, "missing now")
    yield from about("allow" if policy.on_removed_tasks == "allow" else "warn", changes.skipped, "newly skipped")
    yield from about("warn", changes.cut_short, "skipped some trials, which the pass rate leaves out")
    if not case.history or policy.on_new_failures == "fail":
        yield from about(policy.on_new_failures, changes.failing, "newly failing")
    yield from about(policy.on_new_flakes, changes.flaking, "passed only on a retry, and had not flaked before")
    places = [error.scope or textwrap.shorten(error.message, 80, placeholder="…") for error in case.new_errors]
    yield from _about("fail", places, "outside any test", "new error")
    for pattern in rules.golden_patterns:
        if case.tests.filter("golden").filter(matching([pattern])).is_empty():
            yield Finding("warn", f"The golden pattern {pattern} matches no test here.")
    if rules.loosened:
        yield Finding("warn", f"This change's own ciintel.toml {'; '.join(rules.loosened)}.")
    lacks_fork = "the checkout lacks the fork point, whose golden patterns count too"
    all_passed = case.tests.select(pl.col("status").eq_missing("passed").all()).item()
    if rules.unread == "edited" and not all_passed:
        yield Finding("doubt", f"This change edits ciintel.toml, and {lacks_fork}.", _FETCH)
    elif rules.unread and not all_passed:
        yield Finding("warn", f"Not every test passed, and {lacks_fork}. {_FETCH}")
    if missing := [f"shard {name}" if name.isdecimal() else name for name in case.current.missing_shards]:
        message = f"{count(len(missing), 'shard')} left a run.json and no report: {listed(missing, 3)}."
        yield Finding("doubt", message, f"Re-run the job of {listed(missing, 3)}.")


def _about(action: Action, ids: Sequence[str], what: str, noun: str) -> list[Finding]:
    return [Finding(action, f"{count(len(ids), noun)} {what}: {listed(ids, 3)}.")] if ids and action != "allow" else []


def _failures(tests: pl.DataFrame, policy: Policy) -> pl.DataFrame:
    blocks = pl.col("blocks") | (pl.col("golden") & ~MEETS_QUOTA & policy.golden_must_pass)
    blocks |= (pl.col("label") == NEW) & (policy.on_new_failures == "fail")
    order = pl.col("label").replace_strict([NEW, FLAKY, LIKELY, BROKEN, IN_QUOTA, QUARANTINED], range(6))
    red = tests.filter(RED).with_columns(test_id="id", blocks=blocks)
    return red.sort(~pl.col("blocks"), order, maintain_order=True).select(_FAILURE_COLUMNS)
