"""The JSON reporter of Dart's and Flutter's `test`."""

import re
from dataclasses import dataclass, field

import msgspec
from msgspec import Struct

from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source

_STATUSES: dict[str, Status] = {"success": "passed", "failure": "failed", "error": "error"}
_START = re.compile(r'^\{.*"(?:protocolVersion".*"type"\s*:\s*"start"|start".*"protocolVersion")', re.MULTILINE)
_EVENT = re.compile(r'"(?:testID|suiteID)"')


class _Suite(Struct):
    id: int
    path: str | None = None
    platform: str = "vm"


class _Test(Struct):
    id: int
    name: str
    suite_id: int = msgspec.field(name="suiteID")


class _Event(Struct, gc=False):
    type: str = ""
    time: float = 0
    suite: _Suite | None = None
    test: _Test | None = None
    test_id: int | None = msgspec.field(name="testID", default=None)
    result: str = ""
    hidden: bool = False
    skipped: bool = False
    error: str | None = None
    stack_trace: str | None = msgspec.field(name="stackTrace", default=None)
    message: str | None = None
    success: bool | None = None


@dataclass
class _Running:
    suite: _Suite
    name: str
    started: float
    done: _Event | None = None
    errors: list[str] = field(default_factory=list)
    retries: list[str] = field(default_factory=list)

    def take(self, event: _Event) -> None:
        if event.type == "testDone":
            self.done = event
        elif event.type == "error" and not self.errors:
            self.errors.append(failure_text(event.error, event.stack_trace) or "an error")
        elif event.type == "print" and event.message == f"Retry: {self.name}":
            self.retries.append(self.errors.pop() if self.errors else "")

    @property
    def outcome(self) -> Outcome:
        """An error can come after a test has passed, and then fails it."""
        if self.done is None:
            return Outcome("error", next(iter(self.errors), "the test never finished"))
        status = status_from(self.done.result, _STATUSES, self.name)
        if self.errors:
            return Outcome("error" if status == "passed" else status, self.errors[0])
        return Outcome("skipped" if self.done.skipped and status == "passed" else status)


def read(source: Source) -> list[Report]:
    report = Report()
    suites: dict[int, _Suite] = {}
    by_id: dict[int | None, _Running] = {}
    tests: list[_Running] = []
    endings: list[bool | None] = []
    for event in source.events(_Event, _EVENT):
        if event.type == "start":  # a file may hold the runs of several packages
            by_id = {}
            endings.append(None)
        elif event.type == "done":
            endings[-1:] = [event.success]
        elif event.suite:
            suites[event.suite.id] = event.suite
        elif event.test:
            tests.append(_Running(suites.get(event.test.suite_id, _Suite(0)), event.test.name, event.time))
            by_id[event.test.id] = tests[-1]
        elif event.test_id in by_id:
            by_id[event.test_id].take(event)
    for test in tests:
        _add(report, test)
    if None in endings:
        report.errors.append(RunError("", "the output stops before the run finished"))
    elif False in endings and not report.red:
        report.errors.append(RunError("", "the run did not succeed, although no test failed"))
    return [report]


def _add(report: Report, test: _Running) -> None:
    outcome, file = test.outcome, test.suite.path
    if test.done and test.done.hidden and not outcome.is_red:
        return
    classname = (file or "") if test.suite.platform == "vm" else f"[{test.suite.platform}] {file or ''}"
    name = report.distinct(classname, test.name)
    report.add_retries(classname, name, file, len(test.retries), test.retries)
    report.add(classname, name, file, test.done.time - test.started if test.done else None, outcome)


FORMAT = Format("Dart JSON", lambda head: '"protocolVersion"' in head and bool(_START.search(head)), read)
