"""A plan: the known tests, best first, with those that a budget selects and the shard of each."""

from typing import NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import log
from ciintel_analytics.model.frames import SELECTIONS
from ciintel_analytics.model.plans import RECORDING, STRATEGY, Budget, Sharding
from ciintel_analytics.model.runs import content_id
from ciintel_analytics.model.secrets import MASK
from ciintel_analytics.model.shares import Share
from ciintel_analytics.planning import choosing, declared, forced, homes, past, settled, sharding, words
from ciintel_analytics.planning.chances import Lessons, with_chances
from ciintel_analytics.planning.change import Change, runs_all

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

    def as_selection(self, recording: int | None = None) -> pl.DataFrame:
        """Its rows of selections: as the nth `recording` for its commit, or else as one job follows it."""
        strategy = STRATEGY + self.plan_id + (f"{RECORDING}{recording}" if recording else "")
        facts = {"base_sha": self.change.base, "head_sha": self.change.head, "strategy": strategy}
        facts |= {"suite": self.wanted.suite, "variant": self.wanted.variant}
        rows = self.tests.filter("selected").drop_nulls("name")
        if not recording:
            rows = rows.filter(pl.col("agreed") | (pl.col("shard") == self.homes.shard))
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
    every = settled.with_ancestry(past.runs_of(session, wanted.suite), checkout)
    runs = settled.settled(every, change) if wanted.sharding.shards > 1 else every
    paths, edits = change.paths or (), declared.declared_by(change, checkout)

    def tests_of(some: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Those that these runs know at the fork point: as they are stored, and with their homes and times."""
        known = past.known_tests(session, some.filter(~pl.col("later")), wanted.variant)
        known = declared.existing(known, edits, change, checkout)
        tracked = checkout.tracked_files() if known["file"].has_nulls() else []
        return known, homes.with_times(homes.with_homes(known, tracked, wanted.whole_files))

    known, tests = tests_of(runs)
    tests = forced.with_forced(tests, forced.edited_among(known, paths, checkout), checkout.settings.golden)
    tests = forced.with_unplaced(tests, change, checkout) if wanted.budget else tests
    lessons = lessons_from(past.past_of(session, runs, every.join(runs, on="run_key", how="anti")), known, bool(paths))
    tests = choosing.ranked(with_chances(tests, lessons, pl.Series(paths, dtype=pl.String)))
    if len(tests) and wanted.budget and (why := _why_all(change, checkout)):
        log.warning("Every test runs, since %s. %s", *why)
        wanted, tests = wanted._replace(budget=None), tests.with_columns(reason=pl.lit(f"all run, since {why[0]}"))
    tests, plan_id = _decided(tests, session, wanted, change)
    places = sharding.homes_of(tests, wanted.sharding)

    # What follows may differ between jobs. It only adds tests, each in a shard that the rest has decided.
    tests = _with_masked(tests.with_columns(agreed=pl.col("shard").is_not_null()))
    if wanted.budget:
        tests = forced.with_unloaded(forced.with_failing(tests, session, every, change), session, every)
    if len(runs) < len(every):
        tests = _with_new(tests, tests_of(every)[1].join(known, on="test_key", how="anti", maintain_order="left"))
    tests = sharding.with_latecomers(_with_new(tests, declared.new_tests(tests, edits, change, checkout)), places)
    return Plan(tests.with_columns(reason=pl.coalesce("forced", "reason")), plan_id, wanted, change, places)


def _decided(tests: pl.DataFrame, session: Session, wanted: Wanted, change: Change) -> tuple[pl.DataFrame, str]:
    """Add `selected` and `shard`, and give the plan's id. Shards follow a plan that was recorded for the same request.

    An id begins with a digest of the request, and ends with one of the answer.
    """
    asked = wanted._replace(sharding=wanted.sharding._replace(shard=None), variant=wanted.variant or "")
    request = content_id(asked, change.head, wanted.budget and change.paths)[:8]
    is_sharded = wanted.sharding.shards > 1
    where = {"heads": (change.head or "",), "request": request}
    if is_sharded and len(recorded := session.ask("recorded_plan", Scope(wanted.suite), **where)):
        tests = tests.join(recorded.drop("plan_id"), on="test_id", how="left", maintain_order="left")
        is_forced = pl.col("forced").is_not_null().any().over("unit") | (wanted.budget is None)
        return tests.with_columns(selected=pl.col("shard").is_not_null() | is_forced), recorded["plan_id"][0]
    tests = sharding.with_split(tests.with_columns(selected=choosing.chosen(tests, wanted.budget)), wanted.sharding)
    split = tests.select(pl.concat_str("test_id", "shard").drop_nulls().sort().str.join()).item()
    return tests, request + content_id(split)[:8]


def next_recording(session: Session, plan: Plan) -> int | None:
    """The number under which to record a plan. None if it is the one that counts already."""
    newest = "SELECT recording, plan_id FROM recorded_plans ORDER BY ALL DESC LIMIT 1"
    rows = session.query(newest, Scope(plan.wanted.suite), heads=(plan.change.head or "",)).rows()
    return next((None if plan_id == plan.plan_id else number + 1 for number, plan_id in rows), 1)


def _with_masked(tests: pl.DataFrame) -> pl.DataFrame:
    """A runner gives a test its real name, so one whose stored name has lost a secret is always new to it."""
    is_masked = pl.col("name").str.contains(MASK, literal=True) & (pl.col("unit") == pl.col("test_id"))
    return tests.with_columns(selected=pl.col("selected") | is_masked, shard=pl.when(~is_masked).then("shard"))


def _why_all(change: Change, checkout: Checkout) -> tuple[str, str] | None:
    """Why a budget cannot apply, and what to do about it."""
    if change.paths is None:
        remedy = "Fetch the base branch and the history back to it (in actions/checkout, set `fetch-depth: 0`)"
        return "git cannot tell which files changed", f"{remedy}, or give --base or --changed."
    if path := runs_all(change.paths, checkout.settings.run_all_on):
        return f"{path} changed", "`run_all_on` in ciintel.toml lists such files."
    return None


def _with_new(tests: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """New tests come first."""
    return pl.concat([new.with_columns(selected=True, forced=pl.lit("new")), tests], how="diagonal_relaxed")
