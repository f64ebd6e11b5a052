"""Seeded, synthetic inputs for the speed benchmark. Each is made once and kept in the work folder."""

import functools
import json
import random
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import duckdb
import polars as pl

import ciintel_analytics as ci

START = datetime(2026, 1, 1, tzinfo=UTC)


def kept(make):
    @functools.wraps(make)
    def made(work, *shape):
        path = work / "-".join(map(str, (make.__name__, *shape)))
        if not path.exists():
            draft = path.with_name(f"{path.name}.draft")
            make(draft, random.Random(path.name), *shape)
            draft.rename(path)
        return path

    return made


def cases(rng, tests, failing=0.002, first=0):
    """Class, name, seconds and whether it failed. One test in 200 is flaky, on top of `failing`."""
    for test in range(first, first + tests):
        failed = rng.random() < (0.1 if test % 200 == 0 else failing)
        yield (
            f"tests.pkg{test // 500}.test_mod{test // 20}",
            f"test_behaviour_{test}",
            rng.lognormvariate(-3, 1),
            failed,
        )


def junit_text(rng, run, tests, failing=0.002, message_chars=200, first=0):
    rows = []
    for classname, name, seconds, failed in cases(rng, tests, failing, first):
        head = f'<testcase classname="{classname}" name="{name}" time="{seconds:.3f}"'
        trace = f"  at frame {rng.randrange(10**6)} of module.function\n" * (message_chars // 36) if failed else ""
        rows.append(f'{head}><failure message="got {run}">{trace}</failure></testcase>' if failed else f"{head}/>")
    suite = f'<testsuite name="pytest" tests="{tests}" timestamp="{(START + timedelta(hours=run)).isoformat()}">'
    return "\n".join(
        ['<?xml version="1.0" encoding="utf-8"?>', f"<testsuites>{suite}", *rows, "</testsuite></testsuites>"]
    )


@kept
def junit_runs(folder, rng, runs, tests, failing=0.002, message_chars=200):
    folder.mkdir(exist_ok=True)
    for run in range(runs):
        (folder / f"run-{run:05}.xml").write_text(junit_text(rng, run, tests, failing, message_chars))


@kept
def surefire(folder, rng, files):
    folder.mkdir(exist_ok=True)
    for file in range(files):
        (folder / f"TEST-{file}.xml").write_text(junit_text(rng, 0, 5, first=5 * file))


@kept
def waza(path, rng, tasks, events, side):
    words = [f"word{number}" for number in range(500)]
    texts = [" ".join(rng.choices(words, k=rng.randint(5, 60))) + '\n"done"' for _ in range(500)]

    def trial(number):
        transcript = [
            {"type": "tool.call", "content": rng.choice(texts), "arguments": {"path": "a.py", "line": event}}
            for event in range(events)
        ]
        graded = {"judge": {"score": 1.0, "weight": 1, "passed": True, "feedback": "fine"}}
        return {
            "run_number": number,
            "status": "passed",
            "duration_ms": 9,
            "validations": graded,
            "transcript": transcript,
        }

    listed = [{"test_id": f"t{n}", "status": "passed", "runs": [trial(k) for k in (1, 2, 3)]} for n in range(tasks)]
    path.write_text(json.dumps({"eval_id": side, "eval_name": "agent", "config": {"model_id": "m"}, "tasks": listed}))


@kept
def history(folder, rng, runs, tests, failing_percent):
    """A table in which some tests always fail, some break for a while, and one in 200 is flaky."""
    folder.mkdir(exist_ok=True)
    duckdb.sql(
        f"""SELECT 'run-' || run AS run, md5(run::VARCHAR) AS commit_sha,
                TIMESTAMP '2026-01-01' + to_hours(run) AS started_at,
                'suite/area' || test // 100 || '/case-' || test AS name,
                CASE WHEN hash(test) % 100 < {failing_percent} OR hash(test, run // 25) % 500 = 0
                    OR (test % 200 = 0 AND hash(test, run) % 10 = 0) THEN 'failed' ELSE 'passed' END AS status,
                CASE WHEN test % 18 = 0 OR {tests} < 10000 THEN 100 + hash(run, test) % 40 END AS duration_ms,
                test % 1000 = 1 AS golden
            FROM range({runs}) AS runs (run), range({tests}) AS tests (test) ORDER BY runs.run, test"""
    ).write_parquet(str(folder / "results.parquet"))


@kept
def project(folder, rng, commits):
    """A repository with a commit every hour, each of which edits three files."""
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    stream = []
    for number in range(commits):
        message, when = f"Change {number}\n\n{rng.randbytes(60).hex()}", int(START.timestamp()) + 3600 * number
        stream.append(f"commit refs/heads/main\ncommitter team <team@example.com> {when} +0000\n")
        stream.append(f"data {len(message)}\n{message}\n")
        stream += [
            f"M 644 inline src/{rng.randrange(20)}/{rng.randrange(20)}.py\ndata 8\n{number:07}\n\n" for _ in "abc"
        ]
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream), text=True, check=True)


