"""GitLab and Jenkins parse a build's JUnit XML and keep only their own summary. Written back, it reads as before."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, ElementTree, SubElement

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1a\x1c-\x1f\ud800-\udfff\ufffe\uffff]")


class Case(NamedTuple):
    classname: str
    name: str
    outcome: Literal["failure", "error", "skipped"] | None
    seconds: float | None = None
    message: str | None = None
    trace: str | None = None
    file: str | None = None
    earlier_failures: Sequence[str | None] = ()
    """The messages of its earlier attempts."""


class Suite(NamedTuple):
    name: str
    cases: Iterable[Case]
    error: str | None = None


def write(folder: Path, name: str, suites: Iterable[Suite]) -> None:
    root = Element("testsuites", id=_NOT_XML.sub("", name))  # or two legs could be taken for copies of one file
    for suite in suites:
        element = _child(root, "testsuite", name=suite.name)
        if suite.error:
            _child(element, "error", message=suite.error)
        for case in suite.cases:
            test = _child(
                element, "testcase", classname=case.classname, name=case.name, time=case.seconds, file=case.file
            )
            if case.outcome:
                _child(test, case.outcome, message=case.message).text = _NOT_XML.sub("", case.trace or "")
            for message in case.earlier_failures:
                _child(test, "rerunFailure" if case.outcome else "flakyFailure", message=message)
    file = folder / (re.sub(r"[^\w.=-]+", " ", name).strip(" .")[-200:] or "tests")
    while Path(f"{file}.xml").exists():
        file = file.with_name(f"{file.name} again")
    ElementTree(root).write(f"{file}.xml", "utf-8")


def _child(parent: Element, tag: str, /, **values: object) -> Element:
    return SubElement(parent, tag, {key: _NOT_XML.sub("", str(one)) for key, one in values.items() if one is not None})
