"""What we need to know of a test runner."""

from collections.abc import Callable, Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Protocol

from ciintel_analytics.model.shares import Share


class Named(NamedTuple):
    """A test as reports name it."""

    classname: str
    name: str
    file: str | None


class SkipList(NamedTuple):
    text: str
    left_out: set[str]
    """The tests that cannot be skipped without skipping another one too."""


class Job(NamedTuple):
    command: Sequence[str]
    folder: Path
    """Where its reports go."""
    scratch: Path
    share: Share | None
    """None is every test."""
    runs_to_end: bool
    """A failure may be forgiven later, so the runner must not stop at it."""


class Ending(NamedTuple):
    exit_code: int
    fault: str | None = None
    """A failure that belongs to no test, and that the report does not show."""
    had_nothing: bool = False
    """None of the tests that it found is this job's."""


class Driver(Protocol):
    """One job's calls of a runner."""

    def __init__(self, job: Job) -> None: ...

    def first(self) -> Ending:
        """Run the job's share."""

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        """Run these tests again, with their reports in a new folder. None, after a note, if it cannot."""


class Runner(NamedTuple):
    name: str
    driver: type[Driver]
    programs: Collection[str] = ()
    """The words in a command that call it."""
    skip: Callable[[Sequence[Named], Sequence[Named], Sequence[str]], SkipList] | None = None
    """The arguments that skip the first tests, and none of the second. The third are the project's files."""
    failing_codes: range = range(1, 2)
    """Those with which it says that tests failed."""
    advice: str = ""
    """For when it leaves no report."""


LONGEST_PATTERN = 20_000
"""Characters of names in one argument. Escaped and encoded, they must fit Linux's 128 KiB."""


def program_of(word: str) -> str:
    return Path(word).name.partition("@")[0].removesuffix(".exe").removesuffix(".cmd")


def without(command: Sequence[str], flags: Sequence[str], switches: Sequence[str] = ()) -> list[str]:
    """The command less these flags and their values. A switch has a value only if that is a number or a truth."""
    values = {
        at
        for at, (flag, word) in enumerate(pairwise(command), 1)
        if flag in flags or (flag in switches and (word.isdecimal() or word in ("true", "false")))
    }
    return [
        word
        for at, word in enumerate(command)
        if at not in values and word.partition("=")[0] not in (*flags, *switches)
    ]


def worst(exit_codes: Sequence[int]) -> int:
    """Of several calls. Anything but 1, for failed tests, is worse than that."""
    return next((code for code in exit_codes if code not in (0, 1)), max(exit_codes))
