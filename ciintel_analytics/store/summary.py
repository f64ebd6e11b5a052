"""What a load added, for the caller."""

from dataclasses import dataclass, field

import polars as pl

from ciintel_analytics.model.frames import RUNS
from ciintel_analytics.model.phrases import count, paragraphs


@dataclass(frozen=True)
class LoadSummary:
    """What one load added."""

    store: str
    runs: pl.DataFrame = field(repr=False, default_factory=RUNS.to_frame)
    """The runs that the inputs hold, whether or not they were new."""
    new_runs: int = 0
    joined_runs: int = 0
    corrected_runs: int = 0
    unchanged_runs: int = 0
    results: int = 0
    failed: int = 0
    flaky: int = 0
    run_errors: int = 0
    commits: int = 0
    commit_files: int = 0
    selections: int = 0
    other_rows: int = 0
    """Changed files of runs, shards, graders' scores and the like."""
    passed_over: int = 0
    ignored: int = 0
    skipped: list[str] = field(default_factory=list)
    """With skip_bad: why each run that was left out was left out."""
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = {
            "new run": self.new_runs,
            "extended run": self.joined_runs,
            "corrected run": self.corrected_runs,
            "result": self.results,
            "run error": self.run_errors,
            "commit": self.commits,
            "changed file": self.commit_files,
            "selected test": self.selections,
        }
        outcome = f" ({self.failed:,} failed, {self.flaky:,} flaky)"
        added = [count(n, noun) + (outcome if noun == "result" else "") for noun, n in counts.items() if n]
        if self.other_rows and not added:
            added = [f"{count(self.other_rows, 'new fact')} about stored runs, such as their changed files"]
        lines = [f"Loaded {', '.join(added)} into {self.store}." if added else f"Nothing new for {self.store}."]
        for n, noun, what in (
            (self.unchanged_runs, "run", "Already stored"),
            (self.passed_over, "file", "Passed over, as not test reports"),
            (self.ignored, "file", "Ignored, as asked"),
            (len(self.skipped), "bad input", "Left out"),
        ):
            lines += [f"{what}: {count(n, noun)}."] if n else []
        return "\n".join(lines + self.notes)

    def _repr_html_(self) -> str:
        return paragraphs(self)
