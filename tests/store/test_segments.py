"""A shared history that loses files, is cut short, is damaged or is compacted."""

import os
import random
import shutil
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from conftest import opened_once
from stories import crowd, graph, junit, sha, story, waza, write

import ciintel_analytics as ci
from ciintel_analytics import CiintelError
from ciintel_analytics.store.export import index
from ciintel_analytics.store.export.folders import LocalFolder
from ciintel_analytics.store.schema import PUBLIC_VIEWS

EVERYTHING = "SELECT run, name, status, attempts, message FROM results JOIN runs USING (run_id) ORDER BY ALL"


def files(folder="out"):
    return {path for path in Path(folder).rglob("*") if path.is_file()}


def record(tests, number):
    """As a job with an empty store does. Returns the new files."""
    before = files() | {Path("out/ciintel-export.json")}
    ci.open("out/").ingest(story(tests, first=number))
    return sorted(files() - before)


def stored(place="out"):
    return ci.open(place).sql("SELECT run FROM runs ORDER BY started_at")["run"].to_list()


def answers(history):
    with opened_once(history):
        tables = [history.sql(f"FROM {name} ORDER BY ALL").rows() for name in (*PUBLIC_VIEWS, "commits")]
        return [*tables, history.flaky().rows(), history.trend().rows(), history.regressions(all=True).rows()]


@pytest.fixture
def indexed(monkeypatch):
    monkeypatch.setattr(index, "FEWEST_RESULTS", 3)


def test_whichever_file_of_a_build_is_missing_or_short_only_that_build_is(caplog):
    first = record({"a": "T", "b": "P"}, 1)
    record({"a": "t", "b": "P"}, 2)
    expected = ci.open("out").sql(EVERYTHING).filter(run="run-2")
    for number, path in enumerate(first):
        content = path.read_bytes()
        path.write_bytes(content[:-9]) if number % 2 or path.suffix == ".json" else path.unlink()
        caplog.clear()
        assert ci.open("out").sql(EVERYTHING).equals(expected), path
        assert "unfinished upload" in caplog.text
        path.write_bytes(content)
    for path in first:
        path.unlink()
    assert ci.open("out").sql(EVERYTHING).equals(expected)


def test_a_stores_later_export_needs_no_earlier_one(history):
    history.ingest(graph(2), story({"a": "P", "b": "F"}))
    history.export("out")
    first = files() - {Path("out/ciintel-export.json")}
    history.ingest(story({"a": "F", "b": "P"}, first=2))
    history.export("out")
    for path in first:
        path.unlink()
    assert ci.open("out").sql(EVERYTHING).equals(history.sql(EVERYTHING).filter(run="run-2"))
    assert ci.open("out").sql("SELECT commit_sha FROM commits").rows() == [(sha(2),)]
    assert history.export("out").runs == 1


def test_an_upload_that_stops_after_its_manifest_stops_nobody(cli):
    record({"all::a": "PPP"}, 1)
    for path in record({"all::a": "P"}, 4):
        path.suffix == ".json" or path.unlink()
    assert cli("gate", "--current", junit("r.xml", {"a": "P"}, classname=""), "--db", "out").code == 0
    record({"a": "P"}, 5)
    assert cli("compact", "out").code == 0
    assert "--yes" in cli("compact", "out", "--drop-broken").out
    assert "unfinished" in cli("runs", "--db", "out").err
    cli("compact", "out", "--drop-broken", "--yes")
    assert ("unfinished" in cli("runs", "--db", "out").err, len(stored())) == (False, 4)


