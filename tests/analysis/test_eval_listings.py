import random

import polars as pl
import pytest
from eval_simulator import Eval
from scipy import stats
from stories import crowd, graded, sha, story, trials

from ciintel_analytics.analysis import paired
from ciintel_analytics.analysis.statistics import Trials, run_is_worse, t_for, t_tail


def test_every_answer_has_one_pass_rate(history):
    history.ingest(trials({"a": 10, "b": 10}, 1), trials({"a": 9, "b": 10}, 2))
    rates = ["pass_rate", "all_pass_rate"]
    assert history.runs().select(rates).row(0) == history.trend().select(rates).row(1) == (0.95, 0.5)
    assert history.reliability(by="variant").select(rates).row(0) == (0.95, 0.5)
    assert tuple(history.compare("run-1", "run-2", summary=True)["this"]) == (0.95, 0.5)
    report = history.gate(current="run-2")
    assert (report.current_pass_rate, report.current_all_pass_rate, report.baseline_pass_rate) == (0.95, 0.5, 1)
    assert history.trend(test="a").select("pass_rate", "flake_rate").row(1) == (0.9, 0.1)
    assert history.flaky().select("flake_rate", "flakes", "trials").rows() == [(0.05, 1, 20)]
    assert "97.5%" in history.report("r.md").read_text()


def test_a_builds_earlier_attempt_is_no_trial(history):
    for attempt, passes in ((1, 0), (2, 3)):
        history.ingest(trials({"a": passes}, 1, of=4, tokens=10 * attempt), attempt=attempt)
    assert history.runs().select("trials", "passed_trials").rows() == [(4, 3)]
    assert history.reliability(by="test").select("passes", "trials", "tokens").rows() == [(3, 4, 20)]


def test_what_is_flaky_in_a_noisy_eval_does_not_depend_on_the_order_of_its_runs(history):
    tasks = {f"t{n}": f"{n:05b}".replace("0", "F").replace("1", "P") for n in range(32)}
    history.ingest(story(tasks).drop("commit_sha"))
    assert set(history.flaky()["name"]) == set(tasks) - {"t0", "t31"}


def shifts(history, **options):
    rows = history.regressions(all=True, **options).drop_nulls("measure")
    return set(rows.select("suite", "name", "measure", "first_bad_commit", "fixed_commit").rows())


def test_shifts_name_their_commit_and_noise_makes_none(history):
    def suite(name, kind, *stretches):
        made = Eval(5, kind, trials=5)
        return pl.concat(made.runs(runs, **change) for runs, change in stretches).with_columns(suite=pl.lit(name))

    one = pl.col("name") == "task-3"
    late = pl.col("started_at").dt.day() >= 12
    history.ingest(
        suite("noise", "judged", (range(25), {})),
        suite("blip", "steady", (range(9), {}), (range(9, 11), {"score_drop": 0.5}), (range(11, 20), {})),
        suite("better", "steady", (range(6), {"score_drop": 0.3}), (range(6, 12), {})),
        suite("slight", "steady", (range(12), {}), (range(12, 24), {"score_drop": 0.035, "token_growth": 0.1})),
        suite("harder", "steady", (range(20), {})).filter(late | ~one).with_columns(score=pl.col("score") - 2 * one),
        suite("one", "steady", (range(20), {})).with_columns(tokens=pl.col("tokens") * (1 + 2 * (late & one))),
        suite("dip", "steady", (range(8), {}), (range(8, 13), {"score_drop": 0.1}), (range(13, 20), {})),
        suite("passes", "binary", (range(8), {}), (range(8, 12), {"pass_drop": 0.2})).drop("score"),
    )
    found = shifts(history)
    assert {row for row in found if row[1] is None or row[0] not in ("dip", "passes")} - {
        ("one", None, "tokens", sha(10), None)
    } == {
        ("one", "task-3", "tokens", sha(10), None),
        ("dip", None, "score", sha(8), sha(13)),
        ("passes", None, "pass_rate", sha(8), None),
    }
    assert history.regressions(suite="dip").is_empty()
    whole = history.regressions(suite="dip", all=True).row(0, named=True)
    assert whole["before"] - whole["after"] == pytest.approx(0.1, abs=0.02)
    assert history.regressions(suite="passes", by="commit").filter(first_bad_commit=sha(8))["measures"][
        0
    ].to_list() == ["pass_rate"]


def test_backtest_sees_a_fallen_score_as_broken(history):
    history.ingest([trials(crowd(1, 5), n, of=1, score=0.9 if n < 6 else 0.5) for n in range(9)])
    assert history.backtest(limit=3)["result"].to_list() == ["passed", "passed", "caught"]


