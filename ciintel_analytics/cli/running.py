"""The `plan` and `run` commands."""

import sys
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from ciintel_analytics.cli.options import (
    Db,
    Engine,
    Format,
    Limit,
    Repo,
    Suite,
    Variant,
    VerdictFormat,
    open_history,
    pair,
)
lazy from ciintel_analytics.cli.gate import show_verdict
lazy from ciintel_analytics.cli.output import show_plan
lazy from ciintel_analytics.model.plans import Sharding
lazy from ciintel_analytics.render.text import printable

_Budget = Annotated[
    str | None, Option(metavar="SHARE|TIME", help="A share of the suite's time, such as 25%, or a time, such as 10m.")
]
_Shards = Annotated[int | None, Option(metavar="N", help="How many jobs share the tests.")]
_Shard = Annotated[int | None, Option(metavar="K", help="Only this one of them, from 1.")]
_By = Annotated[Literal["file", "test"], Option(case_sensitive=False, help="What stays together in one shard.")]
_Changed = Annotated[
    list[str] | None, Option(metavar="PATH", help="A changed file, instead of those that git gives. Repeatable.")
]
_Base = Annotated[
    str | None, Option(metavar="REF", help="What the change forks from. Else CI's base, else the default branch.")
]


def plan(
    budget: _Budget = None,
    shards: _Shards = None,
    shard: _Shard = None,
    by: _By = "file",
    changed: _Changed = None,
    base: _Base = None,
    record: Annotated[
        bool, Option("--record", help="Store the plan, so that the gate expects only its tests.")
    ] = False,
    suite: Suite = None,
    variant: Variant = None,
    limit: Limit = None,
    format: Format = "table",
    db: Db = None,
    repo: Repo = ".",
    engine: Engine = "duckdb",
) -> None:
    """Which tests is this change likeliest to break, for their time, and in which shard?"""
    sharding = Sharding.of(shards, by, shard)
    rows = open_history(db, repo, engine).plan(
        changed=changed, budget=budget, shards=shards, by=by, base=base, record=record, suite=suite, variant=variant
    )
    show_plan(rows, sharding, format, limit)


def run(
    command: Annotated[list[str], Argument(metavar="-- COMMAND", help="What runs the tests, such as: -- pytest tests")],
    budget: _Budget = None,
    shards: _Shards = None,
    shard: _Shard = None,
    by: _By = "file",
    retries: Annotated[int, Option(metavar="R", help="How often a failed test may run again.")] = 0,
    reports: Annotated[str | None, Option(metavar="FOLDER", help="For the reports. Default ciintel-reports.")] = None,
    gate: Annotated[bool, Option("--gate", help="End with the gate's verdict.")] = False,
    gate_later: Annotated[
        bool, Option("--gate-later", help="Exit 0 on failed tests, which a later job judges.")
    ] = False,
    runner: Annotated[
        str | None,
        Option(metavar="NAME", help="pytest, go, jest, vitest or template, if the command does not show it."),
    ] = None,
    changed: _Changed = None,
    base: _Base = None,
    suite: Suite = None,
    variant: Variant = None,
    metadata: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="A key for run.json. Repeatable.")] = None,
    format: VerdictFormat = "human",
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Run the tests of a plan, and then again those that failed.

    It knows pytest, go test, Jest and Vitest. For another runner, write {report}, {files:GLOB} and {name} in the
    command. Exit 0 if every test ends up passing, 1 if not, and 3 if the tests could not be run.
    """
    ran = open_history(db, repo).run(
        command,
        budget=budget,
        shards=shards,
        shard=shard,
        by=by,
        retries=retries,
        reports=reports,
        gate=gate,
        gate_later=gate_later,
        runner=runner,
        changed=changed,
        base=base,
        suite=suite,
        variant=variant,
        metadata=dict(map(pair, metadata or ())),
    )
    print(printable(f"\n{ran!r}"), file=sys.stderr)
    if ran.gate is not None:
        show_verdict(ran.gate, format)
    raise Exit(ran.exit_code)
