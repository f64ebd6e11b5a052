"""pytest-reportlog: one JSON line per phase of a test."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import STATUSES, Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, has_keys

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed", "skipped": "skipped"}
_NO_TESTS = 5
_RETRIED = ("rerun", "retried")
_SESSION_FAULTS = {
    1: "failed, although no test did",
    2: "was interrupted",
    3: "hit an internal error",
    4: "was misused",
}


class _Crash(Struct):
    message: str | None = None


class _Failure(Struct):
    reprcrash: _Crash | None = None


class _Line(Struct):
    kind: str = field(name="$report_type")
    nodeid: str | None = None
    when: str | None = None
    outcome: str = ""
    worker_id: str | None = None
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
    is_retried: bool = False


def read(source: Source) -> list[Report]:
    report = Report()
    attempts: list[_Attempt] = []
    current: dict[tuple[str, str | None], _Attempt] = {}
    exit_status = None
    for line in source.json_lines(_Line):
        node_id = line.nodeid or ""
        is_subtest = line.kind.lower() == "subtestreport"
        if line.kind == "TestReport" or (is_subtest and line.outcome not in ("passed", "skipped")):
            report.started_at = report.started_at or moment(line.start)
            if line.when == "setup" or (node_id, line.worker_id) not in current:
                attempts.append(_Attempt(node_id))
                current[node_id, line.worker_id] = attempts[-1]
            _add_phase(current[node_id, line.worker_id], replace(line, duration=0) if is_subtest else line)
        elif line.kind == "CollectReport" and line.outcome == "failed":
            report.errors.append(RunError(node_id, line.message or "collection failed"))
        elif line.kind == "SessionFinish":
            exit_status = line.exitstatus or 0
    _add_attempts(report, attempts)
    if exit_status is None:
        report.errors.append(RunError("", "the log stops before the session finished"))
    elif exit_status not in (0, _NO_TESTS) and not report.errors and not (exit_status == 1 and report.red):
        fault = _SESSION_FAULTS.get(exit_status, f"exited with {exit_status}")
        report.errors.append(RunError("", f"pytest {fault}"))
    return [report]


def _add_attempts(report: Report, attempts: list[_Attempt]) -> None:
    """An attempt is a retry only after one that is marked as retried. Other repeats are trials."""
    trials = Counter(attempt.node_id for attempt in attempts if not attempt.is_retried)
    last = {attempt.node_id: attempt for attempt in attempts}
    done: Counter[str] = Counter()
    for attempt in attempts:
        node_id, outcome = attempt.node_id, attempt.outcome or Outcome("error", "the test never finished")
        trial = done[node_id] + 1 if trials[node_id] > 1 else None
        done[node_id] += not attempt.is_retried
        outcome = outcome._replace(trial=trial, superseded=attempt.is_retried and attempt is not last[node_id])
        report.add(*split_node_id(node_id), attempt.seconds * 1000, outcome)


def _add_phase(attempt: _Attempt, line: _Line) -> None:
    attempt.seconds += line.duration or 0
    attempt.is_retried |= line.outcome in _RETRIED
    status = "failed" if line.outcome in _RETRIED else status_from(line.outcome, _STATUSES, attempt.node_id)
    if status == "passed" and line.when != "call":
        return
    if status == "failed" and line.when != "call":
        status = "error"
    known = attempt.outcome
    if known is None or STATUSES.index(status) > STATUSES.index(known.status):
        message = line.message if status in ("failed", "error") else None
        attempt.outcome = Outcome(status, (known and known.message) or message)


FORMAT = Format("pytest-reportlog", lambda head: has_keys(head, "$report_type"), read)
