"""What the files of one folder mean together: retries, one run in two formats, and reports that we cannot read."""

import os
import zipfile

import pytest
from stories import errors, junit, outcomes, write

from ciintel_analytics import CiintelError
from ciintel_analytics.readers.unread import unread_format


def trx(path, tests, binary="net8/shop.dll"):
    results = "".join(f"<UnitTestResult testName='{name}' outcome='{outcome}'/>" for name, outcome in tests.items())
    return write(path, f"<TestRun><Results>{results}</Results><UnitTest storage='{binary}'/></TestRun>")


def test_bazels_earlier_attempts_are_retries_and_a_crash_in_one_is_over(history):
    junit("logs/cart/test_attempts/attempt_2.xml", {"adds": "P", "syncs": "F", "late": "P"}, message="second")
    junit("logs/cart/test_attempts/attempt_1.xml", {"cart": "E"}, classname="", errors="2")
    junit("logs/cart/test_attempts/attempt_10.xml", {"adds": "P", "syncs": "F", "late": "P"}, message="tenth")
    junit("logs/cart/test.xml", {"adds": "P", "syncs": "P", "late": "F"})
    junit("logs/pay/test.xml", {"pays": "P"})
    history.ingest("logs")
    assert outcomes(history) == {"adds": "passed", "syncs": "flaky", "late": "failed", "pays": "passed"}
    said = history.sql("SELECT message FROM attempts JOIN tests USING (test_id) WHERE name = 'syncs' ORDER BY attempt")
    assert (said["message"].to_list(), errors(history)) == (["second", "tenth", None], {})
    assert history.ingest("logs").unchanged_runs == 1


@pytest.mark.parametrize("files", [("Retries/x1/1/a.trx", "Retries/x1/2/b.trx", "c.trx"), ("1.trx", "2.trx", "3.trx")])
def test_dotnets_file_for_each_attempt(history, files):
    first, second, third = (f"out/{file}" for file in files)
    trx(first, {"steady": "Passed", "flake": "Failed", "broken": "Failed"})
    trx(second, {"flake": "Passed", "broken": "Failed"})
    trx(third, {"broken": "Failed"})
    trx("out/other.trx", {"other": "Passed"})
    history.ingest("out")
    assert outcomes(history) == {"steady": "passed", "flake": "flaky", "broken": "failed", "other": "passed"}
    assert history.sql("SELECT attempts FROM results WHERE name = 'broken'").item() == 3


def test_the_same_tests_on_another_framework_are_no_retry(history):
    with pytest.raises(CiintelError, match="not shards"):
        history.ingest(trx("net6.trx", {"a": "Failed"}), trx("net8.trx", {"a": "Passed"}))
    with pytest.raises(CiintelError, match="not shards"):
        history.ingest(trx("1.trx", {"a": "Failed", "b": "Passed"}, "net6/shop.dll"), trx("2.trx", {"a": "Passed"}))


@pytest.mark.parametrize(
    ("code", "letter", "broke"), [(1, "P", True), (-9, "~", True), (0, "P", False), (1, "F", False)]
)
def test_a_failing_exit_code_that_no_report_explains_is_a_run_error(history, code, letter, broke):
    junit("out/1/a.xml", {"a": "P"}), junit("out/1/b.xml", {"b": letter}), junit("out/2/c.xml", {"c": "F"})
    history.ingest("out", run="build")
    write("out/1/run.json", {"run": "build", "exit_code": code})
    write("out/2/run.json", {"run": "build", "exit_code": 1})
    history.ingest("out")
    assert history.runs()["run_errors"].to_list() == [broke]


def test_a_failing_exit_code_on_the_base_excuses_none(history):
    junit("out/a.xml", {"a": "P"}), write("out/run.json", {"exit_code": 1})
    assert history.gate(baseline="out", current="out").exit_code == 1


@pytest.mark.parametrize("glob", ["out/**/*.xml", "./out/*/xml/*.xml", "out/*/xml"])
def test_a_glob_loses_no_run_json(history, glob):
    junit("base.xml", {"a": "P"}), junit("out/1/xml/a.xml", {"a": "P"})
    trx("out/left out/a.trx", {"b": "Failed"}), write("out/left out/run.json", {})
    codes = [history.gate(baseline="base.xml", current=glob).exit_code]
    for shard in (1, 2):
        write(f"out/{shard}/run.json", {"exit_code": 2})
        codes.append(history.gate(baseline="base.xml", current=glob).exit_code)
    assert codes == [0, 1, 3]


def test_a_second_current_never_replaces_the_first(cli):
    red, green = junit("red.xml", {"a": "F"}), junit("green.xml", {"a": "P"})
    ran = cli("gate", "--baseline", green, "--current", red, "--current", green)
    assert (ran.code, "once each" in ran.err) == (3, True)


