"""The workflow matrix that whichtests, or our own `select`, writes for Go."""

import re
from typing import NamedTuple

from msgspec import Struct

from ciintel_analytics.readers.source import Source, has_keys

_NAMES = re.compile(r"\^\((\w+(?:\|\w+)*)\)\(/\.\*\)\?\$")


class Entry(NamedTuple):
    package: str
    name: str
    repetitions: int


class _Row(Struct):
    package: str
    run_regex: str
    test_count: str | int = 1


class _Matrix(Struct):
    include: list[_Row]


def claims(head: str) -> bool:
    empty = re.fullmatch(r'\{\s*"include"\s*:\s*\[\s*\]\s*(,\s*"selected_test_count"\s*:\s*\d+\s*)?\}\s*', head)
    return bool(empty) or has_keys(head, "include", "package", "run_regex")


def read(source: Source) -> list[Entry]:
    """A coalesced row does not say which of its packages holds a name."""
    tests = []
    for row in source.json(_Matrix).include:
        names = _NAMES.fullmatch(row.run_regex)
        if not names:
            raise ValueError(f"run_regex {row.run_regex!r} is not a list of test names")
        if not re.fullmatch(r"\d{1,9}", str(row.test_count)):
            raise ValueError(f"test_count {row.test_count!r} is not a number of repetitions")
        tests += [Entry(row.package, name, int(row.test_count)) for name in names[1].split("|")]
    return tests
