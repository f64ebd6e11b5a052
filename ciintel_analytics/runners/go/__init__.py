"""go test."""

import re
from collections.abc import Sequence

import polars as pl

from ciintel_analytics.runners.go.driver import Driver
from ciintel_analytics.runners.runner import Named, Runner, SkipList

_TEST = re.compile(r"(Test|Fuzz|Example)\w*(/.*)?")


def _skip(skipped: Sequence[Named], others: Sequence[Named], paths: Sequence[str]) -> SkipList:
    """-skip goes by name, in every package."""
    names = {test.name for test in skipped if _TEST.fullmatch(test.name)}
    shared = names & {test.name for test in others}
    patterns = ["/".join(f"^{pl.escape_regex(step)}$" for step in name.split("/")) for name in sorted(names - shared)]
    return SkipList(("|".join(patterns) or "^$") + "\n", shared)


RUNNER = Runner("go", Driver, (), _skip)
