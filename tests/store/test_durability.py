"""Real processes that die, race and run out of room."""

import gzip
import multiprocessing
import os
import random
import resource
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import duckdb
import polars as pl
import pytest
from conftest import opened_once
from stories import crowd, junit, story, write

import ciintel_analytics as ci
from ciintel_analytics.cli.main import main
from ciintel_analytics.model import limits

COMMAND = [sys.executable, "-m", "ciintel_analytics"]
TESTS, RUNS = 2000, 20


def big_table(name):
    runs = pl.DataFrame({"run": [f"{name}-{n}" for n in range(RUNS)]})
    runs.join(pl.DataFrame({"name": list(crowd("", TESTS))}), how="cross").with_columns(
        status=pl.lit("passed")
    ).write_parquet(name)
    return name


def loads(history):
    """The loads that the store holds, each of which must be whole in every table."""
    if not Path(history.location).exists():
        return set()
    with opened_once(history):
        stored = history.sql(
            "SELECT split_part(run, '-', 1), count(test_id) FROM runs LEFT JOIN results USING (run_id) GROUP BY 1"
        )
        assert {count for _, count in stored.rows()} == {TESTS * RUNS}
        assert history.runs()["tests"].to_list() == [TESTS] * RUNS * len(stored)
    return {name for name, _ in stored.rows()}


def started(*arguments):
    """The command in a process of its own, forked from one that has done its imports and nothing else."""
    context = multiprocessing.get_context("forkserver")
    modules = ("cli.main", "cli.data", "history.core", "history.keeping", "ingest.intake", "store.ingest")
    context.set_forkserver_preload(["pytest", "filelock", *(f"ciintel_analytics.{name}" for name in modules)])
    process = context.Process(target=main, args=(list(arguments),))
    process.start()
    return process


def test_twenty_kills_tear_and_lose_nothing(history):
    rng = random.Random(1)
    timed = started("ingest", big_table("timing"), "--db", "timing.duckdb")
    began = time.monotonic()
    timed.join()
    duration = time.monotonic() - began
    assert loads(ci.open("timing.duckdb")) == {"timing"}
    tables = [big_table(f"t{number}") for number in range(20)]
    kept = set()
    for table in tables:
        if table == tables[7]:  # the kills so far may all have met a store in the making
            history.ingest(tables[0])
            kept.add(tables[0])
        process = started("ingest", table)
        process.join(duration * rng.uniform(0.1, 1.05))
        process.kill()
        process.join()
        finished = process.exitcode == 0
        now = loads(history)
        assert kept | ({table} if finished else set()) <= now
        kept = now
    history.ingest(tables)
    assert loads(history) == set(tables)


def test_eight_writers_beside_an_open_history_each_land_once(history):
    reports = [junit(f"{n}.xml", {"a": "P"}) for n in range(8)]
    writers = [subprocess.Popen([*COMMAND, "ingest", report, "--run", report.stem]) for report in reports]
    while any(writer.poll() is None for writer in writers):
        if Path(history.location).exists():
            assert set(history.runs()["tests"]) == {1}
        time.sleep(0.05)
    assert [writer.returncode for writer in writers] == [0] * 8
    assert sorted(history.runs()["run"]) == list("01234567")


def test_an_error_kept_by_a_notebook_holds_no_lock(history):
    history.ingest(story("P"))
    with pytest.raises(ci.CiintelError) as kept:
        history.sql("SELECT error('stop') FROM results")
    environment = os.environ | {"CIINTEL_LOCK_TIMEOUT": "2"}
    assert subprocess.run([*COMMAND, "ingest", junit("r.xml", {"a": "P"})], env=environment).returncode == 0
    assert (len(history.runs()), "stop" in str(kept.value)) == (2, True)


def test_threads_share_a_history(history):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: (history.ingest(story("P", first=n)), history.runs()), range(8)))
    assert len(history.runs()) == 8


def limited(arguments, limit, size):
    return subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(limit, (size, size)),
    )


@pytest.mark.parametrize("room", [100, 20_000, 300_000])
def test_a_full_disk_leaves_only_whole_loads(history, room):
    history.ingest(big_table("first"))
    ran = limited(["ingest", big_table("second")], resource.RLIMIT_FSIZE, room)
    assert (ran.returncode, loads(history)) in [(3, {"first"}), (3, {"first", "second"}), (0, {"first", "second"})]
    assert ran.returncode == 0 or "disk" in ran.stderr
    history.ingest("second")
    assert loads(history) == {"first", "second"}


