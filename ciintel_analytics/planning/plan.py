"""A plan: the known tests, best first, with those that a budget selects and the shard of each."""

from typing import NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.command import FULL_HISTORY
from ciintel_analytics.model.errors import log
from ciintel_analytics.model.frames import SELECTIONS
from ciintel_analytics.model.plans import STRATEGY, Budget, Sharding
from ciintel_analytics.model.runs import content_id
from ciintel_analytics.model.shares import Share
from ciintel_analytics.planning import choosing, forced, homes, past, sharding, words
from ciintel_analytics.planning.chances import Lessons, with_chances
from ciintel_analytics.planning.change import Change, runs_all
from ciintel_analytics.planning.settled import settled

COLUMNS = ("classname", "name", "file", "chance", "expected_ms", "selected", "shard", "reason")


class Wanted(NamedTuple):
    suite: str
    variant: str | None
    budget: Budget | None
    sharding: Sharding
    whole_files: bool = False
    """The runner can be told only which files to run."""


class Plan(Struct, frozen=True):
    tests: pl.DataFrame
    """With `COLUMNS` and `test_id`. A new file is one row with no name."""
    plan_id: str
    """The same for every job that made the same choice and split."""
    wanted: Wanted
    change: Change
    homes: Share

    @property
    def left_out(self) -> int:
        return int((~self.tests["selected"]).sum())

    @property
    def share(self) -> Share:
        return sharding.share_of(self.tests, self.homes)

    def as_selection(self) -> pl.DataFrame:
        """Its rows for the table of selections."""
        facts = {"base_sha": self.change.base, "head_sha": self.change.head, "strategy": STRATEGY + self.plan_id}
        facts |= {"suite": self.wanted.suite, "variant": self.wanted.variant}
        rows = self.tests.filter("selected").drop_nulls("name")
        rows = rows.with_columns(
            package=pl.coalesce("package", "classname"),
            name=pl.coalesce("declared", "name"),
            import_path=pl.when(language="go").then("classname"),
            count=pl.lit(1, pl.Int32),
            **{key: pl.lit(value, pl.String) for key, value in facts.items()},
        )
        return rows.select(SELECTIONS.names())


def lessons_from(history: past.Past, tests: pl.DataFrame, has_paths: bool) -> Lessons:
    """`tests` are all that a later question may be about."""
    edits = history.changes.join(homes.held_in(tests, history.changes["path"].unique()), on="path")
    test_words = words.words_of_tests(tests if has_paths else tests.clear())
    return Lessons(
        history, test_words, words.words_of_changes(history.changes), edits.select("build", "test_key").unique()
    )


def make_plan(session: Session, wanted: Wanted, change: Change, checkout: Checkout) -> Plan:
    every = past.runs_of(session, wanted.suite)
    runs = settled(every, change, checkout) if wanted.sharding.shards > 1 else every
    paths = change.paths or ()
    known, tests = _tests_in(session, runs, wanted, change, checkout)
    tests = forced.with_forced(tests, forced.edited_among(known, paths, checkout), checkout.settings.golden)
    lessons = lessons_from(past.past_of(session, runs, every.join(runs, on="run_key", how="anti")), known, bool(paths))
    tests = choosing.ranked(with_chances(tests, lessons, pl.Series(paths, dtype=pl.String)))
    if len(tests) and wanted.budget and (why := _why_all(change, checkout)):
        log.warning("Every test runs, since %s. %s", *why)
        wanted, tests = wanted._replace(budget=None), tests.with_columns(reason=pl.lit(f"all run, since {why[0]}"))
    tests, plan_id = _decided(tests, session, wanted, change)
    places = sharding.homes_of(tests, wanted.sharding)

    # What follows may differ between jobs. It only adds tests, each in a shard that the rest has decided.
    if wanted.budget:
        tests = _with_own_failures(tests, session, every, change)
    if len(runs) < len(every):
        _, latest = _tests_in(session, every, wanted, change, checkout)
        tests = _with_new(tests, latest.join(known, on="test_key", how="anti", maintain_order="left"))
    tests = sharding.with_latecomers(_with_new(tests, forced.new_tests(tests, change, checkout)), places)
    return Plan(tests.with_columns(reason=pl.coalesce("forced", "reason")), plan_id, wanted, change, places)


