import polars as pl
import pytest
from eval_simulator import Eval
from stories import crowd, graded, junit, trials, waza, write

ALL = crowd(10, 8)
QUOTA = 'golden = ["re*", {test = "refund", min_pass_rate = 0.8}]'


@pytest.mark.parametrize(
    ("now", "flags", "code"), [(0, {}, 1), (8, {}, 0), (6, {}, 1), (6, {"max_regression_pct": 30}, 0)]
)
def test_two_runs_block_fewer_passed_trials_beyond_luck_and_the_tolerance(history, now, flags, code):
    report = history.gate(baseline=trials(crowd(9, 5)), current=trials(crowd(now, 5)), **flags)
    assert (report.exit_code, report.current_trial_pass_rate, report.baseline_trial_pass_rate) == (code, now / 10, 0.9)
    assert (report.current_pass_rate, report.current_all_pass_rate, report.regression_pct) == (0, 0, 0)
    assert "90.0%" in repr(report)


def test_a_skipped_task_counts_as_in_waza_and_a_skipped_test_only_warns(history):
    before, after = {"a": "P", "b": "P"}, {"a": "P", "b": "S"}
    report = history.gate(baseline=waza("1.json", before), current=waza("2.json", after))
    assert (report.exit_code, report.current_pass_rate, report.current_trial_pass_rate) == (1, 0.5, 1)
    assert history.gate(baseline=junit("1.xml", before), current=junit("2.xml", after))


@pytest.mark.parametrize(
    ("now", "limits", "code", "says"),
    [
        ({"score": 0.55}, {}, 0, "The mean score fell from 0.95 to 0.55"),
        ({"score": 0.55}, {"max_score_drop": 0.39}, 1, "a drop of 0.39"),
        ({"score": 0.55}, {"max_score_drop": 0.4}, 0, "0.55, where the baseline has 0.95"),
        ({"tokens": 500}, {}, 0, "500 a trial, where the baseline has 100"),
        ({"tokens": 121}, {"max_token_growth": "20%"}, 1, "+21%"),
        ({"tokens": 120}, {"max_token_growth": 0.2}, 0, ""),
        ({"cost": 0.03}, {"max_cost_growth": 1}, 1, "+200%"),
        ({}, {"max_cost_growth": 0, "max_token_growth": 0, "max_score_drop": 0}, 0, ""),
        ({"cost": None}, {"max_cost_growth": 1}, 3, "0 still do"),
    ],
)
def test_limits_on_two_runs_are_per_trial(history, now, limits, code, says):
    usual = {"score": 0.95, "tokens": 100, "cost": 0.01}
    report = history.gate(baseline=trials(ALL, of=3, **usual), current=trials(ALL, of=5, **usual | now), **limits)
    assert (report.exit_code, says in " ".join(repr(report).split())) == (code, True)


def test_a_limit_that_cannot_be_applied_is_a_doubt_only_where_a_flag_set_it(history):
    sides = {"baseline": junit("1.xml", {"a": "P"}), "current": "1.xml"}
    assert history.gate(**sides, max_token_growth=1).exit_code == 3
    write("ciintel.toml", "[gate]\nmax_token_growth = '20%'")
    assert history.gate(**sides)


def test_tasks_that_move_both_ways_are_noise_and_two_that_collapse_are_not(history):
    task = pl.col("name").str.tail(1).cast(pl.Int8)
    before, limit = trials(ALL, of=1, score=0.6), {"max_score_drop": 0.05}
    noisy = history.gate(baseline=before, current=trials(ALL, of=1, score=0.2 + task % 2 * 0.6), **limit)
    collapsed = history.gate(baseline=before, current=trials(ALL, of=1, score=(task > 1) * 0.6), **limit)
    assert (noisy.exit_code, "noise" in noisy.warnings[0], collapsed.exit_code) == (0, True, 1)
    paired = history.compare(before, trials(ALL, of=1, score=(task > 1) * 0.6), summary=True).filter(measure="score")
    assert [collapsed.measures[0][end] for end in ("low", "high")] == pytest.approx(
        paired.select("low", "high").row(0), abs=1e-3
    )


