import pytest
from stories import errors, junit, outcomes, write

from ciintel_analytics import CiintelError


def load(history, cases, suite="name='all'", root=""):
    history.ingest(write("r.xml", f"<testsuites {root}><testsuite {suite}>{cases}</testsuite></testsuites>"))
    return outcomes(history)


def case(name, inside="", more="", classname="c"):
    return f"<testcase classname='{classname}' name='{name}' {more}>{inside}</testcase>"


FAILURE = "<failure/>"
DIALECTS = [
    ("<flakyFailure/><flakyError/>", "", "flaky"),
    ("<rerunFailure/><failure/>", "", "failed"),
    (FAILURE, "flaky='true'", "flaky"),
    ("", "status='notrun'", "skipped"),
    ("", "status='untested'", "skipped"),
    ("", "status='run' result='skipped'", "skipped"),
    ("", "status='run' result='completed'", "passed"),
    ("", "status='crashed'", "error"),
    ("<skipped/><error/><failure/>", "", "error"),
    ("<skipped message='one subtest'/><failure/>", "", "failed"),
    ("<skipped type='todo'/><failure/>", "", "skipped"),
    ("<skipped message='TEST_CASE tagged with !mayfail'/><failure/>", "", "skipped"),
    ("<skipped message='Unable to find executable'/>", "status='notrun'", "error"),
]


def test_dialects(history):
    cases = "".join(case(number, inside, more) for number, (inside, more, _) in enumerate(DIALECTS))
    assert load(history, cases) == {str(number): expected for number, (*_, expected) in enumerate(DIALECTS)}


RETRY, NAMESAKES = ["flaky"], ["failed", "passed"]
PRODUCERS = {
    "Gradle": ("name='shop.ATest'", "shop.ATest", "pays()", "", RETRY),
    "Gradle, by display name": ("name='shop.BTest'", "shop.BTest", "[1] EUR", "", RETRY),
    "gotestsum": ("name='x.test/cart'", "x.test/cart", "TestPay/visa", "", RETRY),
    "Surefire": ("name='shop.CTest' xsi:noNamespaceSchemaLocation='surefire.xsd'", "shop.CTest", "rows", "", NAMESAKES),
    "node:test": ("name='test'", "test", "works", "", NAMESAKES),
    "Cucumber": ("name='Cart'", "Cart", "Checkout", "", NAMESAKES),
    "behave": ("name='cart.Cart'", "cart.Cart", "Checkout", "status='passed'", NAMESAKES),
    "jest-junit": ("name='cart'", "cart", "cart works", "", NAMESAKES),
    "Vitest": ("name='a.test.ts'", "a.test.ts", "Test", "", NAMESAKES),
}


def test_a_repeated_name_is_a_retry_only_from_producers_that_write_them_so(history):
    suites = [
        f"<testsuite {suite}>{case(name, FAILURE, more, classname)}{case(name, '', more, classname)}</testsuite>"
        for suite, classname, name, more, _ in PRODUCERS.values()
    ]
    history.ingest(write("r.xml", f"<testsuites name='ours'>{''.join(suites)}</testsuites>"))
    kind = "CASE WHEN flaky THEN 'flaky' ELSE status END"
    found = dict(history.sql(f"SELECT classname, list({kind} ORDER BY name) FROM results GROUP BY ALL").rows())
    assert found == {classname: expected for _, classname, _, _, expected in PRODUCERS.values()}


@pytest.mark.parametrize(
    ("attempts", "expected"),
    [
        ("TestA:F TestA:P TestB:P TestB:P", "failed"),
        ("TestA/x:F TestA/y:F TestA:F TestA/x:P TestA:P TestA/y:P TestA:P", "flaky"),
    ],
)
def test_gos_repeats_are_trials_where_a_pass_was_repeated(history, attempts, expected):
    cases = (case(one[:-2], FAILURE * one.endswith("F"), classname="cart") for one in attempts.split())
    assert load(history, "".join(cases), "name='cart'")["TestA"] == expected


@pytest.mark.parametrize(("counted", "broke"), [(2, False), (3, True)])
def test_a_node_test_that_fails_after_its_subtests_passed_shows_only_in_the_total(history, counted, broke):
    load(history, f"{case('child', FAILURE)}<!-- fail {counted} -->", "name='parent' failures='1'")
    assert bool(errors(history)) == broke


def test_what_gradle_repeats(history):
    rows = [
        ("[1] EUR", FAILURE),
        ("[1] EUR", ""),
        ("row[0](Item@1a2b3c4d)", FAILURE),
        ("worse", ""),
        ("ng", "<skipped/>"),
    ]
    rows += [("ng", ""), ("row[0](Item@5e6f7a8b)", ""), ("worse", FAILURE)]
    assert load(history, "".join(case(*row, classname="shop.T") for row in rows), "name='shop.T'") == {
        "[1] EUR": "failed",
        "[1] EUR #2": "passed",
        "row[0](Item@…)": "flaky",
        "worse": "failed",
        "ng": "passed",
    }


def test_repeats_that_pytests_header_counts_are_trials(history):
    cases = case("a") + case("b", FAILURE) + case("a") + case("b")
    assert load(history, cases, "name='pytest' tests='4' failures='1'") == {"a": "passed", "b": "failed"}


