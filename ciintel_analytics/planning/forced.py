"""The tests that run whatever the budget: edited, golden and still failing ones."""

import re
from contextlib import suppress

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.patterns import matching, patterns_of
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
    """Select what has failed on this branch until it passes there, so that another push cannot shake a failure off."""
    own = runs.filter(~pl.col("mainline"), pl.col("branch").eq_missing(change.branch or ""))
    own = own.sort(STARTED, "run_order").with_columns(run_order=pl.int_range(pl.len()))
    own = own.filter(pl.int_range(pl.len(), 0, -1).over("variant") <= thresholds.KNOWN_RUNS)
    failing = pl.col("broken") & change.is_base_build
    if len(own):
        red = session.ask("still_failing", Scope(wanted_runs=own))["test_key"]
        failing |= pl.col("test_key").is_in(red.implode()) & ~pl.col("broken")
    return tests.with_columns(
        selected=pl.col("selected") | failing.any().over("unit"),
        forced=pl.coalesce("forced", pl.when(failing).then(pl.lit("failed when it last ran on this branch"))),
    )
