from pathlib import Path

import pytest
from stories import crowd, junit, story, waza, write


@pytest.fixture
def gate(cli):
    def run(before, after, *flags, golden=()):
        waza("a.json", before, golden), waza("b.json", after, model="other")
        return cli("gate", "--baseline", "a.json", "--current", "b.json", *flags)

    return run


@pytest.mark.parametrize(
    ("before", "after", "flags", "code"),
    [
        ({"a": "P"}, {"a": "P"}, [], 0),
        ({"a": "P", "b": "P"}, {"a": "P", "b": "F"}, [], 1),
        ({"a": "P", "b": "P"}, {"a": "P", "b": "F"}, ["--max-regression-pct", "50"], 0),
        ({"a": "P", "b": "F"}, {"a": "F", "b": "P"}, [], 0),
        ({"a": "P", "b": "F"}, {"a": "F", "b": "P"}, ["--on-new-failures", "fail"], 1),
        ({"a": "P"}, {"a": "P", "b": "P"}, ["--on-new-tasks", "FAIL"], 1),
        ({"a": "P", "b": "P"}, {"a": "P"}, [], 0),
        ({"a": "P", "b": "P"}, {"a": "P"}, ["--on-removed-tasks=fail"], 1),
        ({"gold": "P", "b": "P"}, {"gold": "F", "b": "F"}, [], 2),
        ({"gold": "F"}, {"gold": "F"}, [], 2),
        ({"gold": "P", "b": "P"}, {"gold": "S", "b": "P"}, [], 2),
        ({"gold": "P", "b": "P"}, {"b": "P"}, ["--golden-must-pass=true"], 2),
        ({"gold": "P", "b": "P"}, {"b": "P"}, ["--golden-must-pass=false"], 0),
        ({"gold": "P"}, {"gold": "F"}, ["--no-golden-must-pass"], 1),
        ({"a": "F"}, {"a": "F"}, ["--golden", "A*"], 2),
        ({"a": "P"}, {"a": "S"}, [], 3),
        ({}, {"a": "P"}, [], 3),
        ({"a": "P"}, {"a": "P"}, ["--max-regression-pct", "-1"], 3),
        ({"a": "P"}, {"a": "P"}, ["--max-regression-pct", "nan"], 3),
        ({"a": "P"}, {"a": "P"}, ["--on-new-tasks", "maybe"], 3),
        ({"a": "P"}, {"a": "P"}, ["--formt", "json"], 3),
    ],
)
def test_exit_codes(gate, before, after, flags, code):
    assert gate(before, after, *flags, golden=["gold"]).code == code
    assert not Path(".ciintel").exists()


@pytest.mark.parametrize(("tolerated", "code"), [("5", 0), ("4.99", 1)])
def test_the_comparison_is_exact(gate, tolerated, code):
    before, after = (crowd("F", 100) | crowd("P", passed) for passed in (92, 87))
    assert gate(before, after, "--max-regression-pct", tolerated).code == code


def test_json_keeps_wazas_keys(gate):
    report = gate({"gold": "P", "a": "P"}, {"a": "P", "z": "F", "y": "P", "x": "P"}, "-f", "json", golden=["gold"]).json
    expected = {
        "baseline_file": "a.json",
        "current_file": "b.json",
        "baseline_pass_rate": 1,
        "current_pass_rate": 0.75,
        "pass_rate_delta": -0.25,
        "max_regression_pct": 0,
        "regression_pct": 25,
        "regression_exceeds_threshold": True,
        "golden_total": 1,
        "golden_must_pass": True,
        "golden_failures": [
            {"test_id": "gold", "display_name": "Gold", "baseline_status": "passed", "current_status": "n/a"}
        ],
        "new_tasks": ["x", "y", "z"],
        "removed_tasks": ["gold"],
        "on_new_tasks": "allow",
        "on_removed_tasks": "warn",
        "exit_code": 2,
        "outcome": "golden_failure",
    }
    assert {key: report[key] for key in expected} == expected
    assert (len(report["errors"]), len(report["warnings"])) == (2, 2)