def test_a_held_lock_names_its_holder(history, monkeypatch):
    history.ingest(story("P"))
    monkeypatch.setenv("CIINTEL_LOCK_TIMEOUT", "0.2")
    with duckdb.connect(history.location):
        ran = subprocess.run([*COMMAND, "runs"], capture_output=True, text=True)
    assert (ran.returncode, f"PID {os.getpid()}" in ran.stderr) == (3, True)


def newer(path):
    with duckdb.connect(str(path)) as connection:
        connection.execute("UPDATE store_format SET version = 99")


@pytest.mark.parametrize(
    ("spoil", "says"),
    [
        (newer, "newer format 99"),
        (lambda path: path.write_text("name,status\n"), "not a store"),
        (lambda path: path.write_bytes(b""), "not a store"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:12_288].ljust(path.stat().st_size, b"x")), "damaged"),
    ],
)
def test_a_damaged_or_newer_store_is_named_and_left_alone(history, cli, spoil, says):
    history.ingest(story("P"))
    path = Path(history.location)
    spoil(path)
    before = path.read_bytes()
    for command in (["runs"], ["ingest", junit("r.xml", {"a": "P"})], ["prune", "--run", "run-1", "--yes"]):
        ran = cli(*command)
        assert (ran.code, says in ran.err, path.name in ran.err) == (3, True, True)
    assert path.read_bytes() == before


def peak_megabytes(*arguments):
    """Run the command, and return its exit code, its errors and its peak memory."""
    code = """import sys, ciintel_analytics.cli.main as cli
code = cli.main(sys.argv[1:])
print(open("/proc/self/status").read())
sys.exit(code)"""
    ran = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, timeout=120)
    return ran.returncode, ran.stderr, int(ran.stdout.partition("VmHWM:")[2].split()[0]) / 1024


def huge_sparse_file():
    with write("big.xml", "<testsuite>").open("r+b") as file:
        file.truncate(limits.REPORT_BYTES + 1)
    return "big.xml"


def gzip_bomb():
    return write("big.json.gz", gzip.compress(b'{"numTotalTests": 1,') + gzip.compress(b" " * (1 << 26)) * 33)


def zip_that_claims_too_much():
    with zipfile.ZipFile("big.zip", "w") as archive:
        archive.writestr("r.xml", "<testsuite/>")
        archive.filelist[0].file_size = limits.ARCHIVE_BYTES + 1
    return "big.zip"


def nested_zips():
    inner = junit("r.xml", {"a": "P"})
    for depth in range(limits.ARCHIVE_DEPTH + 1):
        with zipfile.ZipFile(f"big{depth}.zip", "w") as archive:
            archive.write(inner)
        inner = f"big{depth}.zip"
    return inner


def endless_tag():
    return write("big.xml", "<testsuite><testcase name='" + "x" * (limits.TOKEN_BYTES + (3 << 20)))


def deep_json():
    return write("big.json", '{"numTotalTests": 1, "x": ' + "[" * 2_000_000 + "]" * 2_000_000 + "}")


def countless_retries():
    return write("big.json", {"results": {"tests": [{"name": "a", "status": "passed", "retries": 10**9}]}})


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc")
@pytest.mark.parametrize(
    "make",
    [huge_sparse_file, gzip_bomb, zip_that_claims_too_much, nested_zips, endless_tag, deep_json, countless_retries],
)
def test_input_past_a_limit_is_refused_in_little_memory(make):
    code, errors, megabytes = peak_megabytes("ingest", make())
    assert (code, "big" in errors, "limit" in errors or "deep" in errors) == (3, True, True)
    assert megabytes < 400


@pytest.mark.skipif(sys.platform != "linux", reason="Peak memory is read from /proc")
def test_500_mb_of_captured_output_loads_in_less_memory():
    with open("big.xml", "w") as file:
        file.write("<testsuite><testcase name='a'><failure>why</failure><system-out><![CDATA[")
        file.writelines(
            "a line of \x1b[32mcaptured\x1b[0m output, such as a server's log\n" * 9000 for _ in range(1000)
        )
        file.write("]]></system-out></testcase></testsuite>")
    assert os.path.getsize("big.xml") > 500e6
    code, _, megabytes = peak_megabytes("ingest", "big.xml")
    os.remove("big.xml")
    assert (code, megabytes < 300) == (0, True)
    assert ci.open().sql("SELECT message FROM results").item() == "why"
