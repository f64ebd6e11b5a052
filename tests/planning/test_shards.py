"""Every job of a build must come to the same even split."""

import itertools
import random
from datetime import timedelta

import polars as pl
import pytest
from stories import START, story

from ciintel_analytics.planning.sharding import balanced

TESTS = [
    f"tests.test_{file}.{group}::test_{n}" for file in "abcdefgh" for group in ("TestX", "TestY") for n in range(2)
]


def run_of(commit, seed, when, tests=TESTS, **columns):
    rng = random.Random(seed)
    table = story(dict.fromkeys(tests, "P"), commits=[commit], first=seed, **columns)
    return table.with_columns(duration_ms=pl.Series([rng.randrange(10, 999) for _ in tests]), started_at=when)


def split(history, **keywords):
    rows = history.plan(shards=3, **keywords).select("classname", "name", "shard").rows()
    return {f"{classname}::{name}": shard for classname, name, shard in rows}


def slowest(loads, shards):
    return max(sum(load for load, own in zip(loads, shards, strict=True) if own == shard) for shard in set(shards))


def test_the_split_is_close_to_the_best_one():
    assert slowest([3, 3, 2, 2, 2], balanced([3, 3, 2, 2, 2], 2)) == 6  # longest first gives 7
    rng = random.Random(0)
    for _ in range(30):
        loads = sorted((rng.randrange(1, 100) for _ in range(7)), reverse=True)
        best = min(slowest(loads, shards) for shards in itertools.product(range(3), repeat=7))
        assert slowest(loads, balanced(loads, 3)) <= 1.1 * best


def test_files_stay_whole_and_one_slow_run_changes_nothing(history, cli):
    history.ingest([run_of(n, 1, START + timedelta(days=n)).with_columns(run=pl.lit(str(n))) for n in range(3)])
    before = split(history)
    assert len({(test.split(".")[1], shard) for test, shard in before.items()}) == 8
    assert len({(test.split(".")[1], shard) for test, shard in split(history, by="test").items()}) > 8
    history.ingest(run_of(4, 4, START + timedelta(days=4)).with_columns(pl.col("duration_ms") * 50))
    assert split(history) == before

    ran = cli("plan", "--shards", 3, "--shard", 2, "--format", "json")
    assert {f"{row['classname']}::{row['name']}" for row in ran.json} == {t for t in before if before[t] == 2}
    seconds = sum(row["expected_ms"] for row in ran.json) / 1000
    assert f"Shard 2: {len(ran.json)} tests, {seconds:.3g} s" in ran.err
    assert "Shard 3: " in cli("plan", "--shards", 3).out


@pytest.mark.parametrize("budget", [None, "50%"])
@pytest.mark.parametrize("is_young", [False, True])
def test_the_split_stays_while_the_history_grows(repo, history, is_young, budget):
    made = START + timedelta(days=9)
    older, base = (repo.commit({".gitignore": ".ciintel"}, date=made - timedelta(minutes=n)) for n in (50, 40))
    history.ingest(run_of(older, 1, made - timedelta(minutes=45 if is_young else 181)))
    later = repo.commit(date=made + timedelta(minutes=1))
    repo.git("switch", "--quiet", "--create", "topic", base)
    head = repo.commit({"src/b.py": ""}, date=made)
    before = split(history, budget=budget)

    more = [*TESTS, "tests.test_a.TestX::test_new", "tests.test_z::test_new"]
    history.ingest(
        run_of(base, 2, made - timedelta(minutes=179), more),  # its build was still running
        run_of(later, 3, made - timedelta(days=1), more),  # with a wrong clock
        run_of(head, 4, made + timedelta(minutes=2), TESTS[:9], branch="topic"),
    )
    after = split(history, budget=budget)
    assert {test: after[test] for test in before} == before
    assert (after.keys() - before.keys(), after[more[-1]] in (1, 2, 3)) == (set(more[-2:]), True)
    assert budget or after[more[-2]] == before[TESTS[0]]


def test_a_recorded_split_stays_even_when_old_runs_arrive(repo, history):
    base = repo.commit({".gitignore": ".ciintel"})
    history.ingest(run_of(base, 1, START))
    repo.git("switch", "--quiet", "--create", "topic")
    repo.commit()
    before, by_test = split(history, record=True), split(history, by="test")
    history.ingest([run_of(base, seed, START) for seed in (2, 3)])
    assert (split(history) == before, split(history, by="test") == by_test) == (True, False)