@pytest.mark.parametrize("format", ["human", "json", "markdown", "github-actions"])
def test_every_format_names_failures_and_fixes_that_cancel_out(gate, format):
    ran = gate({"breaks": "P", "mends": "F"}, {"breaks": "F", "mends": "P"}, "-f", format)
    assert (ran.code, "breaks" in ran.out, "mends" in ran.out) == (0, True, True)


@pytest.mark.parametrize(("flag", "severity"), [("true", "error"), ("false", "warning")])
def test_github_gets_annotations_and_a_summary(gate, monkeypatch, flag, severity):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(write("summary.md", "earlier\n")))
    ran = gate({"gold": "F"}, {"gold": "F"}, "-f", "github-actions", f"--golden-must-pass={flag}", golden=["gold"])
    assert f"::{severity} title=Golden failures::gold" in ran.out
    assert Path("summary.md").read_text().startswith("earlier\n## ")


def test_a_new_run_error_fails_and_an_old_one_does_not(history):
    broken = write(
        "b.xml", "<testsuite name='all'><testcase classname='shop.Cart' name='a'/><error message='x'/></testsuite>"
    )
    assert history.gate(baseline=junit("a.xml", {"a": "P"}), current=broken).exit_code == 1
    assert history.gate(baseline=broken, current=broken).exit_code == 0


def test_sides_may_be_stored_runs_and_in_different_formats(history, cli):
    history.ingest(story({"a": "PF"}, classname="shop.Cart"))
    assert history.gate(baseline="run-1", current="latest").new_failures == ["shop.Cart::a"]
    assert history.gate(baseline="run-2", current=junit("r.xml", {"a": "P"})).fixed == ["shop.Cart::a"]
    ran = cli("gate", "--baseline", "run-9", "--current", "r.xml")
    assert (ran.code, "run-2" in ran.err) == (3, True)


def test_the_variants_of_a_matrix_are_compared_each_with_its_own(history):
    for side, letters in (("a", "PF"), ("b", "FP")):
        for variant, letter in zip(("linux", "mac"), letters, strict=True):
            write(f"{side}/{variant}/run.json", {"variant": variant}), junit(f"{side}/{variant}/r.xml", {"t": letter})
    assert history.gate(baseline="a", current="b").new_failures == ["shop.Cart::t [default linux]"]


def test_settings_apply_and_flags_win(gate):
    write("ciintel.toml", "[gate]\nmax-regression-pct = 50\n")
    sides = {"a": "P", "b": "P"}, {"a": "P", "b": "F"}
    assert (gate(*sides).code, gate(*sides, "--max-regression-pct", "0").code) == (0, 1)


@pytest.mark.parametrize(
    "text", ["goldn = []", "[gate]\non_new_task = 'fail'", "[gate]\non_new_tasks = 'no'", "golden = ["]
)
def test_a_mistyped_setting_is_an_error(gate, text):
    write("ciintel.toml", text)
    ran = gate({"a": "P"}, {"a": "P"})
    assert (ran.code, "ciintel.toml" in ran.err) == (3, True)


def test_only_a_test_that_went_from_red_to_green_is_fixed(history):
    before, after = junit("1.xml", {"a": "F", "b": "F", "c": "P"}), junit("2.xml", {"a": "P", "b": "F", "c": "P"})
    assert history.gate(baseline=before, current=after).fixed == ["shop.Cart::a"]


def test_the_baselines_own_commit_tells_which_files_have_moved(history, repo):
    first = repo.commit({"tests/test_cart.py": "def test_a(): pass\n"})
    repo.commit({"tests/test_cart.py": None, "tests/test_basket.py": "def test_a(): pass\n"})
    write("old/run.json", {"commit_sha": first})
    junit("old/r.xml", {"test_a": "P"}, "tests.test_cart")
    assert history.gate(baseline="old", current=junit("r.xml", {"test_a": "P"}, "tests.test_basket")).new_tasks == []
