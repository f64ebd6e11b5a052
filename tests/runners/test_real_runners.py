"""The same stories with real pytest, Go, Jest and Vitest."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from projects import AWKWARD, KINDS, NEEDS_GO, NEEDS_NODE, NODE, Go, Jest, Pytest, Vitest, described
from stories import write

pytestmark = pytest.mark.usefixtures("bare_pytest")
FILES = {"cart": ["add", "add_more", "total"], "tax": ["add", "rate"], "odd": AWKWARD, "mail": ["send"]}


def with_history(kind, path, history, files=FILES):
    """One green run of main, long ago, and a branch."""
    project = kind(path, files)
    assert history.run(project.command, reports="out-main")
    history.ingest("out-main", started_at="2026-03-01T01:00Z")
    project.repo.git("switch", "--quiet", "--create", "topic")
    project.order()
    return project


@pytest.mark.parametrize("kind", KINDS)
def test_only_what_failed_runs_again_whatever_its_name(kind, tmp_path, history):
    project = kind(tmp_path, FILES)
    flakes = {f"odd:{title}": 1 for title in AWKWARD[1:]} | {"cart:add": 2}
    project.order(flakes | {"tax:rate": 9})
    ran = history.run(project.command, retries=2)
    assert project.ran == Counter(project.ids) + Counter(flakes | {"tax:rate": 2})
    assert (ran.exit_code, ran.run_errors, Path("hacked").exists()) == (1, [], False)

    history.ingest(ran.reports)
    results = history.sql("SELECT name, status, attempts, flaky FROM results WHERE name NOT SIMILAR TO 'TestOdd.'")
    assert len(history.runs()) == 1
    assert sorted(results.select("status", "attempts", "flaky").rows()) == sorted(
        [("failed", 3, False), ("passed", 3, True), *[("passed", 2, True)] * 5, *[("passed", 1, False)] * 5]
    )


@pytest.mark.parametrize("by", ["file", "test"])
@pytest.mark.parametrize("kind", KINDS)
def test_shards_run_each_test_once_and_the_gate_wants_them_all(kind, by, tmp_path, history):
    project = with_history(kind, tmp_path, history)
    project.add({"cart": ["fresh", "fresh (too)"], "stock": ["count", "add"]})
    flake = {"stock:add": 1}
    project.order(flake)
    for shard in (1, 2, 3):
        ran = history.run(project.command, shards=3, shard=shard, by=by, retries=1, reports=f"out/{shard}")
        assert ran, ran
        assert (described(ran.reports)["shard"], described(ran.reports)["exit_code"]) == (str(shard), 0)
        if shard == 1:  # the history grows meanwhile
            history.ingest(ran.reports, run="early")
    assert project.ran == Counter(project.ids) + Counter(flake)
    assert history.gate(current="out").outcome == "pass"
    verdict = history.gate(current="out/[13]/*")
    assert (verdict.exit_code, "shard 2 of 3" in " ".join(verdict.errors)) == (3, True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_budget_still_runs_edited_and_new_tests_and_a_break_blocks(kind, tmp_path, history):
    project = with_history(kind, tmp_path, history)
    project.add({"tax": ["fresh"], "stock": ["count"]})
    ran = history.run(project.command, budget="0.001%", gate=True)
    assert set(project.ran) == {"tax:add", "tax:rate", "tax:fresh", "stock:count"}
    assert (ran.exit_code, ran.gate.outcome, ran.left_out >= 10) == (0, "pass", True)
    assert f"A plan left out {ran.left_out} tests" in " ".join(ran.gate.warnings)

    project.order({"tax:rate": 9})
    assert history.run(project.command, budget="0.001%", retries=1, gate_later=True).exit_code == 0
    assert history.gate(current="ciintel-reports").exit_code == 1


@pytest.mark.parametrize("kind", KINDS)
def test_a_shard_with_nothing_to_run_passes_and_is_not_taken_for_dead(kind, tmp_path, history):
    project = with_history(kind, tmp_path, history, {"cart": ["add"]})
    project.repo.commit()
    assert [history.run(project.command, shards=2, shard=shard, gate=True).exit_code for shard in (2, 1)] == [0, 0]
    assert project.ran == {"cart:add": 1}
    assert history.gate(current="ciintel-reports").outcome == "pass"


@pytest.mark.parametrize(
    ("kind", "stops"),
    [
        (Pytest, ["-x"]),
        pytest.param(Go, ["-failfast"], marks=NEEDS_GO),
        *(pytest.param(*one.values, ["--", "--bail", "1"], marks=one.marks) for one in NODE),
    ],
)
def test_a_flake_cannot_hide_the_tests_after_it(kind, stops, tmp_path, history):
    project = kind(tmp_path, {"cart": ["a", "b"], "tax": ["c"]})
    project.order({"cart:a": 1, "cart:b": 9})
    assert history.run([*project.command, *stops], retries=1).exit_code == 1
    assert project.ran == {"cart:a": 2, "cart:b": 2, "tax:c": 1}


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_that_does_not_load_fails_every_mode_and_the_gate_names_it(kind, tmp_path, history):
    project = with_history(kind, tmp_path, history, {"cart": ["add"], "tax": ["rate"]})
    path, text = project.source("tax", ["rate"])
    project.repo.commit({path: text + "}) oops ("})
    codes = [history.run(project.command, shards=2, shard=k, retries=1, gate_later=True).exit_code for k in (1, 2)]
    assert 1 in codes
    verdict = history.gate(current="ciintel-reports")
    assert (verdict.exit_code, "tax" in repr(verdict)) == (1, True)


@pytest.mark.parametrize("kind", NODE)
def test_a_second_cause_beside_a_flake_is_a_run_error(kind, tmp_path, history):
    project = with_history(kind, tmp_path, history, {"cart": ["add"]})
    if kind is Jest:
        write("half.js", "exports.f = () => 1;")
        limit = {
            "collectCoverage": True,
            "collectCoverageFrom": ["half.js"],
            "coverageThreshold": {"global": {"functions": 90}},
        }
        write("jest.config.json", limit)
    else:
        write("src/stray.test.js", "test('strays', () => { Promise.reject(new Error('late')); });")
    project.order({"cart:add": 1})
    ran = history.run([*project.command, *["--", "--reporter=junit"] * (kind is Vitest)], retries=2, gate_later=True)
    assert (ran.exit_code, len(ran.run_errors)) == (1, 1)
    assert len(history.gate(current=ran.reports).run_errors) == 1


@pytest.mark.parametrize("kind", NODE)
def test_the_skip_list_skips_just_the_muted_tests(kind, tmp_path, history):
    project = with_history(kind, tmp_path, history)
    for title in (*AWKWARD[:4], "total", "add"):
        history.quarantine.add(f"a [group]{' > ' if kind is Vitest else ' '}{title}", reason="flaky")
    history.quarantine.remove(history.quarantine()["test"].filter(history.quarantine()["test"].str.ends_with("add"))[0])
    history.quarantine.add("src/cart*::*add", reason="tax has a test of this title too")
    pattern = history.quarantine.export(kind.__name__.lower()).strip()
    subprocess.run([*project.command, "--", "--watch=false", "-t", pattern], check=True, capture_output=True)
    assert set(project.ids) - set(project.ran) == {"cart:total", *(f"odd:{title}" for title in AWKWARD[:4])}


@NEEDS_GO
@pytest.mark.parametrize("stops", ["panics", "exits"])
def test_after_a_crash_the_tests_that_never_started_run_too(tmp_path, history, capfd, stops):
    project = Go(tmp_path, {"cart": ["first", stops, "last"], "tax": ["rate"]})
    project.order({f"cart:{stops}": 1})
    ran = history.run([*project.command, "-coverprofile", "out.cover"], retries=1)
    assert (ran.exit_code, project.ran) == (0, {"cart:first": 2, f"cart:{stops}": 2, "cart:last": 1, "tax:rate": 1})
    shown = capfd.readouterr().out
    assert ("panic: as ordered" in shown, "=== RUN" in shown, '"Action"' in shown) == (stops == "panics", False, False)
    assert all(json.loads(line) for line in Path(ran.reports, "go.json").read_text().splitlines())


@NEEDS_GO
@pytest.mark.parametrize(
    "check", ['if leaked() { fmt.Println("a leak"); code = 1 }', "if code == 0 && leaked() { code = goleak.Found }"]
)
def test_a_flake_hides_no_failure_of_test_main(tmp_path, history, check):
    project = Go(tmp_path, {"cart": ["flake"]})
    write("goleak/goleak.go", "package goleak\nconst Found = 1\n")
    imported = '"example.com/shop/goleak"' if "goleak" in check else '"fmt"'
    leaking = "var leak bool\nfunc leaked() bool { return leak }\nfunc TestLeaks(t *testing.T) { leak = true }"
    main = f"func TestMain(m *testing.M) {{ code := m.Run(); {check}; os.Exit(code) }}"
    write("cart/main_test.go", f'package cart\nimport ("os"; "testing"; {imported})\n{leaking}\n{main}\n')
    project.order({"cart:flake": 1})
    ran = history.run(project.command, retries=2)
    assert (ran.exit_code, len(ran.run_errors)) == (1, 1)


@NEEDS_NODE
@pytest.mark.parametrize("hook", ["beforeAll", "afterAll"])
def test_a_flake_hides_no_failed_hook_of_a_vitest_group(tmp_path, history, hook):
    project = Vitest(tmp_path, {"cart": ["add"]})
    path, text = project.source("cart", ["add"])
    write(
        path,
        text
        + f"describe('db', () => {{ {hook}(() => {{ throw new Error('no db'); }}); test('reads', () => {{}}); }});",
    )
    project.order({"cart:add": 1})
    ran = history.run(project.command, retries=1)
    assert (ran.exit_code, "db: no db" in ran.run_errors[0]) == (1, True)


@NEEDS_NODE
@pytest.mark.parametrize("flags", [["--outputFile=mine.xml"], []])
def test_vitests_own_report_is_the_first_attempts(tmp_path, history, flags):
    project = Vitest(tmp_path, {"cart": ["add"], "tax": ["rate"]})
    write("vitest.config.mjs", "export default { test: { outputFile: 'mine.xml' } };")
    project.order({"cart:add": 1})
    assert history.run([*project.command, "--", "--reporter", "junit", *flags], retries=1)
    assert Path("mine.xml").read_text().count("<testcase") == 2


@pytest.mark.parametrize("kind", NODE)
def test_a_flake_is_retried_under_the_runners_own_sharding(kind, tmp_path, history):
    project = kind(tmp_path, {"cart": ["add"], "tax": ["rate"]})
    project.order(dict.fromkeys(project.ids, 1))
    assert history.run([*project.command, "--", "--shard=2/2"], retries=1).results["flaky"].to_list() == [True]


@NEEDS_GO
def test_a_retry_is_never_answered_from_gos_cache(tmp_path, history):
    Go(tmp_path, {})
    outside = 'if exec.Command("test", "-e", "../down").Run() == nil { t.Fatal() }'  # which Go's cache cannot see
    write("api/api_test.go", f'package api\nimport ("os/exec"; "testing")\nfunc TestUp(t *testing.T) {{ {outside} }}')
    subprocess.run(["go", "test", "-failfast=false", "-json", "-run=^(TestUp)$", "./..."], check=True)
    write("down", "")
    assert history.run(["go", "-C", "api", "test", "./..."], retries=1).exit_code == 1
