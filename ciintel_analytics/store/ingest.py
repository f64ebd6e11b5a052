"""Put a load, or a repository's commits, into a store, and say what changed."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import polars as pl

from ciintel_analytics.ingest.checkout import Checkout
from ciintel_analytics.ingest.load import Load, describe
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.store import access, commits, known
from ciintel_analytics.store.writer import Writer


@dataclass
class LoadSummary:
    """What one load added."""

    store: str
    runs: pl.DataFrame = field(repr=False, default_factory=lambda: describe([]))
    """The runs that the inputs hold, whether or not they were new."""
    new_runs: int = 0
    joined_runs: int = 0
    unchanged_runs: int = 0
    results: int = 0
    failed: int = 0
    flaky: int = 0
    run_errors: int = 0
    commits: int = 0
    commit_files: int = 0
    selections: int = 0
    passed_over: int = 0
    skipped: list[str] = field(default_factory=list)
    """With skip_bad: why each run that was left out was left out."""
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = {
            "new run": self.new_runs,
            "extended run": self.joined_runs,
            "result": self.results,
            "run error": self.run_errors,
            "commit": self.commits,
            "changed file": self.commit_files,
            "selected test": self.selections,
        }
        outcome = f" ({self.failed:,} failed, {self.flaky:,} flaky)"
        added = [count(n, noun) + (outcome if noun == "result" else "") for noun, n in counts.items() if n]
        lines = [f"Loaded {', '.join(added)} into {self.store}." if added else f"Nothing new for {self.store}."]
        for n, noun, what in (
            (self.unchanged_runs, "run", "Already stored"),
            (self.passed_over, "file", "Passed over, as not test reports"),
            (len(self.skipped), "bad input", "Left out"),
        ):
            lines += [f"{what}: {count(n, noun)}."] if n else []
        return "\n".join(lines + self.notes)

    def _repr_html_(self) -> str:
        import html

        return "".join(f"<p>{html.escape(line)}</p>" for line in str(self).splitlines())


def ingest(path: Path, load: Load, checkout: Checkout, skip_bad: bool, progress: Progress) -> LoadSummary:
    with access.writing(path) as database:
        known.adopt_stored_names(database, load.runs)
        if any(run.commit_sha for run in load.runs) and checkout.repo:
            checkout.add_ancestry(load, *known.commit_frontier(database))
        written = Writer(database, load, skip_bad).write(progress)
        runs = [*written.new_runs, *written.joined_runs, *written.unchanged_runs]
        if load.bad and not runs:
            raise CiintelError("\n".join([*load.bad, "No run was good, so nothing was loaded."]))
        new_commits, new_files = commits.write_commits(database, load)
        selections = commits.write_selections(database, load)
    for fault in load.bad:
        log.warning("Left out: %s", fault)
    for folder in load.empty_shards:
        log.warning("%s has a run.json and no report. Did that job die?", folder)
    return LoadSummary(
        str(path),
        describe(runs).drop("seen_at"),
        len(written.new_runs),
        len(written.joined_runs),
        len(written.unchanged_runs),
        written.results,
        written.failed,
        written.flaky,
        written.run_errors,
        new_commits,
        new_files,
        selections,
        load.passed_over,
        load.bad,
        load.notes if written.new_runs or written.joined_runs else [],
    )


def backfill(path: Path, checkout: Checkout, since: datetime | None, progress: Progress) -> LoadSummary:
    """Git is read while the store is free, so that a long backfill blocks nobody."""
    if checkout.repo is None:
        raise CiintelError(f"No git repository can be read at {checkout.path}. Give --repo.")
    stored: set[str] = set()
    missing: set[str] = set()
    named: list[str] = []
    lacking: list[str] = []
    if path.is_file():
        with access.reading(path) as database:
            stored, missing = known.commit_frontier(database)
            named = [sha for (sha,) in database.rows("SELECT DISTINCT commit_sha FROM run_facts") if sha in missing]
            lacking = commits.commits_without_files(database, since)
    if not checkout.resolve("HEAD"):
        log.warning("HEAD has no commit yet. Commit, or check out a branch.")
    load = Load()
    load.commits.append(checkout.ancestry(["HEAD", *sorted(missing)], stored, since))
    walked = stored.union(load.commits[-1]["commit_sha"].to_list())
    if older := [sha for sha in named if sha not in walked]:
        load.commits.append(checkout.ancestry(older, walked).filter(pl.col("commit_sha").is_in(older)))
    shas = list(dict.fromkeys([*pl.concat(load.commits)["commit_sha"].to_list(), *lacking]))
    load.commit_files.append(checkout.changed_files(shas, progress))
    with access.writing(path) as database:
        new_commits, new_files = commits.write_commits(database, load)
    return LoadSummary(str(path), commits=new_commits, commit_files=new_files)
