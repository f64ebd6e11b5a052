"""What we need to know of a test runner."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Named(NamedTuple):
    """A test as reports name it."""

    classname: str
    name: str
    file: str | None


class SkipList(NamedTuple):
    text: str
    left_out: set[str]
    """The tests that cannot be skipped without skipping another one too."""


class Runner(NamedTuple):
    name: str
    skip: Callable[[Sequence[Named], Sequence[Named], Sequence[str]], SkipList]
    """The arguments that skip the first tests, and none of the second. The third are the project's files."""
