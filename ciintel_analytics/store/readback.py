"""Runs that a store or an export holds, as the load that they were made from."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import starmap

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.ingest.load import Load, Rows
from ciintel_analytics.ingest.records import Records, by_part, trimmed
from ciintel_analytics.model.frames import STATUS, TESTS, runs_in
from ciintel_analytics.model.runs import Details, Part


def as_load(
    source: str,
    runs: pl.DataFrame,
    parts: pl.DataFrame,
    tests: pl.DataFrame,
    attempts: Iterable[pl.DataFrame],
    others: Mapping[str, pl.DataFrame],
) -> Load:
    """Every frame has ids, as in an export. A frame of `attempts` with no `verdict` holds results of one attempt."""
    parts_of = defaultdict(list)
    for code, row in enumerate(parts.iter_rows(named=True)):
        details = Details(row["details"], row["loaded_at"]) if row["loaded_at"] else None
        stored = {"job": row["job"], "details": details, "part_id": row["part_id"]}
        parts_of[row["run_id"]].append(Part(code, source, row["digest"], row["build_attempt"], **stored))
    numbers = {"part": _place_in(parts["part_id"]), "test": _place_in(tests["test_id"])}
    frames = []
    for frame in attempts:
        if "verdict" in frame:
            frame = frame.with_columns(pl.col("verdict").cast(STATUS), superseded=pl.col("verdict").is_null())
        frames.append(by_part(trimmed(frame.with_columns(pl.col("status").cast(STATUS), **numbers))))
    whole = tuple(replace(run, parts=tuple(parts_of[run.run_id])) for run in runs_in(runs, others.get("run_metadata")))
    return Load(
        whole, Records(tests.select(TESTS.names()), tuple(frames)), tuple(starmap(Rows, others.items())), merging=True
    )


def _place_in(ids: pl.Series) -> pl.Expr:
    return pl.col(ids.name).replace_strict(ids, pl.Series(range(len(ids))), return_dtype=pl.UInt32)
