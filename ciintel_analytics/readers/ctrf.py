"""CTRF, the Common Test Report Format."""

import re
from collections import Counter

from msgspec import Struct

from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, has_keys

_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    "skipped": "skipped",
    "pending": "skipped",
    "other": "skipped",
}


class _Attempt(Struct, rename="camel"):
    status: str
    duration: float | None = None
    message: str | None = None
    trace: str | None = None

    def outcome(self, name: str) -> Outcome:
        status = status_from(self.status, _STATUSES, name)
        return Outcome(status, failure_text(self.message, self.trace) if status == "failed" else None)


class _Test(_Attempt, kw_only=True):
    name: str
    suite: str | list[str] | None = None
    file_path: str | None = None
    browser: str | None = None
    retries: int | None = None
    flaky: bool | None = None
    retry_attempts: list[_Attempt] | None = None


class _Summary(Struct):
    start: float | str | None = None
    failed: int | None = None


class _Results(Struct):
    tests: list[_Test]
    summary: _Summary | None = None


class _Document(Struct):
    results: _Results


def read(source: Source) -> list[Report]:
    results = source.json(_Document).results
    report = Report(moment(results.summary.start) if results.summary else None)
    listed: Counter[tuple[str, str, str | None]] = Counter()
    for test in results.tests:
        classname, name, file = key = _identity(test)
        final = test.outcome(name)
        if not (
            test.retries and listed[key] == test.retries and not test.retry_attempts
        ):  # else its retries have rows too
            name = report.distinct(*key)
            earlier = _earlier(test, final)
            for attempt in earlier:
                report.add(classname, name, file, attempt.duration, attempt.outcome(name))
            if final.status != "skipped":
                report.add_retries(classname, name, file, _retries(test, final) - len(earlier))
        listed[key] += 1
        report.add(classname, name, file, test.duration, final)
    if results.summary and not any(outcome.is_red for outcome in report.outcomes.values()):  # some count retries
        report.check_summary(results.summary.failed or 0)
    return [report]


def _identity(test: _Test) -> tuple[str, str, str | None]:
    if ".py::" in test.name:
        return split_node_id(test.name)
    suite = " > ".join(test.suite) if isinstance(test.suite, list) else test.suite or ""
    browser = (test.browser or "").partition(" ")[0]  # the rest is its version
    return f"[{browser}] {suite}" if browser and browser not in suite else suite, test.name, test.file_path


def _retries(test: _Test, final: Outcome) -> int:
    return max(test.retries or 0, bool(test.flaky and final.status == "passed"))


def _earlier(test: _Test, final: Outcome) -> list[_Attempt]:
    attempts = test.retry_attempts or []
    if attempts and (attempts[-1].status == "passed" == final.status or len(attempts) - 1 == test.retries):
        return attempts[:-1]
    return attempts


def _claims(head: str) -> bool:
    signs = (["reportFormat"], ["tool", "summary"], ["tests", "name", "status"])
    return bool(re.search(r'"results"\s*:\s*\{', head)) and any(has_keys(head, *keys) for keys in signs)


FORMAT = Format("CTRF", _claims, read)
