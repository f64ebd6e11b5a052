"""What `run` does whatever the runner: its exit codes, what it retries, its folder, signals and command templates."""

import json
import os
import signal
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
from projects import AWKWARD, Pytest, described
from stories import crowd, junit, story, write

from ciintel_analytics import CiintelError

pytestmark = pytest.mark.usefixtures("bare_pytest")
RUNNER = """
import json, sys
from xml.sax.saxutils import quoteattr
report, *words = sys.argv[1:]
print(json.dumps(words), file=open("calls.log", "a"))
calls = len(open("calls.log").readlines())
names = [word[7:] for word in words if word.startswith("--only=")]
cases, failed = "", False
for file in (word for word in words if not word.startswith("--")):
    for name, letters in json.load(open(file)).items():
        if not names or name in names:
            is_red = letters[min(calls, len(letters)) - 1] == "F"
            failed |= is_red
            cases += f"<testcase file={quoteattr(file)} name={quoteattr(name)}>{'<failure/>' * is_red}</testcase>"
open(report, "w").write(f"<testsuite name='' id='{calls}'>{cases}</testsuite>")
sys.exit(3 * failed)
"""
TEMPLATE = [sys.executable, "-IS", "-c", RUNNER, "{report}", "--only={name}", "{files:spec/*.json}"]


def calls():
    return [json.loads(line) for line in Path("calls.log").read_text().splitlines()]


def past(tests, file="spec/a.json"):
    return story(tests, file=file)


@pytest.mark.parametrize(
    ("letters", "flags", "code"),
    [
        ("P", [], 0),
        ("FP", [], 1),
        ("FP", ["--retries", 1], 0),
        ("FFP", ["--retries", 1], 1),
        ("F", ["--gate-later"], 0),
        ("F", ["--gate"], 1),
        ("FP", ["--gate", "--retries", 1], 0),
    ],
)
def test_exit_codes(history, cli, letters, flags, code):
    history.ingest(past({"a": "PPP", "b": "PPP"}))
    write("spec/a.json", {"a": letters, "b": "P"})
    ran = cli("run", *flags, "--", *TEMPLATE)
    assert (ran.code, "Gate " in ran.out) == (code, "--gate" in flags)
    assert described("ciintel-reports")["wall_ms"] > 0


def test_the_gates_verdict_replaces_the_runners(history):
    history.ingest(past({"down": "PFFFF", "gold": "PPPPP", "fine": "PPPPP"}))
    write("spec/a.json", {"down": "F", "gold": "P", "fine": "P"})
    assert [history.run(TEMPLATE, gate=gate).exit_code for gate in (False, True)] == [1, 0]
    write("ciintel.toml", "golden = ['gold']")
    write("spec/a.json", {"down": "F", "gold": "F", "fine": "P"})
    assert history.run(TEMPLATE, gate=True).exit_code == 2


def test_names_reach_a_template_as_arguments_and_only_their_files_run(history):
    write("spec/a b.json", dict.fromkeys(AWKWARD, "FP") | {"fine": "P"})
    write("spec/c.json", {"other": "P"})
    ran = history.run(TEMPLATE, retries=2)
    assert calls() == [["spec/a b.json", "spec/c.json"], [*(f"--only={name}" for name in AWKWARD), "spec/a b.json"]]
    assert (ran.exit_code, ran.retried, ran.results["flaky"].sum()) == (0, 6, 6)


def test_a_name_never_becomes_a_flag_or_a_script(history):
    write("spec/a.json", {"--help": "FP"})
    assert history.run([word.replace("--only={", "{") for word in TEMPLATE], retries=1).retried == 0
    with pytest.raises(CiintelError, match="inside a shell's script"):
        history.run(["bash", "-ec", "runner {name}"])


def test_a_template_shares_files_out_and_keeps_to_a_budget(history):
    for name in "abcd":
        write(f"spec/{name}.json", {"one": "P", "two": "P"})
        history.ingest(past({"one": "P", "two": "P"}, f"spec/{name}.json"))
    write("spec/new.json", {"one": "P"})
    assert all(history.run(TEMPLATE, shards=2, shard=shard) for shard in (1, 2))
    assert sorted(word for call in calls() for word in call) == [f"spec/{name}.json" for name in [*"abcd", "new"]]
    assert sorted(map(len, calls())) == [2, 3]
    assert history.run(TEMPLATE, budget="25%", changed=["spec/c.json"]).left_out == 6
    assert calls()[-1] == ["spec/c.json", "spec/new.json"]


