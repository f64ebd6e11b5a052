"""The event stream of `go test -json`."""

import re
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field

import msgspec

from ciintel_analytics.model import limits
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import RAW_MESSAGE_CHARS, Format, Outcome, Report, failure_text
from ciintel_analytics.readers.source import Source

_ENDINGS: dict[str, Status] = {"pass": "passed", "bench": "passed", "fail": "failed", "skip": "skipped"}
_EVENT = re.compile(r'^\s*\{.*"Action"\s*:\s*"(?:start|run|output|pass|fail|skip|build-\w+)"', re.MULTILINE)
_NOT_BUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
_FRAMING = ("=== ", "--- ")
_ABORT = re.compile(r"^(?:panic|fatal error): .*|test executed panic\(nil\) or runtime\.Goexit.*", re.MULTILINE)
_KEPT_LINES = 30


class _Event(msgspec.Struct, rename="pascal", gc=False):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    elapsed: float | None = None
    time: str | None = None
    import_path: str = ""
    failed_build: str = ""


@dataclass
class _Execution:
    """One execution of one package's test binary."""

    announced: bool = False
    cached: bool = False
    aborted: str | None = None
    """Why tests may never have started."""
    running: dict[str, list[str]] = field(default_factory=dict)
    ended: list[tuple[str, Status, float | None, str | None]] = field(default_factory=list)
    output: deque[str] = field(default_factory=lambda: deque(maxlen=_KEPT_LINES))

    def take(self, event: _Event) -> None:
        action, test = event.action, event.test
        if action == "output":
            lines = self.running.get(test)
            if not test:
                self.output.append(event.output[:RAW_MESSAGE_CHARS])
                self.cached = self.cached or (event.output.startswith("ok ") and "(cached)" in event.output)
            elif lines is not None and not event.output.lstrip().startswith(_FRAMING):
                lines.append(event.output[:RAW_MESSAGE_CHARS])
                if len(lines) > 2 * _KEPT_LINES:
                    del lines[_KEPT_LINES // 2]  # a panic says why at its start, and a log at its end
        elif action == "run":
            if test in self.running:
                self.end(test, "failed", None)
            self.running[test] = []
        elif action in _ENDINGS:
            self.end(test, _ENDINGS[action], event.elapsed)

    def end(self, test: str, status: Status, seconds: float | None) -> None:
        lines = self.running.pop(test, [])
        message = _message(lines) if status == "failed" else None
        if status == "failed" and not self.aborted and (sign := _ABORT.search("".join(lines))):
            self.aborted = f"{test} stopped other tests from starting: {sign[0]}"
        self.ended.append((test, status, None if seconds is None else seconds * 1000, message))


def _message(lines: list[str]) -> str | None:
    """A long log keeps its start and its end, since either may say why the test failed."""
    text, half = "".join(lines), limits.MESSAGE_CHARS // 2 - 2
    if len(text) > limits.MESSAGE_CHARS and len(lines) > 1:  # whole lines, so that no secret loses its key
        start, end = text[:half].rpartition("\n")[0], text[-half:].partition("\n")[2]
        text = f"{start or lines[0]}\n…\n{end or lines[-1]}"
    return failure_text(None, text)


class _Log:
    def __init__(self) -> None:
        self.report = Report()
        self.open: defaultdict[str, _Execution] = defaultdict(_Execution)
        self.errors: dict[str, str] = {}
        self.builds: defaultdict[str, str] = defaultdict(str)
        self.rows: defaultdict[str, dict[str, list[int]]] = defaultdict(dict)
        """By package and test: the rows of its latest execution."""
        self.started: dict[str, dict[str, Status]] = {}
        """For each package with an error: the tests of the execution that broke."""

    def take(self, event: _Event) -> None:
        if event.test or event.action == "output":
            self.open[event.package].take(event)
        elif event.action == "start":
            if event.package in self.open:
                self.finish(event.package, None)
            self.open[event.package].announced = True
        elif event.action == "build-output":
            self.builds[event.import_path] = (self.builds[event.import_path] + event.output)[:RAW_MESSAGE_CHARS]
        elif event.action == "build-fail":
            package = event.import_path.partition(" ")[0].removesuffix(".test").removesuffix("_test")
            self.errors[package] = self.builds[event.import_path] or "the build failed"
        elif event.action in _ENDINGS:
            self.finish(event.package, _ENDINGS[event.action], self.builds.get(event.failed_build))

    def finish(self, package: str, status: Status | None, build_output: str | None = None) -> None:
        execution = self.open.pop(package, None) or _Execution()
        for test, lines in list(execution.running.items()):
            if status == "passed" and test.startswith("Benchmark"):
                execution.end(test, "passed", None)
            else:
                lines[:] = lines or ["the test never finished\n", *execution.output]
                execution.end(test, "failed", None)
                execution.aborted = execution.aborted or f"{test} never finished, so other tests may not have started"
        self._add(package, execution)
        ran = {test: ending for test, ending, _, _ in execution.ended}
        if status == "passed" and _covers(ran, self.started.get(package, {})):
            self.errors.pop(package, None)
        if execution.aborted:
            self.errors[package] = execution.aborted
        elif status is None and execution.announced:
            self.errors.setdefault(package, "the output stops before the package finished")
        elif status == "failed" and all(ended[1] != "failed" for ended in execution.ended):
            self.errors[package] = build_output or "".join(execution.output) or "the package failed"
        if package in self.errors:
            self.started[package] = ran | self.started.get(package, {})

    def _add(self, package: str, execution: _Execution) -> None:
        """Repeats within an execution are -count, so each is a trial. A later execution is a retry of them all."""
        report, latest = self.report, self.rows[package]
        repeats = Counter(ended[0] for ended in execution.ended)
        rows: defaultdict[str, list[int]] = defaultdict(list)
        for test, status, duration_ms, message in execution.ended:
            for row in latest.pop(test, ()) if status != "skipped" else ():
                report.outcomes[row] = report.outcomes.get(row, Outcome())._replace(superseded=True)
            rows[test].append(len(report.names))
            trial = len(rows[test]) if repeats[test] > 1 else None
            report.add(package, test, None, duration_ms, Outcome(status, message, trial, cached=execution.cached))
        for test, added in rows.items():
            latest.setdefault(test, []).extend(added)


def _covers(again: dict[str, Status], broken: dict[str, Status]) -> bool:
    """Whether a later execution ran the whole package, and not just what had failed."""
    return again.keys() >= broken.keys() and any(broken.get(test) != "failed" for test in again)


def read(source: Source) -> list[Report]:
    log = _Log()
    decode = msgspec.json.Decoder(_Event, strict=False).decode
    for number, line in source.lines():
        try:
            event = decode(line)
        except msgspec.DecodeError as error:
            cut_off = line[0] == "{" and not line.rstrip().endswith("}") and line[-1] != "\n"
            if cut_off or _EVENT.match(line):  # other JSON is something that a test logged
                raise ValueError(f"line {number}: {error}") from None
            if failed := _NOT_BUILT.match(line):
                log.errors.setdefault(failed[1], line)
            continue
        if log.report.started_at is None:
            log.report.started_at = moment(event.time)
        log.take(event)
    for package in list(log.open):
        log.finish(package, None)
    log.report.errors = [RunError(package, text.strip()) for package, text in log.errors.items()]
    return [log.report]


def _claims(head: str) -> bool:
    only_failed_builds = all(map(_NOT_BUILT.match, head.splitlines()))
    return only_failed_builds or ('"Action"' in head and bool(_EVENT.search(head)))


FORMAT = Format("go test -json", _claims, read)