def test_no_flipped_bit_goes_unnoticed(caplog):
    record({"a": "PT", "b": "Pt"}, 1)
    paths, rng = record({"a": "T", "b": "t"}, 3), random.Random(1)
    for path in paths * 7:
        content = path.read_bytes()
        flipped = bytearray(content)
        flipped[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        path.write_bytes(flipped)
        caplog.clear()
        try:
            assert (stored(), "unfinished" in caplog.text) == (["run-1", "run-2"], True)
        except CiintelError as error:
            assert "is damaged" in str(error) and path.name in str(error)
        path.write_bytes(content)


def test_damage_stops_readers_and_no_writer_until_it_is_dropped(cli):
    record({"a": "P"}, 1)
    (spoilt,) = (path for path in record({"a": "F"}, 2) if "results" in path.parts)
    spoilt.write_bytes(spoilt.read_bytes()[::-1])
    record({"a": "P"}, 3)
    for command in (["gate", "--current", "latest", "--db"], ["ingest"], ["compact"]):
        ran = cli(*command, "out")
        assert (ran.code, "--drop-broken" in ran.err) == (3, True)
    assert cli("compact", "out", "--drop-broken", "--yes").code == 0
    assert stored() == ["run-1", "run-3"]


def test_a_compacted_segment_counts_once_it_is_whole_and_is_missed_once_its_sources_are_gone():
    for number in (1, 2):
        record({"a": "P"}, number)
    shutil.copytree("out", "copy")
    ci.open("out").compact()
    record({"a": "P"}, 3)
    shutil.copytree("out/manifests", "copy/manifests", dirs_exist_ok=True)
    assert stored("copy") == ["run-1", "run-2"]
    shutil.copytree("out", "copy", dirs_exist_ok=True)
    assert ci.open("copy").sql(EVERYTHING).equals(ci.open("out").sql(EVERYTHING))
    ci.open("copy").compact()
    assert len(files("copy")) == 6
    max(Path("out/runs").iterdir(), key=lambda path: len(pl.read_parquet(path))).unlink()
    with pytest.raises(CiintelError, match="compacted from is gone"):
        stored()


@pytest.mark.parametrize("held", [0, 1000], ids=["streamed", "held"])
def test_an_index_with_later_builds_and_reruns_answers_as_a_store(history, indexed, monkeypatch, held):
    monkeypatch.setattr("ciintel_analytics.store.export.reading._HELD_RESULTS", held)

    def add(*inputs, **flags):
        for place in (history, ci.open("out/")):
            place.ingest(*inputs, **flags)

    add(graph(9), story(crowd("PPPPPP", 70) | {"flaky": "PTPtPT", "broken": "PPPPFF"}))
    add(waza("eval.json", {"task": "PF"}, timestamp="2026-03-01T00:00:00Z"))
    ci.open("out").compact()
    assert Path("out/index").exists()
    add(story(crowd("PP", 65, "a") | {"flaky": "tP", "broken": "FP"}, first=7))
    for number in (6, 7):
        add(story({"broken": "P", "late": "F"}, first=number), attempt=2)
    expected = answers(history)
    assert answers(ci.open("out")) == expected
    ci.open("out").compact()
    assert answers(ci.open("out")) == expected
    assert "compact already" in str(ci.open("out").compact())
    assert len(pl.read_parquet("out/results/**/*.parquet")) == len(history.sql("FROM results"))


def test_old_runs_go_only_with_yes_and_never_all(history, cli, indexed):
    table = story({"old": "PF--", "kept": "PT~P"})
    history.ingest(table.filter(pl.col("run") > "run-2"))
    ci.open("out/").ingest(table)
    assert ("2 old runs" in cli("compact", "out", "--before", "1d").out, len(stored())) == (True, 4)
    assert (cli("compact", "out", "--before", "2030-01-01", "--yes").code, len(stored())) == (3, 4)
    assert cli("compact", "out", "--before", "1d", "--yes").code == 0
    assert answers(ci.open("out")) == answers(history)
    assert ci.open("out").ingest(table).new_runs == 2


def test_a_run_from_the_future_does_not_make_the_others_old():
    for year, run in ((datetime.now(UTC).year, "now"), (2999, "wrong")):
        ci.open("out/").ingest(story("P"), run=run, started_at=f"{year}-01-01")
    assert ci.open("out").compact(before="400d", yes=True).runs == 2


@pytest.mark.parametrize(("method", "calls"), [("sizes", 0), ("sizes", 1), ("read", 1), ("copy", 0), ("copy", 5)])
def test_a_compaction_at_any_moment_of_a_reading(monkeypatch, method, calls):
    for number in (1, 2):
        record({"a": "P", f"b{number}": "F"}, number)
    expected, original, seen = ci.open("out").sql(EVERYTHING), getattr(LocalFolder, method), []

    def overtaken(*arguments):
        seen.append(arguments)
        if len(seen) == calls + 1:
            ci.open("out").compact()
            if (method, calls) == ("sizes", 0):  # a listing can miss both what went and what came
                return {}
        return original(*arguments)

    monkeypatch.setattr(LocalFolder, method, overtaken)
    assert (ci.open("out").sql(EVERYTHING).equals(expected), len(os.listdir("out/manifests"))) == (True, 1)


def test_an_open_reader_outlives_its_files(indexed):
    from ciintel_analytics.store.export.reading import reading

    record(crowd("PF", 3), 1)
    with reading("out") as database:
        shutil.rmtree("out")
        assert database.value("SELECT count(*) FROM results") == 6


def test_recording_reads_no_other_build(monkeypatch):
    for number in (1, 2):
        record({"a": "P"}, number)
    for method in ("read", "copy"):
        monkeypatch.setattr(LocalFolder, method, None)
    assert len(record({"a": "P"}, 3)) == 5


def test_recording_reads_a_margin_of_commits_and_compacting_closes_the_gaps(repo, history):
    stream = "".join(
        f"commit refs/heads/main\ncommitter team <team@example.com> {1_700_000_000 + n} +0000\ndata 0\n"
        for n in range(900)
    )
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, text=True, check=True)

    def commits(place):
        return len(ci.open(place).sql("FROM commits"))

    for behind in (500, 0):
        for place in (history, ci.open("out/")):
            place.ingest(write("r.csv", "name,status\na,passed\n"), commit=f"main~{behind}", branch="main")
        assert commits("out") == (200 if behind else 400)
    assert commits(history.location) == 700
    ci.open("out").compact()
    assert (commits("out"), set(ci.open("out").runs()["ordered_by"])) == (700, {"ancestry"})


