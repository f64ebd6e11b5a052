"""plan.json, which `run` leaves beside its reports where a budget left tests out."""

import polars as pl
from msgspec import Struct, json, structs

from ciintel_analytics.model.frames import SELECTIONS
from ciintel_analytics.readers.source import Source, has_keys

PLAN_FILE = "plan.json"


class _Test(Struct, omit_defaults=True):
    package: str
    name: str
    test_id: str | None = None
    shard: int | None = None
    language: str | None = None
    import_path: str | None = None


class _Plan(Struct):
    ciintel_plan: str
    """The strategy, which holds the plan's id."""
    base_sha: str | None
    head_sha: str | None
    suite: str
    variant: str | None
    tests: list[_Test]


def claims(head: str) -> bool:
    return has_keys(head, "ciintel_plan")


def read(source: Source) -> pl.DataFrame:
    """Its rows for the table of selections."""
    plan = source.json(_Plan)
    facts = {"strategy": plan.ciintel_plan, "count": 1} | structs.asdict(plan)
    return pl.DataFrame([facts | structs.asdict(test) for test in plan.tests], SELECTIONS)


def written(selection: pl.DataFrame) -> bytes:
    """The file for the rows of one plan."""
    facts = selection.select("strategy", "base_sha", "head_sha", "suite", "variant").row(0)
    tests = [_Test(*row) for row in selection.select(_Test.__struct_fields__).iter_rows()]
    strategy, base, head, suite, variant = facts
    return json.encode(_Plan(strategy, base, head, suite, variant, tests))
