"""How a run of the tests ended, and a plan, in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.model.phrases import count, listed, paragraphs
from ciintel_analytics.render.cells import duration
from ciintel_analytics.render.text import one_line

if TYPE_CHECKING:
    from ciintel_analytics.render.gate_report import GateReport

RESULTS = pl.Schema(
    {**dict.fromkeys(("classname", "name", "file", "status"), pl.String()), "flaky": pl.Boolean()}
    | {"attempts": pl.Int64(), "duration_ms": pl.Float64(), "message": pl.String()}
)


@dataclass(frozen=True, repr=False)
class Ran:
    """What `run` did. It is true where its `exit_code` is 0."""

    exit_code: int
    reports: str
    """The folder."""
    results: pl.DataFrame = field(compare=False)
    """A row for each test, with the columns of `RESULTS`."""
    run_errors: Sequence[str]
    retried: int
    """How many tests were run again."""
    left_out: int
    """How many the plan left to no shard."""
    runner_exit_code: int
    """That of its last call."""
    wall_ms: int
    gate: "GateReport | None" = None

    def __bool__(self) -> bool:
        return self.exit_code == 0

    def __repr__(self) -> str:
        red = pl.col("status").is_in(["failed", "error"])
        failed, flaky = (
            self.results.filter(which).select(LABEL).to_series() for which in (red, ~red & pl.col("flaky"))
        )
        statuses = dict(self.results["status"].value_counts().iter_rows())
        counts = {"passed": statuses.get("passed"), "failed": len(failed), "skipped": statuses.get("skipped")}
        counts["left out by the plan"] = self.left_out
        said = ", ".join(f"{number:,} {word}" for word, number in counts.items() if number) or "No test ran"
        lines = [f"{said} in {duration(self.wall_ms)}. The reports are in {self.reports}."]
        lines += [f"Passed on a retry: {listed(flaky, 10)}."] * bool(len(flaky))
        lines += [f"Failed: {listed(failed, 10)}."] * bool(len(failed))
        lines += [f"Run error: {error[:300].rstrip('.')}." for error in self.run_errors[:10]]
        return "\n".join(map(one_line, lines))

    def _repr_html_(self) -> str:
        return paragraphs(repr(self)) + (self.gate._repr_html_() if self.gate is not None else "")


def about_plan(plan: pl.DataFrame, shards: int) -> list[str]:
    """What a whole plan selects, and the time that is expected of each shard."""
    chosen, whole_ms = plan.filter("selected"), float(plan["expected_ms"].sum())
    own_ms = float(chosen["expected_ms"].sum())
    lines = [f"Selected {len(chosen):,} of {count(len(plan), 'test')}"]
    lines[0] += f", which take {duration(own_ms)} of {duration(whole_ms)}." if whole_ms else ". None is timed."
    if len(chosen) < len(plan):
        lines.append("To see what such a budget would have missed, run `backtest --plans`.")
    totals = {
        shard: (tests, ms) for shard, tests, ms in chosen.group_by("shard").agg(pl.len(), pl.sum("expected_ms")).rows()
    }
    for shard in range(1, shards + 1) if shards > 1 else ():
        tests, ms = totals.get(shard, (0, 0))
        lines.append(f"Shard {shard}: {count(tests, 'test')}" + (f", {duration(ms)}" if whole_ms else ""))
    return lines
