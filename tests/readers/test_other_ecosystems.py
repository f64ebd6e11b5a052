"""NUnit, xUnit.net, TestNG, Robot Framework, Cucumber, Mocha, TAP, Dart and libtest, from synthetic reports."""

import pytest
from stories import errors, lines, outcomes, write

from ciintel_analytics import CiintelError


def failures(history):
    return history.sql("SELECT classname, name, duration_ms, message FROM results WHERE status = 'failed'").rows()


def test_nunit_3(history):
    def case(name, result, inside=""):
        return f"<test-case name='{name}' fullname='Shop.Cart(1.5).{name}' duration='0.5' {result}>{inside}</test-case>"

    failure = "<failure><message>no</message></failure><output>noise</output>"
    cases = (
        case("a", "result='Passed'") + case("b(2.5)", "result='Failed'", failure) + case("b(2.5)", "result='Passed'")
    )
    cases += case("c", "result='Inconclusive'") + case("d", "result='Failed' label='Error'")
    suites = f"<test-suite fullname='Shop.Cart' result='Failed' site='Child'>{cases}</test-suite>"
    suites += f"<test-suite fullname='Shop.Db' result='Failed' site='TearDown'>{failure}</test-suite>"
    history.ingest(write("r.xml", f"<test-run result='Failed' start-time='2026-03-04 10:00:00Z'>{suites}</test-run>"))
    assert outcomes(history) == {"a": "passed", "b(2.5)": "failed", "b(2.5) #2": "passed", "c": "skipped", "d": "error"}
    assert (failures(history), errors(history)) == ([("Shop.Cart(1.5)", "b(2.5)", 500, "no")], {"Shop.Db": "no"})
    assert history.runs()["started_at"][0].isoformat() == "2026-03-04T10:00:00+00:00"


def test_nunit_2(history):
    cases = """<test-case name='Shop.Cart("a.b").Pays(1.5)' executed='True' success='False' time='0,5'/>
        <test-case name='Shop.Cart.Later' executed='False'/><test-case name='Shop.Cart.Bad' result='NotRunnable'/>"""
    history.ingest(
        write("r.xml", f"<test-results><test-suite name='s'><results>{cases}</results></test-suite></test-results>")
    )
    assert outcomes(history) == {"Pays(1.5)": "failed", "Later": "skipped", "Bad": "skipped"}
    assert (failures(history), list(errors(history))) == (
        [('Shop.Cart("a.b")', "Pays(1.5)", 500, None)],
        ["Shop.Cart.Bad"],
    )


def test_xunit_net(history):
    failure = "<failure><message>no</message></failure>"
    tests = f"<test name='Shop.Cart.a' type='Shop.Cart' result='Fail' time='1'>{failure}</test>"
    tests += "<test name='b' result='Pass'/><test name='c' result='NotRun'/>"
    inside = f"<errors><error name='Shop.Db'>{failure}</error></errors><collection>{tests}</collection>"
    history.ingest(write("r.xml", f"<assemblies><assembly total='3' failed='1'>{inside}</assembly></assemblies>"))
    assert outcomes(history) == {"a": "failed", "b": "passed", "c": "skipped"}
    assert (failures(history), errors(history)) == ([("Shop.Cart", "a", 1000, "no")], {"Shop.Db": "no"})


def test_testng(history):
    def method(name, status, more="", value=None):
        params = f"<params><param><value>{value}</value></param></params>" if value else ""
        raised = "<exception class='E'><message>no</message></exception>" if status != "PASS" else ""
        return f"<test-method name='{name}' status='{status}' duration-ms='3' {more}>{params}{raised}</test-method>"

    methods = [
        method("rows", "FAIL", value=1),
        method("rows", "PASS", value=2),
        method("init", "FAIL", "is-config='true'"),
    ]
    methods += [
        method("new", "SKIP", "retried='true'"),
        method("new", "PASS"),
        method("old", "PASS"),
        method("old", "SKIP"),
    ]
    both = method("page", "PASS")
    tests = f"<test name='x'><class name='shop.T'>{''.join(methods)}{both}</class></test>"
    tests += f"<test name='y'><class name='shop.T'>{both}</class></test>"
    history.ingest(write("r.xml", f"<testng-results><suite>{tests}</suite></testng-results>"))
    passed = dict.fromkeys(("rows(2)", "page (x)", "page (y)"), "passed")
    assert outcomes(history) == {"rows(1)": "failed", "new": "flaky", "old": "flaky"} | passed
    assert (failures(history), errors(history)) == (
        [("shop.T", "rows(1)", 3, "E: no")],
        {"shop.T": "init failed: E: no"},
    )


