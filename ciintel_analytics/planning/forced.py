"""The tests that run whatever the budget: edited, golden and still failing ones."""

import re
from contextlib import suppress

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.gate.completeness import FAMILY
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import log
from ciintel_analytics.model.identity import LOAD_ERRORS
from ciintel_analytics.model.patterns import in_modules, matching, patterns_of
from ciintel_analytics.model.settings import Golden
from ciintel_analytics.planning.change import Change
from ciintel_analytics.planning.declared import unmatched_files
from ciintel_analytics.planning.homes import GO_TEST, held_in
from ciintel_analytics.planning.past import STARTED


def with_forced(tests: pl.DataFrame, edited: pl.Series, golden: Golden) -> pl.DataFrame:
    """Add `edited`, and why a test is `forced`."""
    is_edited = pl.col("test_key").is_in(edited.implode())
    is_golden = pl.col("golden") | matching(patterns_of(golden))
    return tests.with_columns(
        edited=is_edited, forced=pl.when(is_edited).then(pl.lit("edited")).when(is_golden).then(pl.lit("golden"))
    )


def edited_among(tests: pl.DataFrame, paths: tuple[str, ...], checkout: Checkout) -> pl.Series:
    """The keys of the tests in changed files. Go names only the package, so there the files' own text decides."""
    held = held_in(tests, paths).join(tests.select("test_key", function=GO_TEST), on="test_key")
    root, untouched = checkout.folders[-1], [held.clear()]
    for (path,), rows in held.filter(pl.col("path").str.ends_with("_test.go")).group_by("path"):
        with suppress(OSError, ValueError):
            beside = (root / str(path)).parent.glob("*_test.go")
            others = (
                file.read_text("utf-8", "replace") for file in beside if file.relative_to(root).as_posix() not in paths
            )
            names = {name for text in others for name in re.findall(r"(?m)^func (\w+)", text)}
            untouched.append(rows.filter(pl.col("function").is_in(names)))
    return held.join(pl.concat(untouched), on=["test_key", "path"], how="anti")["test_key"]


def with_unplaced(tests: pl.DataFrame, change: Change, checkout: Checkout) -> pl.DataFrame:
    """An edited test file that holds no known test may hold any of those whose file is unknown."""
    files = unmatched_files(tests, change, checkout) if checkout.repo and change.base else []
    if not (edited := next((path for path in files if checkout.read(change.base or "", path) is not None), None)):
        return tests
    is_unplaced = pl.col("file").is_null() & GO_TEST.is_null()
    why = pl.lit(f"its report names no file, so it may be in {edited}")
    return tests.with_columns(forced=pl.coalesce("forced", pl.when(is_unplaced).then(why)))


def with_failing(tests: pl.DataFrame, session: Session, runs: pl.DataFrame, change: Change) -> pl.DataFrame:
    """Select what has failed on this branch until it passes there, so that another push cannot shake a failure off.

    A case that the plan does not know stands for its whole test, and a module that did not load for all of its own.
    """
    if change.is_base_build:
        own = runs.filter("mainline", ~pl.col("later"))
    else:
        own = runs.filter(~pl.col("mainline"), pl.col("branch").eq_missing(change.branch or "")).sort(
            STARTED, "run_order"
        )
    own = own.with_columns(run_order=pl.int_range(pl.len()))
    if (own := own.filter(pl.int_range(pl.len(), 0, -1).over("variant") <= thresholds.KNOWN_RUNS)).is_empty():
        return tests
    red = session.ask("still_failing", Scope(wanted_runs=own), line_aliases=session.query("SELECT * FROM aliases"))
    unknown, family = red.join(tests, on="lasting_key", how="anti"), pl.concat_str("classname", FAMILY, separator="\0")
    failing = pl.col("lasting_key").is_in(red["lasting_key"].implode())
    failing |= family.is_in(unknown.select(family).to_series().implode())
    if not change.is_base_build:
        failing = (failing | in_modules(red.filter(classname=LOAD_ERRORS)["name"])) & ~pl.col("broken")
    return _with_reason(tests, failing, "failed when it last ran on this branch")


def with_unloaded(tests: pl.DataFrame, session: Session, runs: pl.DataFrame) -> pl.DataFrame:
    """Select everything where a run error cut the base's last run short, since only a full run shows that mended."""
    usual = pl.col("tests").tail(thresholds.KNOWN_RUNS).max().over("variant")
    last = runs.filter("mainline", ~pl.col("later")).with_columns(usual=usual).unique("variant", keep="last")
    cut_short = last.filter(pl.col("tests") < pl.col("usual"))
    if cut_short.is_empty() or session.ask("run_errors", Scope(wanted_runs=cut_short)).is_empty():
        return tests
    log.warning("Every test runs, since a run error cut the base's last run short.")
    return _with_reason(tests, ~pl.col("selected"), "the base's last run was cut short")


def _with_reason(tests: pl.DataFrame, is_needed: pl.Expr, why: str) -> pl.DataFrame:
    return tests.with_columns(
        selected=pl.col("selected") | is_needed.any().over("unit"),
        forced=pl.coalesce("forced", pl.when(is_needed).then(pl.lit(why))),
    )
