"""What a reader returns: every attempt of every test in one file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ciintel_analytics.model import limits
from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.source import Source

RAW_MESSAGE_CHARS = 2 * limits.MESSAGE_CHARS
"""Readers keep more than is stored, so that a secret is still whole when it is masked."""


class Outcome(NamedTuple):
    """How one attempt went. Of the attempts of one test and `trial`, the last that ran decides."""

    status: Status = "passed"
    message: str | None = None
    trial: int | None = None
    superseded: bool = False
    """A later attempt replaced this one, whatever its trial."""
    verdict: Status | None = None
    """The file's own word on the whole test, where that outranks the attempt's status."""
    score: float | None = None
    tokens: int | None = None
    golden: bool = False
    cached: bool = False
    title: str | None = None
    cost: float | None = None

    @property
    def is_red(self) -> bool:
        return self.status in ("failed", "error")


PASSED = Outcome()


class Grade(NamedTuple):
    """What one grader made of an attempt."""

    row: int
    """The attempt's place in its report."""
    trial: int
    grader: str
    score: float | None
    passed: bool | None
    feedback: str | None = None
    """It is stored only as part of a failed trial's message."""


@dataclass
class Report:
    """Attempts in file order, as columns. Most are plain passes, so only the others have an `Outcome`."""

    started_at: datetime | None = None
    suite: str | None = None
    variant: str | None = None
    commit_sha: str | None = None
    main_grader: str | None = None
    """Where the file does not say which trials passed: the grader that decides, unless the user names another."""
    execution: str | None = None
    """An id that a report shares with the one that resumes it, if it did not finish."""
    digest: str | None = None
    """Stands in for that of the file's bytes, where one run can be saved in several ways."""
    note: str | None = None
    """For the user who loads it."""
    control: bool = False
    """The comparison arm of another report in the same file. A gate never judges it."""
    binaries: frozenset[str] = frozenset()
    """The compiled files that held the tests, where the report names them."""
    classnames: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    files: list[str | None] = field(default_factory=list)
    durations_ms: list[float | None] = field(default_factory=list)
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    grades: list[Grade] = field(default_factory=list)
    tags: list[tuple[int, str]] = field(default_factory=list)
    """Each with the place of an attempt of its test."""
    errors: list[RunError] = field(default_factory=list)

    @cached_property
    def _seen(self) -> Counter[tuple[str, str, str | None]]:
        return Counter()

    def add(self, classname: str, name: str, file: str | None, duration_ms: float | None, outcome: Outcome) -> None:
        if outcome != PASSED:
            self.outcomes[len(self.names)] = outcome
        self.classnames.append(classname)
        self.names.append(name)
        self.files.append(file)
        self.durations_ms.append(duration_ms)

    def add_retries(
        self, classname: str, name: str, file: str | None, retries: int, messages: Iterable[str] = ()
    ) -> None:
        """Add earlier failed attempts of which a file gives only the number, and perhaps the messages."""
        known = iter(messages)
        for _ in range(bounded(retries)):
            self.add(classname, name, file, None, Outcome("failed", failure_text(next(known, None)), superseded=True))

    def distinct(self, classname: str, name: str, file: str | None = None) -> str:
        """Number a title that a file uses again for another test, so that the two are not taken for retries."""
        self._seen[classname, name, file] += 1
        return numbered(name, self._seen[classname, name, file])

    @property
    def red(self) -> int:
        """How many attempts failed, and are not marked as retried."""
        return sum(outcome.is_red and not outcome.superseded for outcome in self.outcomes.values())

    def check_summary(self, failures: int) -> None:
        """Hold the file to the number of failures that its own summary counts."""
        if failures > self.red and not self.errors:
            self.errors.append(unshown("", failures - self.red))


class Format(NamedTuple):
    """A report format: whether the start of a file looks like it, and how to read the file."""

    name: str
    claims: Callable[[str], bool]
    read: Callable[[Source], list[Report]]
    is_xml: bool = False
    standalone: bool = False
    """Each file is a run of an eval by itself, never a shard."""
    suffix: str | None = None
    """A file whose name ends so has this format, unless its content is of another."""


def unshown(scope: str, failures: int) -> RunError:
    return RunError(scope, f"the report's summary counts {count(failures, 'failure')} that no test shows")


def whole_number(text: str | None) -> int:
    """A count in a summary. One that cannot be read says nothing."""
    return int(found[1]) if (found := re.fullmatch(r"\s*([0-9]{1,12})(?:\.0*)?\s*", text or "")) else 0


def milliseconds(seconds: str | None) -> float | None:
    """A time with a decimal point or comma. A bad one is unknown, and never loses the test."""
    try:
        return float((seconds or "").replace(",", ".")) * 1000
    except ValueError:
        return None


def numbered(name: str, occurrence: int) -> str:
    return name if occurrence == 1 else f"{name} #{occurrence}"


def unnumbered(name: str) -> str:
    return re.sub(r" #[0-9]+$", "", name)


def bounded(attempts: int) -> int:
    if attempts > limits.ATTEMPTS:
        raise ValueError(f"a test claims {attempts:,} retries, and the limit is {limits.ATTEMPTS:,}")
    return attempts


def failure_text(summary: str | None, detail: str | None = None) -> str | None:
    """A failure's summary and detail as one text, without saying the summary twice."""
    summary = (summary or "")[:RAW_MESSAGE_CHARS].strip()
    detail = (detail or "")[:RAW_MESSAGE_CHARS].strip()
    text = detail if summary in detail.partition("\n")[0] else f"{summary}\n{detail}".strip()
    return text[:RAW_MESSAGE_CHARS] or None


def status_from(word: str, spellings: dict[str, Status], test: str) -> Status:
    """A format's own word for a status as ours. An unknown word is refused, since it might be a failure."""
    try:
        return spellings[word.strip().lower()]
    except KeyError:
        raise ValueError(f"test {test!r} has the unknown status {word!r} (known: {', '.join(spellings)})") from None