def test_shards_of_different_plans_do_not_pass_as_one_build(history, cli):
    for name in "abcd":
        write(f"spec/{name}.json", {"one": "P"})
    history.ingest(past({"one": "P"}, "spec/a.json"))
    history.run(TEMPLATE, shards=2, shard=1)
    history.ingest(past({"one": "P"}, "spec/b.json"))
    history.run(TEMPLATE, shards=2, shard=2)
    ran = cli("gate", "--current", "ciintel-reports")
    assert (ran.code, "followed different plans" in ran.err) == (3, True)
    write(next(Path("ciintel-reports").glob("*/report.xml")), "<testsuite/>")
    assert "followed different plans" in " ".join(history.gate(current="ciintel-reports").errors)


def test_no_retry_is_spent_on_a_test_that_is_already_broken(history):
    history.ingest(past({"down": "PFFFF", "flake": "PPPPP"}))
    write("spec/a.json", {"down": "F", "flake": "FP"})
    ran = history.run(TEMPLATE, retries=3)
    assert (calls()[1:], ran.exit_code, ran.run_errors) == ([["--only=flake", "spec/a.json"]], 1, [])


@pytest.mark.parametrize(
    ("failed", "of", "letters", "is_retried"),
    [
        *((failed, 50, "PPP", failed < 10) for failed in (9, 10)),
        *((failed, 50, None, failed < 20) for failed in (19, 20)),
        *((failed, 2000, "P", failed < 100) for failed in (99, 100)),
        (10, 101, "PPP", True),
    ],
)
def test_a_mass_failure_is_not_retried(history, failed, of, letters, is_retried):
    if letters:
        history.ingest(past(crowd(letters, of)))
    write("spec/a.json", crowd("P", of) | crowd("FP", failed))
    assert bool(history.run(TEMPLATE, retries=1)) == is_retried


@pytest.mark.parametrize("mode", [{}, {"gate": True}, {"gate_later": True}])
@pytest.mark.parametrize(
    ("script", "says"),
    [
        ("cp green.xml $REPORTS; exit 1", "exited with 1, and its report shows no failure"),
        ("cp red.xml $REPORTS; kill -9 $$", "killed by signal 9"),
        ("exit 0", "wrote no report"),
        ("head -c 70 green.xml > $REPORTS/a.xml", "cannot be read"),
        ("echo '<testsuite/>' > $REPORTS/a.xml", "found no test"),
    ],
)
def test_a_failure_that_the_report_lacks_fails_every_mode_and_the_gate(history, cli, mode, script, says):
    history.ingest(story({"shop.Cart::a": "PFFFF", "shop.Cart::b": "PPPPP"}))
    junit("green.xml", {"a": "P", "b": "P"})
    junit("red.xml", {"a": "F", "b": "P"})
    ran = history.run(["sh", "-c", script], **mode)
    assert (ran.exit_code, says in ran.run_errors[0]) == (1, True)
    assert cli("gate", "--current", ran.reports).code in (1, 3)


@pytest.mark.parametrize(
    ("hook", "says"),
    [
        ("def pytest_sessionfinish(session):\n    session.exitstatus = 1", "a plugin failed"),
        ("def pytest_sessionfinish(session):\n    session.testsfailed += 1", "a plugin failed"),
        ("def pytest_runtest_teardown(item):\n    item.session.shouldfail = 'enough'", "before 1 test had run"),
        ("def pytest_sessionfinish(session):\n    session.exitstatus = session.exitstatus or 1", "a plugin failed"),
    ],
)
def test_a_flake_hides_no_second_cause_in_pytest(tmp_path, history, hook, says):
    project = Pytest(tmp_path, {"cart": ["a", "b"]})
    write("conftest.py", hook)
    project.order({"cart:a": 1})
    ran = history.run(project.command, retries=1, gate_later=True)
    assert (ran.exit_code, says in ran.run_errors[0]) == (1, True)


