"""JUnit XML: what it means when one file names a test twice. That depends on who wrote the file.

pytest, Gradle, gotestsum and TestNG are known to write retries so. Anywhere else the two are different tests.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ciintel_analytics.model.identity import without_addresses
from ciintel_analytics.readers.report import PASSED, Outcome, Report, numbered, whole_number

_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_JAVASCRIPT_RUNNERS = ("jest tests", "vitest tests", "Mocha Tests")
_JVM_CLASS = re.compile(r"(?:[a-z_]\w*\.)+[A-Z][\w$]*")
_BARE_JVM_CLASS = re.compile(r"[A-Z][\w$]*(?:Tests?|IT|Spec)")
_JVM_METHOD = re.compile(r"[\w$]+(?:[(\[].*)?|.*\(\)", re.DOTALL)
_GO_TEST = re.compile(r"(?:Test|Example|Fuzz)(?![a-z])\S*")
_ROW_NUMBER = re.compile(r"\[\d+\]|#\d+\]")
_PLAIN_CASE = {"name", "classname", "time"}
"""Gradle, TestNG and gotestsum write no other attribute."""


@dataclass(eq=False)
class Suite:
    """A suite element, with what it inherits from those around it."""

    root: dict[str, str]
    attributes: dict[str, str]
    path: str
    file: str | None
    project: str
    """Playwright's project. Other producers use the same attribute for the machine's name."""
    hostname: str
    pytest: bool

    @classmethod
    def inside(cls, parent: Suite | None, tag: str, attributes: dict[str, str]) -> Suite:
        root = parent.root if parent else attributes
        name = attributes.get("name", "") if tag == "testsuite" else ""
        hostname = attributes.get("hostname", "") if _SCRIPT.search(name) else ""
        return cls(
            root=root,
            attributes=attributes,
            path=".".join(filter(None, (parent.path if parent else "", name))),
            file=attributes.get("file") or (parent.file if parent else None),
            project=hostname if parent and "id" in root else "",
            hostname=hostname,
            pytest=name == "pytest" or root.get("name") == "pytest tests",
        )

    def classname_of(self, case: dict[str, str]) -> str:
        classname = case.get("classname") or case.get("class") or self.path
        return f"[{self.project}] {classname}" if self.project else classname


def settle_repeats(report: Report, cases: list[dict[str, str]], suites: list[Suite], head: Callable[[], str]) -> None:
    """Leave a repeated name only on the attempts of one test. `head` gives the start of the file."""
    if report.outcomes:
        _match_object_hashes(report)
    if len(set(report.names)) == len(cases):
        return
    tests = list(zip(report.classnames, report.names, report.files, strict=True))
    if len(set(tests)) < len(cases):
        _Repeats(report, cases, suites, "org.testng" in head()[:300]).settle(_repeated(tests))


def _repeated(tests: Iterable[object]) -> list[list[int]]:
    rows = defaultdict(list)
    for row, test in enumerate(tests):
        rows[test].append(row)
    return [group for group in rows.values() if len(group) > 1]


def _match_object_hashes(report: Report) -> None:
    """A numbered row is the same test in a retry, although its arguments are new objects."""
    failed = (row for row, outcome in report.outcomes.items() if outcome.is_red)
    classes = {report.classnames[row] for row in failed if "@" in report.names[row]}
    first: dict[tuple[str, str], str] = {}
    for row, (classname, name) in enumerate(zip(report.classnames, report.names, strict=True) if classes else ()):
        if classname in classes and _ROW_NUMBER.search(name):
            report.names[row] = first.setdefault((classname, without_addresses(name)), name)


class _Repeats:
    def __init__(self, report: Report, cases: list[dict[str, str]], suites: list[Suite], by_testng: bool) -> None:
        self._report, self._cases, self._suites, self._by_testng = report, cases, suites, by_testng
        self._sizes = Counter(suites)
        self._merged: set[int] = set()
        """Rows that turned out to be part of the row before."""

    def settle(self, groups: list[list[int]]) -> None:
        later = {row for rows in groups for row in rows[1:]}
        last_new = {suite: row for row, suite in enumerate(self._suites) if row not in later}
        retried = {self._suites[row] for rows in groups for row in rows[:-1] if self._outcome(row).is_red}
        for rows in groups:
            if self._suites[rows[0]].pytest:
                self._merge_teardowns(rows)
        self._sizes.subtract(self._suites[row] for row in self._merged)
        for rows in groups:
            tests = self._tests_in([row for row in rows if row not in self._merged], last_new, retried)
            if len(tests) > 1:
                self._tell_apart(tests)
        if self._merged:
            _drop(self._report, self._merged)

    def _outcome(self, row: int) -> Outcome:
        return self._report.outcomes.get(row, PASSED)

    def _tests_in(self, rows: list[int], last_new: dict[Suite, int], retried: set[Suite]) -> list[list[int]]:
        """The rows of one name, split into tests."""
        cases = list(self._runs_of(rows, lambda outcome: outcome.superseded))
        finals = [case[-1] for case in cases]
        suite, first = self._suites[rows[0]], self._cases[rows[0]]
        if len(cases) == 1:
            return cases
        if all(self._suites[row].pytest for row in rows) and len({self._suites[row].path for row in rows}) == 1:
            self._settle_pytest(finals)
        elif any(self._suites[row] is not suite or self._place(row) != self._place(rows[0]) for row in rows):
            return cases
        elif first.get("file") and first.get("line") and ".py" in first["file"]:
            self._as_trials(finals)
        elif not first.keys() <= _PLAIN_CASE or not first.get("name"):
            return cases
        elif _is_jvm_class(suite, first.get("classname", "")):
            # Two methods can share a display name, such as "[1] EUR". Gradle's retries come after every first attempt.
            is_retry = _JVM_METHOD.fullmatch(first["name"]) or (suite in retried and finals[1] > last_new[suite])
            if self._by_testng or _is_surefire(suite) or not is_retry:
                return list(self._runs_of(rows, lambda outcome: outcome.superseded or outcome.status == "skipped"))
        elif not _is_go_test(suite, first):
            return cases
        elif suite in self._repeating_packages:
            self._as_trials(finals)
        return [rows]

    @cached_property
    def _repeating_packages(self) -> set[Suite]:
        """Those that ran with Go's -count. A retry makes a top-level test pass twice only for two failed subtests."""
        tests = list(zip(self._suites, self._report.names, strict=True))
        red = (tests[row] for row, outcome in self._report.outcomes.items() if outcome.is_red)
        parents = {(suite, name.partition("/")[0]) for suite, name in red if "/" in name}
        passes = Counter(test for row, test in enumerate(tests) if self._outcome(row).status == "passed")
        twice = (test for test, times in passes.items() if times > 1 and "/" not in test[1])
        return {suite for suite, name in twice if (suite, name) not in parents}

    def _place(self, row: int) -> tuple[str | None, str | None]:
        return self._cases[row].get("line"), self._cases[row].get("feature")

    def _runs_of(self, rows: list[int], goes_on: Callable[[Outcome], bool]) -> Iterator[list[int]]:
        run: list[int] = []
        for row in rows:
            run.append(row)
            if row == rows[-1] or not goes_on(self._outcome(row)):
                yield run
                run = []

    def _as_trials(self, rows: list[int]) -> None:
        """One test that was run several times on purpose, so that a failure in any counts."""
        for trial, row in enumerate(rows, 1):
            self._report.outcomes[row] = self._outcome(row)._replace(trial=trial)

    def _merge_teardowns(self, rows: list[int]) -> None:
        for row, following in pairwise(rows):
            outcome, later = self._outcome(row), self._outcome(following)
            is_pair = following == row + 1 and self._suites[row] is self._suites[following]
            if is_pair and outcome.status == "failed" and later.status == "error":
                self._report.outcomes[row] = Outcome("error", outcome.message)
                self._merged.add(following)

    def _settle_pytest(self, rows: list[int]) -> None:
        """A rerun leaves an empty case, which the header does not count. It counts deliberate repeats."""
        finals = []
        for row, following in pairwise(rows):
            suite = self._suites[row]
            surplus = whole_number(suite.attributes.get("tests")) - self._sizes[suite]
            counts_all = 0 <= surplus <= whole_number(suite.attributes.get("errors"))
            if suite is self._suites[following] and self._outcome(row).status == "passed" and not counts_all:
                self._report.outcomes[row] = Outcome("failed", superseded=True)
            else:
                finals.append(row)
        if finals:
            self._as_trials([*finals, rows[-1]])

    def _tell_apart(self, tests: list[list[int]]) -> None:
        firsts = [(self._cases[rows[0]], self._suites[rows[0]]) for rows in tests]
        marks = [""] * len(tests)
        if firsts[0][1].root.get("name") not in _JAVASCRIPT_RUNNERS and self._report.names[tests[0][0]]:
            kinds = zip(*((case.get("feature", ""), suite.path, suite.hostname) for case, suite in firsts), strict=True)
            marks = next(([f" ({mark})" for mark in kind] for kind in kinds if len(set(kind)) > 1), marks)
        # Files and tests can finish in any order, so they are numbered by where they are written.
        places = [(suite.path, whole_number(case.get("line"))) for case, suite in firsts]
        seen: Counter[str] = Counter()
        for _, rows, mark in sorted(zip(places, tests, marks, strict=True)):
            seen[mark] += 1
            for row in rows:
                self._report.names[row] = numbered(self._report.names[row] + mark, seen[mark])


