import random

import polars as pl
import pytest
from simulator import Simulation
from stories import crowd, graph, junit, sha, story, waza, write

from ciintel_analytics import CiintelError

RANGE = ("last_good_commit", "first_bad_commit", "fixed_commit")


@pytest.mark.parametrize(
    ("letters", "broken"),
    [
        ("PPPPFFFF", [(4, 5, None)]),
        ("PPPPPPPF", [(7, 8, None)]),
        ("PPPFFFPPP", [(3, 4, 7)]),
        ("PPP-SFEF", [(3, 6, None)]),
        ("PPPFFFPPPFFF", [(9, 10, None), (3, 4, 7)]),
        ("PPFPPPPPFPPPPPPPFPPPPPFPPPP" + "F" * 14, [(27, 28, None)]),
        ("FFFFFFFF", []),
        ("FFFFPPPP", []),
        ("PPPPFPPPP", []),
        ("PFPPFFPFPPFPF", []),
    ],
)
def test_regressions(history, letters, broken):
    history.ingest(story(letters))
    expected = [tuple(number and sha(number) for number in row) for row in broken]
    assert history.regressions(all=True).select(RANGE).rows() == expected
    assert history.regressions().select(RANGE).rows() == [row for row in expected if row[2] is None]


@pytest.mark.parametrize(
    ("letters", "evidence"),
    [
        ("PPPP~PPP", "mixed attempts"),
        ("PFPPPFPPFPPP", "scattered"),
        ("P" * 60 + "PFPPFPFPPPFPFP", "scattered"),
        ("PPPFFFFPPPP", None),
        ("FFFFFFFF", None),
        ("PPPPFPPPP", None),
        ("PFPFPPFPF~PFPPFP" + "P" * 60, None),
        ("PFPFPPFPF" + "-" * 20, None),
    ],
)
def test_flaky(history, letters, evidence):
    history.ingest(story({"a": letters, "steady": "P" * len(letters)}))
    assert history.flaky()["evidence"].to_list() == ([evidence] if evidence else [])


def test_disagreement_on_one_commit_is_flaky_and_no_regression(history):
    history.ingest(story("PPPPF", commits=[1, 2, 3, 4, 4]))
    assert history.flaky()["evidence"].to_list() == ["same commit"]
    assert history.regressions().is_empty()


def test_a_flaky_row_covers_the_current_period(history):
    history.ingest(story({"late": "P" * 80 + "FP~P" * 5, "mild": "PPP~" * 25}, duration_ms=100, message="timed out"))
    late, mild = history.flaky().to_dicts()
    assert (late["name"], late["flakes"], late["runs"], late["red_runs"], late["trend"]) == ("late", 10, 20, 5, "worse")
    assert (late["since_commit"], late["time_lost_ms"], late["last_message"]) == (sha(81), 1000, "timed out")
    assert (round(late["rate_low"], 3), late["flake_rate"], round(late["rate_high"], 3)) == (0.299, 0.5, 0.701)
    assert (late["recent"], mild["trend"]) == ("F.~." * 5, "steady")


def test_a_variant_that_always_fails_and_a_pull_requests_bug_are_nothing(history):
    history.ingest(story("PPPPPP", variant="linux"), story("FFFFFF", variant="windows"))
    history.ingest(story("FPFPF", first=20, variant="linux", branch="topic"))
    history.ingest(story("FPFPF", first=30, variant="linux", branch="main", pull_request="5"))
    assert history.flaky().is_empty()
    assert history.flaky(branch="main").is_empty()
    assert history.regressions(all=True).is_empty()
    assert len(history.flaky(branch="topic")) == 1


def test_git_order_beats_wrong_clocks_and_names_the_untested_commits(history):
    table = story("PPPFFF", commits=[1, 2, 3, 6, 7, 8])
    history.ingest(table.with_columns(pl.col("started_at").reverse()), graph(8))
    (row,) = history.regressions().to_dicts()
    assert (row["first_bad_commit"], row["suspects"], row["subject"], row["changed_files"]) == (
        sha(6),
        3,
        "change 6",
        ["file6.py"],
    )
    assert row["untested_commits"] == [
        {"commit_sha": sha(n), "author": "team", "subject": f"change {n}", "changed_files": [f"file{n}.py"]}
        for n in (4, 5)
    ]


