"""Tables of the files that each run's change touched."""

import polars as pl
import pytest
from stories import junit, on_variants, story, write

import ciintel_analytics as ci


def changes(history):
    return history.sql("SELECT run, variant, path FROM run_changes JOIN runs USING (run_id) ORDER BY ALL").rows()


@pytest.mark.parametrize("place", ["history.duckdb", "export/"])
@pytest.mark.parametrize(
    "text",
    ["run,path\nrun-1,src/a.py\nrun-2,b.py\n", "Changes\n\nFile;Build ID\n.\\src\\a.py;run-1\n;\n b.py ;run-2\n"],
)
def test_they_join_stored_runs_on_every_variant(place, text):
    history = ci.open(place)
    history.ingest(on_variants({"mac": "P", "win": "PP"}))
    assert "3 new facts" in str(history.ingest(write("changes.csv", text))) or place == "export/"
    assert changes(history) == [("run-1", "mac", "src/a.py"), ("run-1", "win", "src/a.py"), ("run-2", "win", "b.py")]
    assert "Nothing new" in str(history.ingest("changes.csv"))


def test_they_load_with_their_runs_from_one_folder(history):
    write("data/lint.csv", "build,file,warnings\n7,a.py,3\n")
    pl.DataFrame({"run": [7], "name": ["a"], "status": ["passed"]}).write_parquet("data/results.parquet")
    pl.DataFrame({"run": [7.0], "path": ["b.py"]}).write_parquet("data/changes.parquet")
    assert history.ingest("data").passed_over == 1
    assert changes(history) == [("7", "", "b.py")]


def test_runs_that_have_no_results_are_named(history, cli):
    table = write("changes.csv", "run,path\nrun-1,a.py\nrun-9,b.py\n")
    ran = cli("ingest", table)
    assert (ran.code, "Load the results first" in ran.err) == (3, True)
    history.ingest(story("P"))
    ran = cli("ingest", table)
    assert (ran.code, "1 run with no results: run-9" in ran.err, len(changes(history))) == (0, True, 1)
    assert "row 2 has a path and no run" in cli("ingest", write("bad.csv", "run,path\n,a.py\n")).err


def test_a_retry_folder_that_run_did_not_write_is_no_retry(history):
    write("out/run.json", {"run": "1"})
    junit("out/a.xml", {"a": "F"})
    junit("out/retry-1/a.xml", {"a": "P"})
    with pytest.raises(ci.CiintelError, match="repeats 1 test"):
        history.ingest("out")
