"""The commands that list rows."""

import sys
from typing import Annotated, Literal

from typer import Argument, Option

from ciintel_analytics.cli.options import (
    Db,
    Format,
    Golden,
    Ignore,
    Limit,
    Owner,
    PassScore,
    Repo,
    Scorer,
    listing,
    open_history,
)
lazy from ciintel_analytics.cli.output import show

_ByGrader = Annotated[bool, Option("--by-grader", help="A row for each of an eval's graders.")]


@listing
def runs() -> None:
    """What is stored?"""


@listing
def test(name: Annotated[str, Argument(help="A test's name, or part of it.")]) -> None:
    """What happened to this test?"""


@listing
def compare(
    runs: Annotated[list[str], Argument(help="Two or more files, folders, stored runs or variants.")],
    summary: Annotated[bool, Option("--summary", help="Only the paired differences, with intervals.")] = False,
    by_grader: _ByGrader = False,
    ignore: Ignore = None,
    scorer: Scorer = None,
    pass_score: PassScore = None,
) -> None:
    """How do these runs differ, test by test?"""


@listing
def trend(
    by: Literal["run", "commit", "day", "week"] = "run",
    by_grader: _ByGrader = False,
    test: Annotated[str | None, Option(metavar="NAME", help="Only the tests with this name, or part of one.")] = None,
) -> None:
    """Pass rate, flake rate, score and duration over time."""


@listing
def golden(golden: Golden = None, owner: Owner = None) -> None:
    """Which golden tasks fail, since when, and how often?"""


@listing
def flaky(owner: Owner = None) -> None:
    """Which tests are flaky now?"""


@listing
def regressions(
    all: Annotated[bool, Option("--all", help="Add those that were fixed.")] = False,
    by: Literal["test", "commit"] = "test",
    owner: Owner = None,
) -> None:
    """What is broken or has got worse, and by which commit?"""


@listing
def incidents() -> None:
    """When did a shifting crowd of tests fail and heal?"""


@listing
def slowdowns(
    min_ratio: Annotated[float, Option(metavar="X", help="The smallest step to report.")] = 1.3, owner: Owner = None
) -> None:
    """What got slower, and where?"""


@listing
def failures(owner: Owner = None) -> None:
    """Which few causes are behind the many failures?"""


@listing
def reliability(
    by: Annotated[
        Literal["k", "test", "variant"], Option(help="pass@k and pass^k, each task's passes, or the variants ranked.")
    ] = "k",
    drop: Annotated[str, Option(metavar="SHARE", help="Say how many trials would show this drop in pass rate.")] = "5%",
) -> None:
    """How reliably does an eval pass its trials?"""


@listing
def selection() -> None:
    """Did selection save time, and what did it miss?"""


def sql(
    query: Annotated[str, Argument(help="One SELECT, or - to read it from stdin.")],
    limit: Limit = None,
    format: Format = "table",
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Anything else, read-only."""
    rows = open_history(db, repo).sql(sys.stdin.read() if query == "-" else query)
    show(rows.head(limit or len(rows)), None, format, limit)
