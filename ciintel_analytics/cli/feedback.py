"""What goes to stderr: warnings, errors and progress."""

import logging
import sys
import time

from ciintel_analytics.render.text import printable


def complain(kind: str, message: object) -> None:
    erase = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(erase + printable(f"{kind}: {message}"), file=sys.stderr)


class Notes(logging.Handler):
    """Says each note once."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (note := record.getMessage()) not in self._said:
            self._said.add(note)
            complain("note", note)


class ProgressLine:
    """Silent for the first second. Then one line that is rewritten in a terminal, and a line now and then in a log."""

    def __init__(self) -> None:
        self._due = time.monotonic() + 1
        self._live = sys.stderr.isatty()

    def __enter__(self) -> ProgressLine:
        return self

    def __exit__(self, *details: object) -> None:
        if self._live:
            sys.stderr.write("\r\x1b[K")

    def __call__(self, task: str, done: int, total: int) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + (0.1 if self._live else 5)
            text = f"{task}: {done:,}" + (f" of {total:,}" if total else "")
            print(f"\r\x1b[K{text}" if self._live else f"{text}\n", end="", file=sys.stderr, flush=True)
