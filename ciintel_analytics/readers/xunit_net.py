"""The XML of xUnit.net 1, 2 and 3, which Fixie writes too."""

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

_GRAMMAR = {
    "assemblies": ("assembly",),
    "assembly": ("collection", "class", "errors"),
    **dict.fromkeys(("collection", "class"), ("test", "failure")),
    "errors": ("error",),
    **dict.fromkeys(("test", "error"), ("failure",)),
    "failure": ("message", "stack-trace"),
}
_STATUSES: dict[str, Status] = {"pass": "passed", "fail": "failed", "skip": "skipped", "notrun": "skipped"}


def read(source: Source) -> list[Report]:
    root = read_tree(source, _GRAMMAR)
    assemblies = [root] if root.tag == "assembly" else root.children
    starts = (moment(one.get("start-rtf") or f"{one.get('run-date')} {one.get('run-time')}") for one in assemblies)
    report = Report(min(filter(None, starts), default=None))
    for test in root.descendants("test"):
        classname = test.get("type")
        name = report.distinct(classname, test.get("name").removeprefix(f"{classname}."))
        status = status_from(test.get("result"), _STATUSES, name)
        outcome = PASSED if status == "passed" else Outcome(status, _message(test))
        report.add(classname, name, None, milliseconds(test.get("time")), outcome)
    broken = [*root.descendants("error"), *(one for one in root.descendants("class") if one.all("failure"))]
    report.errors += [RunError(one.get("name"), _message(one) or "an error outside any test") for one in broken]
    report.check_summary(sum(whole_number(one.get(key)) for one in assemblies for key in ("failed", "errors")))
    return [report]


def _message(element: Element) -> str | None:
    return failure_text(element.first("failure", "message").text, element.first("failure", "stack-trace").text)


def _claims(head: str) -> bool:
    """Manifests and Maven's descriptors have the same root elements."""
    return root_of(head) in ("assemblies", "assembly") and any(
        sign in head for sign in (" run-date=", " total=", "<test ")
    )


FORMAT = Format("xUnit.net XML", _claims, read, is_xml=True)
