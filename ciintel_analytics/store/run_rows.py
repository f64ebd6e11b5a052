"""What a load's runs add to the small tables."""

from collections.abc import Iterator, Sequence

import polars as pl

from ciintel_analytics.ingest.load import Load, Rows
from ciintel_analytics.ingest.messages import storable
from ciintel_analytics.model.runs import FAILED_RUNNER, Part, Run, RunError, content_id
from ciintel_analytics.store.tables import SMALL


def part_id(run_id: str, part: Part) -> str:
    version = [part.details.version] if part.details else []
    return part.part_id or content_id(run_id, part.attempt, part.digest, *version)


def rows_of(load: Load, with_new_parts: Sequence[Run]) -> Iterator[Rows]:
    runs = [(run.run_id, run) for run in load.runs]
    late = _errors(load.runs)  # an exit code is no part of a report, so it can come after the report is stored
    errors = [*_errors(with_new_parts), *((part, error) for part, error in late if error.scope == FAILED_RUNNER)]
    yield from _rows("run_errors", [(part, *error) for part, error in errors], "message")
    yield from _rows("run_metadata", [(run_id, *pair) for run_id, run in runs for pair in run.metadata], "value")
    yield from _rows("run_changes", [(run_id, *change) for run_id, run in runs for change in run.changes])
    yield from _rows("shards", [(run_id, *shard) for run_id, run in runs for shard in run.shards])
    if load.records.grades:
        ids = {part.code: part_id(run_id, part) for run_id, run in runs for part in run.parts}
        grades = pl.concat(load.records.grades)
        part = pl.col("part").replace_strict(ids, default=None, return_dtype=pl.String)
        yield Rows(
            "grader_scores",
            grades.with_columns(part_id=part, test_id=load.records.tests["test_id"].gather(grades["test"])),
        )
    for tags in load.records.tags:
        yield Rows("test_tags", tags.with_columns(test_id=load.records.tests["test_id"].gather(tags["test"])))


def _errors(runs: Sequence[Run]) -> Iterator[tuple[str, RunError]]:
    return ((part_id(run.run_id, part), error) for run in runs for part in run.parts for error in part.errors)


def _rows(table: str, rows: Sequence[tuple[object, ...]], *free_text: str) -> Iterator[Rows]:
    if rows:
        frame = pl.DataFrame(rows, SMALL[table].exported_columns, orient="row")
        yield Rows(table, frame.with_columns(storable(frame[column]) for column in free_text))