@kept
def recorded(folder, rng, builds, later, tests):
    """Builds of timed tests, one on each commit: as stores, as a compacted export, and as that with later builds."""
    folder.mkdir(exist_ok=True)
    repo = project(folder.parent, builds + later)
    shas = subprocess.check_output(["git", "rev-list", "--reverse", "main"], cwd=repo, text=True).split()
    results = pl.scan_parquet(history(folder.parent, builds + later, tests, 0) / "results.parquet").collect()
    number = pl.col("run").str.strip_prefix("run-").cast(pl.Int32)
    results = results.with_columns(
        commit_sha=pl.Series(shas).gather(results.select(number).to_series()),
        branch=pl.lit("main"),
        duration_ms=(pl.col("name").hash() % 1000 + 5) * (80 + pl.int_range(pl.len()).hash() % 40) // 100,
        message=pl.when(pl.col("status") == "failed").then(pl.lit("TimeoutError: no reply")),
        golden=False,
        # One test is new in each build, so that no two builds list the same tests.
        name=pl.when(pl.col("name").str.ends_with("case-1")).then(pl.col("name") + pl.col("run")).otherwise("name"),
    )

    def record(first, count, *places):
        for place in places:
            ci.open(f"{folder}/{place}", repo=repo).ingest(results.slice(first * tests, count * tests))

    for first in range(0, builds, builds // 10):
        record(first, builds // 10, "compacted.duckdb", "compacted/")
    ci.open(folder / "compacted", repo=repo).compact()
    shutil.copytree(folder / "compacted", folder / "later")
    shutil.copy(folder / "compacted.duckdb", folder / "later.duckdb")
    record(builds, later, "later.duckdb")
    for build in range(builds, builds + later):
        record(build, 1, "later")
    last = results.tail(tests).with_columns(run=pl.lit("next"), started_at=pl.col("started_at").dt.offset_by("1h"))
    last.write_parquet(folder / "next.parquet")


def _lines(objects):
    return "".join(json.dumps(item) + "\n" for item in objects)


def _go(rows):
    for package, name, seconds, failed in rows:
        event = {"Time": "2026-01-01T00:00:00Z", "Package": package, "Test": name}
        yield event | {"Action": "run"}
        yield event | {"Action": "output", "Output": f"=== RUN   {name}\n"}
        yield event | {"Action": "fail" if failed else "pass", "Elapsed": seconds}


def _reportlog(rows):
    for module, name, seconds, failed in rows:
        for phase in ("setup", "call", "teardown"):
            outcome = "failed" if failed and phase == "call" else "passed"
            yield {
                "$report_type": "TestReport",
                "nodeid": f"{module}.py::{name}",
                "when": phase,
                "outcome": outcome,
                "duration": seconds,
            }
    yield {"$report_type": "SessionFinish"}


def _xml(path, element, rows):
    tags = path.split()
    opening, closing = (f"<{tag} total='1'>" for tag in tags), (f"</{tag}>" for tag in reversed(tags))
    return "\n".join([*opening, *(element.format(*row) for row in rows), *closing])


def _mocha(rows):
    tests = [{"fullTitle": name, "err": {"message": "no"} if status == "failed" else {}} for name, status, _ in rows]
    lists = {"passes": [test for test in tests if not test["err"]], "failures": [test for test in tests if test["err"]]}
    return {"stats": {key: len(some) for key, some in lists.items()}, "tests": tests} | lists


def _dart(rows):
    yield {"protocolVersion": "0.1.1", "type": "start"}
    for number, (name, status, _) in enumerate(rows):
        yield {"type": "testStart", "test": {"id": number, "name": name, "suiteID": 0}}
        yield {"type": "testDone", "testID": number, "result": "success" if status == "passed" else "failure"}
    yield {"type": "done", "success": False}


def _libtest(rows):
    yield {"type": "suite", "event": "started", "test_count": len(rows)}
    for name, status, seconds in rows:
        yield {"type": "test", "event": "started", "name": name}
        yield {"type": "test", "name": name, "event": status.replace("passed", "ok"), "exec_time": seconds}
    yield {"type": "suite", "event": "failed"}


@kept
def report(path, rng, format, tests):
    rows = list(cases(rng, tests))
    plain = [(f"{group} {name}", "failed" if failed else "passed", seconds) for group, name, seconds, failed in rows]
    writers = {
        "junit": lambda: junit_text(rng, 0, tests),
        "go": lambda: _lines(_go(rows)),
        "reportlog": lambda: _lines(_reportlog(rows)),
        "csv": lambda: "name,status,duration_ms\n" + "".join(f"{n},{s},{t:.3f}\n" for n, s, t in plain),
        "trx": lambda: "<TestRun><Results>{}</Results></TestRun>".format(
            "".join(f'<UnitTestResult testName="{n}" outcome="{s}" duration="00:00:{t:06.3f}"/>' for n, s, t in plain)
        ),
        "ctrf": lambda: {"results": {"tests": [{"name": n, "status": s, "duration": t} for n, s, t in plain]}},
        "waza": lambda: {"tasks": [{"test_id": n, "status": s, "runs": [{"status": s}]} for n, s, _ in plain]},
        "inspect": lambda: {
            "eval": {"created": START.isoformat(), "task": "t", "task_id": "t"},
            "status": "success",
            "samples": [{"id": n, "scores": {"match": {"value": s == "passed"}}} for n, s, _ in plain],
        },
        "promptfoo": lambda: {
            "evalId": "e",
            "results": {
                "results": [
                    {"success": s == "passed", "gradingResult": {}, "testCase": {"vars": {"q": n}}} for n, s, _ in plain
                ]
            },
        },
        "deepeval": lambda: {
            "testCases": [
                {"name": n, "success": s == "passed", "metricsData": [{"name": "m", "score": t}]} for n, s, t in plain
            ]
        },
        "terminal-bench": lambda: {"results": [{"task_id": n, "is_resolved": s == "passed"} for n, s, _ in plain]},
        "jest": lambda: {
            "testResults": [{"name": "a.js", "assertionResults": [{"title": n, "status": s} for n, s, _ in plain]}]
        },
        "rspec": lambda: {"examples": [{"full_description": n, "status": s, "run_time": t} for n, s, t in plain]},
        "nunit": lambda: _xml("test-run", "<test-case name='{}' result='{}' duration='{}'/>", plain),
        "xunit": lambda: _xml("assembly collection", "<test name='{}' result='{:.4}' time='{}'/>", plain),
        "testng": lambda: _xml("testng-results suite test class", "<test-method name='{}' status='{:.4}'/>", plain),
        "robot": lambda: _xml(
            "robot suite", "<test name='{}'><kw/><status status='{:.4}' elapsed='{}'/></test>", plain
        ),
        "cucumber": lambda: [
            {"keyword": "Feature", "elements": [{"name": n, "steps": [{"result": {"status": s}}]} for n, s, _ in plain]}
        ],
        "mocha": lambda: _mocha(plain),
        "tap": lambda: f"1..{tests}\n" + "".join(f"{'not ' * (s == 'failed')}ok - {n}\n" for n, s, _ in plain),
        "dart": lambda: _lines(_dart(plain)),
        "libtest": lambda: _lines(_libtest(plain)),
        "playwright": lambda: {
            "suites": [
                {
                    "specs": [
                        {"title": n, "tests": [{"status": "expected", "results": [{"status": "passed"}]}]}
                        for n, _, _ in plain
                    ]
                }
            ]
        },
    }
    content = writers[format]()
    path.write_text(content if isinstance(content, str) else json.dumps(content))


FORMATS = ("junit", "go", "reportlog", "csv", "trx", "ctrf", "waza", "jest", "rspec", "playwright")
FORMATS += ("nunit", "xunit", "testng", "robot", "cucumber", "mocha", "tap", "dart", "libtest")
FORMATS += ("inspect", "promptfoo", "deepeval", "terminal-bench")
