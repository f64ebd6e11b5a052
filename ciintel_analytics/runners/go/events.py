"""The events of `go test -json`, as they come: what they tell a retry, and what a person is shown of them."""

import sys
from collections import defaultdict

import msgspec

from ciintel_analytics.runners.go.command import Command
from ciintel_analytics.runners.process import show

_ENDINGS = ("pass", "skip", "fail")
_CLOSING = ("FAIL", "ok ", "exit status ", "coverage: ")
"""What Go itself prints after a package's tests."""


class Event(msgspec.Struct, rename="pascal"):
    action: str = ""
    package: str = ""
    test: str = ""
    output: str = ""

    @classmethod
    def of(cls, line: bytes) -> Event:
        try:
            return msgspec.json.decode(line, type=cls)
        except ValueError:
            return cls(output=line.decode(errors="replace"))


class Packages:
    """What the events show of each package."""

    def __init__(self) -> None:
        self.functions: defaultdict[str, set[str]] = defaultdict(set)
        self.aborted: set[str] = set()
        """Those that panicked or exited within a test, or whose TestMain had more to say after the tests."""
        self._ended: set[str] = set()
        self._running: defaultdict[str, set[str]] = defaultdict(set)

    def take(self, event: Event) -> None:
        package, text = event.package, event.output
        if event.test:
            self.functions[package].add(event.test.partition("/")[0])
            if event.action == "run":
                self._running[package].add(event.test)
            elif event.action in _ENDINGS:
                self._running[package].discard(event.test)
            elif text.startswith(("panic: ", "fatal error: ")):
                self.aborted.add(package)
        elif text in ("PASS\n", "FAIL\n"):
            self._ended.add(package)
        elif (event.action in _ENDINGS and self._running[package]) or (
            package in self._ended and text.strip() and not text.startswith(_CLOSING)
        ):
            self.aborted.add(package)


class Screen:
    """Shows what the command would have shown if we had not added -json."""

    def __init__(self, command: Command) -> None:
        self._is_raw, self._is_verbose = bool(command.flag("json")), bool(command.flag("v"))
        self._held: defaultdict[str, defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def take(self, line: bytes, event: Event) -> None:
        if self._is_raw:
            show(line, sys.stdout)
        elif text := event.output if self._is_verbose else self._briefly(event):
            show(text.encode(errors="replace"), sys.stdout)

    def _briefly(self, event: Event) -> str:
        """A test's output waits until it has failed."""
        held = self._held[event.package]
        if event.action in _ENDINGS:
            lines = [line for test in ([event.test] if event.test else list(held)) for line in held.pop(test, ())]
            return "".join(lines) if event.action == "fail" else ""
        if event.test and not event.output.startswith("=== "):
            held[event.test].append(event.output)
        return "" if event.test or event.output == "PASS\n" else event.output