def test_on_history_a_score_blocks_by_default_and_tokens_by_a_limit(history):
    suite = Eval(1, "steady")
    history.ingest(suite.runs(range(10)))
    assert history.gate(current=suite.change(score_drop=0.03, token_growth=4))
    lower = suite.change(score_drop=0.12)
    (change, _) = (report := history.gate(current=lower)).measures
    assert (report.exit_code, change["blocks"], change["low"] < -0.12 < change["high"] < -0.05) == (1, True, True)
    assert history.gate(current=lower, max_score_drop=0.2)
    assert history.gate(current=suite.change(token_growth=1), max_token_growth=0.5).exit_code == 1
    assert history.gate(current=suite.change().drop("score")).exit_code == 3


def test_hard_new_tasks_and_a_moody_judge_do_not_block(history):
    suite = Eval(2, "steady", shared_noise=0.08)
    history.ingest(suite.runs(range(12)))
    suite.shared_noise = 0
    hard = trials(crowd(1, 20, "new"), of=1, score=0.1)
    report = history.gate(current=pl.concat([suite.change(score_drop=0.12), hard], how="diagonal_relaxed"))
    assert (report.exit_code, report.measures[0]["tests"], "noise" in report.warnings[-1]) == (0, 20, True)


@pytest.mark.parametrize(
    ("base", "now", "code"),
    [([0.3] * 9 + [0] * 3, 0.3, 1), ([0] * 9 + [0.3], 0.3, 0), ([0.03, -0.03] * 14 + [0.12], 0.14, 0)],
)
def test_a_score_is_judged_by_where_the_base_stands_now(history, base, now, code):
    suite = Eval(3, "steady")
    history.ingest(pl.concat(suite.run(number, score_drop=drop) for number, drop in enumerate(base)))
    report = history.gate(current=suite.change(score_drop=now))
    assert (report.exit_code, any("base's last run" in warning for warning in report.warnings)) == (code, not code)


