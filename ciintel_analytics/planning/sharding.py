"""Share the selected tests out, so that the slowest shard is as quick as it can be."""

import heapq
from bisect import bisect_left

import polars as pl

from ciintel_analytics.model.plans import Sharding
from ciintel_analytics.model.shares import LEFT_OUT, Share, holder_of, key_of

_SWAPS = 200


def with_split(tests: pl.DataFrame, sharding: Sharding) -> pl.DataFrame:
    """Add the `shard` of each test that is `selected`."""
    if sharding.shards == 1:
        return tests.with_columns(shard=pl.when("selected").then(pl.lit(1, pl.Int32)))
    group = "holder" if sharding.by_file else "unit"
    loads = tests.filter("selected").group_by(group).agg(load=(pl.col("cost") * 1000).round().cast(pl.Int64).sum())
    loads = loads.sort("load", group, descending=[True, False])
    shards = pl.Series(balanced(loads["load"].to_list(), sharding.shards), dtype=pl.Int32)
    shard = pl.col(group).replace_strict(loads[group], shards, default=None, return_dtype=pl.Int32)
    return tests.with_columns(shard=pl.when("selected").then(shard))


def balanced(loads: list[int], shards: int) -> list[int]:
    """A shard for each load, longest first: each goes to the emptiest, and then swaps relieve the fullest."""
    totals = [(0, shard) for shard in range(shards)]
    held: list[list[tuple[int, int]]] = [[] for _ in range(shards)]
    for index, load in enumerate(loads):
        total, shard = totals[0]
        heapq.heapreplace(totals, (total + load, shard))
        held[shard].append((load, index))
    for _ in range(_SWAPS):
        if not _relieve(held):
            break
    places = {index: shard for shard, own in enumerate(held, 1) for _, index in own}
    return [places[index] for index in range(len(loads))]


def _relieve(held: list[list[tuple[int, int]]]) -> bool:
    """Swap a load of the fullest shard for a smaller one, where that gains more than a thousandth."""
    totals = [sum(load for load, _ in own) for own in held]
    fullest = max(range(len(held)), key=totals.__getitem__)
    for other in sorted(range(len(held)), key=totals.__getitem__):
        gap, offers = totals[fullest] - totals[other], sorted(held[other])
        if gap * 500 <= totals[fullest]:
            break
        swaps = [
            (min(mine[0] - offer[0], gap - mine[0] + offer[0]), mine, offer)
            for mine in held[fullest]
            for at in [bisect_left(offers, (mine[0] - gap // 2, 0))]
            for offer in offers[max(0, at - 1) : at + 1]
        ]
        gain, mine, offer = max(swaps, default=(0, (0, 0), (0, 0)))
        if gain * 1000 > totals[fullest]:
            held[fullest][held[fullest].index(mine)], held[other][held[other].index(offer)] = offer, mine
            return True
    return False


def homes_of(tests: pl.DataFrame, sharding: Sharding) -> Share:
    """The share that knows only in which shards the files are, and so places any further test."""
    homes = None
    if sharding.by_file:
        classes = tests.drop_nulls("shard").group_by("classname").agg(pl.min("shard")).sort("classname").rows()
        homes = {holder_of(classname): shard for classname, shard in classes} | dict(classes)
    return Share({}, {}, homes, sharding.shard or 1, sharding.shards)


def with_latecomers(tests: pl.DataFrame, homes: Share) -> pl.DataFrame:
    """Put each selected test that has no shard where a runner would put it that met it unannounced."""
    files = dict(tests.drop_nulls(["file", "shard"]).group_by("file").agg(pl.min("shard")).iter_rows())
    late = tests.with_row_index("row").filter("selected", pl.col("shard").is_null())
    is_file = pl.col("name").is_null() | pl.col("unit").eq_missing(pl.col("file").fill_null(""))
    shards = [
        files.get(file) or homes.shard_for_file(file) if whole else homes.shard_for(classname, name)
        for classname, name, file, whole in late.select("classname", "name", "file", whole=is_file).iter_rows()
    ]
    return tests.with_columns(tests["shard"].scatter(late["row"], shards)) if shards else tests


def share_of(tests: pl.DataFrame, homes: Share) -> Share:
    """With the `shard` of each test, which is null for one that is left out."""
    named = tests.drop_nulls("name").group_by("classname", "name").agg(pl.min("shard").fill_null(LEFT_OUT))
    files = tests.drop_nulls("file").group_by("file").agg(pl.min("shard").fill_null(LEFT_OUT))
    return homes._replace(
        tests={key_of(classname, name): shard for classname, name, shard in named.iter_rows()},
        files=dict(files.iter_rows()),
    )
