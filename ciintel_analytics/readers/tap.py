"""TAP, the Test Anything Protocol. A top-level point is a test, and its subtests say why it failed."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import RAW_MESSAGE_CHARS, Format, Outcome, Report, failure_text
from ciintel_analytics.readers.source import Source

_POINT = re.compile(r"(not )?ok(?:\s+\d+\b|(?=\s|$))(?:\s*-(?=\s|$))?(.*)")
_DIRECTIVE = re.compile(r"(?<!\\)#\s*(skip|todo(?![a-z])|time=)", re.IGNORECASE)
_TIME = re.compile(r"(?:#\s*time=| in )([0-9]+(?:\.[0-9]+)?)(ms|s)$")
_PLAN = re.compile(r"1\.\.([0-9]{1,12})\s*(?:#.*)?")
_HEADING = re.compile(r"# (?:Subtest|tests +[0-9]+$)")
_FAILURES = re.compile(r"# fail +([0-9]{1,12})")
_YAML_TIME = re.compile(r"duration_ms: ([0-9]+(?:\.[0-9]+)?)")
_YAML_MESSAGE = re.compile(r"^( *)(?:error|message): *(?:[|>][-+]?)?(.*(?:\n(?:\1 .*|))*)", re.MULTILINE)
_START = re.compile(
    r"(?:(?:[#>$].*|yarn run .*|)\r?\n)*+"
    r"(?:TAP version \d+|1\.\.\d+|(?:not )?ok(?: +1\b| - |\r?\n(?:not ok|ok|1\.\.|#))|Bail out!)"
)
"""Only comments and a package manager's banner may come first, so that a log which quotes TAP stays a log."""
_KEPT_LINES = 200


@dataclass
class _Point:
    title: str
    status: Status
    duration_ms: float | None
    depth: int
    notes: list[str] = field(default_factory=list)
    """The YAML block and the comments after it."""
    cause: _Point | None = None
    """Its first failed subtest."""

    @classmethod
    def of(cls, found: re.Match[str], depth: int) -> _Point:
        text, duration_ms = found[2].strip().removesuffix(" {"), None
        if time := _TIME.search(text):
            text, duration_ms = text[: time.start()], float(time[1]) * (1000 if time[2] == "s" else 1)
        directive = _DIRECTIVE.search(text) if "#" in text else None
        title = text[: directive.start() if directive else None].strip().replace("\\#", "#")
        is_excused = directive and directive[1].lower() != "time="
        return cls(title, "skipped" if is_excused else "failed" if found[1] else "passed", duration_ms, depth)

    @property
    def message(self) -> str | None:
        if self.cause:
            return failure_text(f"{self.cause.title or 'a subtest'}: {self.cause.message or 'failed'}")
        notes = "\n".join(self.notes)
        return failure_text(found[2].strip().strip("'\"") if (found := _YAML_MESSAGE.search(notes)) else notes)


class _Stream:
    def __init__(self, unnamed: str) -> None:
        self.report = Report()
        self.planned: int | None = None
        self.points = 0
        self.failures = 0
        """By the summary that tape, node:test and Mocha add."""
        self._unnamed = unnamed
        self._top: _Point | None = None
        self._last: _Point | None = None
        self._causes: list[_Point] = []
        """The failed subtests since the last top-level point: the first, and each that is less deep than those."""
        self._yaml_indent: str | None = None
        self._is_buffered = False

    def take(self, line: str) -> None:
        text = line.lstrip()
        indent = line[: len(line) - len(text)]
        if self._yaml_indent is not None and (not text or indent.startswith(self._yaml_indent)):
            if text == "..." and indent == self._yaml_indent:
                self._yaml_indent = None
            else:
                self._note(line[len(self._yaml_indent) :])
            return
        self._yaml_indent = None
        if found := _POINT.fullmatch(text):
            self._point(_Point.of(found, len(indent)))
            self._is_buffered = self._is_buffered if indent else text.endswith(" {")
        elif text == "---" and indent:
            self._yaml_indent = indent
        elif summary := _FAILURES.fullmatch(line):
            self.failures += int(summary[1])
        elif _HEADING.match(text):
            self._last = None
        elif text.startswith("#"):
            self._note(text[1:].strip())
        elif text.lower().startswith("bail out!"):
            self.report.errors.append(RunError("", text[:RAW_MESSAGE_CHARS]))
        elif plan := _PLAN.fullmatch(line):
            self.planned, self._last = (self.planned or 0) + int(plan[1]), None
        elif indent and not _PLAN.fullmatch(text):  # Mocha's message
            self._note(text)

    def _note(self, text: str) -> None:
        if self._last is None:
            return
        if time := _YAML_TIME.fullmatch(text):
            self._last.duration_ms = float(time[1])
        elif self._last.status == "failed" and len(self._last.notes) < _KEPT_LINES:
            self._last.notes.append(text[:RAW_MESSAGE_CHARS])

    def _point(self, point: _Point) -> None:
        """Subtests come before their parent, unless it ends in a brace."""
        self._last = point
        if not point.depth:
            self.flush()
            self._top, point.cause, self._causes = point, next(iter(self._causes), None), []
        elif point.status == "skipped":  # a TODO excuses the subtests inside it
            self._causes = [cause for cause in self._causes if cause.depth <= point.depth]
        elif point.status == "failed" and self._is_buffered and self._top:
            self._top.cause = self._top.cause or point
        elif point.status == "failed" and not (self._causes and self._causes[-1].depth <= point.depth):
            self._causes.append(point)

    def flush(self) -> None:
        if point := self._top:
            self.points += 1
            classname = "" if point.title else self._unnamed
            name = self.report.distinct(classname, point.title or f"test {self.points}")
            status = "failed" if point.cause and point.status == "passed" else point.status
            outcome = Outcome(status, point.message if status == "failed" else None)
            self.report.add(classname, name, None, point.duration_ms, outcome)
        self._top = None


def read(source: Source) -> list[Report]:
    stream = _Stream(PurePath(source.name).stem)
    for _, line in source.lines():
        stream.take(line.rstrip())
    stream.flush()
    if not stream.points and stream.planned is None and not stream.report.errors:
        raise ValueError("it has no test and no plan")
    if stream.planned != stream.points and not stream.report.errors:
        plan = "has no plan, so it may be cut short" if stream.planned is None else f"planned {stream.planned:,}"
        stream.report.errors.append(RunError("", f"the output holds {stream.points:,} test(s) and {plan}"))
    if not stream.report.red:  # the summary may count subtests too
        stream.report.check_summary(stream.failures)
    return [stream.report]


FORMAT = Format("TAP", lambda head: bool(_START.match(head)), read, suffix=".tap")
