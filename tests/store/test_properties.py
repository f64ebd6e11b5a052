"""Seeded properties: what must hold for any history, in any order, format or state of damage."""

import random
from pathlib import Path

import polars as pl
import pytest
from conftest import opened_once
from stories import ATTEMPTS, graph, junit, lines, sha, story, waza, write

import ciintel_analytics as ci

QUERIES = (
    "FROM runs",
    "FROM results",
    "FROM attempts",
    "FROM run_errors",
    "FROM run_metadata",
    "FROM commits",
    "FROM commit_files",
)


def answers(history):
    with opened_once(history):
        tables = [history.sql(f"{query} ORDER BY ALL") for query in QUERIES]
        asked = [history.runs(), history.trend(), history.flaky(), history.regressions(all=True), history.failures()]
    return [frame.rows() for frame in tables + asked]


def random_tests(rng, runs):
    habits = ["P", "PPPF", "PPP~", "PPS-", "PX"]
    tests = {f"test_{n}": "".join(rng.choices(rng.choice(habits), k=runs)) for n in range(8)}
    return tests | {"test_breaks": "P" * (runs - 4) + "FFFF"}


def uploads(rng, runs=12):
    """Folders as CI would upload them: two shards a run, and now and then a re-run of the first."""
    tests = list(random_tests(rng, runs).items())
    for run in range(runs):
        shards = [(1, tests[:4]), (1, tests[4:])] + [(2, [(name, "P" * runs) for name, _ in tests[:4]])] * (
            run % 5 == 0
        )
        for index, (attempt, shard) in enumerate(shards):
            described = {"run": run, "attempt": attempt, "commit_sha": sha(run + 1), "branch": "main", "job": index}
            write(f"up/{run}-{index}/run.json", described)
            letters = {name: letters[run] for name, letters in shard}
            yield junit(f"up/{run}-{index}/r.xml", letters, timestamp=f"2026-01-{run + 1:02}T00:0{index}:00").parent


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_loading_and_loading_twice_change_no_answer(seed):
    rng = random.Random(seed)
    inputs = [*uploads(rng), graph(12)]
    whole, pieced = ci.open("whole.duckdb"), ci.open("pieced.duckdb")
    whole.ingest(inputs)
    shuffled = rng.sample(inputs * 2, 2 * len(inputs))
    for start in range(0, len(shuffled), 6):
        pieced.ingest(shuffled[start : start + 6])
    assert answers(pieced) == answers(whole)
    assert len(whole.flaky())


@pytest.mark.parametrize("seed", range(2))
def test_halves_exported_and_merged_in_either_order_answer_as_the_whole(seed):
    rng = random.Random(seed)
    inputs = [*uploads(rng), graph(12)]
    whole = ci.open("whole.duckdb")
    whole.ingest(inputs)
    rng.shuffle(inputs)
    for name, half in (("a", inputs[:16]), ("b", inputs[12:])):  # they overlap, and split some runs' shards
        store = ci.open(f"{name}.duckdb")
        store.ingest(half)
        store.export(name)
        store.export("added-to")
        for file in Path(name).rglob("*.*"):  # as a sync of two jobs' folders would
            write(Path("synced", file.relative_to(name)), file.read_bytes())
    expected = answers(whole)
    for order in ("aba", "ba", ["synced"], ["added-to"]):
        merged = ci.open(f"{''.join(order)}-merged.duckdb")
        for folder in order:
            merged.ingest(folder)
        assert answers(merged) == expected
    assert answers(ci.open("synced")) == expected
    assert answers(ci.open("added-to")) == expected


def as_go(path, tests):
    events = []
    for execution in range(3):
        for name, letter in tests.items():
            for status in ATTEMPTS[letter][execution : execution + 1]:
                events += [{"Action": action, "Package": "shop.Cart", "Test": name} for action in ("run", status[:4])]
        events.append({"Action": "pass", "Package": "shop.Cart"})
    return lines(path, events)


def as_ctrf(path, tests):
    described = [
        {"name": name, "suite": "shop.Cart", "status": attempts[-1], "retries": len(attempts) - 1}
        for name, letter in tests.items()
        if (attempts := ATTEMPTS[letter])
    ]
    return write(path, {"results": {"tool": {}, "summary": {}, "tests": described}})


def as_csv(path, tests):
    return write(path, story(tests, classname="shop.Cart").select("classname", "name", "status").write_csv())


def test_one_history_in_different_formats_gives_the_same_answers():
    tests = random_tests(random.Random(5), 12)
    found = []
    for writer in (junit, as_go, as_ctrf, as_csv):
        for run in range(12):
            write(f"{writer.__name__}/{run}/run.json", {"run": run, "started_at": f"2026-01-{run + 1:02}"})
            writer(f"{writer.__name__}/{run}/report", {name: letters[run] for name, letters in tests.items()})
        history = ci.open(f"{writer.__name__}.duckdb")
        history.ingest(writer.__name__)
        with opened_once(history):
            asked = history.trend(), history.flaky(), history.regressions(), history.sql("FROM attempts ORDER BY ALL")
        found.append([frame.select(pl.exclude("^.*_ms$", "^.*message$")).rows() for frame in asked])
    assert all(found[0])
    assert found == [found[0]] * 4


TESTS = {"a": "P", "b": "X", "c": "~", "d": "S"}
SAMPLES = {
    "junit": lambda: junit("sample", TESTS, timestamp="2026-01-01T00:00:00"),
    "waza": lambda: waza("sample", {"a": "PF"}, timestamp="2026-01-01T00:00:00Z"),
    "go": lambda: as_go("sample", TESTS),
    "ctrf": lambda: as_ctrf("sample", TESTS),
    "csv": lambda: write("sample", story(TESTS, duration_ms=1.5, trial=1, golden=True).write_csv()),
    "parquet": lambda: story(TESTS).write_parquet("sample") or Path("sample"),
    "commits": lambda: graph(2, "sample"),
}
ODDITIES = [b"null", b"-1", b"1e999", b"9" * 30, b"[]", b"{}", b'""', b"\0", b"\xff", b"<", b"\n", b"&#0;", b"\\ud800"]


@pytest.mark.parametrize("format", SAMPLES)
def test_a_mutated_report_either_loads_or_gives_our_own_error(history, format):
    rng = random.Random(format)
    sample = SAMPLES[format]().read_bytes()
    refused = 0
    for number in range(60):
        start = rng.randrange(len(sample))
        stop = rng.choice([start, start + 1, start + rng.randrange(20), len(sample)])
        mutant = write("mutant", sample[:start] + rng.choice([b"", *ODDITIES]) + sample[stop:])
        try:
            history.ingest(mutant, suite=str(number))
        except ci.CiintelError as error:
            assert "mutant" in str(error)
            refused += 1
    assert refused
