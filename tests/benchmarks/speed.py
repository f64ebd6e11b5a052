"""Time whole processes side by side with the peers, on the same files.

python -m venv peers && peers/bin/pip install flakemap==0.3.7 junitparser test-results-parser
python tests/benchmarks/speed.py --peers "$PWD/peers" [--big FOLDER] [SECTION ...]
"""

import argparse
import os
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

US = str(Path(sys.executable).with_name("ciintel-analytics"))
PLAN = "plan --changed src/layout/table.rs --budget 25% --shards 8"
QUERIES = ("trend", "flaky", "regressions", "slowdowns", "golden", "gate --current latest", PLAN)
OTHERS = (
    "runs",
    "incidents",
    "failures",
    "reliability",
    "selection",
    "test case-7 --limit 5",
    "compare latest~1 latest",
)
OTHERS += ("backtest --plans --limit 10",)
OTHERS += ("report -o report.html", "quarantine suggest", "export exported", "prune --run run-3")
JUNITPARSER = """import sys, pathlib, junitparser
for path in pathlib.Path(sys.argv[1]).iterdir():
    for suite in junitparser.JUnitXml.fromfile(str(path)):
        for case in suite:
            case.classname, case.name, case.time, case.result"""
CODECOV = """import sys, pathlib, test_results_parser
for path in pathlib.Path(sys.argv[1]).iterdir():
    test_results_parser.parse_junit_xml(path.read_bytes())"""
GROUP_BY = """import sys, duckdb
duckdb.read_parquet(sys.argv[1]).aggregate("name, count(*), count(*) FILTER (status = 'passed')").fetchall()"""
UPLOAD = """import sys, pathlib, httpx
from ciintel_analytics.store.export.bucket import Bucket
httpx.Client(transport=httpx.HTTPTransport(retries=6)).put(f"{sys.argv[1]}/history")
bucket = Bucket("s3://history")
for path in pathlib.Path(sys.argv[2]).rglob("*.*"):
    bucket.put(path.relative_to(sys.argv[2]).as_posix(), path)"""
METHODS = """import sys, time, logging, ciintel_analytics as ci
logging.disable(logging.WARNING)
h = ci.open(sys.argv[1])
h.charts
for call in ("runs()", "trend()", "flaky()", "regressions()", "slowdowns()", "golden()", "incidents()", "failures()",
             "reliability()", "selection()", "test('suite/area0/case-7')", "compare('latest~1', 'latest')",
             "gate(current='latest')", "sql('SELECT count(*) FROM results')", "charts.trend()", "charts.grid()"):
    began = time.perf_counter()
    eval(f"h.{call}")
    print(f"{call.partition('(')[0]} {time.perf_counter() - began:.2f}", end=", ")"""


