import json
import shutil
from functools import partial
from pathlib import Path

import polars as pl
import pytest
from stories import crowd, story, write

import ciintel_analytics as ci
from ciintel_analytics import CiintelError


def files(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_an_export_only_ever_gains_files_and_polars_reads_it(history):
    history.ingest(story("PF"))
    history.export("out")
    before = files()
    assert "up to date" in str(history.export("out"))
    history.ingest(story("~", first=40))
    assert history.export("out").results == 1
    assert before.items() < files().items()
    results = pl.scan_parquet("out/results/**/*.parquet", hive_partitioning=True).select("month", "name", "status")
    assert sorted(results.collect().rows()) == [
        ("2026-03", "test_a", "failed"),
        ("2026-03", "test_a", "passed"),
        ("2026-04", "test_a", "passed"),
    ]


def test_an_export_answers_in_place(demo, cli):
    demo.export("out")
    folder = ci.open("out", repo=Path(demo.location).parents[1])
    for question in ("trend", "flaky", "regressions", "slowdowns", "golden", "reliability", "failures", "runs"):
        assert getattr(folder, question)().equals(getattr(demo, question)()), question
    assert folder.gate(current="pr-214").to_dict() == demo.gate(current="pr-214").to_dict()
    assert cli("prune", "--before", "30d", "--db", "out").code == 3


def test_an_interrupted_export_is_not_read_as_whole(history, cli):
    history.ingest(story("PF"))
    history.export("out")
    (manifest,) = Path("out/manifests").iterdir()
    manifest.unlink()
    for command in (["runs", "--db", "out"], ["ingest", "out", "--db", "new.duckdb"]):
        ran = cli(*command)
        assert (ran.code, "no finished export" in ran.err) == (3, True)
    history.export("out")
    assert len(ci.open("out").runs()) == 2
    next(Path("out/results").rglob("*.parquet")).unlink()
    assert "no finished export" in cli("runs", "--db", "out").err
    assert (history.export("out").runs, len(ci.open("out").runs())) == (2, 2)


def test_a_packed_export_is_not_misread_as_plain_tables(history, cli):
    history.ingest(story("P"))
    history.export("out")
    ran = cli("ingest", shutil.make_archive("packed", "zip", "out"), "--db", "new.duckdb")
    assert (ran.code, "unpacked first" in ran.err) == (3, True)


def test_a_newer_export_is_refused_by_name(history, cli):
    history.ingest(story("P"))
    history.export("out")
    Path("out/manifests/new.json").write_text(json.dumps({"version": 99, "files": []}))
    for command in (["runs", "--db", "out"], ["export", "out"]):
        assert "format 99" in cli(*command).err


def test_prune_shows_first_removes_with_yes_and_gives_space_back(history, cli):
    table = story(crowd("PF" * 5, 3000))
    history.ingest(
        table.with_columns(message=pl.int_range(len(table)).hash().cast(pl.String).repeat_by(9).list.join(""))
    )
    size = Path(history.location).stat().st_size
    ran = cli("prune", "--before", "2026-03-11")
    assert ("run-8" in ran.out, "run-9" in ran.out, "--yes" in ran.err, len(history.runs())) == (True, False, True, 10)
    assert cli("prune", "--before", "2026-03-11", "--yes").code == 0
    history.prune(run=history.runs()["run_id"][0], yes=True)
    assert history.trend().select("period", "tests").rows() == [("run-9", 3000)]
    assert Path(history.location).stat().st_size < 0.7 * size
    assert history.ingest(table).new_runs == 9


@pytest.mark.parametrize(("table", "before"), [(story("P"), "soon"), (story("P").drop("started_at"), "30d")])
def test_a_bad_before_is_blamed_on_its_own_flag(history, cli, table, before):
    history.ingest(table)
    ran = cli("prune", "--before", before)
    assert (ran.code, "--before" in ran.err, "--since" in ran.err) == (3, True, False)


@pytest.mark.parametrize("arguments", [[], ["--run", "nothing"], ["--before", "03/04/2026"]])
def test_prune_refuses_to_guess(history, cli, arguments):
    history.ingest(story("P"))
    assert (cli("prune", *arguments, "--yes").code, len(history.runs())) == (3, 1)


def test_sql_on_an_export_reads_no_file(history):
    history.ingest(story("PF"))
    history.export("out")
    config, (results,) = write("out/.git/config", "private").resolve(), Path("out/results").resolve().rglob("*.parquet")
    half = len(str(results)) - 20
    pieces = f"'{str(results)[:half]}' || '{str(results)[half:]}'"
    for source in (
        f"read_text('{config}')",
        f"'{config.parent.parent}/ciintel-export.json'",
        f"'{results}'",
        f"READ_BLOB ({pieces})",
    ):
        with pytest.raises(CiintelError, match=r"reads no file|Permission"):
            ci.open("out").sql(f"FROM {source}")
    assert ci.open("out").sql("SELECT count(*) FROM results WHERE name <> 'read_text(1)'").item() == 2


def test_damage_to_a_store_or_an_export_is_named(history):
    history.ingest(story({f"test_{number}": "PtP~" for number in range(50)}))
    history.export("out")
    store = Path(history.location)
    blocks = range(12288 + (1 << 18), store.stat().st_size, 1 << 18)
    (results,) = Path("out/results").rglob("*.parquet")
    for place, path, spots in ((store, store, blocks), ("out", results, range(4, 400, 16))):
        data = bytearray(path.read_bytes())
        for spot in spots:
            data[spot : spot + 16] = b"\xff" * 16
        path.write_bytes(data)
        for ask in (ci.open(place).failures, partial(ci.open(place).sql, "FROM results")):
            with pytest.raises(CiintelError, match="is damaged"):
                ask()
