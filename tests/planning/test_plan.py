"""What a plan ranks first, what it selects, and what the gate and the audit then make of it."""

import random
from datetime import timedelta
from pathlib import Path

import polars as pl
import pytest
from stories import START, at, crowd, lines, one_run, sha, story, write

import ciintel_analytics as ci
from ciintel_analytics import CiintelError

COLUMNS = ["classname", "name", "file", "chance", "expected_ms", "selected", "shard", "reason"]
TOPICS = ["basket", "invoice", "parcel", "refund", "search", "stock", "tariff", "voucher"]


def touching(paths):
    """Run n changed the nth path."""
    return pl.DataFrame({"run": [f"run-{n}" for n in range(1, len(paths) + 1)], "path": paths})


def shop(letters="PPP"):
    return {f"tests.test_{topic}::test_{verb}": letters for topic in TOPICS for verb in ("opens", "closes", "adds")}


def timed(table, **ms):
    return table.with_columns(duration_ms=pl.col("name").replace_strict(ms, default=100))


def selected(plan):
    return set(plan.filter("selected").select(pl.concat_str("classname", "name", separator="::")).to_series())


def test_with_no_failure_to_learn_from_names_decide(history):
    history.ingest(story(shop("P")))
    plan = history.plan(changed=["src/shop/Invoices.java"], budget="13%")
    assert plan.columns == COLUMNS
    assert plan.filter("selected").select("classname", "reason").unique().rows() == [
        ("tests.test_invoice", "is named like Invoices.java")
    ]
    assert plan["chance"].is_sorted(descending=True)
    assert (plan["chance"].min() > 0, plan["expected_ms"].count(), plan["shard"].count()) == (True, 0, 3)


@pytest.mark.parametrize("flake", ["F", "~"])
def test_what_failed_after_similar_changes_comes_before_what_fails_whatever_changes(history, flake):
    rng = random.Random(1)
    paths = [f"src/{rng.choice(TOPICS)}/core.py" for _ in range(80)]
    tests = {f"test_{n}": "".join("PF"[topic in path] for path in paths) for n, topic in enumerate(TOPICS[:3])}
    tests["test_noise"] = "".join(flake if rng.random() < 0.3 else "P" for _ in paths)
    history.ingest(story(tests | crowd("P" * 80, 20, "other")), touching(paths))
    for n, topic in enumerate(TOPICS[:3]):
        plan = history.plan(changed=[f"src/{topic}/core.py"])
        chances = dict(plan.select("name", "chance").rows())
        assert plan.select("name", "reason").row(0) == (f"test_{n}", "failed after similar changes")
        assert chances[f"test_{n}"] > 5 * chances["test_noise"]


def test_it_learns_from_other_branches_but_not_what_they_inherited(history):
    history.ingest(story(shop("PPP") | {"test_old": "PFF"}))
    request = story(shop("P") | {"test_old": "F", "tests.test_parcel::test_adds": "F"}, first=9, branch="topic")
    history.ingest(request, pl.DataFrame({"run": ["run-9"], "path": ["lib/weights.c"]}))
    assert history.plan(changed="lib/weights.c").select("name", "reason").row(0) == (
        "test_adds",
        "failed after similar changes",
    )
    assert history.backtest(budget="100%")["failures"].item() == 2


@pytest.mark.parametrize(("streak", "is_last"), [(4, False), (5, True)])
def test_a_test_that_has_long_been_broken_cannot_be_broken_again(history, streak, is_last):
    history.ingest(story(shop("P" * 10) | {"test_down": "P" * (10 - streak) + "F" * streak}))
    row = history.plan(changed=[]).row(-1 if is_last else 0, named=True)
    assert (row["name"], row["chance"] == 0, row["reason"] == "already broken") == ("test_down", is_last, is_last)