@pytest.mark.parametrize("of", [1, 5])
@pytest.mark.parametrize(("base", "now", "code"), [([0.45] * 20 + [0] * 4, 0.4, 1), ([0] * 20 + [0.4] * 4, 0.35, 0)])
def test_so_is_the_pass_rate(history, of, base, now, code):
    suite = Eval(6, "binary", tasks=150 // of, trials=of)
    suite.chances = [0.9] * suite.tasks
    history.ingest(
        pl.concat(suite.run(number, pass_drop=drop) for number, drop in enumerate(base)).drop("score", "tokens")
    )
    report = history.gate(current=suite.change(pass_drop=now).drop("score", "tokens"))
    assert (report.exit_code, report.history[0]["run_is_worse"]) == (code, bool(code))


@pytest.mark.parametrize("change", ["pass_drop", "score_drop"])
def test_an_outage_in_the_bases_last_run_excuses_no_smaller_fall(history, change):
    suite = Eval(8, "judged", trials=5)
    history.ingest(suite.runs(range(12)), suite.run(12, **{change: 0.7}))
    assert history.gate(current=suite.change(**{change: 0.25})).exit_code in (1, 3)


@pytest.mark.parametrize("freaks", [[3], [2, 3]])
def test_an_outage_of_the_judge_does_not_blind_the_gate(history, freaks):
    suite = Eval(7, "steady")
    history.ingest(
        pl.concat(suite.run(n, score_drop=0.8 * (n in freaks), token_growth=9 * (n in freaks)) for n in range(8))
    )
    report = history.gate(current=suite.change(score_drop=0.15, token_growth=1), max_token_growth=0.2)
    assert [change["blocks"] for change in report.measures] == [True, True]


def test_a_golden_tasks_skipped_trials_count_against_it(history):
    write("ciintel.toml", QUOTA)
    skipping = [trials({"refund": n}).with_columns(pl.col("status").replace("failed", "skipped")) for n in (8, 7)]
    reports = [history.gate(baseline=trials({"refund": 8}), current=now) for now in skipping]
    assert ([report.exit_code for report in reports], "skipped some trials" in reports[0].warnings[0]) == ([0, 2], True)


def test_the_verdict_names_the_grader_that_fell(history):
    history.ingest([graded(f"{day}.json", {"tone": 0.9, "facts": 0.7}, day) for day in range(4)])
    fell = history.gate(current=graded("now.json", {"tone": 0.5, "facts": 0.7}, 9))
    assert ("grader tone fell" in fell.errors[0], "facts" in fell.errors[0]) == (True, False)
    assert [change["grader"] for change in fell.measures if change["blocks"]] == [None]
    offset = history.gate(baseline="latest", current=graded("now.json", {"tone": 0.7, "facts": 0.9}, 9))
    assert (offset.exit_code, "grader tone fell" in offset.warnings[0]) == (0, True)


def test_a_judges_ever_new_words_are_no_new_failure(history):
    suite = Eval(4, tasks=10, trials=5, feedback=True)
    suite.chances = [0.5, 0.6] + [1] * 8
    history.ingest(suite.runs(range(15)))
    assert [history.gate(current=suite.change(broken=task)).exit_code for task in (None, 5)] == [0, 1]


def test_in_a_noisy_eval_one_failed_trial_of_a_steady_task_is_luck(history):
    usual = crowd(3, 8, "steady") | crowd(2, 4, "noisy")
    history.ingest([trials(usual, number, of=3) for number in range(12)])
    assert [history.gate(current=trials(usual | {"steady_0": passes}, of=3)).exit_code for passes in (2, 0)] == [0, 1]


@pytest.mark.parametrize("on_history", [True, False])
@pytest.mark.parametrize(("passes", "code"), [(8, 0), (7, 2)])
def test_a_quota(history, on_history, passes, code):
    write("ciintel.toml", QUOTA)
    history.ingest([trials({"refund": 10, "greet": 10}, number, golden=True) for number in range(3)])
    report = history.gate(current=trials({"refund": passes, "greet": 10}), baseline=None if on_history else "latest")
    assert (report.exit_code, report.failures["blocks"][0]) == (code, bool(code))
    assert f"passed {passes} of 10 trials, and its quota is 80%" in repr(report)


def test_golden_heeds_a_quota(history):
    write("ciintel.toml", QUOTA)
    history.ingest([trials({"refund": n, "reply": n}, number) for number, n in enumerate([9, 7, 10, 8])])
    rows = history.golden().select(
        "name", "status", "failures", "false_block_rate", pl.col("failing_since_at").is_null()
    )
    assert rows.rows() == [("reply", "failed", 3, 0.75, False), ("refund", "passed", 1, 0.25, True)]


def test_a_change_cannot_lower_its_own_quota(history, repo):
    repo.commit({"ciintel.toml": QUOTA})
    repo.git("switch", "-c", "topic")
    repo.commit({"ciintel.toml": QUOTA.replace("0.8", "0.5")})
    report = history.gate(baseline=trials({"refund": 7}), current=trials({"refund": 7}))
    assert (report.exit_code, "50%" in report.policy_changes[0]) == (2, True)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("golden = [{test = 'a', min_pass_rate = 80}]", "such as 0.8"),
        ("golden = [{test = 'a', rate = 0.8}]", "min_pass_rate"),
        ("[gate]\nmax_cost_growth = 'lots'", "20%"),
        ("[gate]\nmax_score_drop = -1", "0 or more"),
    ],
)
def test_a_bad_quota_or_limit_says_what_is_allowed(cli, text, says):
    write("ciintel.toml", text)
    ran = cli("gate", "--baseline", junit("r.xml", {"a": "P"}), "--current", "r.xml")
    assert (ran.code, says in ran.err) == (3, True)