def test_robot_framework(history):
    def test(name, status, text=""):
        caught = "<kw><status status='FAIL'>caught</status></kw>"
        return f"<test name='{name}'>{caught}<status status='{status}' elapsed='2'>{text}</status></test>"

    merged = '*HTML* Old status:&lt;/span&gt; &lt;span class="fail"&gt;FAIL'
    suites = f"<suite name='Cart'>{test('a', 'PASS')}{test('b', 'SKIP')}{test('c', 'PASS', merged)}</suite>"
    teardown = "<kw type='TEARDOWN'><status status='FAIL'>down</status></kw>"
    suites += f"<suite name='Db'><suite name='In'>{test('d', 'PASS')}</suite>{teardown}</suite>"
    history.ingest(write("output.xml", f"<robot><suite name='All'>{suites}</suite></robot>"))
    assert outcomes(history) == {"a": "passed", "b": "skipped", "c": "flaky", "d": "failed"}
    assert failures(history) == [("All.Db.In", "d", 2000, "Suite teardown failed: down")]


def test_cucumber(history):
    def steps(*statuses):
        return [
            {"name": "x", "result": {"status": status, "duration": 1e6, "error_message": "no"}} for status in statuses
        ]

    elements = [
        {"type": "background", "steps": steps("failed")},
        {"name": "a", "line": 1, "steps": steps("skipped")},
        {"name": "a", "line": 2, "steps": steps("passed")},
        {"name": "hook", "steps": steps("passed"), "after": steps("ambiguous")},
        {"name": "later", "steps": steps("passed", "pending")},
        {"name": "lost", "steps": steps("undefined")},
    ]
    history.ingest(
        write("r.json", [{"keyword": "Feature", "name": "Cart", "uri": "cart.feature", "elements": elements}])
    )
    assert outcomes(history) == {
        "a": "failed",
        "a #2": "passed",
        "hook": "error",
        "later": "skipped",
        "lost": "skipped",
    }
    assert (failures(history), list(errors(history))) == ([("Cart", "a", 2, "no")], ["Cart: lost"])


def test_mocha(history):
    def test(title, **more):
        return {"fullTitle": title, "file": "test/a.js", "duration": 4, "err": {}} | more

    ok, bad, retried = test("a"), test("a", err={"message": "no"}), test("b", currentRetry=1)
    later, hook = test("c", duration=None), test("hook", err={"stack": "down"})
    lists = {"tests": [ok, bad, retried, later], "passes": [ok, retried], "failures": [bad, hook], "pending": [later]}
    history.ingest(write("r.json", {"stats": {"failures": 2}} | lists))
    assert outcomes(history) == {"a": "passed", "a #2": "failed", "b": "flaky", "c": "skipped", "hook": "failed"}
    assert sorted(failures(history)) == [("test/a.js", "a #2", 4, "no"), ("test/a.js", "hook", 4, "down")]


TAP = """
> shop@1.0.0 test

TAP version 14
ok 1 - row \\#5
not ok 2 - later # TODO soon
ok 3 # SKIP no database
# Subtest: group
    not ok 1 - inner
      ---
      error: |-
        got 3
      stack: |-
        not ok 9
      ...
    1..1
ok 4 - group # time=12ms
        not ok 1 - deep
    not ok 1 - excused # TODO
ok 5 - other
1..5
"""


def test_tap(history):
    history.ingest(write("r.txt", TAP))
    skipped = {"later": "skipped", "test 3": "skipped"}
    assert outcomes(history) == {"row #5": "passed", "group": "failed", "other": "passed"} | skipped
    assert (failures(history), errors(history)) == ([("", "group", 12, "inner: got 3")], {})