def test_tests_that_are_new_or_often_edited_come_before_others_that_never_failed(history):
    tests = shop("P" * 12) | {"tests.test_zone::test_late": "-" * 10 + "PP"}
    history.ingest(story(tests), touching(["tests/test_stock.py", "README"] * 6))
    assert set(history.plan(changed=["docs/index.md"]).head(4)["classname"]) == {"tests.test_stock", "tests.test_zone"}


def test_the_order_is_by_chance_for_the_time_and_a_slow_test_does_not_end_the_filling(history):
    history.ingest(
        timed(story({"quick": "PP", "usual": "PP", "slow": "PF", "last": "PP"}), quick=1, slow=400, last=150)
    )
    plan = history.plan(changed=[], budget="300ms")
    assert plan.select("name", "expected_ms", "selected").rows() == [
        ("quick", 1, True),
        ("slow", 400, False),
        ("usual", 100, True),
        ("last", 150, True),
    ]


@pytest.mark.parametrize(
    "budget", ["25%", " 25 % ", 0.25, "0.25", "600ms", "0.6 seconds", "0.01m", timedelta(seconds=0.6)]
)
def test_a_budget_however_it_is_written(history, budget):
    history.ingest(timed(story(shop())))
    assert history.plan(changed=[], budget=budget)["selected"].sum() == 6


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        *((["--budget", budget], "--budget cannot be") for budget in ("25", "1", "0%", "101%", "soon", "0s", "nan")),
        (["--budget", "5m"], "no test is timed"),
        (["--shard", "1"], "needs --shards"),
        (["--shards", "2", "--shard", "0"], "from 1 to 2"),
        (["--shards", "0"], "from 1 to"),
        (["--suite", "web"], "What exists"),
        (["--base", "nowhere"], "--changed"),
        (["--record"], "commit"),
    ],
)
def test_what_cannot_be_planned_is_named(history, cli, flags, says):
    history.ingest(story("P"))
    ran = cli("plan", *flags)
    assert (ran.code, says in ran.err) == (3, True)


def test_suites_and_variants_are_planned_apart(history):
    history.ingest(story({"a": "P"}, suite="api", variant="mac"), story({"b": "P"}, suite="api", variant="win"))
    assert [sorted(history.plan(variant=variant)["name"]) for variant in ("mac", None, "new")] == [
        ["a"],
        *[["a", "b"]] * 2,
    ]
    history.ingest(story({"c": "P"}, suite="web"))
    with pytest.raises(CiintelError, match="api, web"):
        history.plan()


def test_a_deleted_test_goes_but_partial_runs_lose_none(history):
    history.ingest(story(shop("PPPP") | {"deleted": "PP--", "lost_once": "PPP-"}))
    history.ingest(story({f"test_{n}": "-" * n + "P" for n in range(12)}, suite="nightly"))
    assert {"deleted", "lost_once"} & set(history.plan()["name"]) == {"lost_once"}
    assert len(history.plan(suite="nightly")) == 12


def test_subtests_go_with_their_test_and_their_time_counts_once(history):
    tests = {"pkg::TestA": "P", "pkg::TestA/x": "P", "pkg::TestA/y": "F", "pkg::TestB": "P", "pkg::TestC": "P"}
    history.ingest(timed(story(tests), TestA=250, TestB=250, TestC=250))
    plan = history.plan(changed=[], shards=3, by="test")
    assert plan.group_by("shard").agg(pl.sum("expected_ms"))["expected_ms"].to_list() == [250] * 3
    assert selected(history.plan(changed=[], budget="34%")) == {"pkg::TestA", "pkg::TestA/x", "pkg::TestA/y"}


@pytest.fixture
def project(repo, history):
    """A history of main's tests, and a branch."""
    files = {f"tests/test_{topic}.py": "def test_opens(): pass\n" for topic in TOPICS}
    base = repo.commit(files | {".gitignore": ".ciintel", "ciintel.toml": "golden = ['*voucher::test_adds']"})
    history.ingest(story(shop(), commits=[base] * 3))
    repo.git("switch", "--quiet", "--create", "topic")
    return repo


