"""What every format says about a verdict, and in which order."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import polars as pl

from ciintel_analytics.gate.verdict import IN_QUOTA, NEW, MeasureChange, SeriesHistory, Verdict
from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.model.phrases import amount, count, listed
from ciintel_analytics.render.cells import percent

Severity = Literal["error", "warning", "notice"]
HEADLINES = {
    "pass": "Gate passed",
    "regression": "Gate failed: regression",
    "golden_failure": "Gate failed: golden failure",
    "inconclusive": "Gate cannot tell",
}
_SERIES = 4
_MESSAGE = pl.coalesce("headline", "message", pl.lit("(the report gives no message)"))


class Row(NamedTuple):
    name: str
    evidence: str = ""
    message: str = ""
    file: str | None = None


class Section(NamedTuple):
    title: str
    severity: Severity
    rows: list[Row]
    about: Literal["failures", "fixes", "the set of tests"] = "failures"

    @property
    def urgent(self) -> bool:
        return self.severity == "error"


def facts(verdict: Verdict) -> Iterator[tuple[str, str]]:
    """What was judged against what. Every format ends with these."""
    yield "Current", verdict.current_file
    unread = {"passed over, as not test reports": verdict.passed_over, "ignored, as asked": verdict.ignored}
    if any(unread.values()):
        yield "Not read", "; ".join(f"{count(files, 'file')} {why}" for why, files in unread.items() if files)
    if not verdict.history:
        yield "Baseline", verdict.baseline_file
    for series in verdict.history[:_SERIES]:
        yield "History", _history(series)
    if len(verdict.history) > _SERIES:
        yield "History", f"and that of {count(len(verdict.history) - _SERIES, 'more variant')}"
    yield from _rates(verdict)
    wholes = [change for change in verdict.measures if change["grader"] is None]
    several = len({(change["suite"], change["variant"]) for change in wholes}) > 1
    for change in sorted(wholes, key=lambda change: not change["worse"])[: 3 * _SERIES]:
        yield change["measure"].capitalize(), _measure(change, "history" if verdict.history else "baseline", several)
    if len(wholes) > 3 * _SERIES:
        yield "Measures", f"and {count(len(wholes) - 3 * _SERIES, 'more measure')}, which --format json lists"
    for series in [series for series in verdict.history if series["noisy"]][:_SERIES]:
        on = f" on {series['variant']}" if len(verdict.history) > 1 else ""
        least = f"{series['detectable_drop'] * 100:.2g}" if series["detectable_drop"] < 0.995 else "100"
        yield (
            "Noise",
            f"Results{on} vary by luck, so a real drop of under {least} points may pass. More trials would narrow that",
        )
    if verdict.golden_total:
        yield "Golden", f"{verdict.golden_total - len(verdict.golden_failures):,} of {verdict.golden_total:,} passed"


def _rates(verdict: Verdict) -> Iterator[tuple[str, str]]:
    before = "the history predicts" if verdict.history else "the baseline has"
    limit = verdict.max_regression_pct
    tolerated = "" if limit is None else f". A drop of {limit:g} points is tolerated"
    by_trial = percent(verdict.current_trial_pass_rate), percent(verdict.baseline_trial_pass_rate)
    by_test = percent(verdict.current_all_pass_rate), percent(verdict.baseline_all_pass_rate)
    if by_trial == by_test:
        yield "Pass rate", f"{by_trial[0]}, where {before} {by_trial[1]}{tolerated}"
    else:
        yield "Pass rate", f"{by_trial[0]} of the trials that ran, where {before} {by_trial[1]}{tolerated}"
        yield "All pass", f"{by_test[0]} of the tests passed every trial, where {before} {by_test[1]}"


def _measure(change: MeasureChange, other: str, is_named: bool) -> str:
    unit = "" if change["measure"] == "score" else " a trial"
    on = f" on {change['suite']} {change['variant']}".rstrip() if is_named else ""
    text = f"{amount(change['current'])}{unit}{on}, where the {other} has {amount(change['baseline'])}"
    low, high = change["low"], change["high"]
    if low is None or high is None or low == high:
        return text
    return f"{text}. The change lies between {amount(low)} and {amount(high)} (95%)"


def _history(series: SeriesHistory) -> str:
    first = (series["first_commit"] or "")[:8] or series["first_run"]
    last = (series["last_commit"] or "")[:8] or series["last_run"]
    fork = series["fork_point"]
    text = f"{count(series['runs'], 'run')} of {series['suite']} {series['variant']}".rstrip()
    text += f" on {series['base']}" if series["base"] else ""
    text += f", {first} to {last}" if series["runs"] > 1 else f", {last}"
    text += f", forked at {fork[:8]}" if fork and fork != series["last_commit"] else ""
    return text + (", ordered by time" if series["ordered_by"] == "time" else "")


def sections(verdict: Verdict) -> list[Section]:
    """Those that block come first."""
    return sorted(_sections(verdict), key=lambda section: not section.urgent)


def _rows(failures: pl.DataFrame) -> list[Row]:
    """A test that fails in one way on several variants has one row."""
    alike = failures.group_by(LABEL.alias("test"), _MESSAGE.alias("said"), "file", maintain_order=True)
    rows = alike.agg(pl.col("test_id", "evidence").first(), "variant").iter_rows()
    return [
        Row(f"{test} [{listed(variants, 3)}]" if len(variants) > 1 else first_id, evidence, message, file)
        for test, message, file, first_id, evidence, variants in rows
    ]


def _sections(verdict: Verdict) -> Iterator[Section]:
    if verdict.golden_failures:
        labelled = verdict.failures.select("test_id", pl.format("{}: {}", "label", "evidence"), _MESSAGE, "file")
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
    for (label, blocks), tests in verdict.failures.filter(~pl.col("golden") | (pl.col("label") == IN_QUOTA)).group_by(
        "label", "blocks", maintain_order=True
    ):
        title = "New failures" if label == NEW else label.capitalize()
        title += " that do not block by themselves" if label == NEW and not blocks else ""
        yield Section(title, "error" if blocks else "warning" if label == NEW else "notice", _rows(tests))
    if verdict.new_flakes and verdict.on_new_flakes != "allow":
        rows = [Row(name, "failed and passed on one commit") for name in verdict.new_flakes]
        yield Section("Newly flaky", "error" if verdict.on_new_flakes == "fail" else "warning", rows)
    if verdict.fixed:
        yield Section("Fixed", "notice", list(map(Row, verdict.fixed)), "fixes")
    for title, names in (("New tests", verdict.new_tasks), ("Removed tests", verdict.removed_tasks)):
        if names:
            yield Section(title, "notice", list(map(Row, names)), "the set of tests")