def test_a_branch_stands_at_its_fork_point(history, repo):
    first = repo.commit({"a": "1"})
    repo.git("checkout", "--quiet", "-b", "topic")
    aside = [repo.commit({"b": str(n)}) for n in range(3)][-1]
    repo.git("checkout", "--quiet", "main")
    second = repo.commit({"a": "2"})
    for number, commit in enumerate((aside, second, first)):
        history.ingest(junit("r.xml", {"a": "P"}), commit=commit, started_at=f"2026-01-0{number + 1}")
    assert history.runs()["commit_sha"].to_list() == [second, aside, first]
    assert history.trend()["commit_sha"].to_list() == [first, second]


@pytest.mark.parametrize("branch", ["main", "trunk"])
def test_the_only_branch_of_a_repository_is_its_default(history, repo, branch):
    repo.git("branch", "--move", "trunk")
    commits = [repo.commit({"a": str(n)}) for n in range(4)]
    history.ingest(story("PPFF", branch=branch).with_columns(commit_sha=pl.Series(commits)))
    assert history.regressions()["first_bad_commit"].to_list() == [commits[2]]


def test_without_commits_time_decides_and_the_output_says_so(history, cli):
    history.ingest(story("PPPPFFF").drop("commit_sha").reverse())
    ran = cli("regressions", "-f", "json")
    assert [row["first_bad_run"] for row in ran.json] == ["run-5"]
    assert "ordered by time" in ran.err


def test_too_little_history_is_said(history, cli):
    history.ingest(story("PF"))
    assert "Too little history" in cli("flaky").err


@pytest.mark.parametrize("length", [1, 4])
def test_a_shifting_crowd_is_one_incident_and_its_bystanders_are_not_flaky(history, length):
    rng = random.Random(1)

    def outage():
        return "".join(rng.choice("PF") for _ in range(length))

    history.ingest(story({f"t{n}": f"{'P' * 10}{outage()}{'P' * 10}{outage()}{'P' * 10}" for n in range(100)}))
    incidents = history.incidents().select("first_commit", "runs", "ongoing").rows()
    assert incidents == [(sha(21 + length), length, False), (sha(11), length, False)]
    assert history.flaky().is_empty()
    assert history.regressions(all=True).is_empty()
    assert history.trend()["incident"].sum() == 2 * length


def test_the_same_crowd_failing_from_one_commit_to_another_is_one_regression(history):
    history.ingest(story(crowd("PPPPFFFPPP", 90) | crowd("P" * 10, 10, "other")))
    rows = history.regressions(all=True, by="commit").select(
        "first_bad_commit", "tests", "fixed_commit", "hours_to_fix"
    )
    assert rows.rows() == [(sha(5), 90, sha(8), 72)]
    assert history.incidents().is_empty()


def test_a_slowdown_is_a_lasting_step_and_not_a_slow_runner_a_spike_or_a_trifle(history):
    rng = random.Random(2)
    runner = [3 if run >= 50 else rng.uniform(0.8, 1.2) for run in range(60)]
    shapes = {"slower": lambda run: 800 if run >= 30 else 400, "spike": lambda run: 4000 if run in (20, 21) else 400}
    shapes |= {"trifle": lambda run: 9 if run >= 30 else 3} | {f"t{n}": lambda run: 300 for n in range(6)}
    times = [shape(run) * runner[run] * rng.uniform(0.95, 1.05) for shape in shapes.values() for run in range(60)]
    history.ingest(story(dict.fromkeys(shapes, "P" * 60)).with_columns(duration_ms=pl.Series(times)))
    ((name, commit, ratio),) = history.slowdowns().select("name", "first_slow_commit", "ratio").rows()
    assert (name, commit, ratio) == ("slower", sha(31), pytest.approx(2, abs=0.1))