def test_edited_new_and_golden_tests_run_whatever_the_budget(project, history):
    added = "def test_opens(): pass\ndef test_more(): pass\n"
    project.commit({"tests/test_stock.py": added, "tests/test_zone.py": added, "tests/test_search.py": None})
    write("tests/test_refund.py", "# not yet committed")
    plan = history.plan(budget="1%")
    assert sorted(plan.filter("selected").group_by("file", "reason").len().rows()) == [
        ("tests/test_refund.py", "edited", 3),
        ("tests/test_stock.py", "edited", 3),
        ("tests/test_stock.py", "new", 1),
        ("tests/test_voucher.py", "golden", 1),
        ("tests/test_zone.py", "new", 2),
    ]
    assert "tests.test_search" not in plan["classname"]


@pytest.mark.parametrize(
    ("path", "setting", "all_run"),
    [
        *(
            (path, None, True)
            for path in ("uv.lock", "web/package-lock.json", ".github/workflows/a.yml", "a/conftest.py")
        ),
        *((path, None, False) for path in ("src/lock.py", "docs/.github/workflows/a.yml")),
        ("db/schema/a.sql", "db/schema/", True),
        ("uv.lock", "*.sql", False),
        ("ciintel.toml", "*.sql", True),
    ],
)
def test_some_files_call_for_every_test(history, path, setting, all_run):
    history.ingest(story(shop()))
    write("ciintel.toml", f"run_all_on = '{setting}'" if setting else "")
    assert history.plan(changed=[path], budget="10%")["selected"].all() == all_run


def test_every_test_runs_where_git_cannot_tell_what_changed(project, history, tmp_path, cli):
    project.commit({"src/tariff.py": ""})
    shallow = project.clone(tmp_path / "shallow", "--depth=1")
    ran = cli("plan", "--budget", "10%", "--repo", shallow.path, "--format", "json")
    assert (all(row["selected"] for row in ran.json), "git cannot tell" in ran.err) == (True, True)
    shallow.git("fetch", "--quiet", "--unshallow")  # which brings no other branch
    shallow.git("update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD")
    assert ci.open(repo=shallow.path).plan(budget="10%")["selected"].all()


def test_on_the_default_branch_the_change_is_the_last_commit(project, history):
    project.git("switch", "--quiet", "main")
    project.commit({"src/parcel.py": ""})
    assert history.plan()["classname"][0] == "tests.test_parcel"


def test_another_push_cannot_shake_off_a_failure(project, history):
    first = project.commit({"src/tariff.py": ""})
    history.ingest(story(shop("P") | {"tests.test_basket::test_adds": "F"}, commits=[first], first=9, branch="topic"))
    for number, (tests, is_owed) in enumerate([({"tests.test_stock::test_adds": "P"}, True), (shop("P"), False)], 10):
        history.ingest(story(tests, commits=[project.commit()], first=number, branch="topic"))
        assert ("failed when it last ran on this branch" in history.plan(budget="1%")["reason"]) == is_owed


def test_the_gate_expects_just_what_a_recorded_plan_selected_and_the_audit_finds_what_it_missed(project, history, cli):
    head = project.commit({"src/tariff.py": ""})
    chosen = selected(history.plan(budget="30%"))

    def gate(tests):
        return history.gate(current=one_run(dict.fromkeys(tests, "P")).with_columns(commit_sha=pl.lit(head)))

    assert gate(chosen).outcome == "inconclusive"
    history.plan(budget="90%", record=True)
    assert cli("plan", "--budget", "30%", "--record").code == 0
    assert (gate(chosen).outcome, gate(chosen).removed_tasks) == ("pass", [])
    assert gate(test for test in chosen if "tariff" not in test).outcome == "inconclusive"


