"""One side of a gate or a comparison: files in any format, or stored runs."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

import polars as pl

from ciintel_analytics.analysis.session import Scratch, Session
from ciintel_analytics.ingest.assemble import assemble
from ciintel_analytics.ingest.checkout import Checkout
from ciintel_analytics.ingest.grouping import Flags
from ciintel_analytics.ingest.intake import Input, label_of
from ciintel_analytics.ingest.load import DESCRIPTION, Load, Part, Run
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.model.identity import Test
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.store.access import NoStoreError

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


def read_files(given: Input, flags: Flags, checkout: Checkout | None) -> Load:
    load = assemble([given], flags, checkout)
    load.runs = [run for run in load.runs if not run.control]
    if len({(run.suite, run.variant) for run in load.runs}) < len(load.runs):
        raise CiintelError(
            f"{label_of(given)} holds {len(load.runs):,} runs ({listed((run.run for run in load.runs), 4)}), "
            "and a side is one run for each suite and variant. Name one file, or ingest them and name a stored run."
        )
    return load


def side_of(given: Input, load: Load, scratch: Scratch) -> Side:
    with scratch.holding(load) as session:
        errors = standing_errors(session) if load.has_errors else []
        return Side(label_of(given), load.runs, session.ask("side"), errors, load.empty_shards, pl.concat(load.commits))


def standing_errors(session: Session) -> list[tuple[str, str, str, str]]:
    session.need("standing_errors")
    return session.database.rows(
        "SELECT suite, variant, scope, message FROM standing_errors JOIN wanted_runs USING (run_key) ORDER BY ALL"
    )


def stored_side(session: Session, reference: str, flags: Flags, checkout: Checkout) -> Side:
    session.restart(suite=flags.suite, variant=flags.variant, branch=session.parameters["branch"] or EVERY_BRANCH)
    session.need("wanted_runs")
    chosen = _resolve(session.database.frame("FROM wanted_runs ORDER BY run_order DESC"), reference, checkout)
    session.focus(chosen)
    runs = {row["run_key"]: Run(**{key: row[key] for key in DESCRIPTION.names()[1:]}) for row in chosen.to_dicts()}
    pairs = "SELECT run_key, key, value FROM metadata_facts SEMI JOIN wanted_runs USING (run_key)"
    for run_key, key, value in session.database.rows(pairs):
        runs[run_key].metadata.add((key, value))
    return Side(reference, list(runs.values()), session.ask("side"), standing_errors(session))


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


def add_stored_shards(session: Session, load: Load) -> None:
    """Bring in what the store holds of the same runs, so that the re-run of one shard is judged with the others."""
    database = session.database
    runs = {run.run_id: run for run in load.runs}
    stored = database.frame("FROM run_facts WHERE run_id IN $ids", {"ids": list(runs)}) if runs else pl.DataFrame()
    if stored.is_empty():
        return
    session.focus(stored)
    parts = {}
    for run_id, key, attempt, digest in database.rows(
        "SELECT run_id, part_key, build_attempt, digest FROM parts JOIN wanted_runs USING (run_key) ORDER BY ALL"
    ):
        parts[key] = Part(next(load.part_codes), f"the stored run {runs[run_id].run}", digest, attempt)
        runs[run_id].parts.insert(0, parts[key])
    for key, scope, message in database.rows("FROM error_facts WHERE part_key IN $keys", {"keys": list(parts)}):
        parts[key].errors.append((scope, message))
    session.need("run_attempts")
    attempts = database.frame("FROM run_attempts JOIN test_facts USING (test_key) ORDER BY part_key, test_key, ordinal")
    numbers = [load.records.number_of(Test(*row)) for row in attempts.select(Test._fields).iter_rows()]
    codes = pl.col("part_key").replace_strict({key: part.code for key, part in parts.items()}, return_dtype=pl.UInt32)
    load.records.keep(
        attempts.with_columns(
            pl.col("status").cast(STATUS),
            part=codes,
            test=pl.Series(numbers, dtype=pl.UInt32),
            superseded=pl.col("verdict").is_null(),
        )
    )
