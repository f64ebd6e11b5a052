"""Stores and exports that earlier releases wrote. `released/make.py` adds the archive of a new format."""

import json
import os
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import polars as pl
import pytest
from conftest import opened_once
from stories import story

import ciintel_analytics as ci
from ciintel_analytics.store import migrations

ARCHIVES = sorted(Path(__file__).with_name("released").glob("format-*.zip"))
STORE = "history.duckdb"
LISTINGS = ("runs", "trend", "flaky", "regressions", "golden", "failures", "reliability", "selection")
LAYOUT = """SELECT table_name, column_name, data_type, column_default FROM duckdb_columns()
            WHERE NOT internal ORDER BY table_name, column_index"""


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem, autouse=True)
def released(request, _alone):
    """The format's number."""
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall()
    return int(request.param.stem.removeprefix("format-"))


def assert_intact(history, leaving_out=""):
    with opened_once(history):
        for table, expected in json.loads(Path("tables.json").read_text()).items():
            columns = [column for column in expected[0] if column != "run_key"]
            found = history.sql(f"SELECT {', '.join(columns)} FROM {table}")
            found = found.filter(pl.col("run_id") != leaving_out) if "run_id" in columns else found
            wanted = [
                {column: row[column] for column in columns} for row in expected if row.get("run_id") != leaving_out
            ]
            assert sorted(map(str, json.loads(found.write_json()))) == sorted(map(str, wanted)), table


def inside(path, query):
    with duckdb.connect(path, read_only=True) as connection:
        return connection.execute(query).fetchall()


def format_of(path):
    return inside(path, "FROM store_format")[0][0]


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def answers(history):
    with opened_once(history):
        listings = [getattr(history, name)().rows() for name in LISTINGS]
        return [
            *listings,
            history.gate(current="build-20").to_dict(),
            history.sql("FROM selections ORDER BY ALL").rows(),
        ]


@pytest.mark.parametrize("place", [STORE, "export"])
def test_reading_finds_every_row_and_changes_nothing(place):
    before = files()
    history = ci.open(place)
    assert_intact(history)
    assert history.gate(current="inputs/later/request").exit_code == 1
    assert history.sql("SELECT count(cost), (SELECT count(*) FROM shards) FROM results").row(0) == (0, 0)
    assert files() == before


def test_a_store_in_a_read_only_folder_answers():
    shutil.copy(STORE, "locked.duckdb")
    os.chmod("locked.duckdb", 0o444)
    os.chmod(".", 0o555)
    # Permissions do not bind root, so there the command gives up that privilege.
    bound = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    command = [*bound, sys.executable, "-m", "ciintel_analytics"]
    try:
        read, written = (
            subprocess.run([*command, *arguments, "--db", "locked.duckdb"], capture_output=True, text=True)
            for arguments in (["runs", "-f", "json"], ["ingest", "inputs/later"])
        )
    finally:
        os.chmod(".", 0o755)
    assert len(json.loads(read.stdout)) == len(ci.open(STORE).runs())
    assert (written.returncode, "permissions" in written.stderr) == (3, True)
    assert Path("locked.duckdb").read_bytes() == Path(STORE).read_bytes()


def test_the_first_write_migrates_to_what_a_new_store_is():
    history = ci.open(STORE)
    before = answers(history)
    summary = history.ingest("inputs/first", "inputs/later")
    assert (summary.new_runs, summary.joined_runs, summary.corrected_runs, summary.results) == (0, 0, 0, 0)
    assert format_of(STORE) == migrations.FORMAT
    assert_intact(history)
    assert answers(history) == before
    ci.open("new.duckdb").ingest(story("P"))
    assert inside(STORE, LAYOUT) == inside("new.duckdb", LAYOUT)


def test_a_load_that_fails_leaves_the_old_format(released):
    with pytest.raises(ci.CiintelError, match="not shards"):
        ci.open(STORE).ingest(story("FP").drop("commit_sha"), run="one")
    assert format_of(STORE) == released
    assert_intact(ci.open(STORE))


