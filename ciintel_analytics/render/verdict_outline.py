"""What every format says about a verdict, and in which order."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from ciintel_analytics.gate.verdict import NEW, SeriesHistory, Verdict
from ciintel_analytics.model.phrases import count
from ciintel_analytics.render.cells import percent

Severity = Literal["error", "warning", "notice"]
HEADLINES = {
    "pass": "Gate passed",
    "regression": "Gate failed: regression",
    "golden_failure": "Gate failed: golden failure",
    "inconclusive": "Gate cannot tell",
}
_MESSAGE = pl.col("message").fill_null("")


class Row(NamedTuple):
    name: str
    evidence: str = ""
    message: str = ""


class Section(NamedTuple):
    title: str
    severity: Severity
    rows: list[Row]
    about: Literal["failures", "fixes", "the set of tests"] = "failures"

    @property
    def urgent(self) -> bool:
        return self.severity == "error"


def facts(verdict: Verdict) -> Iterator[tuple[str, str]]:
    """The few lines that every format starts with."""
    yield "Current", verdict.current_file
    if not verdict.history:
        yield "Baseline", verdict.baseline_file
    for series in verdict.history:
        yield "History", _history(series)
    change = f"{verdict.pass_rate_delta * 100:+.1f} points"
    tolerated = "" if verdict.max_regression_pct is None else f"; a drop of {verdict.max_regression_pct:g} is tolerated"
    usual = " expected" if verdict.history else ""
    yield (
        "Pass rate",
        f"{percent(verdict.baseline_pass_rate)}{usual} -> {percent(verdict.current_pass_rate)} ({change}{tolerated})",
    )
    for series in verdict.history:
        drop, low, high, least = map(
            _points, (series["drop"], series["drop_low"], series["drop_high"], series["detectable_drop"])
        )
        yield "Drop", f"{drop} points among tests with a record (95% interval {low} to {high}); {least} would show"
    if verdict.golden_total:
        yield "Golden", f"{verdict.golden_total - len(verdict.golden_failures):,} of {verdict.golden_total:,} passed"


def _points(share: float) -> str:
    return f"{round(share * 100, 1 if abs(share) >= 0.001 else 3) + 0:g}"


def _history(series: SeriesHistory) -> str:
    first = (series["first_commit"] or "")[:8] or series["first_run"]
    last = (series["last_commit"] or "")[:8] or series["last_run"]
    fork = series["fork_point"]
    text = f"{count(series['runs'], 'run')} of {series['suite']} {series['variant']}".rstrip()
    text += f" on {series['base']}" if series["base"] else ""
    text += f", {first} to {last}" if series["runs"] > 1 else f", {last}"
    text += f", forked at {fork[:8]}" if fork and fork != series["last_commit"] else ""
    text += ", ordered by time" if series["ordered_by"] == "time" else ""
    return text + ("; a noisy suite, so the run is judged as a whole" if series["mode"] == "noisy" else "")


def sections(verdict: Verdict) -> Iterator[Section]:
    if verdict.golden_failures:
        labelled = verdict.failures.select("test_id", pl.format("{}: {}", "label", "evidence"), _MESSAGE)
        red = {row.name: row for row in map(Row._make, labelled.iter_rows())}
        rows = [
            red.get(golden["test_id"])
            or Row(golden["test_id"], f"{golden['baseline_status']} -> {golden['current_status']}")
            for golden in verdict.golden_failures
        ]
        yield Section("Golden failures", "error" if verdict.golden_must_pass else "warning", rows)
    if verdict.run_errors:
        rows = [Row(error["scope"] or "(the run)", message=error["message"]) for error in verdict.run_errors]
        yield Section("New run errors", "error", rows)
    for (label, blocks), tests in verdict.failures.filter(~pl.col("golden")).group_by(
        "label", "blocks", maintain_order=True
    ):
        title = "New failures" if label == NEW else label.capitalize()
        title += " that do not block by themselves" if label == NEW and not blocks else ""
        rows = list(map(Row._make, tests.select("test_id", "evidence", _MESSAGE).iter_rows()))
        yield Section(title, "error" if blocks else "warning" if label == NEW else "notice", rows)
    if verdict.fixed:
        yield Section("Fixed", "notice", list(map(Row, verdict.fixed)), "fixes")
    for title, names in (("New tests", verdict.new_tasks), ("Removed tests", verdict.removed_tasks)):
        if names:
            yield Section(title, "notice", list(map(Row, names)), "the set of tests")