def test_a_recorded_plan_does_not_excuse_what_a_full_run_lost(project, history):
    head = project.commit({"src/tariff.py": ""})
    chosen = selected(history.plan(budget="17%", record=True))
    full = story({test: "P" for test in shop() if "basket" not in test}, commits=[head], first=9, branch="topic")
    assert history.gate(current=full).outcome == "inconclusive"

    failing = {"tests.test_tariff::test_adds": "F", "tests.test_stock::test_adds": "F"}
    history.ingest(story(shop("P") | failing, commits=[head], first=9, branch="topic"))
    history.ingest(story({"other": "F"}, commits=[head], first=9, branch="topic", suite="web"))
    assert history.selection().select("selected", "caught", "missed", "never_ran").rows() == [(len(chosen), 1, 1, 0)]


def test_backtest_replays_each_plan_from_earlier_builds_only(history, cli):
    paths = ["src/one.c", "src/two.c"] * 6
    tests = crowd("P" * 12, 18) | {"late": "P" * 11 + "F", "often": "PPFPPPFPPPFP", "flaky": "P~PPFPPPPPPP"}
    history.ingest(story(tests), touching(paths))
    rows = history.backtest(budget=["5%", "100%"])
    assert rows.select("budget", "failing_builds", "builds_caught", "failures_caught", "missed_runs").rows() == [
        ("5%", 4, 2, 2, ["run-12", "run-3"]),
        ("100%", 4, 4, 4, []),
    ]
    assert rows["time_share"].to_list() == pytest.approx([1 / 21, 1], abs=1e-5)
    assert history.backtest(plans=True, limit=1)["failing_builds"].unique().to_list() == [1]
    assert "█████·····" in cli("backtest", "--budget", "5%", "--chart", "chart.html").out
    assert "Failing builds" in Path("chart.html").read_text()
    assert "What a plan would have caught" in cli("backtest", "--limit", "2").out
    assert history.charts.backtest(budget=["5%"]).to_dict()["title"]["text"] == "What a plan would have caught"


def test_a_commit_gives_its_changed_files_to_a_run_that_names_none(history):
    commits = [
        {
            "schema_version": 1,
            "commit_sha": sha(n),
            "parent_shas": [],
            "files_changed": f"lib/{'abc' if n == 3 else 'xyz'}.c",
        }
        for n in range(1, 9)
    ]
    lines("commit-metadata.jsonl", commits)
    history.ingest(story(shop("P" * 8) | {"one": at(8, F=[2]), "two": at(8, F=[3])}), "commit-metadata.jsonl")
    assert [history.plan(changed=f"lib/{name}.c")["name"][0] for name in ("abc", "xyz")] == ["one", "two"]


def test_quick_tests_do_not_crowd_out_the_one_that_the_change_names(history):
    history.ingest(timed(story(crowd("P", 30) | {"test_upload": "P"}), test_upload=3000, test_0=1))
    assert selected(history.plan(changed=["upload.py"], budget="3s")) == {"::test_upload"}


@pytest.mark.parametrize(
    ("classname", "path", "is_edited"),
    [
        ("shop.tests.test_tax", "docs/tests.md", False),
        ("shop.tests.test_tax", "cli/shop.py", False),
        ("shop.tests.TaxTests", "api/shop/tests.py", True),
        ("com.shop.TaxTest$Rates", "src/test/java/com/shop/TaxTest.java", True),
        ("Admin::TaxItemTest", "test/admin/tax_item_test.rb", True),
        ("example.com/shop/tax", "svc/tax/tax_test.go", True),
    ],
)
def test_which_file_holds_a_test(history, classname, path, is_edited):
    history.ingest(story("P").with_columns(classname=pl.lit(classname)))
    assert (history.plan(changed=[path]).drop_nulls("name")["reason"].item() == "edited") == is_edited


