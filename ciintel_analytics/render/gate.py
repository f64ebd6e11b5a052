"""A gate's report for a terminal, as JSON, as Markdown, and as GitHub workflow commands."""

import json
import textwrap
from collections.abc import Iterator
from typing import Any

import polars as pl

from ciintel_analytics.gate.verdict import GateReport
from ciintel_analytics.model.phrases import count
from ciintel_analytics.render.cells import percent
from ciintel_analytics.render.tables import paint, safe_json, width
from ciintel_analytics.render.text import markdown, one_line, shorten, workflow_data

HEADLINES = {
    "pass": "Gate passed",
    "regression": "Gate failed: regression",
    "golden_failure": "Gate failed: golden failure",
    "inconclusive": "Gate cannot tell",
}
_TERMINAL_ROWS = 10
_COMMENT_ROWS = 20
_ANNOTATIONS = 10


def facts(report: GateReport) -> Iterator[tuple[str, str]]:
    """The few lines that every format starts with."""
    yield "Current", report.current_file
    if not report.history:
        yield "Baseline", report.baseline_file
    for leg in report.history:
        yield "History", _history(leg)
    change = f"{report.pass_rate_delta * 100:+.1f} points"
    tolerated = "" if report.max_regression_pct is None else f"; a drop of {report.max_regression_pct:g} is tolerated"
    usual = " expected" if report.history else ""
    yield (
        "Pass rate",
        f"{percent(report.baseline_pass_rate)}{usual} -> {percent(report.current_pass_rate)} ({change}{tolerated})",
    )
    for leg in report.history:
        drop, low, high, least = (_points(leg[key]) for key in ("drop", "drop_low", "drop_high", "detectable_drop"))
        yield "Drop", f"{drop} points among tests with a record (95% interval {low} to {high}); {least} would show"
    if report.golden_total:
        yield "Golden", f"{report.golden_total - len(report.golden_failures):,} of {report.golden_total:,} passed"


def _points(share: float) -> str:
    return f"{round(share * 100, 1 if abs(share) >= 0.001 else 3) + 0:g}"


def _history(leg: dict[str, Any]) -> str:
    first, last = ((leg[f"{end}_commit"] or "")[:8] or leg[f"{end}_run"] for end in ("first", "last"))
    text = f"{count(leg['runs'], 'run')} of {leg['suite']} {leg['variant']}".rstrip()
    text += f" on {leg['base']}" if leg["base"] else ""
    text += f", {first} to {last}" if leg["runs"] > 1 else f", {last}"
    text += f", forked at {leg['fork_point'][:8]}" if leg["fork_point"] not in (None, leg["last_commit"]) else ""
    text += ", ordered by time" if leg["ordered_by"] == "time" else ""
    return text + ("; a noisy suite, so the run is judged as a whole" if leg["mode"] == "noisy" else "")


def sections(report: GateReport) -> Iterator[tuple[str, bool, list[tuple[str, str, str]]]]:
    """Each group's title, whether it needs attention, and its tests with their evidence and message."""
    if report.golden_failures:
        messages = dict(report.failures.select("test_id", "message").iter_rows())
        labels = dict(report.failures.select("test_id", pl.format("{}: {}", "label", "evidence")).iter_rows())
        rows = [
            (
                g["test_id"],
                labels.get(g["test_id"]) or f"{g['baseline_status']} -> {g['current_status']}",
                messages.get(g["test_id"]) or "",
            )
            for g in report.golden_failures
        ]
        yield "Golden failures", report.golden_must_pass, rows
    if report.run_errors:
        yield (
            "New run errors",
            True,
            [(error["scope"] or "(the run)", "", error["message"]) for error in report.run_errors],
        )
    others = report.failures.filter(~pl.col("golden"))
    for (label, blocks), tests in others.group_by("label", "blocks", maintain_order=True):
        title = "New failures" if label == "new failure" else label.capitalize()
        title += " that do not block by themselves" if label == "new failure" and not blocks else ""
        yield title, blocks, tests.select("test_id", "evidence", pl.col("message").fill_null("")).rows()
    for title, names in (
        ("Fixed", report.fixed),
        ("New tests", report.new_tasks),
        ("Removed tests", report.removed_tasks),
    ):
        if names:
            yield title, False, [(name, "", "") for name in names]


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