def test_a_browsers_trace_and_a_status_file_are_passed_over(history):
    junit("out/junit.xml", {"a": "P"}), write("out/health.txt", "ok\n")
    with zipfile.ZipFile("out/trace.zip", "w") as archive:
        archive.writestr("0-trace.trace", "{}")
        archive.writestr("resources/1.json", "")
    assert (history.ingest("out").passed_over, errors(history)) == (2, {})


def jest(path, tests):
    results = [{"ancestorTitles": ["cart"], "title": title, "status": status} for title, status in tests.items()]
    return write(path, {"testResults": [{"name": "src/cart.test.js", "assertionResults": results}]})


def test_a_run_in_two_formats_counts_once_and_a_failure_in_either_stands(history):
    jest("out/jest.json", {"adds": "passed", "pays": "failed", "ships": "passed"})
    junit("out/junit.xml", {"cart adds": "P", "cart pays": "F", "cart ships": "F"}, classname="cart")
    junit("out/other.xml", {"cart adds": "P"}, classname="tests.test_api")
    history.ingest("out")
    assert history.sql("SELECT classname, name, status FROM results ORDER BY ALL").rows() == [
        ("cart", "cart ships", "failed"),
        ("src/cart.test.js", "cart adds", "passed"),
        ("src/cart.test.js", "cart pays", "failed"),
        ("src/cart.test.js", "cart ships", "passed"),
        ("tests.test_api", "cart adds", "passed"),
    ]
    assert len(history.sql("FROM tests")) == 5


UNREAD = {
    "CppUnit": "<TestRun><FailedTests><FailedTest/></FailedTests></TestRun>",
    "Check": "<testsuites xmlns='http://check.sourceforge.net/ns'><datetime>now</datetime></testsuites>",
    "CTest": "<Site><Testing><Test Status='failed'/></Testing></Site>",
    "mochawesome": {"stats": {"passes": 1, "tests": 2, "testsRegistered": 2}, "results": [{"fullTitle": "a"}]},
    "Mocha's JSON stream": '["start",{"total":1}]\n["fail",{"title":"a"}]\n',
    "Allure": {"uuid": "1", "name": "a", "status": "broken", "labels": []},
    "GoogleTest": {"tests": 1, "disabled": 0, "testsuites": []},
    "no format that we know": {"tests": [{"id": "a", "outcome": "FAILED"}]},
}


@pytest.mark.parametrize("format", UNREAD)
def test_a_report_that_we_cannot_read_stops_the_gate(cli, format):
    junit("out/junit.xml", {"a": "P"})
    write("out/more/other.json", UNREAD[format])
    ran = cli("gate", "--baseline", "out/junit.xml", "--current", "out")
    said = " ".join(ran.err.split())
    assert (ran.code, [text in said for text in ("other.json", format, "--ignore")]) == (3, [True] * 3)


@pytest.mark.parametrize(
    "text", ["<Site><Coverage/></Site>", "<report name='jacoco'/>", '{"meta": {}, "files": {}}', "PASS a.test.js"]
)
def test_coverage_and_logs_are_no_reports(text):
    assert unread_format("file", text) is None


def test_files_are_ignored_on_purpose_and_the_gate_counts_them(cli, history):
    junit("out/junit.xml", {"a": "P"})
    write("out/build.log", "running\nTAP version 13\nnot ok 1 - quoted")
    write("out/coverage.xml", "<coverage/>")
    write("out/allure/1.json", UNREAD["Allure"])
    with zipfile.ZipFile("out/more.zip", "w") as archive:
        archive.writestr("ctest/Test.xml", UNREAD["CTest"])
    write("ciintel.toml", "ignore = ['allure']")
    gate = ["gate", "--baseline", "out/junit.xml", "--current", "out"]
    assert cli(*gate).code == cli("ingest", "out").code == 3
    ran = cli(*gate, "--ignore", "**/T*.xml")
    assert (ran.code, "2 files passed over, as not test reports; 2 files ignored" in ran.out) == (0, True)
    assert history.ingest("out", ignore=["*.zip"]).ignored == 2
    assert history.ingest("out", ignore=[os.path.abspath("out/*.zip")]).ignored == 2


def test_an_absolute_glob_ignores_no_namesake_elsewhere(history):
    history.ingest(junit("a.xml", {"a": "P"}), junit("out/a.xml", {"b": "F"}), ignore=[os.path.abspath("a.xml")])
    assert outcomes(history) == {"b": "failed"}


def test_a_change_that_ignores_more_is_named_and_no_glob_hides_a_dead_shard(history, repo):
    repo.commit({"a": "1"})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"ciintel.toml": "ignore = ['*.json']"})
    junit("out/1/junit.xml", {"a": "P"})
    for shard in (1, 2):
        write(f"out/{shard}/run.json", {"run": "build"})
    report = history.gate(baseline="out/1", current="out")
    assert (report.exit_code, report.policy_changes) == (3, ["ignores the files *.json"])
