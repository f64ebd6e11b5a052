"""Write a load into a store, inside the caller's transaction."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import count
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import frame_of
from ciintel_analytics.model.plans import REPLAN, gaps_in
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import Part, Run
from ciintel_analytics.store import folding, known, results, rows
from ciintel_analytics.store.corrections import correct_details
from ciintel_analytics.store.database import Database, sql_text
from ciintel_analytics.store.masking import masked_rows
from ciintel_analytics.store.run_rows import part_id, rows_of
from ciintel_analytics.store.tables import PARTS, RUNS, SMALL, TABLES, TESTS, Table


class Written(Struct, frozen=True):
    new_runs: tuple[Run, ...]
    joined_runs: tuple[Run, ...]
    """Stored runs that gained a shard or an attempt."""
    corrected_runs: tuple[Run, ...]
    unchanged_runs: tuple[Run, ...]
    refused: tuple[str, ...]
    """With skip_bad: why each run that was left out was left out."""
    results: int
    failed: int
    flaky: int
    rows: Mapping[str, int]
    """How many rows were added to each small table."""


class _Owned(NamedTuple):
    run: Run
    part: Part


def write(
    database: Database,
    load: Load,
    *,
    skip_bad: bool = False,
    tables: Sequence[Table] = TABLES,
    progress: Progress = silent,
) -> Written:
    """`tables` are those that the database has."""
    return _Writer(database, load, skip_bad, tables).write(progress)


class _Writer:
    def __init__(self, database: Database, load: Load, skip_bad: bool, tables: Sequence[Table]) -> None:
        self._database, self._load, self._skip_bad, self._tables = database, load, skip_bad, tables
        self._runs = known.with_new_parts(database, load.runs)
        self._stored: dict[str, int] = dict(
            database.rows("SELECT run_id, run_key FROM run_facts SEMI JOIN run_ids USING (run_id)")
        )
        free = ", ".join(f"(SELECT coalesce(max({t.key}) + 1, 0) FROM {t.name})" for t in (RUNS, PARTS, TESTS))
        first_run, self._first_part, self._first_test = database.rows(f"SELECT {free}")[0]
        self._run_keys = count(first_run)
        self._written: list[Run] = []
        self._refused: list[str] = []
        self._results = self._failed = self._flaky = 0

    def write(self, progress: Progress) -> Written:
        database, load = self._database, self._load
        if runs := [run for run in self._runs if run.parts]:
            for span, records in load.records.chunks([[part.code for part in run.parts] for run in runs]):
                progress("Storing runs", span.start, len(runs))
                self._write_chunk(runs[span.start : span.stop], records)
        new = tuple(run for run in self._written if run.run_id not in self._stored)
        joined = tuple(run for run in self._written if run.run_id in self._stored)
        # Later shards fill in what earlier ones did not know.
        completed = self._stored.keys() if load.merging else {run.run_id for run in joined}
        if completed:
            rows.merge(database, RUNS, frame_of(run for run in load.runs if run.run_id in completed))
        added: Counter[str] = Counter()
        for table, frame in (*rows_of(load, self._written), *load.rows):
            if SMALL[table] in self._tables:
                added[table] += rows.merge(database, SMALL[table], frame)
        known_runs = [run for run in self._runs if not run.parts]
        ids = correct_details(database, load, self._tables, lambda: self._test_keys) if self._stored else set()
        corrected = tuple(run for run in known_runs if run.run_id in ids)
        unchanged = tuple(run for run in known_runs if run.run_id not in ids)
        return Written(
            new, joined, corrected, unchanged, tuple(self._refused), self._results, self._failed, self._flaky, added
        )

    @cached_property
    def _test_keys(self) -> pl.Series:
        """The key for each of the load's test numbers. Asking stores the new tests of the parts that are new."""
        database, tests = self._database, self._load.records.tests
        keys = pl.Series([], dtype=pl.Int32).clear(len(tests))
        if self._first_test:
            database.put("named", tests.select("test_id", "file", "title").with_row_index("number"))
            stored = database.frame(sql_text("stored_tests"))
            keys = keys.scatter(stored["number"], stored["test_key"])
            rows.merge(database, TESTS, tests[stored.filter("says_more")["number"]])
        new = keys.is_null() & self._load.records.tests_in({part.code for run in self._runs for part in run.parts})
        keys = keys.zip_with(~new, new.cast(pl.Int32).cum_sum() + (self._first_test - 1))
        database.insert(TESTS.name, tests.with_columns(test_key=keys).filter(new))
        return keys

    def _write_chunk(self, runs: Sequence[Run], records: pl.DataFrame) -> None:
        database = self._database
        keys = {run.run_id: self._key_of(run) for run in runs}
        owners = {self._first_part + part.code: _Owned(run, part) for run in runs for part in run.parts}
        parts = pl.DataFrame([_part_row(key, *owned, keys) for key, owned in owners.items()], PARTS.columns)
        records = folding.keyed(
            records, parts.with_columns(part=pl.col("part_key") - self._first_part), self._test_keys
        )
        joined = [key for run_id, key in keys.items() if run_id in self._stored]
        executed: dict[int, int] = {}
        if joined:
            stored = results.stored_attempts(database, records.filter(pl.col("run_key").is_in(joined)))
            records = pl.concat([stored, records], how="diagonal_relaxed")
            executed.update(database.rows("SELECT part_key, executed FROM parts WHERE run_key IN $k", {"k": joined}))
        alone, attempts = folding.split(records)
        executed = folding.executed_by(alone, attempts, list(owners)) | executed
        parts = parts.with_columns(executed=pl.Series([executed[key] for key in owners]))

        if spoiled := self._spoiled(attempts, executed, owners):
            good = ~pl.col("run_key").is_in([keys.pop(run_id) for run_id in spoiled])
            alone, attempts, parts = alone.filter(good), attempts.filter(good), parts.filter(good)
            runs = [run for run in runs if run.run_id in keys]
            joined = [key for run_id, key in keys.items() if run_id in self._stored]
        folded = folding.fold(database, alone, attempts)
        results.write(database, folded, attempts, joined)
        database.insert(PARTS.name, parts)
        new = masked_rows(RUNS, frame_of(run for run in runs if run.run_id not in self._stored))
        database.insert(RUNS.name, new.with_columns(run_key=pl.Series([keys[run_id] for run_id in new["run_id"]])))
        results.summarise(database, self._tables, list(keys.values()), joined)

        self._written += runs
        self._results += len(folded)
        self._failed += int((folded["status"] > "passed").sum())
        self._flaky += int(folded["flaky"].sum()) if "flaky" in folded else 0

    def _key_of(self, run: Run) -> int:
        return self._stored[run.run_id] if run.run_id in self._stored else next(self._run_keys)

    def _spoiled(self, attempts: pl.DataFrame, executed: dict[int, int], owners: Mapping[int, _Owned]) -> set[str]:
        """Refuse files that repeat each other's tests, since a later pass would hide a failure."""
        spoiled = set()
        for earlier, later, shared in folding.repeating_parts(attempts, executed):
            if later not in owners or owners[later].run.run_id in spoiled:
                continue
            run, part = owners[later]
            if self._load.merging:
                log.warning("Run %s was exported twice with different results. Any failure counts.", run.run)
                continue
            other = owners[earlier].part.source if earlier in owners else f"the stored run {run.run}"
            fault = (
                f"{part.source} repeats {shared:,} test(s) of {other}, so they are not shards of one run."
                " Load variants with --variant, different suites with --suite, separate runs with --each or --run,"
                " and a re-run with --attempt. If both files tell of the same execution, --ignore one."
            )
            if any(gap.plans_differ for gap in gaps_in(run)):
                fault = f"{part.source} repeats tests of {other}, since they followed different plans. {REPLAN}"
            if not self._skip_bad:
                raise CiintelError(fault)
            self._refused.append(fault)
            spoiled.add(run.run_id)
        return spoiled


def _part_row(key: int, run: Run, part: Part, run_keys: Mapping[str, int]) -> dict[str, object]:
    run_id = run.run_id
    place: dict[str, object] = {"part_key": key, "part_id": part_id(run_id, part), "run_key": run_keys[run_id]}
    if part.details:
        place |= {"details": part.details.version, "loaded_at": part.details.loaded_at}
    return place | {"build_attempt": part.attempt, "digest": part.digest, "job": part.job}
