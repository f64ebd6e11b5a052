"""Mocha's JSON reporter."""

from collections import Counter

from msgspec import Struct

from ciintel_analytics.model.moments import moment
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text
from ciintel_analytics.readers.source import Source, has_keys


class _Test(Struct, rename="camel"):
    full_title: str
    file: str | None = None
    duration: float | None = None
    current_retry: int | None = None
    err: dict[str, object] | None = None

    @property
    def key(self) -> tuple[str, str | None]:
        return self.full_title, self.file

    @property
    def failure(self) -> Outcome:
        told = self.err or {}
        return Outcome("failed", failure_text(str(told.get("stack") or told.get("message") or "")))


class _Stats(Struct):
    start: str | None = None
    failures: int = 0


class _Document(Struct):
    stats: _Stats
    tests: list[_Test]
    failures: list[_Test]
    passes: list[_Test] = []
    pending: list[_Test] = []


def read(source: Source) -> list[Report]:
    """`tests` has the order, which numbers equal titles, and the other lists have the outcomes."""
    document = source.json(_Document)
    report = Report(moment(document.stats.start))
    passes, pending, failures = (
        Counter(test.key for test in tests) for tests in (document.passes, document.pending, document.failures)
    )
    by_error = {test.failure: test.key for test in document.failures}
    for test in document.tests:
        key = test.key
        if failures[key] > 0 and (test.err or not (passes[key] > 0 or pending[key] > 0)):
            listed, outcome = failures, test.failure
        elif test.err and passes[key] <= 0 and test.failure in by_error:  # it was renamed as it ran
            listed, key, outcome = failures, by_error[test.failure], test.failure
        elif pending[key] > 0 and (test.duration is None or passes[key] <= 0):
            listed, outcome = pending, Outcome("skipped")
        else:
            listed, outcome = passes, Outcome() if passes[key] > 0 else Outcome("error", "the test has no outcome")
        listed[key] -= 1
        _add(report, test, outcome)
    for left, outcomes in ((failures, document.failures), (pending, document.pending)):  # hooks are only here
        for test in reversed(outcomes):
            if left[test.key] > 0:
                left[test.key] -= 1
                _add(report, test, test.failure if left is failures else Outcome("skipped"))
    report.check_summary(document.stats.failures)
    return [report]


def _add(report: Report, test: _Test, outcome: Outcome) -> None:
    classname = test.file or ""
    name = report.distinct(classname, test.full_title)
    if outcome.status != "skipped":
        report.add_retries(classname, name, test.file, test.current_retry or 0)
    report.add(classname, name, test.file, test.duration, outcome)


def _claims(head: str) -> bool:
    is_mocha = has_keys(head, "stats", "passes", "tests") and (has_keys(head, "fullTitle") or '"tests": []' in head)
    return is_mocha and not has_keys(head, "testsRegistered")  # mochawesome


FORMAT = Format("Mocha JSON", _claims, read)
