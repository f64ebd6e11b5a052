"""Split a table into the runs that it names."""

import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from ciintel_analytics.ingest.collector import Collector, Interner, cleaned
from ciintel_analytics.ingest.grading import graded_rows
from ciintel_analytics.model.frames import DETAILS
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.model.runs import Details, RunFacts, content_id
from ciintel_analytics.readers.table_cells import RUN_COLUMNS, clean_runs

_KEY = ["suite", "variant", "run", "commit_sha"]
_ODD = [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0xD6E8FEB86659FD93, 0xA0761D6478BD642F]


class TableRun(NamedTuple):
    facts: RunFacts
    digest: str
    details: Details | None
    has_scores: bool


def add_table(
    collector: Collector,
    name: str,
    batches: Iterable[pl.DataFrame],
    first_part: int,
    pass_score: float | None,
    progress: Progress,
) -> list[TableRun]:
    """Add the rows, and return their runs in file order. The runs' parts count from `first_part`."""
    interner = Interner()
    frames: list[pl.DataFrame] = []
    heads: list[pl.DataFrame] = []
    sums: list[pl.DataFrame] = []
    timed: list[pl.DataFrame] = []
    test_hashes = pl.Series([], dtype=pl.UInt64)
    collector.flush()
    for batch in batches:
        repeats_are_trials = "status" not in batch
        batch = graded_rows(batch, pass_score, name)
        columns = [column for column in RUN_COLUMNS if column in batch]
        head, new = interner.number(batch, columns)
        heads.append(new.select("row", *columns))
        batch = collector.identified(batch.drop("row", *columns).with_columns(part=head))
        if "tags" in batch:
            collector.add_tags(batch.select("test", tag="tags").unique().explode("tag"))
        added = [int(test.test_id, 16) for test in collector.tests[len(test_hashes) :]]
        test_hashes = pl.concat([test_hashes, pl.Series(added, dtype=pl.UInt64)])
        sums.append(_sums(batch, test_hashes))
        if "started_at" in columns and "run" not in columns:
            timed.append(batch.select("part", "test").unique())
        frames.append(cleaned(batch))
        progress("Reading rows", sum(map(len, frames)), 0)
    if not sum(map(len, heads)):
        raise ValueError("it has a header and no rows")
    named = clean_runs(pl.concat(heads)).with_row_index("part")

    key = [*_KEY, "started_at"] if timed and _times_tell_runs_apart(named, pl.concat(timed)) else _KEY
    named = named.with_columns(pl.col("commit_sha").str.to_lowercase())
    named = named.with_columns(number=pl.col("part").min().over(key).rank("dense") - 1 + first_part)
    frames = [pl.concat(frames, how="diagonal")] if repeats_are_trials else frames
    while frames:
        frame = frames.pop(0)
        frame = frame.with_columns(part=named["number"].gather(frame["part"]))
        collector.keep(_as_trials(frame) if repeats_are_trials else frame)
    totals = pl.concat(sums).group_by("part").sum()
    runs = (
        named.join(totals, on="part")
        .group_by("number")
        .agg(pl.col(RUN_COLUMNS).min(), pl.col("sum", "details", "rows").sum())
    )
    detailed = [column for column in DETAILS if column in batch]
    return [
        TableRun(
            RunFacts(**{column: run[column] for column in RUN_COLUMNS}),
            content_id(run["sum"], run["rows"], run["started_at"] and run["started_at"].timestamp()),
            Details.of(detailed, run["details"]) if detailed else None,
            "score" in batch,
        )
        for run in runs.sort("number").iter_rows(named=True)
    ]


def _as_trials(frame: pl.DataFrame) -> pl.DataFrame:
    """Nobody retries a score, so a task's rows are numbered unless their trials tell them apart already."""
    nth = pl.int_range(1, pl.len() + 1, dtype=pl.Int32)
    own = pl.when(pl.col("trial").is_unique().all()).then("trial").otherwise(nth) if "trial" in frame else nth
    return frame.with_columns(trial=own.over("part", "test"))


def _sums(batch: pl.DataFrame, test_hashes: pl.Series) -> pl.DataFrame:
    """Checksums of each part's rows in any order, so that a table that has grown adds only its new runs.

    They are plain arithmetic because polars' own hashes change between releases.
    """
    values = {"status": pl.col("status").to_physical(), "golden": pl.col("golden").cast(pl.Int8) - 1}
    values |= {column: (pl.col(column) * 1000).round() for column in ("trial", "duration_ms", "score")}
    mixed = _mixed(pl.lit(test_hashes.gather(batch["test"])), values, batch)
    details = pl.lit(0, pl.UInt64)
    if any(column in batch for column in DETAILS):
        texts = batch["message"].drop_nulls().unique().to_list() if "message" in batch else []
        hashes = {text: zlib.crc32(text.encode()) for text in texts}
        values = {"tokens": pl.col("tokens"), "cost": (pl.col("cost") * 1e12).round()}
        values["message"] = pl.col("message").replace_strict(hashes, default=None, return_dtype=pl.Int64)
        details = _spread(_mixed(mixed * pl.lit(_ODD[-1], pl.UInt64), values, batch))
    sums = batch.select("part", sum=_spread(mixed), details=details)
    return sums.group_by("part").agg(pl.col("sum", "details").sum(), rows=pl.len())


def _mixed(seed: pl.Expr, values: Mapping[str, pl.Expr], batch: pl.DataFrame) -> pl.Expr:
    for odd, (column, value) in zip(_ODD, values.items(), strict=False):
        if column in batch:
            number = (value.cast(pl.Int64, strict=False) + 1).fill_null(0).reinterpret(signed=False)
            seed = seed ^ (number * pl.lit(odd, pl.UInt64))
    return seed


def _spread(mixed: pl.Expr) -> pl.Expr:
    return (mixed * pl.lit(_ODD[0], pl.UInt64)) // (1 << 24)


def _times_tell_runs_apart(heads: pl.DataFrame, tests: pl.DataFrame) -> bool:
    """With no run column: whether started_at is the time of a run, so that most tests come under several."""
    times = tests.join(heads, on="part").group_by("test", *_KEY).agg(pl.col("started_at").n_unique())["started_at"]
    return (times > 1).sum() * 2 >= len(times)
