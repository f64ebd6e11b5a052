"""A verdict for a terminal, as JSON, as Markdown, and as GitHub workflow commands."""

import json
import textwrap
from dataclasses import fields
from typing import Any, NamedTuple

from ciintel_analytics.gate.verdict import Verdict
from ciintel_analytics.render.tables import safe_json
from ciintel_analytics.render.terminal import cut, paint, width
from ciintel_analytics.render.text import markdown, one_line, shorten, workflow_data
from ciintel_analytics.render.verdict_outline import HEADLINES, Section, Severity, facts, sections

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
    every = sections(verdict)
    blocks = [
        [paint(f"{HEADLINES[verdict.outcome]} (exit {verdict.exit_code})", "green" if verdict else "red")],
        [line for message in verdict.errors for line in _wrapped("error: ", message)],
        *(_listed(section) for section in every if section.urgent),
        [line for step in verdict.next_steps for line in _wrapped("next: ", step)],
        [line for message in verdict.warnings for line in _wrapped("warning: ", message)],
        *(_listed(section) for section in every if not section.urgent),
        [line for name, value in facts(verdict) for line in _wrapped(f"{name:<11}", value)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _wrapped(lead: str, text: str, most_lines: int | None = None) -> list[str]:
    parts = textwrap.wrap(
        one_line(text), width() - len(lead), break_on_hyphens=False, max_lines=most_lines, placeholder=" …"
    )
    return [(" " * len(lead) if index else lead) + one_line(part) for index, part in enumerate(parts)]


def _listed(section: Section) -> list[str]:
    lines = [paint(f"{section.title} ({len(section.rows):,})", "bold")]
    for name, evidence, message, _ in section.rows[:_TERMINAL_ROWS]:
        lines.append(f"  - {cut(one_line(name), width() - 4, keep_end=True)}")
        lines += _wrapped(" " * 6, first_line(message), 3)
        lines += [paint(line, "dim") for line in _wrapped(" " * 6, evidence, 4)]
    if len(section.rows) > _TERMINAL_ROWS:
        lines.append(f"  and {len(section.rows) - _TERMINAL_ROWS:,} more, which --format json lists")
    return lines


def as_dict(verdict: Verdict) -> dict[str, Any]:
    values = {entry.name: getattr(verdict, entry.name) for entry in fields(verdict)}
    return {"exit_code": verdict.exit_code, **values, "failures": verdict.failures.to_dicts()}


def as_json(verdict: Verdict) -> str:
    return safe_json(json.dumps(as_dict(verdict), indent=2, ensure_ascii=False))


def as_markdown(verdict: Verdict) -> str:
    """Short enough for a pull-request comment, however many tests fail."""
    every = sections(verdict)
    blocks = [
        [f"## {'✅' if verdict else '❌'} {HEADLINES[verdict.outcome]}"],
        [f"- **{markdown(shorten(message, 500))}**" for message in verdict.errors[:_COMMENT_ROWS]],
        *(_table(section) for section in every if section.urgent),
        [f"- Next: {markdown(shorten(step, 500))}" for step in verdict.next_steps[:_COMMENT_ROWS]]
        + [f"- ⚠️ {markdown(shorten(message, 500))}" for message in verdict.warnings[:_COMMENT_ROWS]],
        *(_table(section) for section in every if not section.urgent),
        [f"- {name}: {markdown(value)}" for name, value in facts(verdict)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def error_as_markdown(cause: str) -> str:
    return f"## ❌ {HEADLINES['inconclusive']}\n\n- **{markdown(shorten(cause, 2000))}**"


def _table(section: Section) -> list[str]:
    shown = [
        (shorten(name, 100, True), shorten(first_line(text), 120), shorten(why, 240))
        for name, why, text, _ in section.rows[:_COMMENT_ROWS]
    ]
    used = [index for index in range(3) if any(row[index] for row in shown)]
    table = [("Test", "Error", "Evidence"), ("---",) * 3, *([markdown(text) for text in row] for row in shown)]
    body = [f"| {' | '.join(row[index] for index in used)} |" for row in table]
    body += ["", f"And {len(section.rows) - len(shown):,} more."] if len(section.rows) > len(shown) else []
    heading = f"{section.title} ({len(section.rows):,})"
    return (
        [f"### {heading}", "", *body]
        if section.urgent
        else [f"<details><summary>{heading}</summary>", "", *body, "", "</details>"]
    )


def annotations(verdict: Verdict) -> str:
    """GitHub shows ten of each severity in a step, so the verdict and the blocking tests go first."""
    headline = HEADLINES[verdict.outcome]
    found: dict[Severity, list[_Annotation]] = {
        "error": [_Annotation(headline, message) for message in verdict.errors],
        "warning": [_Annotation("Gate", message) for message in verdict.warnings],
        "notice": [
            _Annotation(headline, "\n".join([*verdict.next_steps, *(": ".join(fact) for fact in facts(verdict))]))
        ],
    }
    for title, severity, rows, about in sections(verdict):
        if about == "fixes":
            found[severity].insert(1, _Annotation(title, ", ".join(row.name for row in rows[:_COMMENT_ROWS])))
        elif about == "failures":
            found[severity] += [
                _Annotation(title, "\n".join(filter(None, (name, why, text[:500]))), file)
                for name, why, text, file in rows[:_ANNOTATIONS]
            ]
    lines = []
    for severity, entries in found.items():
        for title, message, file in entries[:_ANNOTATIONS]:
            where = f"file={workflow_data(file, is_property=True)}," if file else ""
            lines.append(
                f"::{severity} {where}title={workflow_data(title, is_property=True)}::{workflow_data(message)}"
            )
    return "\n".join(lines)
