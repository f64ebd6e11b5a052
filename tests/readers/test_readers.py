import gzip
import json

import pytest
from stories import errors, junit, lines, outcomes, waza, write

from ciintel_analytics import CiintelError


def test_waza_trials_scores_tokens_and_golden(history):
    history.ingest(waza("r.json", {"a": "PPF", "b": "PP"}, golden=["a"]))
    results = history.sql(
        "SELECT name, status, flaky, golden, round(score, 2), tokens, message FROM results ORDER BY 1"
    )
    assert results.rows() == [
        ("a", "failed", True, True, 0.67, 45, "judge: off topic"),
        ("b", "passed", False, False, 1, 30, None),
    ]
    assert history.runs().select("suite", "variant").rows() == [("agent", "model-a")]


def test_wazas_baseline_is_a_variant_and_null_lists_load(history):
    control = {"config": {"model_id": "model-a"}, "tasks": [{"test_id": "a", "status": "failed", "runs": None}]}
    history.ingest(waza("r.json", {"a": "P"}, baseline_outcome=control))
    assert dict(history.runs().select("variant", "failed").rows()) == {"model-a": 0, "model-a+baseline": 1}
    assert history.gate(baseline="r.json", current="r.json").current_pass_rate == 1


def test_half_a_surrogate_pair_loses_no_report(history):
    history.ingest(waza("r.json", {"cut \ud83d": "P"}))
    assert outcomes(history) == {"cut ?": "passed"}


def test_numbers_as_other_writers_spell_them(history):
    text = waza("r.json", {"a": "P"}).read_text().replace('"score": 1.0', '"score": NaN')
    history.ingest(write("r.json", text.replace('"attempts": 1', '"attempts": 1.0').replace(": 100", ': "100"')))
    assert history.sql("SELECT score, duration_ms FROM results").rows() == [(None, 100)]


def go(*events, package="example.test/cart"):
    for event in events:
        action, _, test = event.partition(" ")
        key = "Output" if action == "output" else "Test"
        yield {"Action": action, "Package": package} | ({key: test} if test else {})


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        (["run TestA", "fail TestA", "run TestA", "pass TestA", "fail"], "failed"),
        (["run TestA", "fail TestA", "fail", "run TestA", "pass TestA", "pass"], "flaky"),
        (["run TestA", "pass TestA", "run TestA", "fail TestA", "fail", "run TestA", "pass TestA", "pass"], "flaky"),
        (["run BenchmarkA", "pass"], "passed"),
    ],
)
def test_go_repeats_and_retries(history, events, expected):
    history.ingest(lines("r.jsonl", go(*events)))
    assert list(outcomes(history).values()) == [expected]
    assert not errors(history)


def said(test, text, package="example.test/cart"):
    return {"Action": "output", "Package": package, "Test": test, "Output": f"{text}\n"}


def test_a_go_package_that_was_cut_short_is_a_run_error_until_all_of_it_runs_again(history):
    def broken(package, text, *again):
        events = [*go("run TestOk", "pass TestOk", "run TestA", package=package), said("TestA", text, package)]
        return [*events, *go("fail TestA", "fail", "run TestA", "pass TestA", *again, "pass", package=package)]

    events = [*broken("x/panic", "panic: nil map"), *broken("x/plain", "    a_test.go:3: no")]
    events += broken("x/parent", "    testing.go:1: test executed panic(nil) or runtime.Goexit: subtest")
    events += broken("x/whole", "panic: nil map", "run TestOk", "pass TestOk")
    history.ingest(lines("r.jsonl", [*events, *go("run TestHang", "fail", package="x/timeout")]))
    assert errors(history).keys() == {"x/panic", "x/parent", "x/timeout"}
    assert outcomes(history) == {"TestOk": "passed", "TestA": "flaky", "TestHang": "failed"}


def test_a_long_go_log_keeps_its_end(history):
    log = [said("TestA", f"    a_test.go:9: step {n} " + "." * 200) for n in range(50)]
    history.ingest(lines("r.jsonl", [*go("run TestA"), *log, said("TestA", "got 3"), *go("fail TestA", "fail")]))
    assert history.sql("SELECT message FROM results").item().endswith("got 3")


