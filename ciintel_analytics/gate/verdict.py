"""The gate's report, and the rules that both gates share: golden tests, task-set policies and run errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from fractions import Fraction
from typing import Any, Literal

import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.patterns import LABEL, covered_by, matching
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.settings import Action, Muted, Policy

Outcome = Literal["pass", "regression", "golden_failure", "inconclusive"]
NEW, FLAKY, BROKEN, QUARANTINED = "new failure", "known flaky", "already broken on the base", "quarantined"

RED = pl.col("status").is_in(["failed", "error"]).fill_null(False)
WAS_RED = pl.col("baseline_status").is_in(["failed", "error"]).fill_null(False)
RAN = (pl.col("status") != "skipped").fill_null(False)
HAD_RUN = (pl.col("baseline_status") != "skipped").fill_null(False)
_EXIT_CODES: dict[Outcome, int] = {"pass": 0, "regression": 1, "golden_failure": 2, "inconclusive": 3}


@dataclass(frozen=True)
class Rules:
    policy: Policy
    golden: Sequence[str]
    quarantine: Sequence[Muted]


@dataclass(repr=False)
class GateReport:
    """A verdict. `exit_code` is 0 to pass, 1 for a regression, 2 for a golden failure and 3 if it cannot tell."""

    baseline_file: str
    current_file: str
    outcome: Outcome = "pass"
    baseline_pass_rate: float = 0.0
    current_pass_rate: float = 0.0
    pass_rate_delta: float = 0.0
    max_regression_pct: float | None = None
    regression_pct: float = 0.0
    regression_exceeds_threshold: bool = False
    golden_total: int = 0
    golden_must_pass: bool = True
    golden_failures: list[dict[str, Any]] = field(default_factory=list)
    new_tasks: list[str] = field(default_factory=list)
    removed_tasks: list[str] = field(default_factory=list)
    new_failures: list[str] = field(default_factory=list)
    fixed: list[str] = field(default_factory=list)
    on_new_tasks: Action = "allow"
    on_removed_tasks: Action = "warn"
    on_new_failures: Action = "warn"
    run_errors: list[dict[str, str]] = field(default_factory=list)
    """Only those that the baseline did not have."""
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)
    """For the gate on history: the runs used and the statistics, for each suite and variant."""
    failures: pl.DataFrame = field(default_factory=pl.DataFrame)
    """Each red test, with its `label`, its `evidence`, and whether it `blocks`."""

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]

    def to_dict(self) -> dict[str, Any]:
        """What --format json prints."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        return {"exit_code": self.exit_code, **values, "failures": self.failures.to_dicts()}

    def __repr__(self) -> str:
        from ciintel_analytics.render.gate import human

        return human(self)

    def _repr_html_(self) -> str:
        from ciintel_analytics.render.pages import gate_html

        return gate_html(self)


def marked(tests: pl.DataFrame, rules: Rules, several_legs: bool) -> pl.DataFrame:
    """Add each test's `id`, golden patterns, and `muted`: the text of its quarantine entry."""
    leg = pl.format(" [{}]", pl.concat_str("suite", "variant", separator=" ").str.strip_chars())
    tests = tests.with_columns(
        id=LABEL + leg if several_legs else LABEL,
        golden=pl.col("golden").fill_null(False) | matching(rules.golden),
        muted=pl.lit(None, pl.String),
    )
    if entries := [entry for entry in rules.quarantine if not entry.expired]:
        some = tests.with_row_index("row").filter(matching(entry.test for entry in entries) & ~pl.col("golden"))
        muted = tests["muted"]
        for entry in entries:
            rows = some.filter(covered_by(entry))["row"]
            muted = muted.scatter(rows, f"until {entry.expires}: {entry.reason}") if len(rows) else muted
        tests = tests.with_columns(muted)
    return tests.sort("id", "test_id")


def unmuted(tests: pl.DataFrame, label: str) -> pl.DataFrame:
    """The tests that count towards the pass rates."""
    counted = tests.filter(pl.col("muted").is_null())
    if not counted.select(RAN.any()).item():
        raise CiintelError(f"{label}: every executed test is quarantined, so there is nothing to judge.")
    return counted


def pass_rate(statuses: pl.Series) -> Fraction:
    return Fraction(int((statuses == "passed").sum()), max(1, int((statuses != "skipped").sum())))


def compare_rates(report: GateReport, baseline: Fraction, current: Fraction, tolerated: float | None) -> None:
    """In fractions, so that a drop of exactly the tolerated size passes."""
    drop = max(Fraction(0), (baseline - current) * 100)
    report.baseline_pass_rate, report.current_pass_rate = float(baseline), float(current)
    report.pass_rate_delta, report.regression_pct = float(current - baseline), float(drop)
    report.max_regression_pct = tolerated
    if tolerated is not None and drop > Fraction(str(tolerated)):
        report.regression_exceeds_threshold = True
        report.errors.append(f"The pass rate dropped by {float(drop):.3g} points, and {tolerated:g} are tolerated.")