def _is_jvm_class(suite: Suite, classname: str) -> bool:
    """Gradle and TestNG write a suite for each class. Only Gradle gives it the class's display name, or none."""
    is_alone = suite.root is suite.attributes and "hostname" in suite.attributes
    if _JVM_CLASS.fullmatch(classname):
        return is_alone or _is_surefire(suite) or suite.attributes.get("name") == classname
    return is_alone and suite.attributes.get("name") == classname and bool(_BARE_JVM_CLASS.fullmatch(classname))


def _is_surefire(suite: Suite) -> bool:
    return "surefire" in suite.attributes.get("xsi:noNamespaceSchemaLocation", "")


def _is_go_test(suite: Suite, case: dict[str, str]) -> bool:
    package, classname = suite.attributes.get("name", ""), case.get("classname", "")
    is_package = re.fullmatch(r"[a-z.][\w./~-]*", classname) and not _SCRIPT.search(classname)
    return bool(is_package and _GO_TEST.fullmatch(case["name"]) and (package.endswith(classname) or classname == "."))


def _drop(report: Report, rows: set[int]) -> None:
    kept = [row for row in range(len(report.names)) if row not in rows]
    report.classnames = [report.classnames[row] for row in kept]
    report.names = [report.names[row] for row in kept]
    report.files = [report.files[row] for row in kept]
    report.durations_ms = [report.durations_ms[row] for row in kept]
    report.outcomes = {new: report.outcomes[row] for new, row in enumerate(kept) if row in report.outcomes}
