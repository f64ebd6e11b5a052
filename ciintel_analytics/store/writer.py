"""Write a load's runs into a store, inside the caller's transaction."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import polars as pl

from ciintel_analytics.ingest.load import DESCRIPTION, Load, Part, Run, content_id, describe
from ciintel_analytics.ingest.secrets import storable
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.model.identity import Test
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.store import folding
from ciintel_analytics.store.database import Database, sql_text
from ciintel_analytics.store.known import new_parts

_TESTS = pl.Schema(dict.fromkeys((*Test._fields, "title"), pl.String))
_PARTS = pl.Schema(
    {"part_key": pl.Int32, "part_id": pl.String, "run_key": pl.Int32, "build_attempt": pl.Int32, "digest": pl.String}
)
_SUMMARIES = ("outcome_words", "run_totals")
_DETAILS = DESCRIPTION.names()[5:]


@dataclass
class Written:
    new_runs: list[Run] = field(default_factory=list)
    joined_runs: list[Run] = field(default_factory=list)
    """Stored runs that gained a shard or an attempt."""
    unchanged_runs: list[Run] = field(default_factory=list)
    results: int = 0
    failed: int = 0
    flaky: int = 0
    run_errors: int = 0


class Writer:
    def __init__(self, database: Database, load: Load, skip_bad: bool = False, summaries: bool = True) -> None:
        self._database, self._load, self._skip_bad = database, load, skip_bad
        self._summaries = summaries
        self.written = Written()

    def write(self, progress: Progress = silent) -> Written:
        database = self._database
        parts = new_parts(database, self._load.runs)
        self.written.unchanged_runs = [run for run, added in parts.items() if not added]
        self._parts = {run: added for run, added in parts.items() if added}
        self._stored = dict(database.rows("SELECT run_id, run_key FROM run_facts SEMI JOIN run_ids USING (run_id)"))
        first_run, self._first_part, first_test = database.rows(
            """SELECT (SELECT coalesce(max(run_key), 0) + 1 FROM run_facts),
                      (SELECT coalesce(max(part_key), 0) + 1 FROM parts),
                      (SELECT coalesce(max(test_key) + 1, 0) FROM test_facts)"""
        )[0]
        self._run_keys = count(first_run)
        if runs := list(self._parts):
            self._test_keys = self._write_tests(first_test)
            for span, records in self._load.records.chunks([[part.code for part in self._parts[run]] for run in runs]):
                progress("Storing runs", span.start, len(runs))
                self._write_chunk(runs[span.start : span.stop], records)
        self._complete_descriptions([run for run in self._load.runs if run.run_id in self._stored])
        self._write_metadata()
        return self.written

    def _write_tests(self, first_key: int) -> pl.Series:
        """Store the tests that are new, and return the key for each of the load's test numbers."""
        database, records = self._database, self._load.records
        titles = [records.titles.get(number) for number in range(len(records.tests))]
        columns = list(zip(*records.tests, strict=True)) or [()] * len(Test._fields)
        tests = pl.DataFrame(dict(zip(_TESTS, [*columns, titles], strict=True)), _TESTS)
        keys = pl.Series([], dtype=pl.Int32).clear(len(tests))
        if first_key:
            database.put("named", tests.select("test_id", "file", "title").with_row_index("number"))
            known = database.frame(
                """SELECT number, test_key, least(t.file, n.file) IS DISTINCT FROM t.file
                       OR least(t.title, n.title) IS DISTINCT FROM t.title AS says_more
                   FROM named AS n JOIN test_facts AS t USING (test_id)"""
            )
            keys = keys.scatter(known["number"], known["test_key"])
            if known["says_more"].any():  # least() gives the same answer in whatever order runs are loaded
                database.run(
                    """UPDATE test_facts AS t SET file = least(t.file, n.file), title = least(t.title, n.title)
                       FROM named AS n WHERE n.test_id = t.test_id"""
                )
        new = keys.is_null()
        keys = keys.zip_with(~new, new.cast(pl.Int32).cum_sum() + (first_key - 1))
        database.insert("test_facts", tests.with_columns(test_key=keys).filter(new))
        return keys

    def _write_chunk(self, runs: Sequence[Run], records: pl.DataFrame) -> None:
        keys = {run: self._stored.get(run.run_id) or next(self._run_keys) for run in runs}
        owners = {self._first_part + part.code: (run, part) for run in runs for part in self._parts[run]}
        rows = [
            (key, content_id(run.run_id, part.attempt, part.digest), keys[run], part.attempt, part.digest)
            for key, (run, part) in owners.items()
        ]
        parts = pl.DataFrame(rows, _PARTS, orient="row")
        records = folding.keyed(records, parts, self._first_part, self._test_keys)
        joined = [key for run, key in keys.items() if run.run_id in self._stored]
        executed: dict[int, int] = {}
        if joined:
            records = pl.concat([self._stored_attempts(records, joined), records], how="diagonal_relaxed")
            executed.update(
                self._database.rows("SELECT part_key, executed FROM parts WHERE run_key IN $k", {"k": joined})
            )
        alone, attempts = folding.split(records)
        executed = _executed(alone, attempts, list(owners)) | executed
        parts = parts.with_columns(executed=pl.Series([executed[key] for key in owners]))

        if spoiled := self._spoiled(attempts, executed, owners):
            good = ~pl.col("run_key").is_in([keys.pop(run) for run in spoiled])
            alone, attempts, parts = alone.filter(good), attempts.filter(good), parts.filter(good)
        self._write_runs(keys, parts, folding.fold(self._database, alone, attempts), attempts)
        self._write_errors({key: part for key, (run, part) in owners.items() if run in keys})

    def _write_runs(
        self, keys: dict[Run, int], parts: pl.DataFrame, results: pl.DataFrame, attempts: pl.DataFrame
    ) -> None:
        database, written = self._database, self.written
        new = [run for run in keys if run.run_id not in self._stored]
        joined = [run for run in keys if run.run_id in self._stored]
        if joined:
            wanted = {"keys": [keys[run] for run in joined]}
            for table in ("result_facts", "attempt_facts"):
                database.run(
                    f"""DELETE FROM {table} AS t USING reported_again AS a
                        WHERE a.run_key = t.run_key AND a.test_key = t.test_key AND a.run_key IN $keys""",
                    wanted,
                )
            for table in _SUMMARIES:
                database.run(f"DELETE FROM {table} WHERE run_key IN $keys", wanted)
        database.insert("result_facts", results)
        database.insert("attempt_facts", attempts)
        database.insert("parts", parts)
        database.insert("run_facts", describe(new).with_columns(run_key=pl.Series([keys[run] for run in new])))
        if self._summaries:
            self._summarise(list(keys.values()))

        written.new_runs += new
        written.joined_runs += joined
        written.results += len(results)
        written.failed += int((results["status"] > "passed").sum())
        written.flaky += int(results["flaky"].sum()) if "flaky" in results else 0

    def _stored_attempts(self, records: pl.DataFrame, run_keys: list[int]) -> pl.DataFrame:
        """What the store holds about the tests that a late shard or a re-run reports on."""
        again = records.select("run_key", "test_key").filter(pl.col("run_key").is_in(run_keys))
        self._database.put("reported_again", again.unique())
        stored = self._database.frame(
            """SELECT * EXCLUDE (ordinal), verdict IS NULL AS superseded
               FROM attempt_records SEMI JOIN reported_again USING (run_key, test_key)
               ORDER BY part_key, test_key, ordinal"""
        )
        return stored.with_columns(pl.col("status", "verdict").cast(STATUS))

    def _spoiled(
        self, attempts: pl.DataFrame, executed: dict[int, int], owners: dict[int, tuple[Run, Part]]
    ) -> set[Run]:
        """Refuse files that repeat each other's tests, since a later pass would hide a failure."""
        spoiled = set()
        for earlier, later, shared in folding.repeating_parts(attempts, executed):
            if later not in owners or owners[later][0] in spoiled:
                continue
            run, part = owners[later]
            other = owners[earlier][1].source if earlier in owners else f"the stored run {run.run}"
            fault = f"{part.source} repeats {shared:,} test(s) of {other}, so they are not shards of one run."
            if self._load.merging:
                log.warning("Run %s was exported twice with different results. Any failure counts.", run.run)
                continue
            fault += (
                " Load matrix legs with --variant, different suites with --suite, separate runs with --each or --run,"
                " and a re-run with --attempt."
            )
            if not self._skip_bad:
                raise CiintelError(fault)
            self._load.bad.append(fault)
            spoiled.add(run)
        return spoiled

    def _write_errors(self, parts: dict[int, Part]) -> None:
        rows = [(key, scope, message) for key, part in parts.items() for scope, message in part.errors]
        if rows:
            errors = pl.DataFrame(rows, ["part_key", "scope", "message"], orient="row")
            self._database.insert(
                "error_facts", errors.with_columns(storable(errors["message"])).unique(maintain_order=True)
            )
            self.written.run_errors += len(rows)

    def _summarise(self, run_keys: list[int]) -> None:
        self._database.put("wanted_runs", pl.DataFrame({"run_key": run_keys}, {"run_key": pl.Int32}))
        for table in _SUMMARIES:
            self._database.run(f"INSERT INTO {table} {sql_text(table)} ORDER BY ALL")
        self._database.connection.unregister("wanted_runs")

    def _complete_descriptions(self, runs: Sequence[Run]) -> None:
        """Let later shards fill in what earlier ones did not know, with the same outcome in any order."""
        joined = {run.run_id for run in self.written.joined_runs}
        if runs := [run for run in runs if run.run_id in joined or self._load.merging]:
            self._database.put("described", describe(runs).group_by("run_id").min())
            changes = ", ".join(f"{column} = least(r.{column}, d.{column})" for column in _DETAILS)
            self._database.run(f"UPDATE run_facts AS r SET {changes} FROM described AS d WHERE d.run_id = r.run_id")

    def _write_metadata(self) -> None:
        if rows := [(run.run_id, *pair) for run in self._load.runs for pair in sorted(run.metadata)]:
            pairs = pl.DataFrame(rows, ["run_id", "key", "value"], orient="row")
            self._database.put("pairs", pairs.with_columns(storable(pairs["value"])))
            self._database.run(
                """INSERT INTO metadata_facts
                   SELECT run_key, key, value FROM pairs JOIN run_facts USING (run_id) EXCEPT FROM metadata_facts"""
            )


def _executed(alone: pl.DataFrame, attempts: pl.DataFrame, part_keys: list[int]) -> dict[int, int]:
    """How many tests each part ran."""
    ran = alone["part_key"].filter(alone["status"] != "skipped")
    if len(attempts):
        repeated = attempts.filter(pl.col("status") != "skipped").unique(["part_key", "test_key"])
        ran = pl.concat([ran, repeated["part_key"]])
    return dict.fromkeys(part_keys, 0) | dict(ran.value_counts().iter_rows())
