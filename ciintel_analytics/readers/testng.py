"""TestNG's testng-results.xml."""

from collections import defaultdict
from typing import NamedTuple

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from, whole_number
from ciintel_analytics.readers.source import Source
from ciintel_analytics.readers.xml import root_of
from ciintel_analytics.readers.xml_tree import Element, read_tree

_GRAMMAR = {
    "testng-results": ("suite",),
    "suite": ("test",),
    "test": ("class",),
    "class": ("test-method",),
    "test-method": ("params", "exception"),
    "params": ("param",),
    "param": ("value",),
    "exception": ("message", "full-stacktrace", "short-stacktrace"),
}
_STATUSES: dict[str, Status] = {
    "pass": "passed",
    "fail": "failed",
    **dict.fromkeys(("skip", "success_percentage_failure"), "skipped"),
}
_ARGUMENT_CHARS = 200


class _Key(NamedTuple):
    classname: str
    name: str
    context: str
    """The `test` element, such as one for each browser."""


def read(source: Source) -> list[Report]:
    root = read_tree(source, _GRAMMAR)
    report = Report(min(filter(None, (moment(suite.get("started-at")) for suite in root.children)), default=None))
    records: defaultdict[_Key, list[Element]] = defaultdict(list)
    contexts = defaultdict(set)
    for context in root.descendants("test"):
        for owner in context.children:
            for method in owner.children:
                key = _Key(owner.get("name"), _name(method), context.get("name"))
                if method.get("is-config") != "true":
                    records[key].append(method)
                    contexts[key.classname, key.name].add(key.context)
                elif method.get("status") == "FAIL":
                    why = f"{method.get('name')} failed: {_message(method) or 'no message'}"
                    report.errors.append(RunError(key.classname, why))
    for key, methods in records.items():
        is_shared = len(contexts[key.classname, key.name]) > 1
        _add(report, key.classname, f"{key.name} ({key.context})" if is_shared else key.name, methods)
    report.check_summary(whole_number(root.get("failed")))
    return [report]


def _add(report: Report, classname: str, title: str, methods: list[Element]) -> None:
    """A retried attempt belongs to the next record of its method and arguments. Before 7.0 it was merely skipped."""
    name = None
    methods = sorted(methods, key=lambda one: (one.get("started-at"), one.get("status") != "SKIP"))
    for method in methods:
        name = name or report.distinct(classname, title)
        status = status_from(method.get("status"), _STATUSES, name)
        raised = method.first("exception").get("class")
        seems_retried = status == "skipped" and methods[-1].get("status") != "SKIP" and method is not methods[-1]
        is_retried = method.get("retried") == "true" or (seems_retried and "SkipException" not in raised)
        outcome = Outcome("failed", _message(method)) if is_retried or status == "failed" else Outcome(status)
        duration_ms = whole_number(method.get("duration-ms")) if method.get("duration-ms") else None
        report.add(classname, name, None, duration_ms, outcome)
        name = name if is_retried else None


def _name(method: Element) -> str:
    """With its arguments, since the rows of a data provider can finish in any order."""
    values = [param.first("value").text or "null" for param in method.first("params").children]
    shown = [value if len(value) <= _ARGUMENT_CHARS else "…" for value in values]
    return f"{method.get('name')}({', '.join(shown)})" if values else method.get("name")


def _message(method: Element) -> str | None:
    raised = method.first("exception")
    trace = raised.first("full-stacktrace").text or raised.first("short-stacktrace").text
    return failure_text(trace or ": ".join(filter(None, (raised.get("class"), raised.first("message").text))))


FORMAT = Format("TestNG XML", lambda head: root_of(head) == "testng-results", read, is_xml=True)
