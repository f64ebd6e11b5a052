"""Playwright's JSON reporter."""

from collections import Counter

from msgspec import Struct

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, has_keys

_VERDICTS: dict[str, Status] = {"expected": "passed", "flaky": "passed", "unexpected": "failed", "skipped": "skipped"}
_INTERRUPTED = RunError("", "the run was interrupted")


class _Error(Struct):
    message: str | None = None
    stack: str | None = None
    value: str | None = None

    @property
    def text(self) -> str | None:
        return failure_text(self.stack or self.message or self.value)


class _Result(Struct):
    status: str | None = None
    duration: float | None = None
    error: _Error | None = None


class _Test(Struct, rename="camel"):
    status: str
    project_name: str = ""
    expected_status: str = "passed"
    results: list[_Result] = []


class _Spec(Struct):
    title: str
    tests: list[_Test] = []


class _Suite(Struct):
    title: str = ""
    file: str = ""
    specs: list[_Spec] = []
    suites: list[_Suite] = []


class _Stats(Struct, rename="camel"):
    start_time: str | None = None
    unexpected: int = 0


class _Document(Struct):
    suites: list[_Suite]
    errors: list[_Error] = []
    stats: _Stats | None = None


def read(source: Source) -> list[Report]:
    document = source.json(_Document)
    report = Report(moment(document.stats.start_time) if document.stats else None)
    report.errors = [RunError("", error.text or "an error outside any test") for error in document.errors]
    repeats: Counter[tuple[str, str]] = Counter()
    for suite in document.suites:
        _add_suite(report, suite, suite.file or suite.title, (), repeats)
    report.check_summary(document.stats.unexpected if document.stats else 0)
    return [report]


def _add_suite(
    report: Report, suite: _Suite, file: str, titles: tuple[str, ...], repeats: Counter[tuple[str, str]]
) -> None:
    for spec in suite.specs:
        name = " › ".join(filter(None, (*titles, spec.title)))
        for test in spec.tests:
            classname = f"[{test.project_name}] {file}" if test.project_name else file
            if _INTERRUPTED not in report.errors and any(result.status == "interrupted" for result in test.results):
                report.errors.append(_INTERRUPTED)
            repeats[classname, name] += 1  # Playwright forbids equal titles, so a repeat is --repeat-each
            trial = repeats[classname, name] if repeats[classname, name] > 1 else None
            for duration_ms, outcome in _attempts(test, name):
                report.add(classname, name, file, duration_ms, outcome._replace(trial=trial))
    for inner in suite.suites:
        _add_suite(report, inner, file, (*titles, inner.title), repeats)


def _attempts(test: _Test, name: str) -> list[tuple[float | None, Outcome]]:
    """A result is judged against what was expected of it, and the test's own status has the last word."""
    verdict = status_from(test.status, _VERDICTS, name)
    ran = [result for result in test.results if result.status not in ("skipped", "interrupted")]
    if verdict == "skipped" or not ran:
        return [(None, Outcome(verdict))]
    attempts = []
    for result in ran:
        if result.status == test.expected_status:
            outcome = Outcome(verdict=verdict)
        else:
            message = (result.error and result.error.text) or f"{result.status}, but expected {test.expected_status}"
            outcome = Outcome("failed", message, verdict=verdict)
        attempts.append((result.duration, outcome))
    return attempts


def _claims(head: str) -> bool:
    return has_keys(head, "config", "rootDir", "forbidOnly") or (
        has_keys(head, "suites") and any(has_keys(head, *keys) for keys in (["specs"], ["config", "errors"]))
    )


FORMAT = Format("Playwright JSON", _claims, read)
