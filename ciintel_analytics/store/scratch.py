"""An empty store in memory, for runs that are judged and not kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.store import schema, writer
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.tables import ATTEMPTS, ERRORS, GRADES, PARTS, RESULTS, RUNS, SHARDS, TESTS

_TABLES = (RUNS, PARTS, RESULTS, ATTEMPTS, TESTS, ERRORS, SHARDS, GRADES)


def is_plain(loads: Sequence[Load]) -> bool:
    """Whether there is just one load, with no run error, missing shard or re-run. Nothing need then ask for those."""
    runs = loads[0].runs
    troubled = any(part.errors or part.attempt > 1 for run in runs for part in run.parts)
    return len(loads) == 1 and not troubled and all(shard.reported for run in runs for shard in run.shards)


def has_grades(loads: Sequence[Load]) -> bool:
    stored = (frame for load in loads for table, frame in load.rows if table == GRADES.exported_as)
    return any(load.records.grades for load in loads) or any(map(len, stored))


class Scratch(Database):
    """It has only the tables that a verdict reads, since each one costs time."""

    def __init__(self) -> None:
        super().__init__()
        schema.create_tables(self, _TABLES)

    @contextmanager
    def holding(self, loads: Sequence[Load]) -> Iterator[None]:
        """Hold the loads' runs for a while, as `wanted_runs`."""
        self.run("BEGIN")
        try:
            if not is_plain(loads):
                schema.create_views(self, schema.DERIVED_VIEWS)
            for load in loads:
                writer.write(self, load, tables=_TABLES)
            self.run("CREATE TEMP VIEW wanted_runs AS FROM run_facts")
            yield
        finally:
            self.run("ROLLBACK")
