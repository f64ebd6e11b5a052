"""Replay the gate over the stored history, judging each build only by those before it.

Each build stands for a change on top of the one before, as a required check meets it.
So does a second build of a commit.
"""

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.sides import stored_side
from ciintel_analytics.gate.base import Base
from ciintel_analytics.gate.build import Request, judge_build
from ciintel_analytics.gate.on_history import verdict_on
from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.store.database import Database

_VERDICTS = pl.Schema(
    {"build": pl.Int32(), "outcome": pl.String(), "blocking_tests": pl.List(pl.String), "reason": pl.String()}
)


def replay(
    session: Session,
    scope: Scope,
    checkout: Checkout,
    false_alarm_rate: float | None,
    limit: int | None,
    progress: Progress,
) -> pl.DataFrame:
    """The rows of answers/backtest.sql. A series' first build has nothing to be judged by, and is left out."""
    policy = checkout.settings.gate.overridden(false_alarm_rate=false_alarm_rate)
    request = Request(Rules(replace(checkout.settings, gate=policy)), checkout, scope.variant, suite=scope.suite or "")
    runs = session.query("FROM wanted_runs JOIN builds USING (run_key) ORDER BY run_order", scope)
    with_history = runs.filter(pl.col("build") > pl.col("build").min().over("suite", "variant"))
    chosen = runs.join(with_history, on="build", how="semi", maintain_order="left")
    chosen = chosen.filter(pl.col("started_at") >= scope.since) if scope.since else chosen
    builds = chosen.sort("build", maintain_order=True).partition_by("build")[-(limit or 0) :]
    rows: list[tuple[int, str, list[str], str | None]] = []
    for done, build in enumerate(builds):
        progress("Replaying builds", done, len(builds))
        number = build["build"][0]
        earlier = runs.filter(pl.col("build") < number, suite=build["suite"][0])
        base = Base(None, None, earlier, Scope(wanted_runs=earlier, evidence_until=build["started_at"][0]))
        side = replace(stored_side(session, build["run"][0], build), is_stored=False)
        try:
            side.check_executed()
            verdict = verdict_on(side, [judge_build(session, side, base, request, side)], request)
        except CiintelError as error:
            rows.append((number, "inconclusive", [], str(error)))
        else:
            blocking = verdict.failures.filter("blocks")["name"].unique(maintain_order=True).to_list()
            rows.append((number, verdict.outcome, blocking, next(iter(verdict.errors), None)))
    return session.ask("backtest", scope, verdicts=pl.DataFrame(rows, _VERDICTS, orient="row"))


def summary(replayed: pl.DataFrame) -> pl.DataFrame:
    with Database() as database:
        return Session(database).ask("backtest_summary", replayed=replayed)
