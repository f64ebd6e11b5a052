from datetime import UTC, datetime

import polars as pl
import pytest
from stories import outcomes, story, write

from ciintel_analytics import CiintelError

ROWS = "SELECT run, name, status, duration_ms, golden, started_at FROM results JOIN runs USING (run_id) ORDER BY ALL"
CLEAN = [
    ("1", "a", "passed", 1234.5, True, datetime(2026, 3, 14, tzinfo=UTC)),
    ("2", "a", "failed", 7.0, False, datetime(2026, 4, 3, tzinfo=UTC)),
]


@pytest.mark.parametrize(
    "text",
    [
        "run,name,status,duration_ms,golden,started_at\n1,a,passed,1234.5,true,2026-03-14\n2,a,failed,7,false,2026-04-03",
        "Results\r\n\r\nRun;Test Name;Result;Duration (ms);Golden;Date\r\n1;a;PASS;1.234,5;yes;14.03.2026\r\n;;;;;\r\n"
        "2; a ;Fail;7;;03.04.2026\r\n",
        "\ufeffbuild\ttest\toutcome\tduration_s\tgolden\ttimestamp\r"
        "1\ta\tok\t1.2345\t1\t3/14/2026\r\r"
        "2\ta\tfailure\t0.007\t0\t4/3/2026",
        'run,name,status,duration_ms,golden,started_at,\n1,a,Passed,"1,234.5",TRUE,"Mar 14, 2026",\n'
        "2,a,FAILED,7,,46115",
    ],
)
def test_a_table_as_people_save_it(history, text):
    history.ingest(write("t.csv", text))
    assert history.sql(ROWS).rows() == CLEAN


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name,status\na,passed\nb,wobbly", "row 3: status 'wobbly'"),
        ("name,status\na,", "row 2: status ''"),
        ("name,status\n,passed", "row 2 has no name"),
        ("name,status,started_at\na,passed,03/04/2026", "row 2: started_at '03/04/2026' is ambiguous"),
        ('name,status,duration_ms\na,passed,"1,234"', "row 2: duration_ms '1,234' could hold"),
        ("name,status,score\na,passed,high", "row 2: score 'high'"),
        ("name,status\na,b,passed", "row 2 has 3 cells"),
        ('name,status\n"a,passed', "cut off"),
        ("name,verdicts\na,passed", "no status or score column"),
        ("name,status\n", "no rows"),
        ("name,status\ngröße,passed".encode("cp1252"), "Save it as UTF-8"),
    ],
)
def test_what_could_be_misread_is_refused(history, text, cause):
    with pytest.raises(CiintelError, match=rf"t\.csv.*{cause}"):
        history.ingest(write("t.csv", text))


def test_a_suite_typed_in_two_ways_is_one(history):
    history.ingest(write("t.csv", "suite,run,name,status\nAPI,1,a,pass\napi,1,b,pass\napi,2,a,pass"))
    assert history.runs().select("suite", "tests").rows() == [("api", 1), ("api", 2)]


def test_repeats_are_retries_unless_they_are_trials(history):
    statuses = ["failed", "passed"]
    history.ingest(pl.DataFrame({"name": ["a", "a", "b", "b"], "status": statuses * 2, "trial": [None, None, 1, 2]}))
    assert outcomes(history) == {"a": "flaky", "b": "failed"}


def test_a_results_cost_is_that_of_all_its_attempts(history):
    history.ingest(write("t.csv", "name,status,Cost (USD)\na,failed,$0.10\na,passed,$0.20\nb,passed,\n"))
    assert history.sql("SELECT name, cost FROM results ORDER BY name").rows() == [("a", 0.3), ("b", None)]


def test_a_table_that_has_grown_adds_only_its_new_runs(history):
    story("PFP").write_csv("t.csv")
    history.ingest("t.csv")
    story("PFPF").reverse().write_parquet("t.parquet")
    summary = history.ingest("t.parquet")
    assert (summary.new_runs, summary.unchanged_runs, summary.results) == (1, 3, 1)


def test_without_a_run_column_times_tell_runs_apart_only_if_tests_repeat(history):
    history.ingest(story({"a": "FP", "b": "PP"}).drop("run", "commit_sha"), suite="daily")
    history.ingest(story({"a": "F-", "b": "-P"}).drop("run", "commit_sha"), suite="once")
    assert sorted(history.runs()["suite"]) == ["daily", "daily", "once"]


def test_a_flag_cannot_fold_a_tables_runs_into_retries(history):
    with pytest.raises(CiintelError, match="not shards"):
        history.ingest(story("FP").drop("commit_sha"), run="one")
