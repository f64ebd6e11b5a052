"""What a change may and may not do to the rules that judge it."""

import pytest
from stories import at, blocking, crowd, junit, lines, one_run, story, write

SETTINGS = """golden = ["pay"]
[gate]
false_alarm_rate = 0.05
on_removed_tasks = "fail"
[[quarantine]]
test = "old"
reason = "races"
expires = 2998-01-01
"""


@pytest.fixture
def propose(history, repo):
    """Judge a branch on which ciintel.toml has another text, and the flaky test `pay` has some result."""
    main = repo.commit({".gitignore": ".ciintel", "ciintel.toml": SETTINGS})
    history.ingest(story({"pay": at(20, T=[3, 9, 15]), "other": "P" * 20}, [main] * 20, branch="main"))
    repo.git("checkout", "--quiet", "-b", "topic")

    def judge(text, pay="P", **options):
        commit = repo.commit({"ciintel.toml": text})
        return history.gate(current=story({"pay": pay, "other": "P"}, [commit], first=30, branch="topic"), **options)

    return judge


def test_the_fork_points_golden_patterns_count_too(propose):
    assert propose("", "t").exit_code == 2
    assert propose('golden = ["other"]', "t").golden_total == 2
    assert propose(None, "t", baseline=one_run({"pay": "F", "other": "P"})).exit_code == 2


def test_with_no_fork_point_the_last_recorded_commit_has_the_patterns(propose, repo):
    repo.git("branch", "--delete", "--force", "main")
    assert propose("", "t").exit_code == 2


def test_the_verdict_names_what_the_change_loosens(propose):
    assert propose(SETTINGS.replace("0.05", "0.1") + "# stricter").policy_changes == []
    looser = SETTINGS.replace("0.05", "0.01\nmax_regression_pct = 5\nvariants = ['']").replace('"fail"', '"warn"')
    report = propose(looser.replace("2998", "2999").replace('"pay"', ""))
    assert set(report.policy_changes) == {
        "drops the golden pattern pay, which still counts until it has merged",
        "quarantines old until 2999-01-01",
        "changes false_alarm_rate from 0.05 to 0.01",
        "changes max_regression_pct from unset to 5",
        "changes on_removed_tasks from fail to warn",
        "changes variants from unset to []",
    }
    assert all(change in report.warnings[-1] for change in report.policy_changes)


def test_a_clone_that_lacks_the_fork_points_settings_cannot_tell(history, repo, tmp_path):
    history.ingest(story("PPP", classname="shop.Cart"))
    commit = repo.commit({"ciintel.toml": ""})
    for path, letter, code in (("app.py", "S", 0), ("ciintel.toml", "S", 3), ("ciintel.toml", "P", 0)):
        facts = {"commit_sha": commit, "branch": "topic", "fork_point": "b" * 40, "diff_stat": f"0\t1\t{path}"}
        write("pr/run.json", facts)
        junit("pr/r.xml", {"test_a": "P", "test_b": letter})
        assert [history.gate(current="pr", repo=folder).exit_code for folder in (".", tmp_path.parent)] == [code] * 2
    write("pr/run.json", facts | {"diff_stat": ""})
    history.quarantine.add("test_b", reason="races")
    assert (
        "lacks the fork point"
        in history.gate(current=junit("pr/r.xml", {"test_a": "P", "test_b": "F"}).parent).warnings[-1]
    )


def go_report(failed, complaints=()):
    def events(test):
        said = [{"Action": "output", "Output": "    cart_test.go:9: wrong total\n"}] * (test in complaints)
        return [{"Action": "run"}, *said, {"Action": "fail" if test in failed else "pass"}]

    tests = ("TestCart/coupon/expired", "TestCart/coupon", "TestCart/empty", "TestCart", "TestOther")
    package = {"Package": "example.com/shop"}
    ending = [package | {"Action": "fail" if failed else "pass"}]
    return lines("go.jsonl", [package | {"Test": test} | event for test in tests for event in events(test)] + ending)


@pytest.mark.parametrize(
    ("also", "complaints", "blocks"),
    [([], [], set()), (["TestCart/empty"], [], {"TestCart/empty", "TestCart"}), ([], ["TestCart"], {"TestCart"})],
)
def test_muting_a_go_subtest_excuses_parents_that_failed_only_through_it(history, also, complaints, blocks):
    history.ingest(go_report([]))
    history.quarantine.add("TestCart/coupon/expired", reason="races")
    failed = ["TestCart/coupon/expired", "TestCart/coupon", "TestCart", *also]
    report = history.gate(current=go_report(failed, [failed[0], *complaints]))
    assert (blocking(report), bool(report)) == (blocks, not blocks)


@pytest.mark.parametrize(("flags", "code", "says"), [([], 0, 1), (["fail"], 1, 1), (["allow"], 0, 0)])
def test_a_new_or_steady_test_that_passes_only_on_a_retry(history, cli, flags, code, says):
    history.ingest(story({"steady": "P" * 9, "flaky": at(9, T=[2, 6])}))
    one_run({"steady": "T", "flaky": "T", "fresh": "T"}).write_csv("now.csv")
    ran = cli("gate", "--current", "now.csv", "-f", "json", *(f"--on-new-flakes={flag}" for flag in flags))
    assert (ran.code, ran.json["new_flakes"]) == (code, ["fresh", "steady"])
    assert sum("only on a retry" in line for line in ran.json["errors" if code else "warnings"]) == says


def test_a_report_is_true_only_for_a_pass(history):
    history.ingest(story({"a": "PPP"} | crowd("PPP", 3, "file::test")))
    whole = crowd("P", 3, "file::test")
    reports = [history.gate(current=one_run(whole | {"a": letter})) for letter in "PF"]
    reports += [
        history.gate(current=one_run(whole | {"a": "F"}), golden=["a"]),
        history.gate(current=one_run({"a": "P"})),
    ]
    assert [(report.exit_code, bool(report)) for report in reports] == [(0, True), (1, False), (2, False), (3, False)]


@pytest.mark.parametrize("format", ["human", "markdown", "github-actions"])
def test_a_verdict_leads_with_what_blocks_and_says_what_would_settle_it(history, cli, format):
    history.ingest(story({"steady": "P" * 20, "flaky": at(20, t=[3, 9, 15])}))
    one_run({"steady": "n", "flaky": "t"}).write_csv("now.csv")
    text = " ".join(cli("gate", "--current", "now.csv", "-f", format).out.replace("\\", "").replace("`", "").split())
    assert text.index("steady") < text.index("NameError") < text.index("TimeoutError")
    assert "run steady again on this commit" in text