def test_an_edited_file_may_hold_any_test_whose_file_is_unknown(repo, history):
    base = repo.commit({"src/cart.test.js": "", ".gitignore": ".ciintel"})
    history.ingest(story({"a basket::adds": "P", "a basket::drops": "P", "some tax::rounds": "P"}, commits=[base]))
    repo.commit({"src/cart.test.js": "edited"})
    assert history.plan(budget="1%")["selected"].all()
    repo.commit({"src/new.test.js": ""})
    assert history.plan(budget="1%")["selected"].sum() == 1


def test_a_plan_knows_the_tests_of_its_own_commit(project, history):
    """Main moves one file and drops another before the fork, and drops a third after it."""
    project.git("switch", "--quiet", "main")
    project.git("mv", "tests/test_basket.py", "tests/test_cart.py")
    fork = project.commit({"tests/test_search.py": None})
    tests = {test.replace("basket", "cart"): "P" for test in shop() if "search" not in test}
    later = [project.commit({"tests/test_stock.py": None}), project.commit()]
    history.ingest(
        story(tests, commits=[fork], first=5),
        story({t: "PP" for t in tests if "stock" not in t}, commits=later, first=6),
    )
    project.git("switch", "--quiet", "--force-create", "topic", fork)
    project.commit({"tests/test_refund.py": "def test_other(): pass\n"})
    assert selected(history.plan()) == tests.keys() - {"tests.test_refund::test_opens"} | {
        "tests.test_refund::test_other"
    }


def test_the_last_recorded_plan_counts_down_to_one_test(project, history):
    head = project.commit({"tests/test_stock.py": "def test_opens(): pass\ndef test_more(): pass\n"})

    def outcome(tests):
        return history.gate(current=one_run(dict.fromkeys(tests, "P")).with_columns(commit_sha=pl.lit(head))).outcome

    few, most = (selected(history.plan(budget=budget, record=True)) for budget in ("1%", "80%"))
    beside = next(test for test in sorted(most - few) if test.replace("adds", "opens") in most - {test})
    whole_files = {test for test in shop() if any(test.split("::")[0] in other for other in most)} | most
    assert [outcome(tests) for tests in (most, whole_files)] == ["pass"] * 2
    assert [outcome(tests) for tests in (few, most - {beside}, most - {"tests.test_stock::test_more"})] == [
        "inconclusive"
    ] * 3
    history.plan(budget="1%", record=True)
    assert outcome(few) == "pass"


def test_backtest_counts_a_branchs_failure_once_and_is_not_helped_by_a_later_rename(history):
    history.ingest(story(shop("PPP")))
    history.ingest(story(shop("PPP") | {"tests.test_stock::test_adds": "FFF"}, first=4, branch="topic"))
    before = history.backtest(budget="1%")
    assert before.select("failing_builds", "builds_caught").row(0) == (1, 0)
    moved = story({test.replace("stock", "store"): "P" for test in shop()}, first=9)
    move = {"run": ["run-9"], "path": ["tests/test_store.py"], "old_path": ["tests/test_stock.py"]}
    history.ingest(moved, pl.DataFrame(move))
    assert len(history.sql("FROM test_renames")) == 3
    assert history.backtest(budget="1%").equals(before)


def test_tests_too_quick_to_measure_fit_any_time(history):
    history.ingest(story(shop(), duration_ms=0))
    assert history.plan(budget="1m")["selected"].all()


def thinned(history, tests, runs):
    """Builds of main under a budget, as `run` leaves them."""
    for number in runs:
        folder = Path(f"thinned-{number}")
        facts = {
            "run": f"run-{number}",
            "commit_sha": sha(number),
            "started_at": (START + timedelta(days=number)).isoformat(),
        }
        write(folder / "run.json", facts | {"plan": "pytest 1/1 ab", "plan_left_out": 9})
        write(
            folder / "plan.json",
            {
                "ciintel_plan": "plan:ab",
                "base_sha": None,
                "head_sha": sha(number),
                "suite": "default",
                "variant": "",
                "tests": [{"package": "a", "name": "b"}],
            },
        )
        one_run(dict.fromkeys(tests, "P")).write_csv(folder / "results.csv")
        history.ingest(folder)