def test_go_failures_outside_tests(history):
    build = [
        {"ImportPath": "x/pay [x/pay.test]", "Action": action, "Output": "bad"}
        for action in ("build-output", "build-fail")
    ]
    events = [*build, *go("output panic: init", "fail"), *go("start", "run TestA", "pass TestA", package="x/cut")]
    history.ingest(write("r.jsonl", "FAIL\tx/old [build failed]\n" + "".join(json.dumps(e) + "\n" for e in events)))
    assert errors(history).keys() == {"x/pay", "x/old", "x/cut", "example.test/cart"}
    assert errors(history)["example.test/cart"] == "panic: init"


def test_json_that_a_go_test_logs_is_no_event(history):
    history.ingest(lines("r.jsonl", [*go("run TestA"), {"Time": "now", "Level": "info"}, *go("pass TestA", "pass")]))
    assert outcomes(history) == {"TestA": "passed"}


def test_a_go_stream_cut_inside_a_line_is_refused(history):
    whole = lines("r.jsonl", go("run TestA", "pass TestA")).read_text()
    with pytest.raises(CiintelError, match=r"r\.jsonl.*line 2"):
        history.ingest(write("r.jsonl", whole[:-20]))


def test_cached_go_results_are_no_evidence(history):
    for number, events in enumerate(["pass", "fail", *["cached"] * 30, "pass", "fail", "pass"]):
        action = events.replace("cached", "pass")
        replay = ["output ok  \tx\t(cached)\n"] if events == "cached" else []
        history.ingest(lines("r.jsonl", go("run TestA", f"{action} TestA", *replay, action)), run=f"r{number}")
    assert history.runs()["passed"].sum() == 33
    assert history.flaky().select("flakes", "runs").rows() == [(2, 5)]


def test_ctrf(history):
    attempts = [{"status": "failed", "message": "first"}, {"status": "passed"}]
    tests = [
        {"name": "a", "status": "passed", "retries": 1, "retryAttempts": attempts, "suite": ["x", "y"]},
        {"name": "b", "status": "passed", "flaky": True},
        {"name": "c", "status": "failed", "retries": 2},
        {"name": "d", "status": "pending"},
        {"name": "e", "status": "other"},
    ]
    history.ingest(write("r.json", {"results": {"tool": {}, "summary": {"failed": 9}, "tests": tests}}))
    assert outcomes(history) == {"a": "flaky", "b": "flaky", "c": "failed", "d": "skipped", "e": "skipped"}
    assert history.sql("SELECT attempts FROM results ORDER BY name")["attempts"].to_list() == [2, 2, 3, 1, 1]


def jest(path, file, tests, more=()):
    results = [{"name": file, "status": "passed", "assertionResults": tests}, *more]
    return write(path, {"numTotalTests": 1, "testResults": results})


def test_jest_and_vitest(history):
    tests = [
        {"ancestorTitles": ["cart"], "title": "a", "status": "passed", "invocations": 2},
        {"title": "b", "status": "passed", "failureMessages": ["once"]},
        {"title": "c", "status": "todo"},
    ]
    unloaded = {"name": "/ci/app/src/b.test.js", "status": "failed", "message": "no module", "assertionResults": []}
    history.ingest(jest("r.json", "/ci/app/src/a.test.js", tests, [unloaded]))
    assert outcomes(history) == {"cart a": "flaky", "b": "flaky", "c": "skipped"}
    assert errors(history) == {"src/b.test.js": "no module"}


def test_vitests_soft_assertions_are_no_count_of_retries_and_its_names_are_its_junits(history):
    test = {"ancestorTitles": ["cart"], "title": "a", "status": "passed", "failureMessages": ["x"] * 3, "meta": {}}
    for number in (1, 2):
        history.ingest(jest("r.json", "/ci/app/ui/cart/a.test.ts", [test]), run=f"r{number}")
    assert history.sql("SELECT DISTINCT name, attempts FROM results").rows() == [("cart > a", 2)]
    history.ingest(junit("r.xml", {"cart > a": "P"}, classname="ui/cart/a.test.ts"), run="r3")
    assert history.flaky().select("classname", "flakes", "runs").rows() == [("ui/cart/a.test.ts", 2, 3)]
    assert history.gate(baseline="r.xml", current="r.json").new_tasks == []


