"""What a plan learns from: a suite's builds, the files that they changed, and what failed in them."""

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.frames import texts

KNOWN = pl.Schema(
    dict.fromkeys(("test_key", "lasting_key"), pl.Int32())
    | texts("test_id", "classname", "name", "file", "title")
    | {"golden": pl.Boolean(), "skipped": pl.Boolean(), "median_ms": pl.Float64(), "missed": pl.Boolean()}
)
"""The columns of answers/plan_tests.sql."""
STARTED = pl.coalesce("started_at", "seen_at")


class Past(Struct, frozen=True):
    """Builds are numbered in order, and each frame has that number as `build`."""

    runs: pl.DataFrame
    """Rows of answers/plan_runs.sql."""
    failures: pl.DataFrame
    """With lasting_key, began, flake, streak, broken_in and fixed_in."""
    changes: pl.DataFrame
    """With path."""
    arrivals: pl.DataFrame
    """With lasting_key."""

    def only(self, runs: pl.DataFrame) -> Past:
        """As it was known from some of its runs."""
        known = runs["build"].unique().implode()
        had, later = pl.col("build").is_in(known), pl.col("broken_in", "fixed_in")
        return replace(
            self,
            runs=runs,
            failures=self.failures.filter(had).with_columns(pl.when(later.is_in(known)).then(later)),
            changes=self.changes.filter(had),
            arrivals=self.arrivals.filter(had),
        )


def runs_of(session: Session, suite: str) -> pl.DataFrame:
    """A suite's runs on every branch. Where none is the default branch's, all of them make up the line."""
    runs = session.ask("plan_runs", Scope(suite, branch=EVERY_BRANCH))
    return runs.with_columns(mainline=pl.col("mainline") | ~pl.col("mainline").any())


def known_tests(session: Session, runs: pl.DataFrame, variant: str | None) -> pl.DataFrame:
    """The tests of the line's recent runs. Those of all variants stand in for a variant that has none."""
    line = runs.filter("mainline")
    line = line.filter(variant=variant) if variant is not None and variant in line["variant"] else line
    age = pl.int_range(pl.len() - 1, -1, -1).over("variant")
    whole_since = (~pl.col("thinned")).cum_sum(reverse=True).over("variant")
    # However long plans have thinned every run, the last whole one still tells of the tests that they left out.
    recent = line.with_columns(age=age).filter(
        (pl.col("age") < thresholds.KNOWN_RUNS) | (~pl.col("thinned") & (whole_since == 1))
    )
    if recent.is_empty():
        return KNOWN.to_frame()
    recent = recent.select("run_key", "variant", "age", "thinned", "tests")
    return session.ask("plan_tests", recent_runs=recent, gone_after=thresholds.RECENT_RUNS)


def past_of(session: Session, runs: pl.DataFrame, others: pl.DataFrame) -> Past:
    """The `others` are the suite's runs that must not count."""
    runs = runs.with_columns(build=pl.col("run_order").min().over("commit_sha", "run").rank("dense").cast(pl.Int32))
    scope = Scope(wanted_runs=runs.filter("mainline"), judged_ids=tuple(others["run_id"]))

    def build_of(key: str) -> pl.Expr:
        return pl.col(key).replace_strict(runs["run_key"], runs["build"], default=None, return_dtype=pl.Int32)

    failures = session.ask("plan_failures", scope, broken_runs=thresholds.SETTLED_BREAK_RUNS)
    changes = session.ask("plan_changes", learnt_runs=runs.select("run_key", "commit_sha"))
    return Past(
        runs,
        failures.with_columns(
            build=build_of("run_key"), broken_in=build_of("broken_key"), fixed_in=build_of("fixed_key")
        ).drop_nulls("build"),
        changes.select("path", build=build_of("run_key")).unique(),
        session.ask("plan_arrivals", scope).select("lasting_key", build=build_of("run_key")),
    )
