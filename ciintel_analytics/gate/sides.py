"""One side of a gate or a comparison: files in any format, or stored runs."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field, replace

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.assemble import assemble
from ciintel_analytics.ingest.inputs import Flags, Input, label_of
from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.frames import runs_in
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import Run
from ciintel_analytics.store import rows
from ciintel_analytics.store.access import NoStoreError
from ciintel_analytics.store.export.merging import load_of
from ciintel_analytics.store.readback import as_load
from ciintel_analytics.store.scratch import Scratch
from ciintel_analytics.store.tables import ERRORS

Opener = Callable[[], AbstractContextManager[Session]]
LEG = ["suite", "variant"]


@dataclass
class Side:
    label: str
    runs: list[Run]
    results: pl.DataFrame
    errors: list[tuple[str, str, str, str]]
    """Suite, variant, scope and message."""
    empty_shards: list[str] = field(default_factory=list)
    commits: pl.DataFrame | None = None

    def check_executed(self) -> None:
        if not (self.results["status"] != "skipped").any():
            why = f"It reports: {self.errors[0][3][:300]}" if self.errors else "Check that the tests ran."
            raise CiintelError(f"{self.label}: no test was executed, so there is nothing to judge. {why}")


def is_stored_reference(given: Input) -> bool:
    return (
        isinstance(given, str)
        and not os.path.exists(os.path.expanduser(given))
        and not glob.glob(given, recursive=True)
    )


def read_side(given: Input, flags: Flags, checkout: Checkout, opener: Opener, scratch: Scratch) -> Side:
    """Files are read as they are, with nothing added from the checkout or the store."""
    if not is_stored_reference(given):
        return side_of(given, read_files(given, flags, None), scratch)
    with opened_for(given, opener) as session:
        return stored_side(session, str(given), flags, checkout)


@contextmanager
def opened_for(given: Input, opener: Opener) -> Iterator[Session]:
    try:
        with opener() as session:
            yield session
    except NoStoreError:
        raise CiintelError(
            f"{given}: no such file or folder, and no store to hold such a run. Check the path."
        ) from None


def read_files(given: Input, flags: Flags, checkout: Checkout | None) -> list[Load]:
    load = assemble([given], flags, Job(checkout) if checkout else None)
    loads = [replace(load, runs=tuple(run for run in load.runs if not run.control)), *map(load_of, load.exports)]
    runs = [run for load in loads for run in load.runs]
    if len({run.series for run in runs}) < len(runs):
        raise CiintelError(
            f"{label_of(given)} holds {len(runs):,} runs ({listed((run.run for run in runs), 4)}), "
            "and a side is one run for each suite and variant. Name one file, or ingest them and name a stored run."
        )
    return loads


def side_of(given: Input, loads: Sequence[Load], scratch: Scratch, stored: Sequence[Load] = ()) -> Side:
    with scratch.holding([*stored, *loads]) as has_errors:
        session = Session(scratch, {"wanted_runs"})
        errors = standing_errors(session) if has_errors else []
        commits = [frame for load in loads for table, frame in load.rows if table == "commits"]
        runs = [run for load in loads for run in load.runs]
        empty = list(loads[0].empty_shards)
        return Side(label_of(given), runs, session.ask("side"), errors, empty, pl.concat(commits) if commits else None)


def standing_errors(session: Session) -> list[tuple[str, str, str, str]]:
    session.need("standing_errors")
    return session.database.rows(
        "SELECT suite, variant, scope, message FROM standing_errors JOIN wanted_runs USING (run_key) ORDER BY ALL"
    )


def stored_side(session: Session, reference: str, flags: Flags, checkout: Checkout) -> Side:
    session.restart(
        suite=flags.facts.suite, variant=flags.facts.variant, branch=session.parameters["branch"] or EVERY_BRANCH
    )
    session.need("wanted_runs")
    chosen = _resolve(session.database.frame("FROM wanted_runs ORDER BY run_order DESC"), reference, checkout)
    session.focus(chosen)
    pairs = session.database.frame("SELECT run_id, key, value FROM metadata_facts JOIN wanted_runs USING (run_key)")
    return Side(reference, runs_in(chosen, pairs), session.ask("side"), standing_errors(session))


def _resolve(runs: pl.DataFrame, reference: str, checkout: Checkout) -> pl.DataFrame:
    """The newest matching run of each suite and variant."""
    if latest := re.fullmatch(r"latest(?:~(\d{1,9}))?", reference):
        meanings = [pl.int_range(pl.len()).over(LEG) == int(latest[1] or 0)]
    else:
        run, commit = pl.col("run"), pl.col("commit_sha")
        hex_prefix = pl.lit(bool(re.fullmatch(r"[0-9a-f]{6,}", reference)))
        meanings = [
            (pl.col("run_id") == reference) | (run == reference) | run.str.starts_with(f"{reference}@"),
            (commit == reference)
            | (hex_prefix & (commit.str.starts_with(reference) | pl.col("run_id").str.starts_with(reference))),
            (pl.col("branch") == reference) & pl.col("pull_request").is_null(),
            (pl.col("branch") == reference) & ~pl.col("branch").is_in(runs.filter("mainline")["branch"].implode()),
            commit == pl.lit(checkout.resolve(reference), pl.String),
            pl.col("variant") == reference,
        ]
    for meaning in meanings:
        if len(found := runs.filter(meaning)):
            return found.unique(LEG, keep="first", maintain_order=True)
    raise CiintelError(
        f"{reference}: no such file, folder or stored run. Name a run, a commit, a branch or `latest`. "
        f"The newest runs: {listed(runs['run'].head(6))}."
    )


def stored_shards(session: Session, runs: Sequence[Run]) -> list[Load]:
    """What the store holds of the same runs, so that the re-run of one shard is judged with the others."""
    database = session.database
    stored = database.frame("FROM run_facts WHERE run_id IN $ids", {"ids": ["", *(run.run_id for run in runs)]})
    if stored.is_empty():
        return []
    session.focus(stored)
    session.need("run_attempts")
    parts = database.frame("SELECT parts.*, run_id FROM parts JOIN wanted_runs USING (run_key) ORDER BY part_key")
    tests = database.frame("FROM test_facts SEMI JOIN run_attempts USING (test_key)")
    attempts = database.frame("FROM run_attempts ORDER BY part_key, test_key, ordinal")
    attempts = attempts.join(parts.select("part_key", "part_id"), on="part_key", maintain_order="left")
    attempts = attempts.join(tests.select("test_key", "test_id"), on="test_key", maintain_order="left")
    errors = database.frame(rows.exported(ERRORS))
    return [as_load("the store", stored, parts, tests, [attempts], {"run_errors": errors})]