def test_failures_group_by_what_is_left_after_masking(history):
    messages = [
        "Timeout after 5.2s on 10.0.0.7:5432 for order 8f14e45f-ceea-467f-a0e6-2c1d9e507f3a\nat one",
        "Timeout after 30s on 10.1.2.3:80 for order 11111111-2222-3333-4444-555555555555\nat two",
        "No file /tmp/a1/x.txt at 2026-01-02T10:00:00Z",
    ]
    history.ingest(
        story({"a": "FPF", "b": "PFP"}).filter(status="failed").sort("run").with_columns(message=pl.Series(messages))
    )
    assert history.failures().select(
        "signature", "failures", "tests", "first_seen_commit", "last_seen_commit"
    ).rows() == [
        ("Timeout after <time> on <address> for order <id>", 2, 2, sha(1), sha(2)),
        ("No file <path> at <time>", 1, 1, sha(3), sha(3)),
    ]


def test_owners_come_from_the_file_or_the_class(history, repo):
    files = {"tests/pay/test_card.py": "", "web/a.test.js": "", "svc/cart/cart_test.go": ""}
    repo.commit(files | {".github/CODEOWNERS": "* @all\n/tests/pay/ @org/pay\n*.js @web\n/svc/ @go\n"})
    for index, where in enumerate(
        [{"classname": "tests.pay.test_card.TestVisa"}, {"file": "web/a.test.js"}, {"classname": "x.test/svc/cart"}, {}]
    ):
        history.ingest(story({f"t{index}": "PPPPFF"}, suite=f"s{index}", **where))
    assert history.regressions().sort("name")["owner"].to_list() == ["@org/pay", "@web", "@go", "@all"]
    assert history.regressions(owner="org/pay")["name"].to_list() == ["t0"]
    assert history.regressions(owner="@web", by="commit")["tests"].to_list() == [1]
    with pytest.raises(CiintelError, match="@org/pay"):
        history.flaky(owner="@nobody")


def test_owners_of_a_go_module_below_the_root_and_of_a_dotnet_project(history, repo):
    files = [
        "api/cart/a_test.go",
        "api/cart/b_test.go",
        "Shop.Tests/CartTests.cs",
        "api/Twice.cs",
        "Shop.Tests/Twice.cs",
    ]
    repo.commit(dict.fromkeys(files, "") | {"CODEOWNERS": "* @all\n/api/ @go\n/Shop.Tests/ @net\n"})
    for index, classname in enumerate(["x.test/shop/cart", "Shop.Tests.CartTests", "Other.Twice"]):
        history.ingest(story({f"t{index}": "PPPPFF"}, suite=f"s{index}", classname=classname))
    assert history.regressions().sort("name")["owner"].to_list() == ["@go", "@net", "@all"]


OWNED = ["src/pay/card.js", "src/pay/deep/visa.js", "web/src/pay/a.js", "docs/my page.js", "src/gen/x.js"]
GITHUB = """* @all
src/pay/* @pay # and @nobody
!src/gen @skipped
/docs/my\\ page.js docs@example.com
/web not-an-owner
src/[a-z]*/ @skipped
gen/
"""
GITLAB = """* @all
[Payments][2] @pay @@maintainer
src/pay/
!/src/pay/deep/
^[Docs]
/docs/my\\ page.js @group/sub/docs
[payments]
/src/gen/*.js @gen
"""


@pytest.mark.parametrize(
    ("text", "owners"),
    [
        (GITHUB, ["@pay", "@all", "@all", "docs@example.com", None]),
        (GITLAB, ["@all @pay @@maintainer", "@all", "@all @pay @@maintainer", "@all @group/sub/docs", "@all @gen"]),
    ],
    ids=["GitHub", "GitLab"],
)
def test_codeowners_follows_its_forges_rules(history, text, owners):
    write("CODEOWNERS", text)
    history.ingest(pl.concat(story({f"t{n}": "PPPPFF"}, file=file) for n, file in enumerate(OWNED)))
    assert history.regressions().sort("name")["owner"].to_list() == owners


