"""Test reports that we know by sight and do not read. Passing one over could hide a failure."""

import re
from itertools import chain
from typing import NamedTuple

from ciintel_analytics.readers.source import has_keys, lists_keys
from ciintel_analytics.readers.xml import root_of


class Unread(NamedTuple):
    name: str
    remedy: str
    """How its tool gives a format that we read."""
    roots: tuple[str, ...] = ()
    """For XML, the root elements. For JSON, nothing."""
    signs: tuple[str, ...] = ()
    """For XML, texts that it holds. For JSON, its keys."""

    def claims(self, head: str, root: str | None) -> bool:
        if self.roots:
            return root in self.roots and all(sign in head for sign in self.signs)
        return has_keys(head, *self.signs) or lists_keys(head, *self.signs)


_OWN_JUNIT = "Have the test runner write JUnit XML"
_XCODE = "Convert it to JUnit XML, as with `xcbeautify --report junit`"
_KNOWN = (
    Unread("CppUnit XML", "Convert it to JUnit XML with XSLT", ("TestRun",)),
    Unread("Check XML", "Set CK_TAP_LOG_FILE_NAME to get TAP, or convert it to JUnit XML", ("testsuites",)),
    Unread("CTest XML", "Run `ctest --output-junit FILE`", ("Site",), ("<Testing>",)),
    Unread("Boost.Test XML", "Pass --logger=JUNIT", ("TestLog",)),
    Unread("Boost.Test XML", "Pass --logger=JUNIT", ("TestResult",), ("<TestSuite",)),
    Unread("Catch2 XML", "Pass --reporter junit", ("Catch", "Catch2TestRun")),
    Unread("doctest XML", "Pass --reporters=junit", ("doctest",)),
    Unread("Qt Test XML", "Pass -o FILE,junitxml", ("TestCase",), ("<TestFunction",)),
    Unread("CUnit XML", "Convert it to JUnit XML with XSLT", ("CUNIT_TEST_RUN_REPORT",)),
    Unread("UnitTest++ XML", "Convert it to JUnit XML with XSLT", ("unittest-results",)),
    Unread("gtester XML", "Pass --tap to get TAP, or take Meson's JUnit XML", ("gtester",)),
    Unread("FitNesse XML", "Ask for &format=junit", ("testResults",), ("<FitNesseVersion",)),
    Unread("Gallio XML", _OWN_JUNIT, ("report",), ("gallio",)),
    Unread("SonarQube test execution XML", _OWN_JUNIT, ("testExecutions", "unitTest")),
    Unread("Open Test Reporting XML", "Take the build tool's JUnit XML", ("events", "execution"), ("opentest4j",)),
    Unread("Allure results", _OWN_JUNIT, ("test-suite",), ("allure",)),
    Unread("Allure results", _OWN_JUNIT, signs=("uuid", "status", "name", "labels")),
    Unread("Allure results", _OWN_JUNIT, signs=("uuid", "status", "historyId")),
    Unread("mochawesome JSON", "Use mocha-junit-reporter, or --reporter json", signs=("stats", "testsRegistered")),
    Unread("GoogleTest JSON", "Pass --gtest_output=xml", signs=("testsuites", "tests", "disabled")),
    Unread("pytest-json-report", "Pass --junitxml=FILE", signs=("created", "exitcode", "root", "summary")),
    Unread("Cucumber Messages", "Pass --format junit:FILE", signs=("meta", "protocolVersion", "implementation")),
    Unread("Ginkgo JSON", "Pass --junit-report=FILE", signs=("SuitePath", "SuiteSucceeded")),
    Unread("Robot Framework JSON", "Pass --xunit FILE", signs=("generator", "generated", "rpa", "suite")),
    Unread(
        "Playwright blob report", "Run `playwright merge-reports --reporter junit`", signs=("method", "pathSeparator")
    ),
    Unread("Newman JSON", "Pass --reporters junit", signs=("collection", "info", "_postman_id", "run", "stats")),
    Unread("TestCafe JSON", "Pass --reporter xunit:FILE", signs=("userAgents", "fixtures", "passed")),
    Unread("Cypress JSON", "Pass --reporter junit", signs=("cypressVersion", "totalFailed")),
    Unread("Meson's test log", "Take testlog.junit.xml", signs=("name", "stdout", "result", "returncode")),
    Unread("Xcode test results", _XCODE, signs=("testNodes", "testPlanConfigurations")),
    Unread("Xcode test results", _XCODE, signs=("failedTests", "passedTests", "devicesAndConfigurations")),
)
_BY_START = ((re.compile(r'\["start",\s*\{"total"'), Unread("Mocha's JSON stream", "Pass --reporter json")),)
_BY_NAME = ((re.compile(r"\.xcresult[\\/]"), Unread("Xcode test results", _XCODE)),)
_FAILED = r"(?:fail|failed|failure|broken|error)"
_RED_XML = re.compile(
    rf"""<[\w:.-]*(?:test|case|spec|scenario)[^<>]*?\s(?:status|result|outcome|state|verdict)=["']{_FAILED}["']"""
    r"|<[\w:.-]*(?:test|case)\b[^<>]*>\s*<failure\b",
    re.IGNORECASE,
)
_RED_JSON = re.compile(rf'[{{,]\s*"(?:status|result|outcome|state|verdict)"\s*:\s*"{_FAILED}"', re.IGNORECASE)
_TEST_KEY = re.compile(r'[{,]\s*"(?:\w*tests|test_?(?:cases?|name|results?)|specs|scenarios|cases)"\s*:', re.IGNORECASE)


def unread_format(name: str, head: str) -> Unread | None:
    """The format of a file that no reader claims, if that is one of test results."""
    root = root_of(head)
    by_name = (format for pattern, format in _BY_NAME if pattern.search(name))
    by_start = (format for pattern, format in _BY_START if pattern.match(head))
    by_content = (format for format in _KNOWN if format.claims(head, root))
    return next(chain(by_name, by_start, by_content), None)


def shows_a_failed_test(head: str) -> bool:
    """Whether XML or JSON of no known format tells of one all the same."""
    if root_of(head):
        return bool(_RED_XML.search(head))
    return head.startswith(("{", "[")) and bool(_RED_JSON.search(head) and _TEST_KEY.search(head))