def human(report: GateReport) -> str:
    size = width()
    colour = "green" if report.exit_code == 0 else "red"
    lines = [paint(f"{HEADLINES[report.outcome]} (exit {report.exit_code})", colour), ""]

    def wrapped(lead: str, text: str) -> list[str]:
        parts = textwrap.wrap(one_line(text), size - len(lead), break_on_hyphens=False) or [""]
        return [(" " * len(lead) if index else lead) + one_line(part) for index, part in enumerate(parts)]

    for name, value in facts(report):
        lines += wrapped(f"{name:<11}", value)
    lines += [""] if report.errors or report.warnings else []
    for lead, messages in (("error: ", report.errors), ("warning: ", report.warnings)):
        lines += [line for message in messages for line in wrapped(lead, message)]
    for title, urgent, rows in sections(report):
        lines += ["", paint(f"{title} ({len(rows):,})", "bold")]
        for name, evidence, message in rows[:_TERMINAL_ROWS]:
            name, evidence = shorten(one_line(name), size - 4, keep_end=True), one_line(evidence)
            below = [evidence] if evidence and len(name) + len(evidence) + 8 > size else []
            lines.append(f"  - {name}" + (paint(f"  ({evidence})", "dim") if evidence and not below else ""))
            below += [one_line(first_line(message))] if urgent and message else []
            lines += [paint(f"      {shorten(text, size - 6)}", "dim") for text in below]
        if len(rows) > _TERMINAL_ROWS:
            lines.append(f"  and {len(rows) - _TERMINAL_ROWS:,} more, which --format json lists")
    return "\n".join(lines)


def as_json(report: GateReport) -> str:
    return safe_json(json.dumps(report.to_dict(), indent=2, ensure_ascii=False))


def as_markdown(report: GateReport) -> str:
    """Short enough for a pull-request comment, however many tests fail."""
    lines = [f"## {'✅' if report.exit_code == 0 else '❌'} {HEADLINES[report.outcome]}", ""]
    lines += [f"- **{markdown(shorten(message, 500))}**" for message in report.errors[:_COMMENT_ROWS]]
    lines += [f"- ⚠️ {markdown(shorten(message, 500))}" for message in report.warnings[:_COMMENT_ROWS]]
    lines += [f"- {name}: {markdown(value.replace('->', '→'))}" for name, value in facts(report)]
    for title, urgent, rows in sections(report):
        shown = [
            (shorten(name, 100, True), shorten(why, 100), shorten(first_line(text), 100))
            for name, why, text in rows[:_COMMENT_ROWS]
        ]
        used = [index for index in range(3) if any(row[index] for row in shown)]
        table = [("Test", "Evidence", "Message"), ("---",) * 3, *([markdown(text) for text in row] for row in shown)]
        body = [f"| {' | '.join(row[index] for index in used)} |" for row in table]
        body += ["", f"And {len(rows) - len(shown):,} more."] if len(rows) > len(shown) else []
        heading = f"{title} ({len(rows):,})"
        folded = [f"<details><summary>{heading}</summary>", "", *body, "", "</details>"]
        lines += ["", *([f"### {heading}", "", *body] if urgent else folded)]
    return "\n".join(lines)


def annotations(report: GateReport) -> str:
    """GitHub shows ten of each severity in a step, so the verdict and the blocking tests go first."""
    found: dict[str, list[tuple[str, str, str | None]]] = {
        "error": [(HEADLINES[report.outcome], message, None) for message in report.errors],
        "warning": [("Gate", message, None) for message in report.warnings],
        "notice": [(HEADLINES[report.outcome], "; ".join(f"{name}: {value}" for name, value in facts(report)), None)],
    }
    files = dict(report.failures.select("test_id", "file").iter_rows())
    for title, urgent, rows in sections(report):
        severity = "error" if urgent else "warning" if title.startswith(("Golden", "New failures")) else "notice"
        if title == "Fixed":
            found["notice"].insert(1, (title, ", ".join(name for name, _, _ in rows[:_COMMENT_ROWS]), None))
        elif not title.endswith(" tests"):
            found[severity] += [
                (title, "\n".join(filter(None, (name, why, text[:500]))), files.get(name))
                for name, why, text in rows[:_ANNOTATIONS]
            ]
    lines = []
    for severity, entries in found.items():
        for title, message, file in entries[:_ANNOTATIONS]:
            where = f"file={workflow_data(file, is_property=True)}," if file else ""
            lines.append(
                f"::{severity} {where}title={workflow_data(title, is_property=True)}::{workflow_data(message)}"
            )
    return "\n".join(lines)
