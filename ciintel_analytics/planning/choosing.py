"""Which tests fit a budget?"""

import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.plans import Budget

WORTH = (pl.col("chance") / pl.col("cost")).round_sig_figs(9)


def ranked(tests: pl.DataFrame) -> pl.DataFrame:
    return tests.sort(WORTH, "test_id", descending=[True, False])


def chosen(tests: pl.DataFrame, budget: Budget | None) -> pl.Series:
    """Whether each ranked test runs. Those that are `forced` do, and then every unit that still fits, best first."""
    if budget is None or budget.share == 1 or tests.is_empty():
        return pl.repeat(True, len(tests), eager=True)
    if budget.ms is not None and tests["expected_ms"].has_nulls():
        raise CiintelError(f"--budget {budget.text} is a time, and no test is timed. Give a share, such as 25%.")
    units = tests.group_by("unit", maintain_order=True).agg(
        pl.col("chance", "cost").sum().round_sig_figs(9), forced=pl.col("forced").is_not_null().any()
    )
    units = units.sort("forced", WORTH, descending=True, maintain_order=True)
    allowed = (budget.ms or (budget.share or 0) * float(units["cost"].sum())) * (1 + 1e-9)
    left = allowed - float(units.filter("forced")["cost"].sum())
    taken = _filled(units, allowed)
    # Quick tests with small chances can crowd out one slow test that has more than all of them.
    passed_over = units.filter(~pl.col("unit").is_in(taken["unit"].implode()), pl.col("cost") <= left)
    if len(passed_over):
        likeliest = pl.col("unit") == passed_over.sort("chance", descending=True, maintain_order=True)["unit"][0]
        other = units.with_columns(forced=pl.col("forced") | likeliest).sort(
            "forced", descending=True, maintain_order=True
        )
        taken = max(taken, _filled(other, allowed), key=lambda some: round(float(some["chance"].sum()), 9))
    return tests["unit"].is_in((taken if len(taken) else units.head(1))["unit"].implode())  # an empty run shows nothing


def _filled(units: pl.DataFrame, left: float) -> pl.DataFrame:
    taken = []
    for cost, is_forced in units.select("cost", "forced").iter_rows():
        taken.append(is_forced or cost <= left)
        left -= cost * taken[-1]
    return units.filter(taken)
