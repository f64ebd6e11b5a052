"""RSpec's JSON formatter."""

from msgspec import Struct, field

from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, has_keys

_STATUSES: dict[str, Status] = {"passed": "passed", "failed": "failed", "pending": "skipped"}


class _Exception(Struct):
    kind: str | None = field(name="class", default=None)
    message: str | None = None
    backtrace: list[str] | None = None


class _Example(Struct):
    full_description: str
    status: str
    id: str = ""
    file_path: str = ""
    run_time: float | None = None
    exception: _Exception | None = None

    @property
    def place(self) -> tuple[str, list[tuple[int, str]]]:
        """The spec file that runs it (a shared example is written elsewhere), and its position there."""
        file, _, position = self.id.rpartition("[")
        return file or self.file_path, [(len(step), step) for step in position.rstrip("]").split(":")]


class _Summary(Struct):
    errors_outside_of_examples_count: int = 0
    failure_count: int = 0


class _Document(Struct):
    examples: list[_Example]
    summary: _Summary | None = None
    messages: list[str] = []


def read(source: Source) -> list[Report]:
    document = source.json(_Document)
    report = Report()
    for example in sorted(document.examples, key=lambda example: example.place):  # they run in random order
        file = example.place[0]
        name = report.distinct(file, example.full_description)
        status = status_from(example.status, _STATUSES, name)
        message = None
        if status == "failed" and (raised := example.exception):
            message = failure_text(
                ": ".join(filter(None, (raised.kind, (raised.message or "").strip()))),
                "\n".join(raised.backtrace or ()),
            )
        duration_ms = None if example.run_time is None else example.run_time * 1000
        report.add(file, name, file, duration_ms, Outcome(status, message))
    if document.summary and document.summary.errors_outside_of_examples_count:
        report.errors.append(RunError("", failure_text("\n".join(document.messages)) or "an error outside any example"))
    report.check_summary(document.summary.failure_count if document.summary else 0)
    return [report]


def _claims(head: str) -> bool:
    return has_keys(head, "examples", "full_description") or has_keys(head, "examples", "example_count")


FORMAT = Format("RSpec JSON", _claims, read)
