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
    left = (budget.ms or (budget.share or 0) * float(units["cost"].sum())) * (1 + 1e-9)
    taken = []
    for cost, is_forced in units.select("cost", "forced").iter_rows():
        taken.append(is_forced or cost <= left)
        left -= cost * taken[-1]
    taken[0] |= not any(taken)  # a run of nothing shows nothing
    return tests["unit"].is_in(units["unit"].filter(taken).implode())