def test_shards_and_retries_under_xdist(tmp_path, history):
    project = Pytest(tmp_path, {"cart": ["a", "b"], "tax": ["c", "d"]})
    project.order({"cart:a": 1})
    command = [*project.command, "-p", "xdist.plugin", "-n1", "--junit-prefix=shop", "--", "tests"]
    assert all(history.run(command, shards=2, shard=shard, by="test", retries=1) for shard in (1, 2))
    assert project.ran == {"cart:a": 2, "cart:b": 1, "tax:c": 1, "tax:d": 1}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_output_streams_and_a_signal_reaches_the_runner_and_its_children(cli, number):
    junit("green.xml", {"a": "P"})
    child = "trap 'touch stopped; exit' INT TERM; echo begun; while :; do sleep 0.05; done"
    script = f'cp green.xml $REPORTS; trap "exit 0" INT TERM; sh -c "{child}"'
    command = [sys.executable, "-m", "ciintel_analytics", "run", "--gate-later", "--", "sh", "-c", script]
    heeding = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heeding
    ) as job:
        assert job.stdout.readline() == "begun\n"
        assert cli("gate", "--baseline", "green.xml", "--current", "ciintel-reports").code == 1  # as if it were killed
        job.send_signal(number)
        assert (job.wait(20), number.name in job.stderr.read(), Path("stopped").exists()) == (3, True, True)
    assert cli("gate", "--baseline", "green.xml", "--current", "ciintel-reports").code == 1


def test_a_folder_is_cleared_only_of_what_run_wrote(history):
    write("spec/a.json", {"a": "FPP"})
    write("out/notes.txt", "mine")
    assert history.run(TEMPLATE, reports="out", retries=1).results["attempts"].item() == 2
    assert history.run(TEMPLATE, reports="out").results["attempts"].item() == 1
    junit("out/mine.xml", {"b": "P"})
    with pytest.raises(CiintelError, match=r"mine\.xml is a report that `run` did not write"):
        history.run(TEMPLATE, reports="out")
    assert {"notes.txt", "mine.xml"} <= set(os.listdir("out"))


def test_a_second_command_does_not_erase_the_failure_that_a_later_gate_must_see(history):
    history.ingest(story({"shop.Cart::a": "PP", "shop.Cart::b": "PP"}))
    for name, letter in (("a", "F"), ("b", "P")):
        assert history.run(["cp", str(junit(f"{name}.xml", {name: letter})), "{report}"], gate_later=True)
    assert history.gate(current="ciintel-reports").failures["name"].to_list() == ["a"]


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ([], "COMMAND"),
        (["--", "no-such-runner"], "Cannot start no-such-runner"),
        (["--shards", 2, "--", "pytest"], "needs --shard"),
        (["--gate", "--gate-later", "--", "pytest"], "one or the other"),
        (["--retries", -1, "--", "pytest"], "--retries"),
        (["--runner", "rspec", "--", "rspec"], "template"),
        (["--shards", 2, "--shard", 1, "--", "make", "test"], "{files:GLOB}"),
        (["--", "rspec", "{files:spec/*.rb}"], "No file matches spec/*.rb"),
    ],
)
def test_what_cannot_be_run_is_named(cli, arguments, says):
    ran = cli("run", *arguments)
    assert (ran.code, says in ran.err) == (3, True)


def test_the_same_words_in_another_folder_or_with_other_settings_erase_no_failure(history, monkeypatch, tmp_path):
    history.ingest(story({f"shop.Cart::{name}": "PP" for name in "abc"}))
    monkeypatch.setenv("BUILDKITE", "true")
    for folder, name, letter in (("one", "a", "F"), ("two", "b", "F"), ("two", "c", "P")):
        junit(tmp_path / folder / "made.xml", {name: letter})
        monkeypatch.chdir(tmp_path / folder)
        history.run(
            ["sh", "-c", "cp made.xml $REPORTS; ! grep -q failure made.xml"], gate_later=True, reports=tmp_path / "out"
        )
    assert history.gate(current=tmp_path / "out").failures["name"].to_list() == ["a", "b"]


@pytest.mark.parametrize(("scope", "is_retried"), [("function", True), ("module", False), ("session", False)])
def test_a_shared_fixtures_teardown_is_not_put_down_to_the_last_test(tmp_path, history, scope, is_retried):
    project = Pytest(tmp_path, {"cart": ["a", "b"]})
    once = "    yield\n    if not os.path.exists('seen'):\n        open('seen', 'w')\n        raise OSError\n"
    write("conftest.py", f"import os, pytest\n@pytest.fixture(scope='{scope}', autouse=True)\ndef rows():\n{once}")
    assert bool(history.run(project.command, retries=1)) == is_retried


