"""A gate's verdict, as plain data. The records in it are the objects of `--format json`."""

from dataclasses import dataclass
from typing import Final, Literal, TypedDict

import polars as pl

from ciintel_analytics.model.settings import Action

Outcome = Literal["pass", "regression", "golden_failure", "inconclusive"]
Label = Literal[
    "new failure", "known flaky", "likely flake", "already broken on the base", "quarantined", "within its quota"
]
NEW: Final = "new failure"
FLAKY: Final = "known flaky"
LIKELY: Final = "likely flake"
BROKEN: Final = "already broken on the base"
QUARANTINED: Final = "quarantined"
IN_QUOTA: Final = "within its quota"
Measure = Literal["score", "tokens", "cost"]
_EXIT_CODES: dict[Outcome, int] = {"pass": 0, "regression": 1, "golden_failure": 2, "inconclusive": 3}


class GoldenFailure(TypedDict):
    test_id: str
    display_name: str
    baseline_status: str
    current_status: str


class NewRunError(TypedDict):
    scope: str
    message: str


class BaseUsed(TypedDict):
    """The runs that one series was judged against."""

    suite: str
    variant: str
    base: str | None
    fork_point: str | None
    runs: int
    incident_runs: int
    first_run: str
    last_run: str
    first_commit: str | None
    last_commit: str | None
    ordered_by: Literal["ancestry", "time"]
    noisy: bool
    false_alarm_rate: float
    rate_is_promised: bool
    first_failure_rate: float


class WholeRun(TypedDict):
    """How one series' run compares with its history as a whole."""

    trials: int
    drop: float
    drop_low: float
    drop_high: float
    detectable_drop: float
    p_value: float
    run_is_worse: bool


class SeriesHistory(BaseUsed, WholeRun):
    pass


class MeasureChange(TypedDict):
    """How a measure moved in one series, as a mean over the tasks that have it on both sides."""

    suite: str
    variant: str
    measure: Measure
    grader: str | None
    """Set for the score of one grader."""
    tests: int
    baseline: float
    current: float
    difference: float
    low: float | None
    high: float | None
    """With `low`, the 95% interval of the difference."""
    p_value: float
    limit: float | None
    worse: bool
    """It is past its limit, and noise does not explain that."""
    blocks: bool


@dataclass(frozen=True, repr=False, eq=False)
class Verdict:
    baseline_file: str
    current_file: str
    outcome: Outcome
    baseline_pass_rate: float
    current_pass_rate: float
    """These are the rates that `max_regression_pct` applies to: of tests on two runs, and of trials on history."""
    pass_rate_delta: float
    max_regression_pct: float | None
    regression_pct: float
    regression_exceeds_threshold: bool
    baseline_trial_pass_rate: float
    current_trial_pass_rate: float
    baseline_all_pass_rate: float
    current_all_pass_rate: float
    """The share of tests that passed every trial."""
    measures: list[MeasureChange]
    golden_total: int
    golden_must_pass: bool
    golden_failures: list[GoldenFailure]
    new_tasks: list[str]
    removed_tasks: list[str]
    new_failures: list[str]
    new_flakes: list[str]
    fixed: list[str]
    on_new_tasks: Action
    on_removed_tasks: Action
    on_new_failures: Action
    on_new_flakes: Action
    run_errors: list[NewRunError]
    """Only those that the baseline did not have."""
    warnings: list[str]
    errors: list[str]
    next_steps: list[str]
    """What would settle each error."""
    policy_changes: list[str]
    """What the change's own ciintel.toml loosens."""
    passed_over: int
    """How many files beside the current reports are plainly no reports."""
    ignored: int
    history: list[SeriesHistory]
    """Empty for the gate on two runs."""
    failures: pl.DataFrame
    """Each red test, with its `label`, its `evidence`, its `chance` on an unchanged base, and whether it `blocks`."""

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    @property
    def exit_code(self) -> int:
        return _EXIT_CODES[self.outcome]
