"""pytest-reportlog: one JSON line per phase of a test."""

from dataclasses import dataclass
from typing import Any

from msgspec import Struct, field

from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import STATUSES, Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, has_keys

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed", "rerun": "failed", "skipped": "skipped"}
_SESSION_FAULTS = {2: "was interrupted", 3: "hit an internal error", 4: "was misused"}


class _Crash(Struct):
    message: str | None = None


class _Failure(Struct):
    reprcrash: _Crash | None = None


class _Line(Struct):
    kind: str = field(name="$report_type")
    nodeid: str | None = None
    when: str | None = None
    outcome: str = "passed"
    duration: float | None = None
    start: float | None = None
    longrepr: _Failure | str | list[Any] | None = None
    exitstatus: int | None = None

    @property
    def message(self) -> str | None:
        if isinstance(self.longrepr, _Failure):
            return failure_text(self.longrepr.reprcrash.message if self.longrepr.reprcrash else None)
        return failure_text(self.longrepr) if isinstance(self.longrepr, str) else None


@dataclass
class _Attempt:
    node_id: str
    outcome: Outcome | None = None
    """None until a phase has settled it."""
    seconds: float = 0


def read(source: Source) -> list[Report]:
    report = Report()
    attempts: list[_Attempt] = []
    current: dict[str, _Attempt] = {}
    finished = False
    for line in source.json_lines(_Line):
        node_id = line.nodeid or ""
        if line.kind == "TestReport":
            report.started_at = report.started_at or moment(line.start)
            if line.when == "setup" or node_id not in current:
                attempts.append(_Attempt(node_id))
                current[node_id] = attempts[-1]
            _add_phase(current[node_id], line)
        elif line.kind == "CollectReport" and line.outcome == "failed":
            report.errors.append(RunError(node_id, line.message or "collection failed"))
        elif line.kind == "SessionFinish":
            finished = True
            if line.exitstatus in _SESSION_FAULTS and not report.errors:
                report.errors.append(RunError("", f"pytest {_SESSION_FAULTS[line.exitstatus]}"))
    if not finished:
        report.errors.append(RunError("", "the log stops before the session finished"))
    for attempt in attempts:
        outcome = attempt.outcome or Outcome("error", "the test never finished")
        report.add(*split_node_id(attempt.node_id), attempt.seconds * 1000, outcome)
    return [report]


def _add_phase(attempt: _Attempt, line: _Line) -> None:
    attempt.seconds += line.duration or 0
    status = status_from(line.outcome, _STATUSES, attempt.node_id)
    if status == "passed" and line.when != "call":
        return
    if status == "failed" and line.when != "call":
        status = "error"
    known = attempt.outcome
    if known is None or STATUSES.index(status) > STATUSES.index(known.status):
        message = line.message if status in ("failed", "error") else None
        attempt.outcome = Outcome(status, (known and known.message) or message)


FORMAT = Format("pytest-reportlog", lambda head: has_keys(head, "$report_type"), read)