def test_a_case_keeps_its_id_in_a_retry(tmp_path, history, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    cases = "@pytest.mark.parametrize('x', {(str(n),) for n in range(99)})"
    write("test_set.py", f"import pytest\n{cases}\ndef test_x(x):\n    assert x != ('7',)\n")
    assert (
        history.run(["env", "PYTHONPATH=.", *Pytest.command], retries=1).results["status"].to_list().count("failed")
        == 1
    )


def test_tests_that_were_only_set_up_have_not_passed(tmp_path, history):
    assert (
        "before 1 test had run"
        in history.run([*Pytest(tmp_path, {"cart": ["a"]}).command, "--setup-only"]).run_errors[0]
    )


def test_the_plugin_and_the_retries_leave_coverage_as_it_was(tmp_path, history):
    project = Pytest(tmp_path, {"cart": ["a"], "tax": ["b"]})
    project.order({"cart:a": 1})
    assert history.run([sys.executable, "-m", "coverage", "run", *project.command[1:]], retries=1)
    subprocess.run([sys.executable, "-m", "coverage", "json", "-q"], check=True)
    counted = {
        name: file["summary"]["num_statements"]
        for name, file in json.loads(Path("coverage.json").read_text())["files"].items()
    }
    assert {name for name in counted if counted[name]} == {"checks.py", "tests/test_cart.py", "tests/test_tax.py"}


def test_a_budget_that_leaves_the_runner_nothing_does_not_pass(history):
    history.ingest(past({"one": "P"}, "spec/a.json"), past({"two": "F"}, "other/b.json"))
    write("spec/a.json", {"one": "P"})
    assert "none of the plan's tests" in history.run(TEMPLATE, budget="1%", changed=["other/b.json"]).run_errors[0]


def test_a_test_that_another_shard_might_add_late_is_not_expected_of_it(repo, history):
    """The branch's last run is recorded between the two jobs, so only the second knows that it failed."""
    files = {f"spec/{name}.json": json.dumps({"one": "P"}) for name in "abcdefgh"}
    base = repo.commit(files | {".gitignore": ".ciintel\n*.log\nciintel-reports"})
    history.ingest([story({"one": "P"}, commits=[base], file=file) for file in files])
    repo.git("switch", "--quiet", "--create", "topic")
    pushed, _ = repo.commit(), repo.commit({"README": ""})
    history.run(TEMPLATE, shards=2, shard=1, budget="25%")
    failed = [story({"one": "F"}, commits=[pushed], first=2, file=file, branch="topic") for file in files]
    history.ingest([run.with_columns(started_at=datetime.now(UTC)) for run in failed])
    history.run(TEMPLATE, shards=2, shard=2, budget="25%")
    assert (len(calls()[1]) > 1, history.gate(current="ciintel-reports").outcome) == (True, "pass")


def test_a_rerun_settles_an_import_error_and_the_change_that_mends_one_passes(tmp_path, history):
    project = Pytest(tmp_path, {"cart": ["a"], "tax": ["b"], "mail": ["c"]})
    path, text = project.source("tax", ["b"])

    def ran(run, content, attempt=1, **flags):
        write(path, content) if attempt > 1 else project.repo.commit({path: content})
        facts = {"run": run, "attempt": str(attempt)}
        return history.run(project.command, reports=f"out/{run}/{attempt}", metadata=facts, **flags)

    history.ingest(ran("1", text).reports)
    assert [ran("2", content, attempt).exit_code for attempt, content in enumerate(["import nowhere", text], 1)] == [
        1,
        0,
    ]
    assert [history.gate(current=folder).outcome for folder in ("out/2/1", "out/2")] == ["regression", "pass"]
    history.ingest("out/2/1")
    mended = ran("3", text, budget="1%", changed=[], gate=True)
    assert (mended.gate.outcome, len(mended.results)) == ("pass", 3)


def test_a_rerun_of_one_shard_settles_its_import_error_and_shards_run_all_to_mend_one(tmp_path, history):
    project = Pytest(tmp_path, {"cart": ["a", "b"], "tax": ["c", "d"]})
    path, text = project.source("tax", ["c", "d"])
    history.ingest(history.run(project.command, reports="out/0").reports, started_at="2026-03-01T01:00Z")
    project.repo.commit()
    other = 3 - history.plan(shards=2).filter(file=path)["shard"][0]

    def ran(shard, attempt, content, run="1", **flags):
        write(path, content)
        facts = {"run": run, "attempt": str(attempt)}
        return history.run(
            project.command, shards=2, shard=shard, reports=f"out/{run}/{shard}-{attempt}", metadata=facts, **flags
        )

    assert [bool(ran(*job)) for job in ((3 - other, 1, text), (other, 1, "import nowhere"))] == [True, False]
    assert history.gate(current="out/1").outcome == "regression"
    assert (bool(ran(other, 2, text)), history.gate(current="out/1").outcome) == (True, "pass")
    history.ingest("out/1/*-1")
    project.repo.commit()
    assert sum(len(ran(shard, 1, text, "2", budget="1%").results) for shard in (1, 2)) == 4