def test_pruning_an_old_store_keeps_the_rest():
    history = ci.open(STORE)
    (run_id,) = history.prune(run="build-20", yes=True)["run_id"]
    tables = json.loads(Path("tables.json").read_text())
    Path("tables.json").write_text(json.dumps({name: rows for name, rows in tables.items() if name != "run_order"}))
    assert_intact(history, leaving_out=run_id)
    assert run_id not in history.runs()["run_id"]


def test_an_old_export_merges_and_an_old_store_exports():
    merged = ci.open("merged.duckdb")
    merged.ingest("export")
    assert_intact(merged)
    assert "up to date" in str(ci.open(STORE).export("export"))
    ci.open(STORE).export("again")
    assert_intact(ci.open("again"))


def test_an_old_export_can_be_added_to():
    history = ci.open("later.duckdb")
    history.ingest(story("PF", first=30, suite="later"))
    history.export("export")
    assert (
        len(pl.scan_parquet("export/results/**/*.parquet", hive_partitioning=True).filter(name="test_a").collect()) == 2
    )
    history.ingest(story("P~", first=40, suite="later", cost=0.25))
    history.export("export")
    ci.open("merged.duckdb").ingest("export")
    for place in ("export", "merged.duckdb"):
        assert ci.open(place).sql("SELECT count(*), sum(cost) FROM results").row(0) == (46 + 4, 0.75)


KILLED = """import os, sys, ciintel_analytics as ci
from ciintel_analytics.store.database import Database
run, left = Database.run, int(sys.argv[1])
def dying(self, sql, parameters=None):
    global left
    for statement in sql.split(";") if "ALTER" in sql else [sql]:
        statement.strip() and run(self, statement, parameters)
        left = 0 if statement == "COMMIT" else left - 1
        left or os.kill(os.getpid(), 9)
Database.run = dying
ci.open("history.duckdb").ingest("inputs/later")"""


@pytest.mark.parametrize("statements", [2, 14, 22, 1000])
def test_a_kill_part_way_loses_nothing(released, statements):
    """The last case dies once it has committed, and before its log is folded into the file."""
    assert subprocess.run([sys.executable, "-c", KILLED, str(statements)]).returncode == -signal.SIGKILL
    assert format_of(STORE) == (migrations.FORMAT if statements == 1000 else released)
    history = ci.open(STORE)
    assert_intact(history)
    history.ingest("inputs/later")
    assert format_of(STORE) == migrations.FORMAT
    assert_intact(history)


def test_an_old_export_compacts():
    assert ci.open("export").compact().runs == len(ci.open(STORE).runs())
    assert_intact(ci.open("export"))
    assert answers(ci.open("export")) == answers(ci.open(STORE))


def test_an_old_export_that_lost_its_first_upload_keeps_the_later_results():
    """Later uploads did not list their tests again."""
    manifests = {path: json.loads(path.read_text())["files"] for path in Path("export/manifests").iterdir()}
    first = max(manifests, key=lambda path: sum(manifests[path].values()))
    for path in (first, *(Path("export", name) for name in manifests[first])):
        path.unlink()
    left = pl.scan_parquet("export/results/**/*.parquet").select("run_id", "name", "status").collect()
    left = left.join(pl.read_parquet("export/runs/*.parquet"), on="run_id", how="semi")
    ci.open("merged.duckdb").ingest("export")
    for place in ("export", "merged.duckdb"):
        assert (
            sorted(ci.open(place).sql("SELECT run_id, name, status FROM results").rows()) == sorted(left.rows()) != []
        )


def test_an_old_export_is_not_compacted_while_it_lacks_a_run_that_was_added_to():
    history = ci.open("later.duckdb")
    history.ingest(story("P", first=30, suite="later"))
    history.export("export")
    manifests = {path: json.loads(path.read_text()) for path in Path("export/manifests").iterdir()}
    first = max(
        (one["files"] for one in manifests.values() if one["version"] == 1), key=lambda files: sum(files.values())
    )
    Path("export", min(first)).unlink()
    with pytest.raises(ci.CiintelError, match="first upload is missing"):
        ci.open("export").compact()
