"""The JSON reporters of Jest and Vitest, which share a shape."""

from msgspec import Raw, Struct

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, has_keys

_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    **dict.fromkeys(("skipped", "pending", "todo", "disabled"), "skipped"),
}
_OF_FILE = "Test suite failed to run"
"""Jest heads a file's own error so, after those of its tests."""


class _Test(Struct, rename="camel"):
    status: str
    title: str = ""
    ancestor_titles: list[str] | None = None
    duration: float | None = None
    failure_messages: list[str] | None = None
    invocations: int | None = None
    retry_reasons: list[str] | None = None
    meta: Raw = Raw()


class _File(Struct, rename="camel"):
    name: str
    assertion_results: list[_Test]
    status: str = ""
    message: str | None = None


class _Document(Struct, rename="camel"):
    test_results: list[_File]
    start_time: float | None = None
    was_interrupted: bool | None = None
    success: bool = True
    num_failed_tests: int = 0
    num_todo_tests: int | None = None

    @property
    def is_vitest(self) -> bool:
        """Jest always writes `wasInterrupted` and `invocations`. Vitest writes neither, and lately `meta`."""
        first = next((test for file in self.test_results for test in file.assertion_results), _Test(""))
        is_jest = self.was_interrupted is not None or first.invocations is not None
        return not is_jest and (bool(first.meta) or self.num_todo_tests is not None)


def read(source: Source) -> list[Report]:
    document = source.json(_Document)
    report = Report(moment(document.start_time))
    is_vitest = document.is_vitest
    separator = " > " if is_vitest else " "  # as in each one's JUnit XML
    for file in document.test_results:
        for test in file.assertion_results:
            name = report.distinct(file.name, separator.join(filter(None, (*(test.ancestor_titles or ()), test.title))))
            status = status_from(test.status, _STATUSES, name)
            messages = test.failure_messages or []
            if status == "passed" and messages:  # Vitest lists each failed assertion, so the retries are one at least
                report.add_retries(file.name, name, file.name, 1, messages)
            elif status != "skipped":
                report.add_retries(file.name, name, file.name, (test.invocations or 1) - 1, test.retry_reasons or ())
            message = failure_text(messages[-1]) if messages and status == "failed" else None
            report.add(file.name, name, file.name, test.duration, Outcome(status, message))
        has_own_error = bool(file.message) and (is_vitest or _OF_FILE in (file.message or ""))
        if file.status == "failed" and (has_own_error or all(t.status != "failed" for t in file.assertion_results)):
            own = "".join((file.message or "").rpartition(_OF_FILE)[1:])
            report.errors.append(RunError(file.name, failure_text(own) or "the file failed outside any test"))
    if document.was_interrupted:
        report.errors.append(RunError("", "the run was interrupted"))
    report.check_summary(document.num_failed_tests)
    if not (document.success or report.errors or report.red):
        report.errors.append(RunError("", "the run did not succeed, although no test failed"))
    return [report]


def _claims(head: str) -> bool:
    return any(has_keys(head, key) for key in ("numFailedTestSuites", "numTotalTests", "assertionResults"))


FORMAT = Format("Jest or Vitest JSON", _claims, read)
