"""The JSON reporters of Jest and Vitest, which share a shape."""

from msgspec import Struct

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


class _Test(Struct, rename="camel"):
    status: str
    title: str = ""
    ancestor_titles: list[str] | None = None
    duration: float | None = None
    failure_messages: list[str] | None = None
    invocations: int | None = None
    retry_reasons: list[str] | None = None


class _File(Struct, rename="camel"):
    name: str
    assertion_results: list[_Test]
    status: str = ""
    message: str | None = None


class _Document(Struct, rename="camel"):
    test_results: list[_File]
    start_time: float | None = None
    was_interrupted: bool = False


def read(source: Source) -> list[Report]:
    document = source.json(_Document)
    report = Report(moment(document.start_time))
    for file in document.test_results:
        for test in file.assertion_results:
            name = report.distinct(file.name, " ".join(filter(None, (*(test.ancestor_titles or ()), test.title))))
            status = status_from(test.status, _STATUSES, name)
            messages = test.failure_messages or []
            if status == "passed" and messages:  # Vitest
                report.add_retries(file.name, name, file.name, len(messages), messages)
            elif status != "skipped":
                report.add_retries(file.name, name, file.name, (test.invocations or 1) - 1, test.retry_reasons or ())
            message = failure_text(messages[-1]) if messages and status == "failed" else None
            report.add(file.name, name, file.name, test.duration, Outcome(status, message))
        if file.status == "failed" and all(test.status != "failed" for test in file.assertion_results):
            report.errors.append(RunError(file.name, failure_text(file.message) or "the file failed outside any test"))
    if document.was_interrupted:
        report.errors.append(RunError("", "the run was interrupted"))
    return [report]


def _claims(head: str) -> bool:
    return any(has_keys(head, key) for key in ("numFailedTestSuites", "numTotalTests", "assertionResults"))


FORMAT = Format("Jest or Vitest JSON", _claims, read)