def apply_rules(report: GateReport, tests: pl.DataFrame, rules: Rules, errors: Sequence[tuple[str, str]]) -> None:
    """Complete a report from tests that have `baseline_status`, `status`, `label`, `evidence` and `blocks`."""
    policy = rules.policy
    report.golden_must_pass, report.on_new_failures = policy.golden_must_pass, policy.on_new_failures
    report.on_new_tasks, report.on_removed_tasks = policy.on_new_tasks, policy.on_removed_tasks
    gone, unmuted = pl.col("status").is_null(), pl.col("muted").is_null()
    chosen = {
        "new": pl.col("baseline_status").is_null(),
        "removed": gone & unmuted,
        "skipped": HAD_RUN & (pl.col("status") == "skipped") & unmuted,
        "failing": RED & (pl.col("label") == NEW),
        "fixed": WAS_RED & (pl.col("status") == "passed"),
    }
    ids = tests.select(**{key: pl.col("id").filter(condition).implode() for key, condition in chosen.items()}).row(0)
    report.new_tasks, report.removed_tasks, skipped, report.new_failures, report.fixed = ids

    golden = tests.filter("golden")
    report.golden_total = len(golden)
    report.golden_failures = [
        {
            "test_id": row["id"],
            "display_name": row["title"] or row["name"],
            "baseline_status": row["baseline_status"] or "n/a",
            "current_status": row["status"] or "n/a",
        }
        for row in golden.filter(pl.col("status").ne_missing("passed")).iter_rows(named=True)
    ]
    _act(
        report,
        "fail" if policy.golden_must_pass else "warn",
        "did not pass",
        [g["test_id"] for g in report.golden_failures],
        "golden ",
    )
    _act(report, policy.on_new_tasks, "not in the baseline", report.new_tasks)
    _act(report, policy.on_removed_tasks, "missing now", report.removed_tasks)
    _act(report, "allow" if policy.on_removed_tasks == "allow" else "warn", "newly skipped", skipped)
    if not report.history or policy.on_new_failures == "fail":
        _act(report, policy.on_new_failures, "newly failing", report.new_failures)
    report.run_errors = [{"scope": scope, "message": message} for scope, message in errors]
    _act(report, "fail", "outside any test", [scope or message[:60] for scope, message in errors], "new ", "error")
    for pattern in rules.golden:
        if golden.filter(matching([pattern])).is_empty():
            report.warnings.append(f"The golden pattern {pattern} matches no test here.")

    blocks = pl.col("blocks") | (pl.col("golden") & policy.golden_must_pass)
    blocks |= (pl.col("label") == NEW) & (policy.on_new_failures == "fail")
    order = pl.col("label").replace_strict([NEW, FLAKY, BROKEN, QUARANTINED], range(4))
    report.failures = (
        tests.filter(RED)
        .with_columns(test_id="id", blocks=blocks)
        .sort(~pl.col("blocks"), order, maintain_order=True)
        .select(
            "test_id",
            "label",
            "blocks",
            "evidence",
            "broken_commit",
            "golden",
            "status",
            "classname",
            "name",
            "variant",
            "file",
            "message",
        )
    )
    golden_failed = report.golden_failures and policy.golden_must_pass
    report.outcome = "golden_failure" if golden_failed else "regression" if report.errors else "pass"


def cannot_tell(report: GateReport, reason: str) -> None:
    """Only a golden test that ran and failed outranks not knowing."""
    report.errors.insert(0, reason)
    if not (
        report.golden_must_pass and any(g["current_status"] in ("failed", "error") for g in report.golden_failures)
    ):
        report.outcome = "inconclusive"


def check_shards(report: GateReport, empty_shards: Sequence[str], policy: Policy) -> None:
    if empty_shards and policy.on_removed_tasks != "allow":
        cannot_tell(report, f"No report lies beside the run.json in {listed(empty_shards, 3)}. Re-run that job.")


def new_errors(
    current: Sequence[tuple[str, str, str, str]], baseline: Sequence[tuple[str, str, str, str]]
) -> list[tuple[str, str]]:
    """An error is known by where it is, or failing that by what it says."""
    known = {scope or message for _, _, scope, message in baseline}
    return [(scope, message) for _, _, scope, message in current if (scope or message) not in known]


def _act(report: GateReport, action: Action, what: str, ids: Sequence[str], kind: str = "", noun: str = "test") -> None:
    if ids and action != "allow":
        message = f"{count(len(ids), kind + noun)} {what}: {listed(ids, 3)}."
        (report.errors if action == "fail" else report.warnings).append(message)
