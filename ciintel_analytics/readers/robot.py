"""Robot Framework's output.xml."""

import re
from datetime import datetime

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import (
    Format,
    Outcome,
    Report,
    failure_text,
    milliseconds,
    status_from,
    whole_number,
)
from ciintel_analytics.readers.source import Source
from ciintel_analytics.readers.xml import root_of
from ciintel_analytics.readers.xml_tree import Element, read_tree

_GRAMMAR = {
    "robot": ("suite", "statistics"),
    "suite": ("suite", "test", "kw", "status"),
    **dict.fromkeys(("test", "kw"), ("status",)),
    "statistics": ("total",),
    "total": ("stat",),
}
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped", "not run": "skipped"}
_EARLIER_FAILURE = re.compile(r'Old status:(?:</span>)? <span class="fail">')
"""How `rebot --merge` tells of a test that was run again."""


def read(source: Source) -> list[Report]:
    root = read_tree(source, _GRAMMAR)
    report = Report(_moment(root.get("generated")))
    _add_suite(report, root.first("suite"), root.first("suite").get("name"), None)
    if others := root.all("suite")[1:]:
        names = listed(suite.get("name") for suite in others)
        report.errors.append(RunError("", f"Robot writes one top-level suite, and these others are not read: {names}"))
    report.check_summary(whole_number(root.first("statistics", "total", "stat").get("fail")))
    return [report]


def _add_suite(report: Report, suite: Element, classname: str, teardown: Element | None) -> None:
    """A suite's teardown runs after its tests are written, and fails them all the same."""
    own = next((kw.first("status") for kw in suite.all("kw") if kw.get("type").lower() == "teardown"), None)
    teardown = own if own and own.get("status") == "FAIL" else teardown
    if own is teardown and own and not any(suite.descendants("test")):
        report.errors.append(RunError(classname, f"Suite teardown failed: {own.text}"))
    for member in suite.children:
        if member.tag == "suite":
            _add_suite(report, member, f"{classname}.{member.get('name')}", teardown)
        elif member.tag == "test":
            name, ending = report.distinct(classname, member.get("name")), member.first("status")
            status = status_from(ending.get("status"), _STATUSES, name)
            outcome = Outcome(status, failure_text(ending.text) if status == "failed" else None)
            if teardown and status == "passed":
                outcome = Outcome("failed", failure_text(f"Suite teardown failed: {teardown.text}"))
            if outcome.is_red and ending.get("critical") == "no":
                outcome = Outcome("skipped")
            if outcome.status != "skipped":
                report.add_retries(classname, name, None, len(_EARLIER_FAILURE.findall(ending.text)))
            report.add(classname, name, None, _duration_ms(ending), outcome)


def _moment(text: str) -> datetime | None:
    return moment(re.sub(r"^(\d{4})(\d\d)(\d\d) ", r"\1-\2-\3T", text)) if text[:1].isdigit() else None


def _duration_ms(ending: Element) -> float | None:
    if "elapsed" in ending.attributes:
        return milliseconds(ending.get("elapsed"))
    start, end = _moment(ending.get("starttime")), _moment(ending.get("endtime"))
    return (end - start).total_seconds() * 1000 if start and end else None


def _claims(head: str) -> bool:
    """A URDF model of a robot has the same root element."""
    return root_of(head) == "robot" and bool(re.search(r"<suite[\s>]", head))


FORMAT = Format("Robot Framework XML", _claims, read, is_xml=True)
