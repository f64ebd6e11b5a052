"""promptfoo's JSON output. One file holds a run for each pair of a provider and a prompt."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import content_id
from ciintel_analytics.readers.report import Format, Outcome, Report, numbered
from ciintel_analytics.readers.source import Source, has_keys
from ciintel_analytics.readers.trials import Labels, Mark, add_trial, mean_score, token_count

_ERROR = 2
"""The `failureReason` of a trial that was not graded."""
_NAME_CHARS = 100


class _Assertion(Struct):
    type: str | None = None
    metric: str | None = None


class _Grading(Struct, rename="camel"):
    passed: bool | None = field(default=None, name="pass")
    score: float | None = None
    reason: str | None = None
    assertion: _Assertion | None = None
    component_results: list[_Grading | None] | None = None


class _Tokens(Struct):
    total: float | None = None
    prompt: float | None = None
    completion: float | None = None


class _Response(Struct, rename="camel"):
    token_usage: _Tokens | None = None
    cached: bool | None = None


class _Provider(Struct):
    id: str | None = None
    label: str | None = None


class _Prompt(Struct):
    label: str | None = None
    raw: str | None = None


class _Case(Struct):
    description: str | None = None
    vars: dict[str, Any] | None = None
    metadata: Labels | None = None


class _Row(Struct, rename="camel"):
    success: bool
    prompt_idx: int = 0
    score: float | None = None
    error: str | None = None
    failure_reason: int | None = None
    provider: _Provider = field(default_factory=_Provider)
    prompt: _Prompt = field(default_factory=_Prompt)
    test_case: _Case = field(default_factory=_Case)
    response: _Response | None = None
    grading_result: _Grading | None = None
    named_scores: dict[str, float | None] | None = None
    latency_ms: float | None = None
    cost: float | None = None


class _Results(Struct):
    results: list[_Row]
    prompts: list[_Prompt] = []
    timestamp: str | None = None


class _Config(Struct):
    description: str | None = None


class _File(Struct):
    results: _Results
    config: _Config | None = None


def read(source: Source) -> list[Report]:
    file = source.json(_File)
    rows, started = file.results.results, moment(file.results.timestamp)
    suite = (file.config and file.config.description) or "promptfoo"
    reports = {column: Report(started, suite, name) for column, name in _variants(file.results).items()}
    trials: Counter[tuple[int, str]] = Counter()
    for row, name in zip(rows, _names([row.test_case for row in rows]), strict=True):
        trials[row.prompt_idx, name] += 1
        _add(reports[row.prompt_idx], name, trials[row.prompt_idx, name], row)
    return list(reports.values()) or [Report(started, suite)]


def _variants(results: _Results) -> dict[int, str]:
    """A name for each column of promptfoo's table. It leaves out a prompt's text, so that it outlasts an edit."""
    columns = dict(sorted({row.prompt_idx: row for row in results.results}.items()))
    labels = list(dict.fromkeys(row.prompt.label or "" for row in columns.values()))
    templates = {prompt.label: prompt.raw or "" for prompt in results.prompts}
    seen: Counter[str] = Counter()
    names = {}
    for column, row in columns.items():
        label, name = row.prompt.label or "", row.provider.label or row.provider.id or ""
        if len(labels) > 1:
            own, _, text = label.partition(": ")
            start = templates.get(label, label).strip()[:20]
            is_text = label == templates.get(label, label)
            name += f" / prompt {labels.index(label) + 1}" if is_text else f" / {own if start in text else label}"
        seen[name] += 1
        names[column] = numbered(name, seen[name])
    return names


def _names(cases: Sequence[_Case]) -> list[str]:
    """A test's description, with its variables where there is none or several tests share it."""
    spelled = [_spelled(case.vars or {}) for case in cases]
    meanings = defaultdict(set)
    for case, variables in zip(cases, spelled, strict=True):
        meanings[case.description].add(variables)
    return [
        case.description
        if case.description and len(meanings[case.description]) == 1
        else " ".join(filter(None, (case.description, variables))) or "(no variables)"
        for case, variables in zip(cases, spelled, strict=True)
    ]


def _spelled(variables: dict[str, Any]) -> str:
    own = sorted((key, value) for key, value in variables.items() if not key.startswith("_"))
    text = ", ".join(f"{key}={value if isinstance(value, str) else json.dumps(value)}" for key, value in own)
    line = " ".join(text.split())
    return text if text == line and len(text) <= _NAME_CHARS else f"{line[:_NAME_CHARS]}… {content_id(text)[:8]}"


def _add(report: Report, name: str, trial: int, row: _Row) -> None:
    response, labels = row.response or _Response(), row.test_case.metadata or Labels()
    usage, marks = response.token_usage or _Tokens(), _marks(row)
    is_error = row.failure_reason == _ERROR or (not row.success and row.grading_result is None)
    outcome = Outcome(
        "error" if is_error else "passed" if row.success else "failed",
        None if any(mark.passed is False for mark in marks) else row.error,
        trial,
        score=None if is_error else row.score,
        tokens=token_count(usage.total) or token_count(usage.prompt, usage.completion),
        cost=None if response.cached else row.cost or None,  # 0 is also written for a price that is not known
        golden=labels.is_golden,
    )
    add_trial(report, name, row.latency_ms, outcome, marks, labels.all_tags)


def _marks(row: _Row) -> list[Mark]:
    """A grader is a named metric, or else all the assertions of one type."""
    graders: defaultdict[str, list[Mark]] = defaultdict(list)
    for part in (row.grading_result and row.grading_result.component_results) or ():
        if part and part.assertion and (name := part.assertion.metric or part.assertion.type):
            graders[name].append(Mark(name, part.score, part.passed, part.reason))
    marks = {
        name: min(own, key=lambda mark: bool(mark.passed))._replace(score=mean_score(own))
        for name, own in graders.items()
    }
    named = {name: Mark(name, score, None) for name, score in (row.named_scores or {}).items()}
    return list((named | marks).values())


FORMAT = Format("promptfoo results", lambda head: has_keys(head, "evalId", "results"), read, standalone=True)
