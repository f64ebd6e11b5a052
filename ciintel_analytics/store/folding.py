"""Turn attempts into results. Most results have one attempt, and pass through untouched."""

from typing import NamedTuple

import polars as pl

from ciintel_analytics.ingest.records import OPTIONAL
from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.store.database import Database, sql_text
from ciintel_analytics.store.tables import ATTEMPTS

_KEYS = ("run_key", "test_key")


class Overlap(NamedTuple):
    """Two parts, by key, and the number of tests that they share."""

    earlier: int
    later: int
    shared: int


def keyed(records: pl.DataFrame, parts: pl.DataFrame, test_keys: pl.Series) -> pl.DataFrame:
    """Replace a load's part and test numbers by keys. `parts` has part, part_key, run_key and build_attempt."""
    parts = parts.sort("part")
    places = parts["part"].cast(pl.UInt32).search_sorted(records["part"])
    return records.drop("part", "test").with_columns(
        run_key=parts["run_key"].gather(places),
        test_key=test_keys.gather(records["test"]),
        part_key=parts["part_key"].gather(places),
        build_attempt=parts["build_attempt"].gather(places),
    )


def split(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The attempts that are alone in their run, as results, and the others as rows of attempt_facts."""
    key = records["run_key"].cast(pl.Int64) * (1 << 32) + records["test_key"]
    if not key.is_sorted():
        records = records.with_columns(key=key).sort("key", maintain_order=True)
        key = records["key"]
    repeated = key.eq_missing(key.shift(1)) | key.eq_missing(key.shift(-1))
    alone = records.filter(~repeated) if repeated.any() else records
    if "verdict" in alone:
        alone = alone.with_columns(status=pl.coalesce("verdict", "status"))
    alone = alone.with_columns(alone[flag].fill_null(False) for flag in ("golden", "cached") if flag in alone)
    alone = alone.drop("key", "build_attempt", "trial", "superseded", "verdict", strict=False)
    return alone, _as_attempts(records.filter(repeated)) if repeated.any() else pl.DataFrame()


def widened(records: pl.DataFrame) -> pl.DataFrame:
    """With every optional column."""
    return records.with_columns(
        pl.lit(None, kind).alias(name) for name, kind in OPTIONAL.items() if name not in records
    )


def _as_attempts(records: pl.DataFrame) -> pl.DataFrame:
    records = widened(records).with_row_index("row")
    last_executed = pl.when(pl.col("status") != "skipped").then("row").max().over("part_key", "test_key", "trial")
    replaced = pl.col("superseded").fill_null(False) | (pl.col("row") < last_executed).fill_null(False)
    return records.with_columns(
        pl.col("golden", "cached").fill_null(False),
        ordinal=(pl.col("row").rank("ordinal").over("part_key", "test_key")).cast(pl.Int32),
        verdict=pl.when(~replaced).then(pl.coalesce("verdict", "status")),
    ).select(*ATTEMPTS.columns)


def fold(database: Database, alone: pl.DataFrame, attempts: pl.DataFrame) -> pl.DataFrame:
    """All results, in the order of their keys, which is the order in which they compress best."""
    if attempts.is_empty():
        return alone
    database.put("unfolded", attempts)
    folded = database.frame(sql_text("folded")).with_columns(pl.col("status").cast(STATUS))
    results = pl.concat([alone, folded], how="diagonal_relaxed").sort(_KEYS)
    return results.with_columns(pl.col("attempts").fill_null(1), pl.col("flaky", "golden", "cached").fill_null(False))


def repeating_parts(attempts: pl.DataFrame, executed: dict[int, int]) -> list[Overlap]:
    """Pairs of parts that are too alike to be shards of one attempt."""
    if attempts.is_empty():
        return []
    # A file that does not load is an error in every shard that collects it, and that hides nothing.
    never_started = (pl.col("status") == "error").all().over(_KEYS)
    ran = (
        attempts.filter(pl.col("status") != "skipped", ~never_started)
        .select(*_KEYS, "build_attempt", "part_key")
        .unique()
    )
    pairs = (
        ran.sort("part_key")
        .with_columns(earlier=pl.col("part_key").shift(1).over(*_KEYS, "build_attempt"))
        .drop_nulls("earlier")
        .group_by("earlier", "part_key")
        .len()
        .sort("earlier", "part_key")
    )
    overlaps = map(Overlap._make, pairs.iter_rows())
    return [pair for pair in overlaps if pair.shared * 2 >= min(executed[pair.earlier], executed[pair.later])]


def executed_by(alone: pl.DataFrame, attempts: pl.DataFrame, part_keys: list[int]) -> dict[int, int]:
    """How many tests each part ran."""
    ran = alone["part_key"].filter(alone["status"] != "skipped")
    if len(attempts):
        repeated = attempts.filter(pl.col("status") != "skipped").unique(["part_key", "test_key"])
        ran = pl.concat([ran, repeated["part_key"]])
    return dict.fromkeys(part_keys, 0) | dict(ran.value_counts().iter_rows())
