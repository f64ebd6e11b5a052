"""Write a small synthetic store and export with the installed release: python make.py format-N.zip

The archive also holds the inputs, and the rows of every public table as that release read them.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import polars as pl

import ciintel_analytics as ci

sys.path.insert(0, str(Path(__file__).parents[2]))
from stories import graph, junit, sha, story, waza, write

TABLES = "runs results attempts tests run_errors run_metadata commits commit_files selections run_order"


def shard(folder, number, tests, **described):
    run = {"run": f"build-{number}", "suite": "api", "variant": "linux", "commit_sha": sha(number), "branch": "main"}
    write(f"{folder}/run.json", run | {"started_at": f"2026-03-{number:02}T10:00Z", "team": "payments"} | described)
    junit(f"{folder}/junit.xml", tests)


def write_inputs():
    graph(8, "inputs/first/commit-metadata.jsonl")
    for number, (steady, flake, breaks) in enumerate(zip("PPPPPPPP", "P~PFPP~P", "PPPPPXXX", strict=True), 1):
        shard(f"inputs/first/{number}-a", number, {"steady": steady, "flake": flake})
        shard(f"inputs/first/{number}-b", number, {"breaks": breaks, "skips": "S"})
    write("inputs/first/8-b/load.xml", "<testsuite name='load'><error message='out of memory'/></testsuite>")
    for day, trials in enumerate(("PPP", "PFP"), 1):
        tasks = {"refund": trials, "greet": "PPP"}
        waza(f"inputs/first/eval-{day}.json", tasks, golden=["greet"], timestamp=f"2026-04-{day:02}T00:00:00Z")
    table = story({"größe": "PF~", "sums": "PPP"}, suite="table", duration_ms=1.5, score=0.25, tokens=100)
    failed = pl.col("status") == "failed"
    table.with_columns(message=pl.when(failed).then(pl.lit("off by one"))).write_csv("inputs/first/table.csv")

    shard("inputs/later/4-a-again", 4, {"steady": "P", "flake": "P"}, attempt=2)
    request = {"branch": "topic", "pull_request": 5, "fork_point": sha(8), "head_sha": sha(19)}
    shard("inputs/later/request", 20, {"steady": "F", "flake": "P", "breaks": "X", "skips": "S"}, **request)
    rows = [{"package": "./cart", "run_regex": "^(TestAdd|TestDrop)(/.*)?$", "test_count": "10"}]
    for folder, number, include in (("some", 20, rows), ("none", 7, [])):
        write(f"inputs/later/{folder}/run.json", {"commit_sha": sha(number), "fork_point": sha(6)})
        write(f"inputs/later/{folder}/matrix.json", {"include": include})


def main():
    archive = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_inputs()
        history = ci.open("history.duckdb")
        for inputs in ("inputs/first", "inputs/later"):
            history.ingest(inputs)
            history.export("export")
        rows = {table: history.sql(f"FROM {table} ORDER BY ALL").write_json() for table in TABLES.split()}
        write("tables.json", {table: json.loads(text) for table, text in rows.items()})
        os.remove("history.duckdb.lock")
        shutil.make_archive(str(archive.with_suffix("")), "zip")


if __name__ == "__main__":
    main()
