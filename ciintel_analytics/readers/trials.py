"""What the eval tools' readers share: a trial with its graders, and the labels of its task."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from ciintel_analytics.readers.report import Grade, Outcome, Report, failure_text

_MOST_TOKENS = 1 << 48


class Mark(NamedTuple):
    """One grader's word on a trial."""

    grader: str
    score: float | None
    passed: bool | None
    feedback: str | None = None


class Labels(Struct):
    """The keys of a task's free-form metadata that mean something here. The others are skipped unread."""

    golden: Any = None
    tags: Any = None
    category: Any = None

    @property
    def is_golden(self) -> bool:
        return str(self.golden).strip().lower() in ("true", "yes", "1")

    @property
    def all_tags(self) -> list[str]:
        tags = self.tags.split(",") if isinstance(self.tags, str) else self.tags if isinstance(self.tags, list) else []
        return [str(tag) for tag in (*tags, self.category) if isinstance(tag, str | int)]


def add_trial(
    report: Report,
    name: str,
    duration_ms: float | None,
    outcome: Outcome,
    marks: Sequence[Mark] = (),
    tags: Iterable[str] = (),
) -> None:
    """A red trial's message is its own, followed by what its failed graders said."""
    row = len(report.names)
    report.grades += (Grade(row, outcome.trial or 1, *mark) for mark in marks)
    report.tags += ((row, tag) for tag in tags)
    said = [complaint(mark.grader, mark.feedback) for mark in marks if mark.passed is False]
    message = None if outcome.status == "passed" else failure_text(outcome.message, "\n".join(sorted(said)))
    report.add("", name, None, duration_ms, outcome._replace(message=message))


def complaint(grader: str, feedback: str | None) -> str:
    return f"{grader}: {feedback or 'failed'}"


def mean_score(marks: Iterable[Mark]) -> float | None:
    scores = [mark.score for mark in marks if mark.score is not None]
    return sum(scores) / len(scores) if scores else None


def token_count(*counts: float | None) -> int | None:
    """Tools write 0 where they did not count."""
    total = sum(filter(None, counts))
    return round(total) if 0 < total < _MOST_TOKENS else None
