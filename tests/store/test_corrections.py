"""A table that is loaded again, with something in it put right."""

import polars as pl
import pytest
from conftest import opened_once
from stories import story

import ciintel_analytics as ci

FIRST = story({"a": "PF~", "b": "XPP"}, tokens=10, cost=0.5).with_columns(
    message=pl.when(status="failed").then(pl.format("attempt {}", pl.int_range(pl.len())))
)
IN_RUN_3 = (pl.col("run") == "run-3") & (pl.col("status") == "failed")


def corrected(column, value, where=IN_RUN_3):
    return FIRST.with_columns(pl.when(where).then(pl.lit(value)).otherwise(column).alias(column))


def everything(history):
    with opened_once(history):
        tables = [history.sql(f"FROM {table} ORDER BY ALL") for table in ("runs", "results", "attempts")]
        return [frame.rows() for frame in (*tables, history.runs(), history.failures())]


def fresh(table, name="fresh.duckdb"):
    history = ci.open(name)
    history.ingest(table)
    return history


@pytest.mark.parametrize("where", [IN_RUN_3, pl.col("run") == "run-2"], ids=["retried", "alone"])
@pytest.mark.parametrize(("column", "value"), [("tokens", 99), ("cost", 0.75), ("message", "right"), ("message", None)])
def test_a_correction_gives_what_the_right_table_would_have(history, column, value, where):
    history.ingest(FIRST)
    summary = history.ingest(right := corrected(column, value, where))
    assert (summary.corrected_runs, summary.unchanged_runs, "1 corrected run" in str(summary)) == (1, 2, True)
    assert everything(history) == everything(fresh(right))
    assert "Nothing new" in str(history.ingest(right))


def test_a_table_with_fewer_columns_erases_nothing(history):
    history.ingest(FIRST)
    assert "Nothing new" in str(history.ingest(FIRST.drop("tokens", "cost", "message")))
    assert "Nothing new" in str(history.ingest(FIRST.drop("message")))
    history.ingest(corrected("tokens", 99).drop("message"))
    assert everything(history) == everything(fresh(corrected("tokens", 99)))


def test_trials_are_corrected_in_whatever_order_their_rows_stand(history):
    trials = pl.DataFrame({"name": "a", "status": "passed", "trial": [1, 2, 3], "tokens": [1, 2, 3]})
    history.ingest(trials)
    assert "Nothing new" in str(history.ingest(trials.reverse()))
    history.ingest(trials.with_columns(tokens=pl.Series([2, 1, 3])).reverse())
    assert history.sql("SELECT trial, tokens FROM attempts ORDER BY trial").rows() == [(1, 2), (2, 1), (3, 3)]


@pytest.mark.parametrize("stores", ["aaa", "abc"], ids=["one store", "a new store for each load"])
def test_the_last_version_loaded_wins_in_an_export(stores):
    merged = ci.open("merged.duckdb")
    for number, (store, table) in enumerate(zip(stores, (FIRST, corrected("tokens", 99), FIRST), strict=True)):
        assert fresh(table, f"{store}.duckdb").export("out").runs == (1 if number else 3)
        merged.ingest("out")
        assert everything(ci.open("out")) == everything(merged) == everything(fresh(table, f"{number}.duckdb"))


def test_an_older_export_does_not_undo_a_correction(history):
    history.ingest(FIRST)
    history.export("old")
    history.ingest(corrected("tokens", 99))
    assert "Nothing new" in str(history.ingest("old"))
    assert everything(history) == everything(fresh(corrected("tokens", 99)))


def test_two_versions_in_one_call_are_refused(history):
    with pytest.raises(ci.CiintelError, match=r"frame 2 \(run run-3\) is the same run as frame 1"):
        history.ingest(FIRST, corrected("message", "right"))


def test_a_branch_is_filled_in_but_never_silently_kept(history):
    history.ingest(story("P"))
    assert history.ingest(story("P", branch="topic")).corrected_runs == 1
    assert history.runs()["branch"].to_list() == ["topic"]
    with pytest.raises(ci.CiintelError, match=f"given 'trunk'.*prune --run {history.runs()['run_id'][0]} "):
        history.ingest(story("P", branch="trunk"))
    summary = history.ingest(story("PP", branch="trunk"), skip_bad=True)
    assert (summary.new_runs, len(summary.skipped)) == (1, 1)


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_merging_a_version_with_fewer_columns_erases_nothing(history, order):
    fresh(FIRST, "a.duckdb").export("a")
    fresh(corrected("tokens", 99).drop("cost", "message"), "b.duckdb").export("b")
    for folder in order * 2:
        history.ingest(folder)
    assert everything(history) == everything(fresh(corrected("tokens", 99)))
