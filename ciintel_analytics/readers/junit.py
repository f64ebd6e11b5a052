"""JUnit XML: the elements. What a repeated test case means in each dialect is in `junit_repeats`."""

import re
from itertools import repeat
from operator import mul
from typing import NamedTuple

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import STATUSES, Status
from ciintel_analytics.readers import xml
from ciintel_analytics.readers.junit_repeats import Suite, settle_repeats
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, unshown, whole_number
from ciintel_analytics.readers.source import Source

Attributes = dict[str, str]

_SUITES = ("testsuites", "testsuite")
_FINAL: dict[str, Status] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_EARLIER: dict[str, Status] = {
    "flakyFailure": "failed",
    "flakyError": "error",
    "rerunFailure": "failed",
    "rerunError": "error",
}
_STATED: dict[str, Status] = {
    **dict.fromkeys(("", "run", "completed", "executed", "finished", "done", "ok", "0"), "passed"),
    **dict.fromkeys(("pass", "passed", "success", "successful", "succeeded", "fixed"), "passed"),
    **dict.fromkeys(("notrun", "not run", "disabled", "skipped", "skip", "suppressed", "ignored"), "skipped"),
    **dict.fromkeys(("pending", "untested", "todo", "inconclusive"), "skipped"),
    **dict.fromkeys(("fail", "failed", "failure", "regression"), "failed"),
    "error": "error",
}
_TOLERATED = re.compile(r"!(?:may|should)fail")
_NODE_TOTAL = re.compile(r" (?:fail|cancelled) ([0-9]{1,12}) ")
_COULD_NOT_START = ("Unable to find executable", "Fixture dependency failed", "Required Files Missing")
"""CTest writes these as skipped, and fails the run."""


class _Child(NamedTuple):
    tag: str
    attributes: Attributes
    text: str = ""

    @property
    def message(self) -> str | None:
        return failure_text(self.attributes.get("message") or self.attributes.get("type"), self.text)

    @property
    def tolerates(self) -> bool:
        """Whether this is the `skipped` by which node:test or Catch2 says that a failure does not count."""
        is_marked = self.attributes.get("type") == "todo" or _TOLERATED.search(self.attributes.get("message", ""))
        return self.tag == "skipped" and bool(is_marked)


