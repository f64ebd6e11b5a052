"""Score plans on a real history, through the public API: python tests/benchmarks/plans.py ranking FOLDER

FOLDER has results.parquet and, for `ranking`, changes.parquet. Each run is planned from the runs before it.
"""

import argparse
import heapq
import logging
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean

import polars as pl

import ciintel_analytics as ci

TEST = ["classname", "name"]
SHARDS = 8


def replayed(folder, is_wanted):
    """Each wanted run's results and changed files, with a history of the runs before it."""
    results = pl.read_parquet(folder / "results.parquet")
    has_changes = (folder / "changes.parquet").exists()
    changes = pl.read_parquet(folder / "changes.parquet") if has_changes else pl.DataFrame(schema=["run", "path"])
    runs, stored = results["run"].unique().sort(), 0
    with tempfile.TemporaryDirectory() as scratch:
        history = ci.open(Path(scratch, "history.duckdb"), repo=scratch)
        for index, run in enumerate(runs):
            own, paths = results.filter(run=run), changes.filter(run=run)["path"].to_list()
            if index and is_wanted(index / len(runs), own, paths):
                since = pl.col("run").is_in(runs[stored:index].implode())
                history.ingest(results.filter(since), *filter(len, [changes.filter(since)]))
                stored = index
                yield history, own, paths


def failed_in(run):
    return run.unique(TEST, keep="last").filter(pl.col("status").is_in(["failed", "error"]))


def ranking(folder):
    """A test that no earlier run held is left out, and so is a run in which only such tests failed."""
    places, by_chance = [], []
    for history, run, paths in replayed(folder, lambda at, run, paths: at >= 1 / 3 and paths and len(failed_in(run))):
        plan = history.plan(changed=paths).join(run, on=TEST, how="semi", maintain_order="left")
        for found, order in ((places, plan), (by_chance, plan.sort("chance", descending=True, maintain_order=True))):
            rows = order.with_row_index("place", 1).join(failed_in(run), on=TEST, how="semi")
            found += [rows["place"].min() / len(plan)] if len(rows) else []
    print(f"{len(places)} failing runs: first failure at {mean(places):.4f}, and by chance alone {mean(by_chance):.4f}")


def longest_first(expected):
    totals, shards = [(0, shard) for shard in range(SHARDS)], {}
    for unit in sorted(expected, key=lambda unit: (-expected[unit], unit)):
        total, shards[unit] = heapq.heappop(totals)
        heapq.heappush(totals, (total + expected[unit], shards[unit]))
    return shards


def shards(folder, by):
    """Both split the tests that the plan knows. To longest-first, one that the last run lacks takes the mean."""
    unit, last, ratios = "file" if by == "file" else "name", {}, defaultdict(list)
    for history, run, _ in replayed(folder, lambda at, run, paths: run["duration_ms"].count()):
        variant = run["variant"][0] if "variant" in run else None
        before, last[variant] = last.get(variant), dict(run.group_by(unit).agg(pl.sum("duration_ms")).rows())
        plan = history.plan(changed=[], shards=SHARDS, by=by, variant=variant)
        if before is None or plan["expected_ms"].has_nulls():
            continue
        ours = dict(plan.select(unit, "shard").rows())
        took = {one: ms for one, ms in last[variant].items() if one in ours}
        usual = mean(before.values())
        theirs = longest_first({one: before.get(one, usual) for one in took})
        for method, split in (("plan", ours), ("longest first, by the last run", theirs)):
            slowest = max(sum(ms for one, ms in took.items() if split[one] == k) for k in set(split.values()))
            ratios[method].append(slowest / max(sum(took.values()) / SHARDS, *took.values()))
    for method, values in ratios.items():
        print(f"{method}: the slowest shard takes {mean(values):.4f} of the least possible, over {len(values)} runs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("ranking", "shards"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--by", choices=("file", "test"), default="file")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    ranking(arguments.folder) if arguments.measure == "ranking" else shards(arguments.folder, arguments.by)
