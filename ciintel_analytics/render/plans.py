"""A plan's totals, in words."""

import polars as pl

from ciintel_analytics.model.phrases import count
from ciintel_analytics.render.cells import duration


def about_plan(plan: pl.DataFrame, shards: int) -> list[str]:
    """What a whole plan selects, and the time that is expected of each shard."""
    chosen, whole_ms = plan.filter("selected"), float(plan["expected_ms"].sum())
    own_ms, is_timed = float(chosen["expected_ms"].sum()), plan["expected_ms"].count() > 0
    lines = [f"Selected {len(chosen):,} of {count(len(plan), 'test')}"]
    lines[0] += f", which take {duration(own_ms)} of {duration(whole_ms)}." if is_timed else ". None is timed."
    if len(chosen) < len(plan):
        lines.append("To see what such a budget would have missed, run `backtest --plans`.")
    totals = {
        shard: (tests, ms) for shard, tests, ms in chosen.group_by("shard").agg(pl.len(), pl.sum("expected_ms")).rows()
    }
    for shard in range(1, shards + 1) if shards > 1 else ():
        tests, ms = totals.get(shard, (0, 0))
        lines.append(f"Shard {shard}: {count(tests, 'test')}" + (f", {duration(ms)}" if is_timed else ""))
    return lines