@contextmanager
def moto():
    """A local S3 server, which this process's children are pointed at."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    keys = {"ACCESS_KEY_ID": "id", "SECRET_ACCESS_KEY": "key", "REGION": "us-east-1"}
    os.environ |= {
        f"AWS_{name}": value for name, value in (keys | {"ENDPOINT_URL": f"http://127.0.0.1:{port}"}).items()
    }
    command = [Path(US).with_name("moto_server"), "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            yield os.environ["AWS_ENDPOINT_URL"]
        finally:
            server.kill()


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


class Bench:
    def __init__(self, arguments):
        self.work, self.peers, self.big, self.repeats = (
            arguments.work,
            arguments.peers,
            arguments.big,
            arguments.repeats,
        )
        self.work.mkdir(parents=True, exist_ok=True)

    def make(self, name, *shape):
        """In a process of its own, since a child's peak memory starts from its parent's."""
        code = f"import inputs, pathlib; print(inputs.{name}(pathlib.Path({str(self.work)!r}), *{shape!r}))"
        return Path(
            subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parent, text=True).splitlines()[-1]
        )

    def once(self, command, fine=(0,)):
        began = time.perf_counter()
        with tempfile.TemporaryFile("w+") as errors:
            process = subprocess.Popen(list(map(str, command)), cwd=self.work, stdout=subprocess.DEVNULL, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            errors.seek(0)
            assert process.returncode in fine, (command, errors.read())
        return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)

    def time(self, *command, before=lambda: None, repeats=None, fine=(0,)):
        costs = [before() or self.once(command, fine) for _ in range(repeats or self.repeats)]
        return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))

    def ask(self, question, store, **options):
        return self.time(
            US, *question.split(), "--db", store, fine=(0, 1, 2) if "gate" in question else (0,), **options
        )

    def ingest(self, *arguments, store="fresh.duckdb", repeats=None):
        clear = (self.work / store).unlink
        return self.time(
            US, "ingest", *arguments, "--db", store, before=lambda: clear(missing_ok=True), repeats=repeats
        )

    def junit(self):
        folder = self.make("junit_runs", 200, 10_000)
        load, ask = self.ingest(folder, "--each"), self.ask("flaky", "fresh.duckdb")
        both = Cost(load.seconds + ask.seconds, max(load.megabytes, ask.megabytes))
        flakemap = self.time(self.peers / "bin/flakemap", folder, "--json", repeats=1, fine=(0, 1))
        row("ingest, then flaky", both, "flakemap", flakemap)
        for name, code in (("junitparser", JUNITPARSER), ("test-results-parser", CODECOV)):
            row("ingest", load, name, self.time(self.peers / "bin/python", "-c", code, folder))

    def gate(self):
        imports = self.time(sys.executable, "-c", "import duckdb, polars, typer", repeats=15)
        small = [self.make("waza", 20, 2, side) for side in "ab"]
        row(
            "file gate, small",
            self.time(US, "gate", "--baseline", small[0], "--current", small[1], repeats=15),
            "imports",
            imports,
        )
        row("--help", self.time(US, "--help", repeats=15), "imports", imports)
        large = [self.make("waza", 300, 330, side) for side in "ab"]
        code = "import json, sys; sides = [json.load(open(path)) for path in sys.argv[1:]]"
        ours = self.time(US, "gate", "--baseline", large[0], "--current", large[1])
        row(
            f"file gate, {large[0].stat().st_size / 1e6:.0f} MB a side",
            ours,
            "json.load",
            self.time(sys.executable, "-c", code, *large),
        )

    def history(self):
        folder = self.big or self.make("history", 980, 36_000, 50)
        load = self.ingest(folder, store="big.duckdb", repeats=1)
        count = [US, "sql", "SELECT count(*) FROM results", "-f", "csv", "--db", self.work / "big.duckdb"]
        results = int(subprocess.check_output(count).split()[-1])
        print(f"load {results:,} results: {load}, {(self.work / 'big.duckdb').stat().st_size / results:.2f} bytes each")
        group_by = self.time(sys.executable, "-c", GROUP_BY, folder / "results.parquet")
        for question in QUERIES:
            row(question, self.ask(question, "big.duckdb"), "GROUP BY", group_by)
        run = self.make("report", "junit", 20_000)

        def copy():
            shutil.copy(self.work / "big.duckdb", self.work / "grown.duckdb")
            os.sync()

        row(
            "add a run",
            self.time(US, "ingest", run, "--db", "grown.duckdb", before=copy),
            "empty store",
            self.ingest(run),
        )

    def shared(self):
        folder, repo = self.make("recorded", 2_000, 100, 5_000), self.make("project", 2_100)
        gate = f"gate --current {folder / 'next.parquet'} --repo {repo}"
        for name in ("compacted", "later"):
            size = sum(path.stat().st_size for path in (folder / name).rglob("*.*")) / 1e6
            ours, store = (self.ask(gate, folder / place, repeats=7) for place in (name, f"{name}.duckdb"))
            row(f"gate on the export ({name}, {size:.0f} MB)", ours, "store", store)

        with moto() as endpoint:
            copy = [sys.executable, "-c", UPLOAD, endpoint, folder / "later"]
            subprocess.run(copy, check=True)
            os.environ["CIINTEL_CACHE"] = str(self.work / "cache")
            for cache, before in (("empty", partial(shutil.rmtree, self.work / "cache", True)), ("full", lambda: None)):
                row(
                    f"gate on moto (later, cache {cache})",
                    self.ask(gate, "s3://history", before=before),
                    "store",
                    store,
                )

        def recording(place, commits):
            def reset():
                shutil.rmtree(self.work / "recording", ignore_errors=True)
                shutil.copytree(folder / place, self.work / "recording") if place else os.mkdir(self.work / "recording")
                os.sync()

            report = self.make("report", "junit", 5_000)
            flags = ("--repo", self.make("project", commits), "--commit", "HEAD", "--started-at", "2040-01-01")
            return self.time(US, "ingest", report, *flags, "--db", "recording", before=reset, repeats=5)

        empty = recording(None, 500)
        row("record a build after 2,100", recording("later", 500), "after none", empty)
        row("record a build on 50,000 commits", recording(None, 50_000), "on 500", empty)
        recording("later", 500)
        print("compact 2,101 builds:", self.time(US, "compact", "recording", repeats=1))

    def readers(self):
        from inputs import FORMATS

        for format in FORMATS:
            costs = (self.ingest(self.make("report", format, tests), repeats=1) for tests in (50_000, 500_000))
            print(f"{format}, 50,000 and 500,000 tests:", *costs, sep="  |  ")

    def shapes(self):
        for name, small, large, flags in (
            ("surefire", (2_000,), (20_000,), ()),
            ("junit_runs", (5_000, 20), (50_000, 20), ("--each",)),
            ("junit_runs", (20, 5_000, 0.5), (200, 5_000, 0.5), ("--each",)),
            ("junit_runs", (10, 2_000, 0.1, 20_000), (100, 2_000, 0.1, 20_000), ("--each",)),
            ("history", (400, 1_500, 1), (4_000, 1_500, 1), ()),
        ):
            print(name, small, large)
            stores = {"small.duckdb": small, "large.duckdb": large}
            loads = (
                self.ingest(self.make(name, *shape), *flags, store=store, repeats=1) for store, shape in stores.items()
            )
            print("  ingest", *loads, sep="  |  ")
            for question in (
                () if name == "surefire" else QUERIES + OTHERS if name == "history" else (*QUERIES, "failures")
            ):
                clear = lambda: shutil.rmtree(self.work / "exported", ignore_errors=True)  # noqa: E731
                print(
                    f"  {question}",
                    *(self.ask(question, store, repeats=1, before=clear) for store in stores),
                    sep="  |  ",
                )
        for store in ("small.duckdb", "large.duckdb"):
            print(
                f"methods on {store}, in seconds:",
                subprocess.check_output([sys.executable, "-c", METHODS, store], cwd=self.work, text=True),
            )


def row(work, ours, peer, theirs):
    ratio = theirs.seconds / ours.seconds
    verdict = f"{ratio:.1f}x faster" if ratio >= 1 else f"{1 / ratio:.2f}x as long"
    print(f"{work}: {ours}  |  {peer}: {theirs}  |  {verdict}", flush=True)


def main():
    sections = ["junit", "gate", "history", "shared", "readers", "shapes"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", default=sections, help=" ".join(sections))
    parser.add_argument("--peers", type=Path, default=Path(sys.prefix), help="a virtual environment with the peers")
    parser.add_argument(
        "--big", type=lambda path: Path(path).resolve(), help="a folder with a results.parquet; else a synthetic one"
    )
    parser.add_argument(
        "--work", type=lambda path: Path(path).resolve(), default=Path(tempfile.gettempdir(), "ciintel-benchmark")
    )
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    bench = Bench(arguments)
    for section in arguments.sections:
        getattr(bench, section)()


if __name__ == "__main__":
    main()
