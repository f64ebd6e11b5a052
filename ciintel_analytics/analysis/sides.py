"""Read the sides of a gate or a comparison: files in any format, or stored runs."""

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis.filters import Filters, scope_of
from ciintel_analytics.analysis.missing_shards import missing_shards
from ciintel_analytics.analysis.references import meant_by, pooled
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side, errors_in
from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.inputs import Flags, Input, label_of
from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import runs_in
from ciintel_analytics.model.identity import LOAD_ERRORS
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.runs import ChangedFile, Run
from ciintel_analytics.store import rows
from ciintel_analytics.store.access import NoStoreError
from ciintel_analytics.store.export.merging import load_of
from ciintel_analytics.store.known import under_stored_names
from ciintel_analytics.store.readback import as_load
from ciintel_analytics.store.scratch import Scratch, has_grades, is_plain
from ciintel_analytics.store.tables import ERRORS, GRADES, SHARDS
lazy from ciintel_analytics.ingest.assemble import assemble

_METADATA = "SELECT run_id, key, value FROM metadata_facts JOIN wanted_runs USING (run_key)"
_CHANGES = "SELECT run_id, path, old_path, added, deleted FROM change_facts JOIN wanted_runs USING (run_key)"
_PARTS = "SELECT parts.*, run_id FROM parts JOIN wanted_runs USING (run_key) ORDER BY part_key"
_ATTEMPTS = "FROM run_attempts ORDER BY part_key, test_key, ordinal"


class Sides(Struct, frozen=True):
    open: Callable[[], AbstractContextManager[Session]]
    """Called only where a side, or the caller, needs the store."""
    checkout: Checkout
    flags: Flags
    filters: Filters | None = None
    """These narrow the stored runs that a name can mean."""
    pools: bool = False
    """The name of a variant means all its runs that repeat one another, and not only the newest."""

    @contextmanager
    def alone(self, *given: Input) -> Iterator[tuple[Session, list[Side]]]:
        """The sides as they are, with nothing added from the checkout or the store, and a session with no history."""
        with Scratch() as scratch:
            yield Session(scratch), [self._alone(one, scratch) for one in given]

    @contextmanager
    def with_history(self, given: Input) -> Iterator[tuple[Session, Side]]:
        """A session on the history, and a side with the shards of its runs that are stored there."""
        if _is_reference(given):
            with self._open_for(given) as session:
                yield session, self._stored(session, str(given))
            return
        loads = self._read(given, Job(self.checkout))
        with self.open() as session:
            loads = [
                replace(load, runs=under_stored_names(session.database, load.runs, any_name=True)) for load in loads
            ]
            stored = _stored_shards(session, [run for load in loads for run in load.runs])
            with Scratch() as scratch:
                side = _side_of(label_of(given), loads, stored, scratch)
            yield session, side

    def _alone(self, given: Input, scratch: Scratch) -> Side:
        if not _is_reference(given):
            return _side_of(label_of(given), self._read(given, None), [], scratch)
        with self._open_for(given) as session:
            return self._stored(session, str(given))

    @contextmanager
    def _open_for(self, given: Input) -> Iterator[Session]:
        try:
            with self.open() as session:
                yield session
        except NoStoreError:
            raise CiintelError(
                f"{given}: no such file or folder, and no store to hold such a run. Check the path."
            ) from None

    def _read(self, given: Input, job: Job | None) -> list[Load]:
        load = assemble([given], replace(self.flags, chooses=True), job)
        loads = [replace(load, runs=tuple(run for run in load.runs if not run.control)), *map(load_of, load.exports)]
        runs = [run for load in loads for run in load.runs]
        if len({run.series for run in runs}) < len(runs):
            raise CiintelError(
                f"{label_of(given)} holds {len(runs):,} runs ({listed((run.run for run in runs), 4)}), "
                "and a side is one run for each suite and variant. Name one file, or ingest them and name a stored run."
            )
        return loads

    def _stored(self, session: Session, reference: str) -> Side:
        among = (
            scope_of(session, self.filters) if self.filters else Scope(self.flags.facts.suite, self.flags.facts.variant)
        )
        among = replace(among, branch=among.branch or EVERY_BRANCH, evidence_since=among.since)
        chosen = meant_by(session.query("FROM wanted_runs ORDER BY run_order DESC", among), reference, self.checkout)
        if self.pools and (chosen["variant"] == reference).all():
            chosen = pooled(session, among, reference)
        moves = tuple(ChangedFile(*row) for row in session.ask("file_moves").iter_rows())
        side = stored_side(session, reference, chosen)
        if (asked := str(self.flags.grading)) and side.is_eval and side.runs[0].grading != asked:
            log.warning("%s is stored as it was read, so %s does not apply to it.", reference, asked)
        return replace(side, moves=moves)