class _Document:
    """The test cases of a file, the children that tell how they went, and the suites around them."""

    def __init__(self, source: Source) -> None:
        self.cases: list[Attributes] = []
        self.children: dict[int, list[_Child]] = {}
        self.suites: list[tuple[int, Suite]] = []
        """Each suite with the number of cases before it. It comes again where a nested suite ends."""
        self.errors: list[RunError] = []
        self.timestamps: list[str] = []
        self.failures_in_comments = 0
        self._path: list[Suite] = []
        self._failures = 0
        """How many have been shown so far, by an element or as a run error."""
        self._before: list[tuple[int, int]] = []
        """For each open suite, the number of cases and of failures before it."""
        self._depth = 0
        self._child: _Child | None = None
        in_case = False
        add_case = self.cases.append

        def start(tag: str, attributes: Attributes) -> None:
            nonlocal in_case
            if tag == "testcase":
                in_case = True
                add_case(attributes)
            else:
                self._start(tag, attributes)

        def end(tag: str) -> None:
            nonlocal in_case
            if tag == "testcase":
                in_case = False
            else:
                self._end(tag, in_case)

        self._stream = xml.Stream(start, end)
        self._stream.on_comment(self._comment)
        self._stream.parse(source)
        del self._stream  # it holds the two functions above, which hold this document

    def _comment(self, text: str) -> None:
        if total := _NODE_TOTAL.fullmatch(text):
            self.failures_in_comments += int(total[1])

    def _start(self, tag: str, attributes: Attributes) -> None:
        self._depth += 1
        xml.check_depth(self._depth)
        if tag in _SUITES:
            self._path.append(Suite.inside(self._path[-1] if self._path else None, tag, attributes))
            self._before.append((len(self.cases), self._failures))
            self.suites.append((len(self.cases), self._path[-1]))
            if "timestamp" in attributes:
                self.timestamps.append(attributes["timestamp"])
        elif tag in _FINAL or tag in _EARLIER:
            self._child = _Child(tag, attributes)
            self._failures += tag != "skipped"
            self._stream.keep_text()
        elif tag in ("system-out", "system-err"):
            self._stream.drop_text()
        elif ":" in tag and tag.rpartition(":")[2] in _SUITES:
            raise ValueError(f"<{tag}> has a namespace prefix, which JUnit XML does not use")

    def _end(self, tag: str, in_case: bool) -> None:
        self._depth -= 1
        if tag in _SUITES:
            self._check_header(self._path.pop(), *self._before.pop())
            if self._path:
                self.suites.append((len(self.cases), self._path[-1]))
        elif self._child and tag == self._child.tag:
            child, self._child = _Child(tag, self._child.attributes, self._stream.take_text()), None
            if in_case:
                self.children.setdefault(len(self.cases) - 1, []).append(child)
            elif tag != "skipped":
                self.errors.append(RunError(self._path[-1].path, child.message or f"<{tag}> outside any test"))

    def _check_header(self, suite: Suite, first_case: int, earlier_failures: int) -> None:
        """RSpec and Mocha count a failed hook, or a file that did not load, nowhere else."""
        counted = whole_number(suite.attributes.get("failures")) + whole_number(suite.attributes.get("errors"))
        if (missing := counted - (self._failures - earlier_failures)) > 0:
            bare = (case for row, case in enumerate(self.cases[first_case:], first_case) if row not in self.children)
            if (missing := missing - sum(_stated(case).is_red for case in bare)) > 0:
                self.errors.append(unshown(suite.path, missing))
                self._failures += missing


def read(source: Source) -> list[Report]:
    document = _Document(source)
    cases = document.cases
    used = set().union(*cases)
    suites: list[Suite] = []
    for (first, suite), (after, _) in zip(document.suites, [*document.suites[1:], (len(cases), None)], strict=True):
        suites += [suite] * (after - first)

    outcomes = _outcomes(document, used)
    if any(len(attempts) > 1 for attempts in outcomes.values()):
        cases, suites, outcomes = _one_per_attempt(cases, suites, outcomes)

    report = Report(errors=document.errors)
    if _is_interrupted(cases, suites) and len(cases) - 1 not in outcomes:
        cases, suites = cases[:-1], suites[:-1]
        report.errors.append(RunError("", "the run was interrupted: its last test has no name and no outcome"))
    report.started_at = min(filter(None, map(moment, set(document.timestamps))), default=None)
    report.outcomes = {row: attempts[0][0] for row, attempts in outcomes.items()}
    report.names = _column(cases, "name")
    report.classnames = _column(cases, "classname")
    report.durations_ms = _milliseconds(_column(cases, "time"))
    report.files = [None] * len(cases)
    if "file" in used or any(suite.file for _, suite in document.suites):
        report.files = [case.get("file") or suite.file for case, suite in zip(cases, suites, strict=True)]
    if not all(report.classnames) or any(suite.project for _, suite in document.suites):
        report.classnames = [suite.classname_of(case) for case, suite in zip(cases, suites, strict=True)]
    settle_repeats(report, cases, suites, source.head_text)
    if document.failures_in_comments:
        # node:test writes a test with subtests as a suite. Only its total shows that one failed by itself.
        red_suites = {suite for _, suite in document.suites if whole_number(suite.attributes.get("failures"))}
        report.check_summary(document.failures_in_comments - len(red_suites))
    return [report]


def _is_interrupted(cases: list[Attributes], suites: list[Suite]) -> bool:
    """pytest names a case only once it has an outcome."""
    return bool(cases) and cases[-1].keys() <= {"time"} and (suites[-1].pytest or "name" in cases[0])


def _column(cases: list[Attributes], key: str) -> list[str]:
    return list(map(dict.get, cases, repeat(key), repeat("")))


