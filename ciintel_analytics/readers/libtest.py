"""The JSON of Rust's libtest, from `cargo test -- -Z unstable-options --format json` or from nextest."""

import re

from msgspec import Struct

from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, milliseconds, status_from
from ciintel_analytics.readers.source import Source

_STATUSES: dict[str, Status] = {
    "ok": "passed",
    "failed": "failed",
    **dict.fromkeys(("ignored", "allowed_failure"), "skipped"),
}
_EVENT = re.compile(r'^\{\s*"type"\s*:\s*"(?:suite|test)"\s*,\s*"(?:event|name)"', re.MULTILINE)
_START = re.compile(r'^\{(?=.*"type"\s*:\s*"suite")(?=.*"test_count")', re.MULTILINE)
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line ([0-9]{1,9})\)(.*)")
_NEXTEST_ATTEMPT = re.compile(r"(.*\$.*)#([0-9]{1,9})")
_PANIC = re.compile(r"^(?:thread '.*panicked at|Error: |note: test did not panic)", re.MULTILINE)


class _Event(Struct, gc=False):
    type: str = ""
    event: str = ""
    name: str = ""
    exec_time: float | str | None = None
    stdout: str | None = None
    message: object = None
    reason: str | None = None
    success: bool = True

    @property
    def failure(self) -> str | None:
        """What the test printed before it panicked is captured output, which is never stored."""
        found = _PANIC.search(self.stdout or "")
        panic = re.sub(r" \([0-9]+\) panicked", " panicked", found.string[found.start() :], count=1) if found else None
        return failure_text(self.message if isinstance(self.message, str) else self.reason, panic)

    @property
    def duration_ms(self) -> float | None:
        return milliseconds(str(self.exec_time).removesuffix("s"))


def read(source: Source) -> list[Report]:
    report = Report()
    ended: list[_Event] = []
    running: dict[str, _Event] = {}
    open_suites = failed_suites = 0
    for event in source.events(_Event, _EVENT):
        if event.type == "suite":
            open_suites += 1 if event.event == "started" else -1
            failed_suites += event.event not in ("started", "ok")
        elif event.type == "test" and event.event == "started":
            if event.name in running:  # in a binary that crashed
                ended.append(running[event.name])
            running[event.name] = event
        elif event.type == "bench" or (event.type == "test" and event.event != "timeout"):  # that is only a warning
            running.pop(_NEXTEST_ATTEMPT.sub(r"\1", event.name), None)
            ended.append(event)
        elif event.reason == "build-finished" and not event.success:
            report.errors.append(RunError("", "the build failed"))
    for event in sorted([*ended, *running.values()], key=_line):
        _add(report, event)
    if open_suites > 0:
        report.errors.append(RunError("", "a test binary stopped before its suite finished"))
    report.check_summary(failed_suites)
    return [report]


def _line(event: _Event) -> int:
    return int(found[3]) if "(line " in event.name and (found := _DOCTEST.fullmatch(event.name)) else 0


def _add(report: Report, event: _Event) -> None:
    """A doctest's line is no part of its name, since any edit above it would make it a new test."""
    full, attempts, file = event.name, 1, None
    if retried := _NEXTEST_ATTEMPT.fullmatch(full):
        full, attempts = retried[1], int(retried[2])
    if "(line " in full and (doctest := _DOCTEST.fullmatch(full)):
        classname, name, file = doctest[1], f"{doctest[2] or 'module'}{doctest[4]}", doctest[1]
    else:
        classname, _, name = full.replace("$", "::").rpartition("::")
    name = report.distinct(classname, name)
    if event.event == "started":
        outcome = Outcome("error", "the test never finished")
    else:
        status = "passed" if event.type == "bench" else status_from(event.event, _STATUSES, name)
        outcome = Outcome(status, event.failure if status == "failed" else None)
    report.add_retries(classname, name, file, attempts - 1)
    report.add(classname, name, file, event.duration_ms, outcome)


FORMAT = Format("libtest JSON", lambda head: '"test_count"' in head and bool(_START.search(head)), read)