def phases(node_id, outcome, kind="TestReport"):
    whens = ["setup", "call", "teardown"] if kind == "TestReport" else ["call"]
    return [
        {"$report_type": kind, "nodeid": node_id, "when": when, "outcome": outcome if when == "call" else "passed"}
        for when in whens
    ]


def test_a_failed_subtest_or_repeat_fails_its_test_in_a_reportlog(history):
    setup, *rest = phases("t.py::sub", "passed")
    events = [setup, *phases("t.py::sub", "failed", "SubTestReport"), *rest]
    events += [*phases("t.py::each", "failed"), *phases("t.py::each", "passed")]
    history.ingest(lines("r.jsonl", [*events, {"$report_type": "SessionFinish", "exitstatus": 1}]))
    assert (outcomes(history), errors(history)) == ({"sub": "failed", "each": "failed"}, {})


def test_a_red_summary_over_green_tests_is_a_run_error(history):
    passed = {"title": "a", "status": "passed"}
    spec = {"title": "a", "tests": [{"status": "skipped", "results": [{"status": "interrupted"}]}]}
    reports = {
        "jest": {"success": False, "testResults": [{"name": "a.js", "assertionResults": [passed]}]},
        "ctrf": {"results": {"tool": {}, "summary": {"failed": 1}, "tests": []}},
        "rspec": {"examples": [], "summary": {"example_count": 1, "failure_count": 1}},
        "playwright": {"suites": [{"specs": [spec]}]},
    }
    for name, report in reports.items():
        write(f"in/{name}", report)
    lines("in/pytest", [*phases("t.py::a", "passed"), {"$report_type": "SessionFinish", "exitstatus": 1}])
    history.ingest("in", each=True)
    assert history.sql("SELECT count(DISTINCT run_id) FROM run_errors").item() == 5


def test_playwright(history):
    def spec(title, status, results, expected="passed"):
        test = {"status": status, "expectedStatus": expected, "results": [{"status": result} for result in results]}
        return {"title": title, "tests": [test | {"projectName": project} for project in ("one", "two")]}

    specs = [spec("a", "flaky", ["timedOut", "passed"]), spec("b", "expected", ["failed"], "failed")]
    specs += [spec("c", "unexpected", ["passed"], "failed"), spec("d", "skipped", [])]
    suites = [{"title": "a.spec.ts", "file": "a.spec.ts", "specs": specs}]
    history.ingest(write("r.json", {"config": {}, "suites": suites, "errors": [{"message": "no server"}]}))
    assert outcomes(history) == {"a": "flaky", "b": "passed", "c": "failed", "d": "skipped"}
    assert len(history.sql("FROM results")) == 8
    assert errors(history) == {"": "no server"}


def test_pytest_reportlog_names_tests_as_its_junit_does(history):
    phases = ["setup passed", "call rerun", "teardown passed", "setup passed", "call passed", "teardown passed"]
    reports = [("tests/test_a.py::TestX::test_a[p::q]", phase) for phase in phases]
    reports += [("tests/test_a.py::test_b", phase) for phase in ("setup passed", "call passed", "teardown failed")]
    events = [
        {"$report_type": "TestReport", "nodeid": n, "when": p.split()[0], "outcome": p.split()[1]} for n, p in reports
    ]
    history.ingest(lines("r.jsonl", [*events, {"$report_type": "SessionFinish", "exitstatus": 1}]))
    assert outcomes(history) == {"test_a[p::q]": "flaky", "test_b": "error"}
    history.ingest(junit("r.xml", {"test_a[p::q]": "P"}, classname="tests.test_a.TestX"))
    assert len(history.sql("FROM tests")) == 2


def test_rspec(history):
    examples = [
        {"id": "./spec/a_spec.rb[1:2]", "full_description": "adds", "status": "pending"},
        {"id": "./spec/a_spec.rb[1:1]", "full_description": "adds", "status": "failed", "exception": {"class": None}},
    ]
    history.ingest(write("r.json", {"examples": examples, "summary": {"errors_outside_of_examples_count": 1}}))
    assert outcomes(history) == {"adds": "failed", "adds #2": "skipped"}
    assert len(errors(history)) == 1