@pytest.mark.parametrize(
    ("suite", "cases", "broke"),
    [
        ("errors='1' failures='1'", case("a", FAILURE), True),
        ("errors='1' failures='1'", case("a", FAILURE) + case("b", more="status='fail'"), False),
        ("failures='2'", case("a", "<rerunFailure/><failure/>"), False),
        ("name='pytest'", case("a") + "<testcase time='0.1'/>", True),
    ],
)
def test_a_failure_that_only_the_header_counts_or_an_interruption_is_a_run_error(history, suite, cases, broke):
    assert set(load(history, cases, suite, "failures='1'" if "failures" in suite else "")) <= {"a", "b"}
    assert len(errors(history)) == broke


def test_pytests_empty_records_are_failed_attempts_and_a_teardown_error_is_none(history):
    cases = case("a") + case("a") + case("b", "<failure message='call'/>") + case("b", "<error message='teardown'/>")
    assert load(history, cases, "name='pytest'") == {"a": "flaky", "b": "error"}
    assert history.sql("SELECT attempts, message FROM results ORDER BY name").rows() == [(2, None), (1, "call")]


def test_earlier_attempts_come_first_with_their_own_times(history):
    load(
        history,
        case("a", "<flakyFailure message='slow' time='2'><system-out>secret</system-out></flakyFailure>", "time='1'"),
    )
    attempts = history.sql("SELECT attempt, status, duration_ms, message FROM attempts ORDER BY 1").rows()
    assert attempts == [(1, "failed", 2000, "slow"), (2, "passed", 1000, None)]


@pytest.mark.parametrize(
    ("root", "cases"),
    [
        ("", case("a", "<failure/>", "line='1'") + case("a", more="line='9'")),
        ("", case("a", "<failure/>", "file='x/one.js'") + case("a", more="file='x/two.js'")),
        ("", case("a", "<failure/>") + case("a", classname="d")),
        ("name='jest tests'", case("a", "<failure/>") + case("a")),
        ("", case("a[Item@1a2b3c4d]", "<failure/>") + case("a[Item@5e6f7a8b]")),
    ],
)
def test_a_namesakes_pass_hides_no_failure(history, root, cases):
    load(history, cases, root=root)
    assert history.sql("SELECT status, flaky FROM results ORDER BY 1").rows() == [("failed", False), ("passed", False)]


@pytest.mark.parametrize(("root", "tests"), [("id='' name=''", 2), ("name='vitest tests'", 1)])
def test_hostname_is_a_project_only_for_playwright(history, root, tests):
    for host in ("one", "two"):
        load(history, case("a", classname="a.spec.js"), f"name='a.spec.js' hostname='{host}'", root)
    assert len(history.sql("FROM tests")) == tests


def test_nested_suites_stand_in_for_a_classname_and_hold_run_errors(history):
    load(
        history, "<testsuite name='inner'><testcase name='a'/></testsuite><testcase name='b'/><error message='no db'/>"
    )
    assert history.sql("SELECT classname, name FROM results ORDER BY name").rows() == [("all.inner", "a"), ("all", "b")]
    assert history.sql("SELECT scope, message FROM run_errors").rows() == [("all", "no db")]


@pytest.mark.parametrize(
    ("time", "milliseconds"),
    [
        ("2,503.1", 2503100),
        ("0,250", 250),
        ("1.500,5", 1500500),
        ("1e-05", 0.01),
        ("-1", None),
        ("soon", None),
        ("nan", None),
    ],
)
def test_times(history, time, milliseconds):
    load(history, case("a", more=f"time='{time}'"))
    assert history.sql("SELECT duration_ms FROM results").item() == milliseconds


@pytest.mark.parametrize("escape", ["\x1b", "&#x1B;", "&#27;"])
def test_colour_codes_load_and_are_dropped(history, escape):
    load(history, case("a", f"<failure message='{escape}[31mred{escape}[0m\x07'/>"))
    assert history.sql("SELECT message FROM results").item() == "red"


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("UTF-8", "utf-16"), ("utf-16", "utf-8"), ("UTF-8", "utf-8-sig"), ("ISO-8859-1", "latin-1")],
)
def test_encodings(history, declared, encoding):
    text = f"<?xml version='1.0' encoding='{declared}'?><testsuite>{case('größe')}</testsuite>"
    history.ingest(write("r.xml", text.encode(encoding)))
    assert outcomes(history) == {"größe": "passed"}


def test_colour_references_load_wherever_the_file_is_cut_into_chunks(history):
    output = "<system-out>" + "&#x1B;[0m&amp;é" * 50_000 + "</system-out>"
    assert load(history, case("a", output)) == {"a": "passed"}


def test_a_zoneless_timestamp_is_utc(history):
    history.ingest(junit("r.xml", {"a": "P"}, timestamp="2026-03-04T10:00:00"))
    assert history.runs()["started_at"][0].isoformat() == "2026-03-04T10:00:00+00:00"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<testsuite><testcase name='a'>", "truncated"),
        ("<testsuite><testcase name='a<b'/></testsuite>", "not well-formed"),
        ("<!DOCTYPE t [<!ENTITY e SYSTEM 'file:///x'>]><testsuite><testcase name='&e;'/></testsuite>", "entities"),
        ("<testsuite>" * 300 + "</testsuite>" * 300, "nest deeper"),
        ("<coverage/>", "root element is <coverage>"),
        ("", "empty"),
    ],
)
def test_refusals_name_the_file_and_the_cause(history, text, cause):
    with pytest.raises(CiintelError, match=rf"r\.xml.*{cause}"):
        history.ingest(write("r.xml", text))
