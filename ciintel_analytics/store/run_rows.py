"""What a load's runs add to the small tables."""

from collections.abc import Iterator, Sequence

import polars as pl

from ciintel_analytics.ingest.load import Rows
from ciintel_analytics.ingest.secrets import storable
from ciintel_analytics.model.runs import Part, Run, content_id
from ciintel_analytics.store.tables import SMALL


def part_id(run_id: str, part: Part) -> str:
    return content_id(run_id, part.attempt, part.digest)


def rows_of(runs: Sequence[Run], with_new_parts: Sequence[Run]) -> Iterator[Rows]:
    errors = [
        (part_id(run.run_id, part), *error) for run in with_new_parts for part in run.parts for error in part.errors
    ]
    yield _rows("run_errors", errors, "message")
    yield _rows("run_metadata", [(run.run_id, *pair) for run in runs for pair in run.metadata], "value")


def _rows(table: str, rows: Sequence[tuple[object, ...]], *free_text: str) -> Rows:
    frame = pl.DataFrame(rows, SMALL[table].exported_columns, orient="row")
    return Rows(table, frame.with_columns(storable(frame[column]) for column in free_text) if rows else frame)