def test_trx_counts_the_leaves_of_data_rows(history):
    def result(name, outcome, inside=""):
        attributes = f"testId='1' testName='{name}' outcome='{outcome}' duration='00:01:00.5'"
        return f"<UnitTestResult {attributes}>{inside}</UnitTestResult>"

    failure = "<Output><StdOut>noise</StdOut><ErrorInfo><Message>wrong</Message></ErrorInfo></Output>"
    rows = result("Pays (1)", "Passed") + result("Pays (2)", "Failed", failure) + result("Pays (3)", "NotExecuted")
    defined = "<TestDefinitions><UnitTest id='1'><TestMethod className='Shop.Cart, Shop'/></UnitTest></TestDefinitions>"
    results = result("Pays", "Failed", f"<InnerResults>{rows}</InnerResults>")
    history.ingest(write("r.trx", f"<TestRun xmlns='urn:x'><Results>{results}</Results>{defined}</TestRun>"))
    assert outcomes(history) == {"Pays (1)": "passed", "Pays (2)": "failed", "Pays (3)": "skipped"}
    assert history.sql("SELECT classname, duration_ms, message FROM results WHERE status = 'failed'").rows() == [
        ("Shop.Cart", 60500, "wrong")
    ]


@pytest.mark.parametrize(
    ("notice", "broke"),
    [
        ("The active test run was aborted. Reason: Test host process crashed", True),
        ("[xUnit.net 00:00:00.59]     Shop.Cart.Pays [FAIL]", False),
        ("Exit code indicates failure: '2'. Please refer to https://aka.ms/testingplatform/exitcodes for more.", False),
    ],
)
def test_a_trx_host_that_crashed_is_a_run_error_beside_a_failure(history, notice, broke):
    results = "<Results><UnitTestResult testName='a' outcome='Failed'/></Results>"
    told = f"<ResultSummary outcome='Failed'><RunInfo outcome='Error'><Text>{notice}</Text></RunInfo></ResultSummary>"
    history.ingest(write("r.trx", f"<TestRun>{results}{told}</TestRun>"))
    assert errors(history) == ({"": notice} if broke else {})


def test_a_gzipped_report_is_the_same_report(history):
    plain = junit("r.xml", {"a": "F"})
    history.ingest(write("r.xml.gz", gzip.compress(plain.read_bytes())))
    assert outcomes(history) == {"a": "failed"}
    assert history.ingest(plain).new_runs == 0


def test_an_unknown_status_is_refused(history):
    with pytest.raises(CiintelError, match="unknown status 'wobbly'"):
        history.ingest(jest("r.json", "a.test.js", [{"title": "a", "status": "wobbly"}]))


@pytest.mark.parametrize(
    "files",
    [
        [
            "/home/runner/work/shop/shop/src/cart/a.test.js",
            "C:\\build\\shop\\src\\cart\\a.test.js",
            "src/cart/a.test.js",
        ],
        ["/usr/src/app/test/a.test.js", "/var/lib/jenkins/workspace/job/test/a.test.js", "./test/a.test.js"],
        ["/ci/one/a.test.js", "/tmp/checkout-2/a.test.js"],
    ],
)
def test_identity_survives_a_moved_checkout(history, files):
    for file in files:
        history.ingest(jest("r.json", file, [{"title": "a", "status": "passed"}]))
    assert history.sql("SELECT count(*), count(DISTINCT test_id) FROM results").row(0) == (len(files), 1)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("[1] item=shop.Item@1a2b3c4d", "[1] item=shop.Item@5e6f7a8", True),
        ("t[<Cart object at 0x7f3a2c1d9e50>]", "t[<Cart object at 0x7f99aa001230>]", True),
        ("TestA/&{0xc000123456}", "TestA/&{0xc000abcdef}", True),
        ("t[/home/a/shop/tests/x.py]", "t[/builds/9/shop/tests/x.py]", True),
        ("parse[0xdeadbeef]", "parse[0xcafebabe]", False),
        ("mail[Bob@abcdef.com]", "mail[Bob@fedcba.com]", False),
        ("GET /api/v1/users.js", "GET /api/v2/users.js", False),
    ],
)
def test_identity_masks_addresses_and_nothing_else(history, one, other, same):
    history.ingest(junit("1.xml", {one: "P"}), junit("2.xml", {other: "P"}), each=True)
    assert len(history.sql("FROM tests")) == (1 if same else 2)