def test_a_budget_on_the_base_neither_loses_tests_nor_keeps_one_broken(history):
    down = "tests.test_stock::test_adds"
    history.ingest(story(shop("P" * 8) | {down: "PPPFFFFF"}))
    assert history.gate(current=one_run(shop("P") | {down: "F"})).outcome == "pass"
    for number in range(9, 17):
        thinned(history, [test for test in shop() if TOPICS[number % 2] in test], [number])
    assert history.gate(current=one_run(shop("P") | {down: "F"})).outcome == "regression"
    assert (
        history.gate(current=one_run({test: "P" for test in shop() if "tariff" not in test})).outcome == "inconclusive"
    )
    assert history.gate(current=one_run(shop("P"))).outcome == "pass"
    assert len(history.plan()) == len(shop())


def test_the_default_branchs_own_build_runs_its_broken_tests(repo, history, monkeypatch):
    repo.commit({".gitignore": ".ciintel"})
    history.ingest(story(shop("P" * 6) | {"down": "PFFFFF", "slow": "PPPPPF"}).pipe(timed, slow=9000))
    assert selected(history.plan(budget="10%")).isdisjoint({"::down", "::slow"})
    monkeypatch.setenv("BUILDKITE", "true")
    monkeypatch.setenv("BUILDKITE_BUILD_ID", "7")
    assert {"::down", "::slow"} <= selected(history.plan(budget="10%"))


@pytest.mark.parametrize(
    ("failed", "owed"),
    [
        ("pytest::tests.test_stock", [f"tests.test_stock::test_{verb}" for verb in ("adds", "closes", "opens")]),
        ("tests.test_stock::test_adds[a new case]", ["tests.test_stock::test_adds"]),
        ("tests.test_basket::test_adds", ["tests.test_cart::test_adds"]),
    ],
)
def test_a_branchs_failure_is_owed_under_whatever_name_the_plan_knows(project, history, failed, owed):
    history.ingest(story({failed: "F"}, commits=[project.commit()], first=4, branch="topic"))
    project.git("switch", "--quiet", "main")
    project.git("mv", "tests/test_basket.py", "tests/test_cart.py")
    history.ingest(story({test.replace("basket", "cart"): "P" for test in shop()}, commits=[project.commit()], first=5))
    project.git("switch", "--quiet", "--force-create", "topic")
    project.commit()
    assert sorted(selected(history.plan(budget="1%").filter(reason="failed when it last ran on this branch"))) == owed


def test_the_broken_share_of_the_base_is_of_all_its_tests_whatever_a_plan_selects(project, history):
    down = crowd("PPPFFF", 5, "tests.test_tariff::down")
    history.ingest(story(crowd("P" * 6, 60) | down, commits=[project.git("rev-parse", "main")] * 6, suite="api"))
    head = project.commit({"tests/test_tariff.py": ""})
    chosen = selected(history.plan(budget="12%", suite="api", record=True))
    current = one_run({test.removeprefix("::"): "PF"["down" in test] for test in chosen}, suite="api")
    assert (len(chosen), history.gate(current=current.with_columns(commit_sha=pl.lit(head))).outcome) == (7, "pass")


@pytest.mark.parametrize(("since", "outcome"), [("F", "pass"), ("-", "regression")])
def test_an_import_error_that_the_base_has_mended_excuses_none(history, since, outcome):
    stock = {f"tests.test_stock::test_{verb}": "PPP-" + "-P"[since == "-"] for verb in ("opens", "closes", "adds")}
    history.ingest(story(shop("P" * 5) | stock | {"pytest::tests.test_stock": "---F" + since}))
    current = one_run({test: "P" for test in shop() if test not in stock} | {"pytest::tests.test_stock": "F"})
    assert history.gate(current=current).outcome == outcome
