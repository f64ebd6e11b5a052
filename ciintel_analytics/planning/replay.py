"""Replay plans over the stored history, making each only from the builds before it."""

from collections.abc import Sequence

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.plans import Budget
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.planning import choosing, forced, homes, past
from ciintel_analytics.planning.chances import Lessons, with_chances
from ciintel_analytics.planning.change import runs_all
from ciintel_analytics.planning.plan import lessons_from

USUAL_BUDGETS = ("1%", "2%", "5%", "10%", "25%", "50%", "75%")
_RUNS = pl.Schema(
    {"run_key": pl.Int32(), "build": pl.Int32(), "budget": pl.String(), "nth": pl.Int32()}
    | {"failed_keys": pl.List(pl.Int32), "caught_keys": pl.List(pl.Int32)}
    | dict.fromkeys(("chosen_cost", "cost", "first_place"), pl.Float64())
)


def replay(
    session: Session, scope: Scope, budgets: Sequence[Budget], checkout: Checkout, limit: int | None, progress: Progress
) -> pl.DataFrame:
    """The rows of answers/backtest_plans.sql. A build that broke nothing has nothing to catch, and is left out."""
    wanted = session.query("FROM wanted_runs", Scope(scope.suite, scope.variant, scope.branch or EVERY_BRANCH))
    wanted = wanted.filter(pl.col("started_at") >= scope.since) if scope.since else wanted
    rows: list[tuple[object, ...]] = []
    for suite in wanted["suite"].unique().sort():
        runs = past.runs_of(session, suite)
        history = past.past_of(session, runs, runs.clear())
        tests = session.query("FROM test_facts")
        lessons = lessons_from(history, tests, len(history.changes) > 0)
        replayed = history.runs.join(wanted, on="run_key", how="semi", maintain_order="left")
        newest = replayed["build"].unique().sort().tail(limit or len(replayed))
        failing = replayed.filter(pl.col("build").is_in(newest.implode())).join(_breaks(history), on="run_key")
        for done, run in enumerate(failing.sort("run_order").iter_slices(1)):
            progress("Replaying plans", done, len(failing))
            rows += _replayed(session, lessons, run, budgets, checkout)
    return session.ask("backtest_plans", replayed=pl.DataFrame(rows, _RUNS, orient="row"))


def _breaks(history: past.Past) -> pl.DataFrame:
    """Each run's new failures, less the brief ones of a test that has been seen both to pass and fail on a commit."""
    is_brief = pl.col("streak").fill_null(1) < thresholds.LASTING_RUNS
    is_flake = pl.col("flake") | (is_brief & pl.col("flake").any().over("lasting_key"))
    return history.failures.filter("began", ~is_flake).group_by("run_key").agg(failed_keys="lasting_key")


def _replayed(
    session: Session, lessons: Lessons, run: pl.DataFrame, budgets: Sequence[Budget], checkout: Checkout
) -> list[tuple[object, ...]]:
    """A row for each budget. A test that no earlier run knew would have run as a new one."""
    history, build, failed = lessons.past, run["build"].item(), run["failed_keys"].item()
    in_time = pl.col("mainline") | past.STARTED.lt(run.select(past.STARTED).item())
    earlier = history.runs.filter(pl.col("build") < build, in_time)
    if (known := past.known_tests(session, earlier, run["variant"].item())).is_empty():
        return []
    paths = history.changes.filter(build=build)["path"].sort()
    tests = homes.with_times(homes.with_homes(known, (), whole_files=False))
    tests = forced.with_forced(tests, lessons.edits.filter(build=build)["test_key"], checkout.settings.golden)
    tests = choosing.ranked(with_chances(tests, lessons._replace(past=history.only(earlier)), paths))
    is_failed = tests["lasting_key"].is_in(failed.implode())
    first_place = (is_failed.arg_true()[0] + 1) / len(tests) if is_failed.sum() == len(failed) else 0
    runs_everything = runs_all(paths.to_list(), checkout.settings.run_all_on)
    rows: list[tuple[object, ...]] = []
    for nth, budget in enumerate(budgets):
        chosen = choosing.chosen(tests, None if runs_everything else budget)
        caught = failed.filter(~failed.is_in(tests["lasting_key"].filter(~chosen).implode()))
        costs = tests["cost"].filter(chosen).sum(), tests["cost"].sum()
        rows.append(
            (run["run_key"].item(), build, budget.text, nth, failed.to_list(), caught.to_list(), *costs, first_place)
        )
    return rows
