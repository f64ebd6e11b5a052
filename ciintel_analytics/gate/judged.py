"""The frame of tests that a gate judges: what its rows mean, and what the team's settings add to them."""

import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.patterns import LABEL, covered_by, matching
from ciintel_analytics.model.settings import Settings

RED = pl.col("status").is_in(["failed", "error"]).fill_null(False)
WAS_RED = pl.col("baseline_status").is_in(["failed", "error"]).fill_null(False)
RAN = (pl.col("status") != "skipped").fill_null(False)
HAD_RUN = (pl.col("baseline_status") != "skipped").fill_null(False)


def marked(tests: pl.DataFrame, settings: Settings, several_series: bool) -> pl.DataFrame:
    """Add each test's `id`, golden patterns, and `muted`: the text of its quarantine entry."""
    series = pl.format(" [{}]", pl.concat_str("suite", "variant", separator=" ").str.strip_chars())
    tests = tests.with_columns(
        id=LABEL + series if several_series else LABEL,
        golden=pl.col("golden").fill_null(False) | matching(settings.golden),
        muted=pl.lit(None, pl.String),
    )
    if entries := [entry for entry in settings.quarantine if not entry.expired]:
        some = tests.with_row_index("row").filter(matching(entry.test for entry in entries) & ~pl.col("golden"))
        muted = tests["muted"]
        for entry in entries:
            rows = some.filter(covered_by(entry))["row"]
            muted = muted.scatter(rows, f"until {entry.expires}: {entry.reason}") if len(rows) else muted
        tests = tests.with_columns(muted)
    return tests.sort("id", "test_id")


def unmuted(tests: pl.DataFrame, label: str) -> pl.DataFrame:
    """The tests that count towards the pass rates."""
    counted = tests.filter(pl.col("muted").is_null())
    if not counted.select(RAN.any()).item():
        raise CiintelError(f"{label}: every executed test is quarantined, so there is nothing to judge.")
    return counted