def test_golden(history):
    for number, (a, noisy) in enumerate(zip("PPPPPFFF", "PFPPFPPP", strict=True), 1):
        tasks = {"a": a, "noisy": noisy + "P", "plain": "F", "by-pattern": "P"} | ({"lost": "P"} if number < 8 else {})
        history.ingest(waza("r.json", tasks, golden=["a", "noisy", "lost"]), commit=sha(number), run=f"r{number}")
    write("ciintel.toml", 'golden = ["by-*"]')
    columns = ("name", "status", "failing_since_commit", "failure_rate", "false_block_rate", "too_noisy", "last_reason")
    assert history.golden().select(columns).rows() == [
        ("a", "failed", sha(6), 3 / 8, 0, False, "judge: off topic"),
        ("lost", "missing", None, 0, 0, False, None),
        ("noisy", "passed", None, 2 / 8, 2 / 8, True, "judge: off topic"),
        ("by-pattern", "passed", None, 0, 0, False, None),
    ]
    assert history.sql("SELECT count(DISTINCT name) FROM results WHERE golden").item() == 4


def test_trend_counts_from_the_records(history):
    history.ingest(
        story({"a": "PF~PPPPP", "b": "SPPPPPPP"}).with_columns(
            score=pl.when(pl.col("run") == "run-8").then(0.5).otherwise(0.9)
        )
    )
    by_run = history.trend()
    assert by_run.select("pass_rate", "flake_rate").head(3).rows() == [(1, 0), (0.5, 0.5), (1, 0.5)]
    assert by_run["score_drop"].to_list() == [False] * 7 + [True]
    assert history.trend(by="week").select("period", "runs").rows() == [("2026-03-02", 6), ("2026-03-09", 2)]
    assert history.trend(test="b", limit=2).select("period", "tests", "flakes").rows() == [
        ("run-7", 1, 0),
        ("run-8", 1, 0),
    ]
    assert history.trend(since="1d")["period"].to_list() == ["run-7", "run-8"]


def test_reliability_is_the_unbiased_estimate(history):
    history.ingest(waza("r.json", {"a": "PPFF", "b": "PPPP", "c": "FFFF"}))
    rows = history.reliability()
    assert rows["pass_all_k"].to_list() == pytest.approx([1 / 2, 7 / 18, 1 / 3, 1 / 3])
    assert rows["pass_any_k"].to_list() == pytest.approx([1 / 2, 11 / 18, 2 / 3, 2 / 3])
    assert rows["pass_all_k_se"][0] == pytest.approx(0.5 / 3**0.5, abs=1e-6)


def test_compare(history):
    runs = [
        waza("1.json", {"a": "PP", "b": "FF", "c": "PP", "gone": "P"}),
        waza("2.json", {"a": "PF", "b": "PP", "c": "PP"}, model="b"),
    ]
    rows = history.compare(*runs).select("name", "change", "status_2", "score_change").rows()
    assert rows == [
        ("a", "newly failing", "failed", -0.5),
        ("gone", "removed", None, None),
        ("b", "fixed", "passed", 1),
        ("c", "same", "passed", 0),
    ]
    summary = history.compare(*runs, summary=True).filter(measure="pass_rate").row(0, named=True)
    margin = 4.303 * 0.76376 / 3**0.5
    assert [summary[key] for key in ("tests", "difference", "high")] == pytest.approx(
        [3, 1 / 6, 1 / 6 + margin], abs=1e-4
    )
    history.ingest(story("PFP"))
    assert history.compare("run-1", sha(2)[:8], "latest").select("change", "status_2").rows() == [("varies", "failed")]


def test_test_takes_part_of_a_name_but_prefers_a_whole_one(history):
    history.ingest(story({"test_pay": "PF", "test_pay_twice": "PP", "100%_sure": "PP"}))
    assert history.test("test_pay")["status"].to_list() == ["failed", "passed"]
    assert history.test("PAY")["name"].n_unique() == 2
    assert set(history.test("%")["name"]) == {"100%_sure"}


def test_on_a_simulated_history(history, tmp_path):
    simulation = Simulation(seed=500, commits=160, tests=400)
    simulation.load(history, tmp_path)
    flaky = simulation.score_flaky(history.flaky())
    broken = simulation.score_regressions(history.regressions(all=True))
    slow = simulation.score_slowdowns(history.slowdowns())
    assert flaky["hit"] >= 9 * (flaky["miss"] + flaky["false"])
    assert broken["exact"] >= 0.9 * broken["planted"] > 0
    assert slow["placed"] >= 0.85 * slow["planted"] > 0
    assert broken["false"] + slow["false"] <= 3
    assert [history.gate(current=simulation.pull_request("steady")).exit_code for _ in range(3)] == [1, 1, 1]
