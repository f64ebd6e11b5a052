"""An empty store in memory, for runs that are judged and not kept."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.store import schema, writer
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.tables import ATTEMPTS, ERRORS, PARTS, RESULTS, RUNS, TESTS

_TABLES = (RUNS, PARTS, RESULTS, ATTEMPTS, TESTS, ERRORS)


class Scratch(Database):
    """It has only the tables that a verdict reads, since each one costs time."""

    def __init__(self) -> None:
        super().__init__()
        schema.create_tables(self, _TABLES)

    @contextmanager
    def holding(self, loads: Sequence[Load]) -> Iterator[bool]:
        """Hold the loads' runs for a while, as `wanted_runs`. Gives whether there are `standing_errors` to read."""
        self.run("BEGIN")
        try:
            if len(loads) > 1:  # a later one may join the runs of an earlier one
                schema.create_views(self, ["attempt_records"])
            written = [writer.write(self, load, tables=_TABLES) for load in loads]
            if has_errors := any(one.rows.get("run_errors") for one in written):
                schema.create_views(self, schema.DERIVED_VIEWS)
            self.run("CREATE TEMP VIEW wanted_runs AS FROM run_facts")
            yield has_errors
        finally:
            self.run("ROLLBACK")
