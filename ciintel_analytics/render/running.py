"""What `run` gives back: how the tests ended, as data and in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.model.phrases import listed, paragraphs
from ciintel_analytics.model.runs import FAILED_RUNNER
from ciintel_analytics.render.cells import duration
from ciintel_analytics.render.gate_report import GateReport
from ciintel_analytics.render.text import one_line
lazy from ciintel_analytics.runners.order import Done


@dataclass(frozen=True, repr=False)
class Ran:
    """What `run` did. It is true where its `exit_code` is 0."""

    exit_code: int
    reports: str
    """The folder."""
    results: pl.DataFrame = field(compare=False)
    """A row for each test, with classname, name, file, status, flaky, attempts, duration_ms and message."""
    run_errors: Sequence[str]
    retried: int
    """How many tests were run again."""
    left_out: int
    """How many the plan left to no shard."""
    runner_exit_code: int
    """That of its last call."""
    wall_ms: int
    gate: GateReport | None

    @classmethod
    def of(cls, done: Done) -> Ran:
        results, errors, retried, code, wall_ms = done.attempts
        said = [f"{scope}: {text}" if scope not in ("", FAILED_RUNNER) else text for scope, text in errors]
        gate = GateReport(**vars(done.verdict)) if done.verdict is not None else None
        return cls(done.exit_code, done.folder, results, said, retried, done.left_out, code, wall_ms, gate)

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