_Attempts = dict[int, list[tuple[Outcome, str | None]]]
"""For each case that is not a plain pass: its attempts, and the time of each earlier one."""


def _outcomes(document: _Document, used: set[str]) -> _Attempts:
    rows = range(len(document.cases)) if used & {"status", "result", "flaky"} else document.children
    found: _Attempts = {}
    for row in rows:
        case, children = document.cases[row], document.children.get(row, [])
        attempts: list[tuple[Outcome, str | None]] = [
            (Outcome(_EARLIER[child.tag], child.message), child.attributes.get("time", ""))
            for child in children
            if child.tag in _EARLIER
        ]
        final = _final(case, children)
        attempts.append((final, None))
        if case.get("flaky", "").lower() == "true" and final.is_red:
            attempts[-1:] = [(final, ""), (Outcome(), None)]
        if len(attempts) > 1 or final.status != "passed":
            found[row] = attempts
    return found


def _final(case: Attributes, children: list[_Child]) -> Outcome:
    if finals := [child for child in children if child.tag in _FINAL]:
        worst = max(finals, key=lambda child: STATUSES.index(_FINAL[child.tag]))
        if any(child.tolerates for child in finals):
            return Outcome("skipped")
        if worst.tag != "skipped":
            return Outcome(_FINAL[worst.tag], worst.message)
        if worst.message in _COULD_NOT_START:
            return Outcome("error", worst.message)
        return Outcome("failed" if _stated(case).status == "failed" else "skipped")
    if any(child.tag.startswith("rerun") for child in children):  # reruns are written only where none passed
        return Outcome("failed")
    return _stated(case)


def _stated(case: Attributes) -> Outcome:
    """What a case's attributes say. A word that we do not know might mean a failure."""
    words = [case.get(key, "").strip().lower() for key in ("status", "result")]
    if unknown := [word for word in words if word not in _STATED]:
        return Outcome("error", f"the report gives the unknown status {unknown[0]!r}")
    said = {_STATED[word] for word in words}
    return Outcome(max(said - {"passed"}, key=STATUSES.index, default="passed"))


def _one_per_attempt(
    cases: list[Attributes], suites: list[Suite], outcomes: _Attempts
) -> tuple[list[Attributes], list[Suite], _Attempts]:
    """Give the earlier attempts that a case holds rows of their own, just before it."""
    new_cases: list[Attributes] = []
    new_suites: list[Suite] = []
    new_outcomes: _Attempts = {}
    done = 0
    for row in sorted(outcomes):
        new_cases += cases[done:row]
        new_suites += suites[done:row]
        for outcome, time in outcomes[row]:
            new_outcomes[len(new_cases)] = [(outcome._replace(superseded=time is not None), None)]
            new_cases.append(cases[row] if time is None else cases[row] | {"time": time})
            new_suites.append(suites[row])
        done = row + 1
    return new_cases + cases[done:], new_suites + suites[done:], new_outcomes


def _milliseconds(seconds: list[str]) -> list[float | None]:
    try:
        return list(map(mul, map(float, seconds), repeat(1000.0)))
    except ValueError:
        spellings = set(seconds)
        points = any(re.search(r"\.\d*$", text) for text in spellings)
        return list(map({text: _lenient(text, points) for text in spellings}.get, seconds))


def _lenient(text: str, file_uses_points: bool) -> float | None:
    """A time in the producer's locale. A bad one is unknown, and never loses the test."""
    grouped = "." in text[text.rfind(",") :] or (file_uses_points and re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", text))
    if "," in text:
        text = text.replace(",", "") if grouped else text.replace(".", "").replace(",", ".")
    try:
        return float("".join(text.split()).removesuffix("s")) * 1000
    except ValueError:
        return None


def _claims(head: str) -> bool:
    """Check has the same root element."""
    return xml.root_of(head) in _SUITES and not re.search(r"<testsuites[^>]*>\s*<(?:datetime|suite)>", head)


FORMAT = Format("JUnit XML", _claims, read, is_xml=True)
