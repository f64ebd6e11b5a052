"""JUnit XML: what it means when one file names a test twice. That depends on who wrote the file."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from ciintel_analytics.readers.report import PASSED, Outcome, Report, numbered

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_NEVER_LIST_RETRIES = ("jest tests", "vitest tests", "Mocha Tests")


@dataclass(eq=False)
class Suite:
    """A suite element, with what it inherits from those around it."""

    root: dict[str, str]
    path: str
    file: str | None
    project: str
    """Playwright's project. Other producers use the same attribute for the machine's name."""
    hostname: str
    pytest: bool

    @classmethod
    def inside(cls, parent: "Suite | None", tag: str, attributes: dict[str, str]) -> "Suite":
        root = parent.root if parent else attributes
        name = attributes.get("name", "") if tag == "testsuite" else ""
        hostname = attributes.get("hostname", "") if _SCRIPT.search(name) else ""
        return cls(
            root=root,
            path=".".join(filter(None, (parent.path if parent else "", name))),
            file=attributes.get("file") or (parent.file if parent else None),
            project=hostname if parent and "id" in root else "",
            hostname=hostname,
            pytest=name == "pytest" or root.get("name") == "pytest tests",
        )

    def classname_of(self, case: dict[str, str]) -> str:
        classname = case.get("classname") or case.get("class") or self.path
        return f"[{self.project}] {classname}" if self.project else classname


def settle_repeats(report: Report, cases: list[dict[str, str]], suites: list[Suite]) -> None:
    """Rename repeated cases that are different tests, and mend pytest's retries. Other repeats are retries."""
    if len(set(report.names)) == len(cases):
        return
    tests = list(zip(report.classnames, report.names, report.files, strict=True))
    if len(set(tests)) == len(cases):
        return
    counts = Counter(tests)
    repeated = defaultdict(list)
    for row, test in enumerate(tests):
        if counts[test] > 1:
            repeated[test].append(row)

    merged: list[int] = []
    for rows in repeated.values():
        first = suites[rows[0]]
        if first.pytest:
            merged += _mend_pytest(report, rows, suites)
        elif first.root.get("name") in _NEVER_LIST_RETRIES or not report.names[rows[0]]:
            for occurrence, row in enumerate(rows, 1):
                report.names[row] = numbered(report.names[row], occurrence)
        else:
            _tell_apart(report, rows, cases, suites)
    if merged:
        _drop(report, set(merged))


def _tell_apart(report: Report, rows: list[int], cases: list[dict[str, str]], suites: list[Suite]) -> None:
    for marks in (
        [cases[row].get("feature", "") for row in rows],
        [suites[row].path for row in rows],
        [suites[row].hostname for row in rows],
    ):
        if len(set(marks)) > 1:
            for row, mark in zip(rows, marks, strict=True):
                report.names[row] += f" ({mark})"
            return
    lines = sorted({cases[row].get("line", "") for row in rows}, key=lambda line: (len(line), line))
    rank = {line: occurrence for occurrence, line in enumerate(lines, 1)}
    for row in rows:
        report.names[row] = numbered(report.names[row], rank[cases[row].get("line", "")])


def _mend_pytest(report: Report, rows: list[int], suites: list[Suite]) -> list[int]:
    """Mark the empty records of failed attempts. Return the teardown errors, which belong to the record before."""
    merged = []
    for row, following in pairwise(rows):
        if suites[row] is not suites[following]:
            continue
        outcome, later = report.outcomes.get(row, PASSED), report.outcomes.get(following, PASSED)
        if outcome.status == "passed":
            report.outcomes[row] = Outcome("failed")
        elif outcome.message and later.status == "error":
            report.outcomes[row] = Outcome("error", outcome.message)
            merged.append(following)
    return merged


def _drop(report: Report, rows: set[int]) -> None:
    kept = [row for row in range(len(report.names)) if row not in rows]
    report.classnames = [report.classnames[row] for row in kept]
    report.names = [report.names[row] for row in kept]
    report.files = [report.files[row] for row in kept]
    report.durations_ms = [report.durations_ms[row] for row in kept]
    report.outcomes = {new: report.outcomes[row] for new, row in enumerate(kept) if row in report.outcomes}
