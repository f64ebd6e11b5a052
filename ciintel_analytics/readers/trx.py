"""TRX, the report of `dotnet test` and Visual Studio."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers import xml
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, numbered, status_from
from ciintel_analytics.readers.source import Source

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("passed", "passedbutrunaborted", "completed", "warning"), "passed"),
    **dict.fromkeys(("failed", "timeout"), "failed"),
    **dict.fromkeys(("error", "aborted", "disconnected", "inprogress"), "error"),
    **dict.fromkeys(("notexecuted", "notrunnable", "inconclusive", "pending"), "skipped"),
}
_BROKEN = ("aborted", "error", "timeout", "disconnected", "passedbutrunaborted")
_ECHO = re.compile(r"\[xUnit\.net [^\]]*\].*\[FAIL\]|[^\n]*: ?['\"]2['\"].*testingplatform/exitcodes.*", re.DOTALL)
"""Notices that say only that a test failed."""
_TEXTS = ("Message", "StackTrace", "Text")
_CPPUNIT = re.compile(r"<TestRun>\s*<(?:FailedTests|SuccessfulTests|Statistics)\b")
_SPAN = re.compile(r"(?:(\d+)\.)?(\d+):(\d+):(\d+(?:\.\d+)?)")


@dataclass
class _Result:
    attributes: dict[str, str]
    texts: dict[str, str] = field(default_factory=dict)
    leaf: bool = True


class _Notice(NamedTuple):
    severity: str
    text: str


class _Document:
    def __init__(self, source: Source) -> None:
        self.results: list[_Result] = []
        self.classnames: dict[str, str] = {}
        self.binaries: set[str] = set()
        self.start: str | None = None
        self.outcome = ""
        self.notices: list[_Notice] = []
        self._severity = ""
        self._open: list[_Result] = []
        self._definition = ""
        self._depth = 0
        self._stream = xml.Stream(self._start, self._end)
        self._stream.parse(source)
        del self._stream

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        xml.check_depth(self._depth)
        if _is_result(tag):
            if self._open:
                self._open[-1].leaf = False
            self._open.append(_Result(attributes))
            self.results.append(self._open[-1])
        elif tag in _TEXTS:
            self._stream.keep_text()
        elif tag == "UnitTest":
            self._definition = attributes.get("id", "")
            self.binaries.add(attributes.get("storage", "").lower())
        elif tag == "TestMethod":
            self.classnames[self._definition] = attributes.get("className", "").partition(", ")[0]
        elif tag == "Times":
            self.start = attributes.get("start")
        elif tag == "ResultSummary":
            self.outcome = attributes.get("outcome", "").lower()
        elif tag == "RunInfo":
            self._severity = attributes.get("outcome", "").lower()

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if _is_result(tag):
            self._open.pop()
        elif tag in _TEXTS:
            text = self._stream.take_text()
            if self._open:
                self._open[-1].texts[tag] = text
            elif tag == "Text":
                self.notices.append(_Notice(self._severity, text.strip()))


def _is_result(tag: str) -> bool:
    return tag.endswith("TestResult") or tag == "TestResultAggregation"


def read(source: Source) -> list[Report]:
    document = _Document(source)
    report = Report(moment(document.start), binaries=frozenset(document.binaries))
    rows: list[_Result] = []
    namesakes: defaultdict[tuple[str, str], list[tuple[str, int]]] = defaultdict(list)
    for result in (result for result in document.results if result.leaf):
        test_id = result.attributes.get("testId", "")
        classname = document.classnames.get(test_id, "")
        name = result.attributes.get("testName", "").removeprefix(f"{classname}.")
        namesakes[classname, name].append((test_id, len(rows)))
        rows.append(result)
    # TRX has no retries: equal names are data rows, numbered by id because they finish in any order.
    for (classname, name), group in namesakes.items():
        for occurrence, (_, row) in enumerate(sorted(group), 1):
            attributes, texts = rows[row].attributes, rows[row].texts
            status = status_from(attributes.get("outcome", "Error"), _STATUSES, name)  # Error is the schema's default
            failed = status in ("failed", "error")
            outcome = Outcome(status, failure_text(texts.get("Message"), texts.get("StackTrace")) if failed else None)
            report.add(classname, numbered(name, occurrence), None, _milliseconds(attributes), outcome)
    report.errors += _run_errors(document, report)
    return [report]


def _run_errors(document: _Document, report: Report) -> list[RunError]:
    grave = [text for severity, text in document.notices if severity in (*_BROKEN, "failed")]
    if report.red:
        grave = [text for text in grave if not _ECHO.fullmatch(text)]
    outcomes = [document.outcome, *(row.attributes.get("outcome", "").lower() for row in document.results)]
    if grave or document.outcome in _BROKEN or ("failed" in outcomes and not report.red):
        said = "\n".join(grave or [notice.text for notice in document.notices])
        return [RunError("", failure_text(said) or f"the run's outcome: {document.outcome or 'failed'}")]
    return []


def _milliseconds(attributes: dict[str, str]) -> float | None:
    span = _SPAN.fullmatch(attributes.get("duration", ""))
    if not span:
        return None
    days, hours, minutes, seconds = (float(part or 0) for part in span.groups())
    return (((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1000


FORMAT = Format("TRX", lambda head: xml.root_of(head) == "TestRun" and not _CPPUNIT.search(head), read, is_xml=True)
