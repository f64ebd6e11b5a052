"""A verdict for a terminal, as JSON, as Markdown, and as GitHub workflow commands."""

import json
import textwrap
from dataclasses import fields
from typing import Any, NamedTuple

from ciintel_analytics.gate.verdict import Verdict
from ciintel_analytics.render.tables import safe_json
from ciintel_analytics.render.terminal import cut, paint, width
from ciintel_analytics.render.text import markdown, one_line, shorten, workflow_data
from ciintel_analytics.render.verdict_outline import HEADLINES, Severity, facts, sections

_TERMINAL_ROWS = 10
_COMMENT_ROWS = 20
_ANNOTATIONS = 10


class _Annotation(NamedTuple):
    title: str
    message: str
    file: str | None = None


def first_line(message: str) -> str:
    return message.strip().partition("\n")[0]


def human(verdict: Verdict) -> str:
    size = width()
    colour = "green" if verdict.exit_code == 0 else "red"
    lines = [paint(f"{HEADLINES[verdict.outcome]} (exit {verdict.exit_code})", colour), ""]

    def wrapped(lead: str, text: str) -> list[str]:
        parts = textwrap.wrap(one_line(text), size - len(lead), break_on_hyphens=False) or [""]
        return [(" " * len(lead) if index else lead) + one_line(part) for index, part in enumerate(parts)]

    for name, value in facts(verdict):
        lines += wrapped(f"{name:<11}", value)
    lines += [""] if verdict.errors or verdict.warnings else []
    for lead, messages in (("error: ", verdict.errors), ("warning: ", verdict.warnings)):
        lines += [line for message in messages for line in wrapped(lead, message)]
    for section in sections(verdict):
        title, urgent, rows = section.title, section.urgent, section.rows
        lines += ["", paint(f"{title} ({len(rows):,})", "bold")]
        for name, evidence, message in rows[:_TERMINAL_ROWS]:
            name, evidence = cut(one_line(name), size - 4, keep_end=True), one_line(evidence)
            below = [evidence] if evidence and len(name) + len(evidence) + 8 > size else []
            lines.append(f"  - {name}" + (paint(f"  ({evidence})", "dim") if evidence and not below else ""))
            below += [one_line(first_line(message))] if urgent and message else []
            lines += [paint(f"      {cut(text, size - 6)}", "dim") for text in below]
        if len(rows) > _TERMINAL_ROWS:
            lines.append(f"  and {len(rows) - _TERMINAL_ROWS:,} more, which --format json lists")
    return "\n".join(lines)


def as_dict(verdict: Verdict) -> dict[str, Any]:
    values = {entry.name: getattr(verdict, entry.name) for entry in fields(verdict)}
    return {"exit_code": verdict.exit_code, **values, "failures": verdict.failures.to_dicts()}


def as_json(verdict: Verdict) -> str:
    return safe_json(json.dumps(as_dict(verdict), indent=2, ensure_ascii=False))


def as_markdown(verdict: Verdict) -> str:
    """Short enough for a pull-request comment, however many tests fail."""
    lines = [f"## {'✅' if verdict.exit_code == 0 else '❌'} {HEADLINES[verdict.outcome]}", ""]
    lines += [f"- **{markdown(shorten(message, 500))}**" for message in verdict.errors[:_COMMENT_ROWS]]
    lines += [f"- ⚠️ {markdown(shorten(message, 500))}" for message in verdict.warnings[:_COMMENT_ROWS]]
    lines += [f"- {name}: {markdown(value.replace('->', '→'))}" for name, value in facts(verdict)]
    for section in sections(verdict):
        title, urgent, rows = section.title, section.urgent, section.rows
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


def annotations(verdict: Verdict) -> str:
    """GitHub shows ten of each severity in a step, so the verdict and the blocking tests go first."""
    headline = HEADLINES[verdict.outcome]
    found: dict[Severity, list[_Annotation]] = {
        "error": [_Annotation(headline, message) for message in verdict.errors],
        "warning": [_Annotation("Gate", message) for message in verdict.warnings],
        "notice": [_Annotation(headline, "; ".join(f"{name}: {value}" for name, value in facts(verdict)))],
    }
    files = dict(verdict.failures.select("test_id", "file").iter_rows())
    for title, severity, rows, about in sections(verdict):
        if about == "fixes":
            found[severity].insert(1, _Annotation(title, ", ".join(row.name for row in rows[:_COMMENT_ROWS])))
        elif about == "failures":
            found[severity] += [
                _Annotation(title, "\n".join(filter(None, (name, why, text[:500]))), files.get(name))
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
