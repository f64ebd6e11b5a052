"""The frame of tests that a gate judges: what its rows mean, and what the team's settings add to them."""

import re
from collections import defaultdict

import polars as pl

from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.gate.verdict import IN_QUOTA
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.identity import LOAD_ERRORS
from ciintel_analytics.model.patterns import LABEL, covered_by, matching, quota_under

_PLACE = ("suite", "variant", "classname")
_FRAMING = re.compile(r"^(Failed|\s*(=== [A-Z]+|--- [A-Z]+:) .*)$", re.MULTILINE)
RED = pl.col("status").is_in(["failed", "error"]).fill_null(False)
WAS_RED = pl.col("baseline_status").is_in(["failed", "error"]).fill_null(False)
RAN = (pl.col("status") != "skipped").fill_null(False)
HAD_RUN = (pl.col("baseline_status") != "skipped").fill_null(False)
IS_MADE_UP = (pl.col("classname") == LOAD_ERRORS) & (pl.col("passes").fill_null(0) == 0)
"""pytest reports a module that did not load as a test, which never passes."""
PASSED_TRIALS = pl.col("trials") - pl.col("failed_trials")
MOSTLY_REPEATED = (pl.col("past_trials") > pl.col("own_runs")).mean() > 0.5
"""Whether most of the tests have had several trials in a run of the base."""
_ALL_TRIALS = pl.col("trials") + pl.col("skipped_trials")
PASSES_ENOUGH = (RAN & (pl.col("quota").fill_null(1) - 1e-9 <= PASSED_TRIALS / _ALL_TRIALS)).fill_null(False)
"""What a golden test must do. Its skipped trials count as not passed."""
MEETS_QUOTA = RED & PASSES_ENOUGH


def with_golden(tests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Apply the golden patterns. A baseline gets them too, so that a test stays golden when a change moves it."""
    return tests.with_columns(golden=pl.col("golden").fill_null(False) | matching(rules.golden_patterns))


def marked(tests: pl.DataFrame, rules: Rules, several_series: bool) -> pl.DataFrame:
    """Add each test's `id`, golden patterns, `quota`, and `muted`: the text of its quarantine entry."""
    series = pl.format(" [{}]", pl.concat_str("suite", "variant", separator=" ").str.strip_chars())
    tests = with_golden(tests, rules).with_columns(
        quota=pl.max_horizontal(quota_under(rules.settings.golden), quota_under(rules.inherited)),
        id=LABEL + series if several_series else LABEL,
        muted=pl.lit(None, pl.String),
    )
    if entries := [entry for entry in rules.settings.quarantine if not entry.expired]:
        some = tests.with_row_index("row").filter(matching(entry.test for entry in entries) & ~pl.col("golden"))
        muted = tests["muted"]
        for entry in entries:
            rows = some.filter(covered_by(entry))["row"]
            muted = muted.scatter(rows, f"until {entry.expires}: {entry.reason}") if len(rows) else muted
        tests = _with_muted_parents(tests.with_columns(muted))
    return tests.sort("id", "test_id")


def _with_muted_parents(tests: pl.DataFrame) -> pl.DataFrame:
    """Go fails every parent of a failed subtest. One that has no complaint of its own is muted with its subtests."""
    is_go = pl.col("name").str.contains(r"^(Test|Fuzz)[^a-z]")
    red = tests.with_row_index("row").filter(RED & is_go)
    muted = tests["muted"]
    failed_below: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    deepest_first = red.sort(pl.col("name").str.len_chars(), descending=True)
    for row, *where, name, reason, golden, message in deepest_first.select(
        "row", *_PLACE, "name", "muted", "golden", "message"
    ).rows():
        below = failed_below[*where, name]
        if not reason and not golden and below and all(below) and not _FRAMING.sub("", message or "").strip():
            reason = (
                f"only through a quarantined subtest, {below[0].removeprefix('only through a quarantined subtest, ')}"
            )
            muted = muted.scatter(row, reason)
        for end in (at for at, letter in enumerate(name) if letter == "/"):
            failed_below[*where, name[:end]].append(reason)
    return tests.with_columns(muted)


def by_quota(tests: pl.DataFrame) -> pl.DataFrame:
    """Labelled tests, in which a quota has the last word on its task."""
    percent = (pl.col("quota") * 100).round(6).cast(pl.String).str.strip_suffix(".0")
    words = pl.format("passed {} of {} trials, and its quota is {}%", PASSED_TRIALS, _ALL_TRIALS, percent)
    return tests.with_columns(
        label=pl.when(MEETS_QUOTA).then(pl.lit(IN_QUOTA)).otherwise("label"),
        evidence=pl.when(RED & (pl.col("quota") < 1)).then(words).otherwise("evidence"),
        blocks=pl.col("blocks") & ~MEETS_QUOTA,
    )


def unmuted(tests: pl.DataFrame, label: str) -> pl.DataFrame:
    """The tests that count towards the pass rates."""
    counted = tests.filter(pl.col("muted").is_null())
    if not counted.select(RAN.any()).item():
        raise CiintelError(f"{label}: every executed test is quarantined, so there is nothing to judge.")
    return counted