def _tests_in(
    session: Session, runs: pl.DataFrame, wanted: Wanted, change: Change, checkout: Checkout
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tests that these runs know: as they are stored, and with their homes and times."""
    known = _existing(past.known_tests(session, runs, wanted.variant), change, checkout)
    tracked = checkout.tracked_files() if known["file"].has_nulls() else []
    return known, homes.with_times(homes.with_homes(known, tracked, wanted.whole_files))


def _decided(tests: pl.DataFrame, session: Session, wanted: Wanted, change: Change) -> tuple[pl.DataFrame, str]:
    """Add `selected` and `shard`, and give the plan's id. Shards follow a plan that was recorded for the same request.

    An id begins with a digest of the request, and ends with one of the answer.
    """
    asked = wanted._replace(sharding=wanted.sharding._replace(shard=None), variant=wanted.variant or "")
    request = content_id(asked, change.head, wanted.budget and change.paths)[:8]
    if wanted.sharding.shards > 1 and change.head:
        recorded = session.ask("recorded_plan", head=change.head, start=STRATEGY + request)
        if len(recorded):
            tests = tests.join(recorded.drop("strategy"), on="test_id", how="left", maintain_order="left")
            is_forced = pl.col("forced").is_not_null().any().over("unit") | (wanted.budget is None)
            return tests.with_columns(selected=pl.col("shard").is_not_null() | is_forced), recorded["strategy"][
                0
            ].removeprefix(STRATEGY)
    tests = sharding.with_split(tests.with_columns(selected=choosing.chosen(tests, wanted.budget)), wanted.sharding)
    split = tests.select(pl.concat_str("test_id", "shard").drop_nulls().sort().str.join()).item()
    return tests, request + content_id(split)[:8]


def _existing(known: pl.DataFrame, change: Change, checkout: Checkout) -> pl.DataFrame:
    """Less the tests of the files that the change deletes or moves."""
    if checkout.repo is None or change.is_given:
        return known
    gone = [path for path in change.paths or () if not (checkout.folders[-1] / path).exists()]
    if (held := homes.held_in(known, gone)).is_empty():
        return known
    staying = homes.held_in(known.join(held, on="test_key", how="semi"), set(checkout.tracked_files()) - set(gone))
    return known.join(held.join(staying, on="test_key", how="anti"), on="test_key", how="anti", maintain_order="left")


def _why_all(change: Change, checkout: Checkout) -> tuple[str, str] | None:
    """Why a budget cannot apply, and what to do about it."""
    if change.paths is None:
        return "git cannot tell which files changed", f"{FULL_HISTORY} Or give --base or --changed."
    path = runs_all(change.paths, checkout.settings.run_all_on)
    return (f"{path} changed", "`run_all_on` in ciintel.toml lists such files.") if path else None


def _with_own_failures(tests: pl.DataFrame, session: Session, runs: pl.DataFrame, change: Change) -> pl.DataFrame:
    """What failed in the branch's last run runs again, so that another push cannot shake a failure off."""
    own = runs.filter(~pl.col("mainline"), pl.col("branch").eq_missing(change.branch or ""))
    own = own.sort(pl.coalesce("started_at", "seen_at"), "run_order").unique("variant", keep="last")
    if own.is_empty():
        return tests
    red = session.query(
        "SELECT test_key FROM wanted_results WHERE status IN ('failed', 'error')", Scope(wanted_runs=own)
    )
    failed = pl.col("test_key").is_in(red["test_key"].implode()) & ~pl.col("broken")
    return tests.with_columns(
        selected=pl.col("selected") | failed.any().over("unit"),
        forced=pl.coalesce("forced", pl.when(failed).then(pl.lit("failed in this branch's last run"))),
    )


def _with_new(tests: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """New tests come first."""
    return pl.concat([new.with_columns(selected=True, forced=pl.lit("new")), tests], how="diagonal_relaxed")
