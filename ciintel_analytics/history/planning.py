"""Planning which tests to run."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import polars as pl

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.filters import Filters
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.history.keeping import Keeping
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.plans import Allowance, Budget, Sharding
from ciintel_analytics.model.runs import DEFAULT_SUITE
lazy from ciintel_analytics.ingest.load import Load, Rows
lazy from ciintel_analytics.planning.change import change_in
lazy from ciintel_analytics.planning.plan import COLUMNS, Plan, Wanted, make_plan, next_recording
lazy from ciintel_analytics.store.ingest import ingest

Paths = Sequence[str | os.PathLike[str]] | str | Path


class Planning(Keeping):
    """The method of `History` that plans."""

    def plan(
        self,
        *,
        changed: Paths | None = None,
        budget: Allowance | None = None,
        shards: int | None = None,
        shard: int | None = None,
        by: Literal["file", "test"] = "file",
        base: str | None = None,
        record: bool = False,
        suite: str | None = None,
        variant: str | None = None,
    ) -> pl.DataFrame:
        """Which tests is this change likeliest to break, for their time? They come best first.

        The columns are classname, name, file, chance, expected_ms, selected, shard and reason. `changed` replaces
        the files that git gives. `budget` is a share such as "25%" or a time such as "10m". With `shard`, only that
        one's tests are given. `record` stores the plan, so that the gate expects only its tests.
        """
        allowed, sharding = None if budget is None else Budget.of(budget), Sharding.of(shards, by, shard)
        with self._place.open(checkout := self._place.checkout()) as session:
            filters.scope_of(session, Filters(suite))
            wanted = Wanted(suite or _only_suite(session), variant, allowed, sharding)
            plan = planned(session, wanted, changed, base, checkout)
            recording = next_recording(session, plan) if record else None
        if record and plan.change.head is None:
            raise CiintelError("--record keeps a plan under its commit, and there is none here. Give --repo.")
        if recording:
            load = Load(rows=(Rows("selections", plan.as_selection(recording)),))
            self._place.add(lambda store: ingest(store, load, checkout))
        return (plan.tests.filter(shard=shard) if shard else plan.tests).select(COLUMNS)


def planned(session: Session, wanted: Wanted, changed: Paths | None, base: str | None, checkout: Checkout) -> Plan:
    change = change_in(checkout, [changed] if isinstance(changed, str | Path) else changed, base)
    if changed is None and checkout.repo is None and wanted.budget:
        log.warning("There is no git repository here, so the plan knows no changed file. See --changed.")
    plan = make_plan(session, wanted, change, checkout)
    variants = session.database.column("SELECT DISTINCT variant FROM run_facts WHERE suite = $s", {"s": wanted.suite})
    if not plan.tests["test_id"].count():
        log.warning("The history knows no test of the suite %s, so every test counts as new.", wanted.suite)
    elif wanted.variant and wanted.variant not in variants:
        log.warning("The variant %s has no history, so that of %s stands in.", wanted.variant, listed(variants))
    return plan


def _only_suite(session: Session) -> str:
    suites = session.database.column("SELECT DISTINCT suite FROM run_facts") or [DEFAULT_SUITE]
    if len(suites) > 1 and DEFAULT_SUITE not in suites:
        raise CiintelError(f"A plan is for one suite. Give --suite, as one of {listed(suites)}.")
    return str(suites[0]) if len(suites) == 1 else DEFAULT_SUITE