def test_another_export_inside_is_left_alone(caplog):
    record({"a": "P"}, 1)
    for inner in ("out/evals/", "out/tests/old/"):
        ci.open(inner).ingest(story("F"))
    for path in (before := files()):
        os.utime(path, (0, 0))
    ci.open("out").compact(drop_broken=True, yes=True)
    assert (files(), stored(), caplog.text) == (before, ["run-1"], "")


def test_compacting_does_not_lose_what_waits_for_a_missing_upload(history):
    junit("job/r.xml", {"a": "P"})
    for more in ({}, {"exit_code": 1}):
        first = files()
        history.ingest(write("job/run.json", {"run": "7"} | more).parent)
        history.export("out")
    record({"a": "P"}, 1)
    (missing,) = (path for path in first if "tests" in path.parts)
    missing.rename("away")
    with pytest.raises(CiintelError, match="first upload is missing"):
        ci.open("out").compact()
    Path("away").rename(missing)
    ci.open("out").compact()
    assert len(ci.open("out").sql("FROM run_errors")) == 1


def test_recording_straight_into_an_export_knows_the_builds_other_jobs():
    def job(tests, second, **flags):
        report = junit(f"{second}.xml", tests, timestamp=f"2026-03-04T10:00:0{second}Z")
        return ci.open("out/").ingest(report, run="7", **flags)

    job({"a": "F"}, 1)
    assert job({"b": "P"}, 2).joined_runs == 1
    with pytest.raises(CiintelError, match="not shards"):
        job({"a": "P"}, 3)
    assert job({"a": "P"}, 4, attempt=2).flaky == 1
    assert ("Nothing new" in str(job({"b": "P"}, 2)), len(pl.read_parquet("out/results/**/*.parquet"))) == (True, 3)
