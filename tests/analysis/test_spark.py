import importlib.util
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from polars.testing import assert_frame_equal
from stories import junit, story, write

import ciintel_analytics as ci
from ciintel_analytics.history import core

needs_spark = pytest.mark.skipif(
    not (importlib.util.find_spec("pyspark") and shutil.which("java")), reason="Needs the spark extra and Java"
)
pytestmark = pytest.mark.xdist_group("spark")
QUICK = {
    "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms1g",
    "sql.codegen.wholeStage": "false",
    "sql.codegen.factoryMode": "NO_CODEGEN",
    "sql.adaptive.enabled": "false",
    "sql.ui.explainMode": "simple",
    "sql.maxPlanStringLength": "1000",
    "sql.sources.parallelPartitionDiscovery.threshold": "10000",
    "python.sql.dataFrameDebugging.enabled": "false",
}
"""On so little data, compiling queries and describing their plans take longer than running them."""


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    """The demo's export, with a run that two exports share, on DuckDB and on Spark through a URL."""
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    store = ci.demo(folder / "demo")
    store.export(folder / "out")
    write(
        folder / "late/run.json",
        store.sql("FROM runs WHERE run = 'build-1119' AND variant = 'linux'")
        .drop("run_id", "started_at")
        .row(0, named=True)
        | {"attempt": 2},
    )
    store.ingest(junit(folder / "late/r.xml", {"test_round_totals": "P"}, classname="tests.test_checkout").parent)
    store.export(folder / "out")
    settings = {
        "master": "local[2]",
        "driver.host": "127.0.0.1",
        "driver.bindAddress": "127.0.0.1",
        "ui.enabled": "false",
    }
    settings |= {"sql.shuffle.partitions": "1", "sql.warehouse.dir": str(folder / "warehouse")}
    settings |= QUICK
    spark = SparkSession.builder.config(map={f"spark.{key}": value for key, value in settings.items()}).getOrCreate()
    yield store, ci.open((folder / "out").as_uri(), repo=folder / "demo", spark=spark)
    assert spark.catalog.listTables() == []
    spark.stop()


@needs_spark
@pytest.mark.parametrize("question", ["reliability", "runs"])
def test_listings_agree(engines, question):
    local, remote = (getattr(history, question)() for history in engines)
    assert len(local)
    assert_frame_equal(remote, local)


@needs_spark
def test_the_plan_agrees(engines):
    local, remote = (history.plan(changed=["tax.py"], budget="50%", suite="api") for history in engines)
    assert local["expected_ms"].count() and not local["selected"].all()
    assert_frame_equal(remote, local)


@needs_spark
def test_the_gate_agrees(engines):
    local, remote = (history.gate(current="pr-214").to_dict() for history in engines)
    assert remote == local


@needs_spark
def test_every_listing_of_the_report_agrees(engines, monkeypatch):
    """The report asks the other listings in one session, which takes half as long as asking each."""
    digests = []
    monkeypatch.setattr(core, "write_report", lambda path, digest, muted: digests.append(digest.frames))
    for history in engines:
        history.report("r.md", since="30d")
    local, remote = digests
    assert all(len(local[name]) for name in ("trend", "flaky", "broken", "slowdowns", "golden"))
    for name, rows in local.items():
        assert_frame_equal(remote[name], rows)


@pytest.mark.parametrize(
    ("setup", "says"), [("sys.modules['pyspark'] = None", "[spark]"), ("os.environ.clear()", "Java")]
)
def test_what_is_missing_is_named(history, setup, says):
    history.ingest(story("P"))
    history.export("out")
    code = f"import os, sys; {setup}; os.environ['PATH'] = ''; from ciintel_analytics.cli.main import run; run()"
    ran = subprocess.run(
        [sys.executable, "-c", code, "flaky", "--db", Path("out"), "--engine", "spark"], capture_output=True, text=True
    )
    assert (ran.returncode, says in ran.stderr) == (3, True)
