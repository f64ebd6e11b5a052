"""The XML of NUnit 2 and 3, which Unity and Pester write too."""

import re
from collections.abc import Iterator

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import (
    PASSED,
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

_HOLDS = ("test-suite", "test-case", "results", "failure", "reason")
_GRAMMAR = {
    **dict.fromkeys(("test-run", "test-results", "test-suite", "results", "test-case"), _HOLDS),
    **dict.fromkeys(("failure", "reason"), ("message", "stack-trace")),
}
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("passed", "success", "warning"), "passed"),
    **dict.fromkeys(("failed", "failure"), "failed"),
    **dict.fromkeys(("error", "cancelled"), "error"),
    **dict.fromkeys(("skipped", "ignored", "inconclusive", "notrunnable", "explicit"), "skipped"),
}
_LAST_DOT = re.compile(r"""((?:[\w+`]+(?:<[^>]*>)?(?:\((?:"(?:[^"\\]|\\.)*+"|[^")])*+\))?\.)++)(.+)""", re.DOTALL)
"""A full name's class, whose own arguments may hold dots, and the rest."""


def read(source: Source) -> list[Report]:
    root = read_tree(source, _GRAMMAR)
    started = root.get("start-time") or f"{root.get('run-date') or root.get('date')} {root.get('time')}"
    report = Report(moment(f"{root.get('run-date')} {started}" if len(started) == len("12:00:00") else started))
    _add_suite(report, root)
    report.check_summary(sum(whole_number(root.get(key)) for key in ("failed", "failures", "errors")))
    return [report]


def _members(suite: Element) -> Iterator[Element]:
    for child in suite.children:
        yield from child.children if child.tag == "results" else [child]


def _add_suite(report: Report, suite: Element) -> bool:
    """Whether it showed a failure. A suite that failed without one broke in its own set-up or tear-down."""
    shown = False
    for member in _members(suite):
        if member.tag == "test-suite":
            shown |= _add_suite(report, member)
        elif member.tag == "test-case":
            shown |= _add_case(report, member)
    name, message = suite.get("fullname") or suite.get("name"), _message(suite)
    is_own = suite.get("site") == "TearDown" or suite.get("label") == "Cancelled" or "TearDown :" in (message or "")
    if _result(suite).startswith(("fail", "error", "cancel")) and (is_own or not shown):
        report.errors.append(RunError(re.split(r"[\\/]", name)[-1], message or "the suite failed outside any test"))
        return True
    return shown


def _add_case(report: Report, case: Element) -> bool:
    full, name = case.get("fullname"), case.get("name")
    if full.endswith(f".{name}"):
        classname = full[: -len(name) - 1]
    elif found := _LAST_DOT.fullmatch(full or name):
        classname, name = found[1][:-1], found[2]
    else:
        classname = case.get("classname")
    outcome = PASSED
    if (status := status_from(_result(case), _STATUSES, name)) != "passed":
        status = "error" if status == "failed" and case.get("label") in ("Error", "Invalid", "Cancelled") else status
        outcome = Outcome(status, None if status == "skipped" else _message(case))
    duration_ms = milliseconds(case.get("duration") or case.get("time"))
    report.add(classname, report.distinct(classname, name), None, duration_ms, outcome)
    if status == "skipped" and (_result(case) == "notrunnable" or case.get("label") == "Invalid"):
        report.errors.append(RunError(f"{classname}.{name}", f"it cannot be run: {_message(case) or 'it is invalid'}"))
    return outcome.is_red


def _result(element: Element) -> str:
    """Before 2.5 there were only `executed` and `success`."""
    if result := element.get("result"):
        return result.lower()
    if element.get("executed").lower() == "false":
        return "skipped"
    return {"true": "success", "false": "failure"}.get(element.get("success").lower(), "")


def _message(element: Element) -> str | None:
    told = element.first("failure") if element.all("failure") else element.first("reason")
    return failure_text(told.first("message").text, told.first("stack-trace").text)


def _claims(head: str) -> bool:
    return root_of(head) in ("test-run", "test-results") and bool(re.search(r"<test-suite |\stotal=", head))


FORMAT = Format("NUnit XML", _claims, read, is_xml=True)