def test_compare_pools_a_variants_runs_and_counts_per_trial(history, cli):
    def runs(variant, passes, of):
        made = [trials({"a": n, "b": 0}, number, of, variant=variant, tokens=100) for number, n in enumerate(passes)]
        return pl.concat(made).with_columns(
            commit_sha=pl.when(run="run-0").then(pl.lit(sha(0))).otherwise(pl.lit(sha(1)))
        )

    history.ingest(runs("old", [0, 3, 2], 3), runs("new", [5, 1, 0], 5))
    row = history.compare("old", "new").row(0, named=True)
    assert [row[key] for key in ("change", "pass_rate_1", "trials_2", "tokens_change")] == ["passes less", 5 / 6, 10, 0]
    ran = cli("compare", "old", "new")
    assert (ran.err.count("pooled 2 of 3 runs"), "5 of 6" in ran.out) == (2, True)
    summary = history.compare("old", "new", summary=True, since="2020-01-01")
    assert summary.select("measure", "first_runs", "trials").rows() == [("pass_rate", 3, 30), ("tokens", 3, 30)]


def test_trend_and_compare_split_by_grader(history):
    history.ingest([graded(f"{day}.json", {"tone": tone, "facts": 0.7}, day) for day, tone in enumerate([0.9, 0.5])])
    trend = history.trend(by_grader=True, limit=2).select("grader", "score", "score_drop")
    assert trend.rows() == [("facts", 0.705, False), ("tone", 0.505, True)]
    summary = history.compare("0.json", "latest", by_grader=True, summary=True)
    assert summary.select("grader", "measure", "difference").rows() == [("facts", "score", 0), ("tone", "score", -0.4)]
    assert set(history.compare("0.json", "1.json", by_grader=True).filter(change="score drop")["grader"]) == {"tone"}


def test_reliability_by_test_and_variant(history):
    history.ingest(trials({"a": 7, "b": 10, "c": 1}, variant="x"), trials({"a": 10, "b": 10, "c": 9}, variant="y"))
    first = history.reliability(by="test").row(0, named=True)
    interval = stats.binomtest(7, 10).proportion_ci(method="wilson")
    assert [first[key] for key in ("passes", "trials", "rate_low", "rate_high")] == pytest.approx(
        [7, 10, *interval], abs=1e-4
    )
    best, worst = history.reliability(by="variant").iter_rows(named=True)
    assert (best["variant"], best["rate_high"]) == ("y", 1)
    assert worst["rate_low"] == pytest.approx(0.6 - 1.96 * stats.sem([0.7, 1, 0.1]))


def test_the_trials_that_reliability_asks_for_show_the_drop_four_times_in_five(history):
    rng, chances = random.Random(1), [0.2, 0.5, 0.8, 1] * 5
    history.ingest(trials({f"t{n}": 100 * chance for n, chance in enumerate(chances)}, of=100))
    needed = history.reliability(drop="10%")["trials_needed"][0]

    def failed(chance):
        return sum(rng.random() >= chance for _ in range(needed))

    kept = 1 - 0.1 / 0.625
    runs = ([Trials(failed(chance * kept), needed, failed(chance), needed) for chance in chances] for _ in range(200))
    assert 0.72 < sum(run_is_worse(run, 1) <= 0.05 for run in runs) / 200 < 0.92


@pytest.mark.parametrize("chart", ["leaderboard", "tasks_by_variant", "pass_k", "score_by_cost"])
def test_the_eval_charts_hold_every_variant(history, chart):
    history.ingest([trials({"a": n, "b": 5}, variant=f"model-{n}", cost=n / 100) for n in (3, 8)])
    (rows,) = getattr(history.charts, chart)().to_dict()["datasets"].values()
    assert {row["variant"] for row in rows} == {"model-3", "model-8"}


@pytest.mark.parametrize("freedom", [1, 1.4, 2, 7.5, 300, 1e5])
def test_students_distribution(freedom):
    for t in (-1, 0, 0.5, 2.5, 5):
        assert t_tail(t, freedom) == pytest.approx(stats.t.sf(t, freedom), rel=0.01)
    assert t_for(0.025, freedom) == pytest.approx(stats.t.isf(0.025, freedom), rel=0.01)


@pytest.mark.parametrize(("kind", "shared_noise"), [("steady", 0), ("steady", 0.05), ("binary", 0)])
def test_noise_alone_seldom_seems_a_fall(kind, shared_noise):
    chances = []
    for seed in range(20):
        runs = Eval(seed, kind, 10, 1, shared_noise).runs(range(15))
        values = runs.select("run", id="name", value="score", plateau=0, red=pl.col("status") == "failed")
        now = values.partition_by("run")[:5]
        past = values.join(pl.concat(now), on="run", how="anti")
        chances += [paired.move(past, one, True, True).chance for one in now]
    assert sum(chance <= 0.02 for chance in chances) <= 5 < sum(chance <= 0.3 for chance in chances)