def dart(*events):
    yield {"protocolVersion": "0.1.1", "type": "start"}
    yield {"type": "suite", "suite": {"id": 0, "path": "test/a_test.dart"}}
    for number, (name, *happened) in enumerate(events):
        yield {"type": "testStart", "test": {"id": number, "name": name, "suiteID": 0}}
        yield from (event | {"testID": number, "time": 7} for event in happened)


def test_dart(history):
    ok, error = {"type": "testDone", "result": "success"}, {"type": "error", "error": "no"}
    events = dart(
        ("loading", ok | {"hidden": True}),
        ("a", error, ok | {"result": "failure"}),
        ("late", ok, error),
        ("b", error, {"type": "print", "message": "Retry: b"}, ok),
        ("c", ok | {"skipped": True}),
    )
    history.ingest(lines("r.json", [*events, ["other output"], {"type": "done", "success": False}]))
    assert outcomes(history) == {"a": "failed", "late": "error", "b": "flaky", "c": "skipped"}
    assert (failures(history), errors(history)) == ([("test/a_test.dart", "a", 7, "no")], {})


SUITE = {"type": "suite", "event": "started", "test_count": 1}


def test_libtest(history):
    def ended(name, event, **more):
        return {"type": "test", "name": name, "event": event} | more

    panic = "thread 'a' (17) panicked at src/lib.rs:3:\nno"
    events = [ended("cart::a", "failed", stdout=f"private\n{panic}", exec_time=0.5), ended("cart::b", "ignored")]
    events += [ended("src/lib.rs - f (line 9)", "ignored"), ended("src/lib.rs - f (line 2)", "ok")]
    events += [ended("shop::bin$cart::c#2", "ok"), ended("slow", "timeout"), ended("slow", "ok")]
    history.ingest(lines("r.json", [SUITE, *events, {"type": "suite", "event": "failed"}]))
    assert outcomes(history) == {
        "a": "failed",
        "b": "skipped",
        "f": "passed",
        "f #2": "skipped",
        "c": "flaky",
        "slow": "passed",
    }
    assert (failures(history), errors(history)) == ([("cart", "a", 500, panic.replace(" (17)", ""))], {})


def test_output_that_is_cut_short_or_red_only_in_its_summary_is_a_run_error(history):
    reports = ["1..2\nok 1", "TAP version 13\nok 1", "1..1\nok 1\nBail out! no database"]
    reports += ["<test-run total='1' failed='1'/>", "<assembly total='1' errors='1'/>", "<testng-results failed='1'/>"]
    reports += ["<robot><suite name='a'/><statistics><total><stat fail='1'/></total></statistics></robot>"]
    reports += [{"stats": {"passes": 0, "failures": 1}, "tests": [], "failures": []}]
    reports += [
        "1..1\nnot ok 1 handles #todo tags\n# fail 1",
        [{"keyword": "F", "status": "hook_error", "elements": []}],
    ]
    for number, report in enumerate(reports):
        write(f"in/{number}", report)
    lines("in/dart", dart(("a",)))
    lines("in/rust", [SUITE, {"type": "test", "event": "started", "name": "a"}])
    history.ingest("in", each=True)
    assert history.sql("SELECT count(DISTINCT run_id) FROM run_errors").item() == len(reports) + 2


@pytest.mark.parametrize(
    "report",
    [
        "<test-run total='1'><test-case name='a' result='Wobbly'/></test-run>",
        "<assembly total='1'><collection><test name='a' result='Wobbly'/></collection></assembly>",
        "<robot><suite name='s'><test name='a'><status status='Wobbly'/></test></suite></robot>",
        [{"keyword": "Feature", "elements": [{"name": "a", "steps": [{"result": {"status": "Wobbly"}}]}]}],
    ],
)
def test_an_unknown_status_is_refused(history, report):
    with pytest.raises(CiintelError, match=r"(?i)unknown status 'wobbly'"):
        history.ingest(write("report", report))