def stored_side(session: Session, label: str, chosen: pl.DataFrame) -> Side:
    """`chosen` are rows of wanted_runs."""
    scope = Scope(wanted_runs=chosen)
    changes = session.query(_CHANGES, scope).partition_by("run_id", as_dict=True, include_key=False)
    runs = [
        replace(run, changes=tuple(map(ChangedFile._make, own.iter_rows())))
        if (own := changes.get((run.run_id,))) is not None
        else run
        for run in runs_in(chosen, session.query(_METADATA, scope))
    ]
    results, missing = _results(session, scope), tuple(missing_shards(session, scope))
    is_graded = session.database.value("SELECT EXISTS (FROM grade_facts)")
    grades = session.ask("side_grades", scope) if is_graded else None
    return Side(label, tuple(runs), results, errors_in(session, scope), missing, is_stored=True, grades=grades)


def _results(session: Session, scope: Scope) -> pl.DataFrame:
    """A module that does not load is a test that never passes, so a re-run settles it by running the module's own."""
    results = session.ask("side", scope)
    if results.filter(classname=LOAD_ERRORS, status="error").is_empty():
        return results
    return results.join(session.ask("loaded_later", scope, made_up=LOAD_ERRORS), on=["run_key", "test_id"], how="anti")


def _is_reference(given: Input) -> bool:
    return (
        isinstance(given, str)
        and not os.path.exists(os.path.expanduser(given))
        and not glob.glob(given, recursive=True)
    )


def _side_of(label: str, loads: Sequence[Load], stored: Sequence[Load], scratch: Scratch) -> Side:
    commits = [frame for load in loads for table, frame in load.rows if table == "commits"]
    plans = [frame for load in loads for table, frame in load.rows if table == "selections"]
    plain = is_plain([*stored, *loads])
    with scratch.holding([*stored, *loads]):
        session = Session(scratch, frozenset({"wanted_runs"}))
        return Side(
            label,
            tuple(run for load in loads for run in load.runs),
            session.ask("side") if plain else _results(session, Scope()),
            () if plain else errors_in(session, Scope()),
            (*loads[0].empty_runs, *(() if plain else missing_shards(session, Scope()))),
            pl.concat(commits) if commits else None,
            moves=tuple(change for load in loads for run in load.runs for change in run.changes if change.old_path),
            unread=loads[0].unread,
            grades=session.ask("side_grades") if has_grades([*stored, *loads]) else None,
            plans=pl.concat(plans, how="diagonal_relaxed") if plans else None,
        )


def _stored_shards(session: Session, runs: Sequence[Run]) -> list[Load]:
    """What the store holds of the same runs, so that the re-run of one shard is judged with the others."""
    stored = session.database.frame("FROM run_facts WHERE run_id IN $ids", {"ids": ["", *(run.run_id for run in runs)]})
    if stored.is_empty():
        return []
    scope = Scope(wanted_runs=stored)
    parts = session.query(_PARTS, scope)
    tests = session.query("FROM test_facts SEMI JOIN run_attempts USING (test_key)", scope)
    attempts = session.query(_ATTEMPTS, scope)
    for named, name in ((parts, "part"), (tests, "test")):
        attempts = attempts.join(named.select(f"{name}_key", f"{name}_id"), on=f"{name}_key", maintain_order="left")
    errors = session.database.frame(rows.exported(ERRORS)).join(parts, on="part_id", how="semi")
    shards = session.database.frame(rows.exported(SHARDS)).join(stored, on="run_id", how="semi")
    grades = session.database.frame(
        f"{rows.exported(GRADES)} WHERE run_key IN $keys", {"keys": stored["run_key"].to_list()}
    )
    others = {"run_errors": errors, "shards": shards, "grader_scores": grades}
    return [as_load("the store", stored, parts, tests, [attempts], others)]
