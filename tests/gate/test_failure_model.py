"""Which failures the history excuses. Where a number in thresholds.py decides, a story stands on either side of it."""

import random

import polars as pl
import pytest
from stories import at, blocking, crowd, evidence, on_variants, one_run, story

SYSTEMS = ("linux", "macos", "windows", "alpine")
WORDS = {f"run-{n}": "".join(random.Random(n).choices("ghklmnp", k=8)) for n in range(1, 41)}


def green(past):
    return dict.fromkeys(past, "P")


def judged(history, past, red, **options):
    """The verdict on a run in which all is green but `red`, after a history of one variant."""
    history.ingest(story(past))
    return history.gate(current=one_run(green(past) | red), **options)


def judged_on(history, past, red, **options):
    """Likewise with several variants, by which both are keyed."""
    history.ingest(on_variants(past))
    now = {variant: green(tests) | red.get(variant, {}) for variant, tests in past.items()}
    return history.gate(current=on_variants(now, one_run), **options)


def test_only_a_tests_own_way_of_flaking_is_excused(history):
    flaky = {name: at(60, t=range(start, 58, 9)) for start, name in enumerate(["usual", "new way", "same type"], 1)}
    past = flaky | {"steady": "P" * 60, "retried once": at(60, T=[30])} | crowd("P" * 60, 20)
    report = judged(history, past, {"usual": "t", "new way": "n", "same type": "k", "steady": "a"})
    assert blocking(report) == {"new way", "same type", "steady"}
    assert evidence(report)["usual"] == "flaked in 7 of the last 60 runs with this message"
    assert evidence(report)["new way"].endswith("never with this message")
    chances = dict(report.failures.select("name", "chance").rows())
    assert chances == pytest.approx({"usual": 7 / 60, "new way": 0, "same type": 0, "steady": 0})
    assert history.gate(current=one_run(green(past) | {"retried once": "t"}))


def test_one_past_failure_is_no_evidence_in_a_quiet_suite(history):
    past = {"reverted": at(40, a=[20]), "no message": at(40, F=[10]), "twice": at(40, t=[5, 30])}
    report = judged(history, past | crowd("P" * 40, 20), {"reverted": "a", "no message": "F", "twice": "t"})
    assert blocking(report) == {"reverted", "no message"}
    assert evidence(report)["reverted"] == "failed 1 of 40 runs, with no pass on that commit to show a flake"


@pytest.mark.parametrize(("flaky_tests", "blocks"), [(9, {"once_0"}), (10, set())])
def test_one_past_failure_counts_in_a_suite_of_many_flaky_tests(history, flaky_tests, blocks):
    twice = {f"twice_{n}": at(60, F=[2 + 2 * n, 35 + 2 * n]) for n in range(flaky_tests)}
    past = twice | {f"once_{n}": at(60, F=[25 + 2 * n]) for n in range(3)} | crowd("P" * 60, 200)
    assert blocking(judged(history, past, {"once_0": "F"})) == blocks


@pytest.mark.parametrize(("rate", "blocks"), [(0.09, set()), (0.11, {"once"})])
def test_one_past_failure_counts_only_where_the_rate_cannot_be_kept_without_it(history, rate, blocks):
    """Three such failures in 60 runs, beyond the one judged, are half of a rate of 10%."""
    proven = {f"proven_{n}": at(60, **{"~": [2 + n, 20 + n, 40 + n]}) for n in range(10)}
    once = {f"once_{n}": at(60, F=[32 + 2 * n]) for n in range(3)} | {"once": at(60, F=[15])}
    report = judged(history, proven | once | crowd("P" * 60, 200), {"once": "F"}, false_alarm_rate=rate)
    assert blocking(report) == blocks


def saying(table, messages):
    """The table with each test's failures, in turn, given its messages."""
    turns = {name: iter(texts) for name, texts in messages.items()}
    said = [next(turns[name]) if status == "failed" else None for name, status in table["name", "status"].rows()]
    return table.with_columns(message=pl.Series(said, dtype=pl.String))


LOG = "=== RUN   Test\n    cart_test.go:{0}: starting\n{1}\n    main_test.go:9: stopping\n--- FAIL: Test (0.{0}s)"
TESTIFY = "    cart_test.go:{0}: \n  \tError Trace:\t/src/cart_test.go:{0}\n  \tError:  \t{1}\n  \tTest:  \tTestCart"
JEST = "Error: expect(received).toBe(expected) // Object.is equality\n\n{1}\n    at Object.<anonymous> (cart.js:{0}:3)"
ALIKE_AT_FIRST = {
    "go": (LOG, "    cart_test.go:31: timed out", "    cart_test.go:31: the basket is empty"),
    "panic": (LOG, "    cart_test.go:31: timed out", "panic: nil map\n\ngoroutine 7 [running]:\nmain.go:3"),
    "testify": (TESTIFY, "Condition never satisfied", "Not equal: \n        \texpected: 1\n        \tactual  : 2"),
    "jest": (JEST, 'Expected: "ready"\nReceived: "loading"', 'Expected: "paid"\nReceived: undefined'),
    "numpy": ("AssertionError: \n{1} {0}", "Not equal to tolerance", "Arrays differ in shape"),
}


def test_messages_that_only_begin_alike_are_of_different_kinds(history):
    past = {name: [frame.format(n, usual) for n in range(5)] for name, (frame, usual, _) in ALIKE_AT_FIRST.items()}
    letters = {name: at(60, F=range(start, 60, 12)) for start, name in zip(range(1, 10, 2), past, strict=True)}
    history.ingest(saying(story(letters), past))
    for choice, blocks in ((1, set()), (2, set(past))):
        now = {name: [texts[0].format(77, texts[choice])] for name, texts in ALIKE_AT_FIRST.items()}
        report = history.gate(current=saying(one_run(dict.fromkeys(past, "F")), now))
        assert blocking(report) == blocks
    shown = dict(report.failures.select("name", "headline").rows())
    assert (shown["panic"], shown["testify"]) == ("panic: nil map", "Not equal: expected: 1 actual : 2")
    assert shown["jest"].endswith("Received: undefined")


def test_varying_messages_excuse_a_new_one_only_from_three_flakes_and_with_no_new_exception(history):
    past = {"twice": at(60, F=[5, 35]), "thrice": at(60, F=[10, 25, 50]), "foreign": at(60, F=[15, 30, 45])}
    words = {name: [f"KeyError: {name}_{word}" for word in ("ant", "owl", "yak")] for name in past}
    history.ingest(saying(story(past), words))
    now = {"twice": ["KeyError: emu"], "thrice": ["KeyError: elk"], "foreign": ["TypeError: not callable"]}
    assert blocking(history.gate(current=saying(one_run(dict.fromkeys(past, "F")), now))) == {"twice", "foreign"}


def test_only_an_exception_or_a_complaint_about_the_surroundings_can_be_noise(history):
    said = ["got 3, want 4", "Failed: DID NOT RAISE ValueError", "the total is wrong", "dial tcp: connection refused"]
    past = {f"other_{n}": at(40, F=[1 + n, 21 + n]) for n in range(16)} | crowd("P" * 40, 300)
    history.ingest(saying(story(past), {f"other_{n}": [said[n % 4]] * 2 for n in range(16)}))
    now = saying(one_run(green(past) | crowd("F", 4)), {f"test_{n}": [text] for n, text in enumerate(said)})
    assert blocking(history.gate(current=now)) == {"test_0", "test_1", "test_2"}


def test_a_test_that_left_the_base_while_broken_may_not_come_back_red(history):
    past = {"skipped": "P" * 10 + "n" * 5 + "S" * 15, "never": "n" * 30} | crowd("P" * 30, 20)
    report = judged(history, past, {"skipped": "n", "never": "n"})
    assert blocking(report) == {"skipped"}
    assert evidence(report)["never"].startswith("has never passed in 30 runs")


def test_other_builds_of_the_judged_commit_count_either_way(history):
    past = {"a": at(60, T=range(5, 60, 10)), "b": "P" * 60}
    history.ingest(story(past), story({"a": "tttt", "b": "PPPP"}, [99] * 4, first=70, branch="topic"))
    assert "failed 4 of 4 attempts" in evidence(history.gate(current="run-73"))["a"]
    assert history.gate(current="run-70").exit_code == 1
    history.ingest(story(green(past), [99], first=80, branch="topic"))
    assert history.gate(current="run-70")


def test_a_message_that_broke_a_test_is_no_flake_of_it(history):
    past = {"a": at(80, t=[3, 11, 24, 70], n=range(40, 52))} | crowd("P" * 80, 20)
    assert evidence(judged(history, past, {"a": "n"})) == {"a": "has been broken with this message before"}
    assert history.gate(current=one_run(green(past) | {"a": "t"}))


@pytest.mark.parametrize(("others", "letter", "excused"), [(2, "t", False), (3, "t", True), (6, "a", False)])
def test_a_message_that_keeps_striking_other_tests_is_the_suites_noise(history, others, letter, excused):
    """But an assertion says nothing beyond its own test."""
    past = {f"other_{n}": at(40, **{letter: [3 + 2 * n, 23 + 2 * n]}) for n in range(others)} | crowd("P" * 40, 20)
    report = judged(history, past, {"test_0": letter})
    assert bool(report) == excused
    assert report.failures["label"].to_list() == ["likely flake" if excused else "new failure"]
    assert history.gate(current=one_run(green(past) | {"fresh": letter})).exit_code == 1


@pytest.mark.parametrize(("variants", "excused"), [(2, False), (3, True)])
def test_a_familiar_exception_speaks_for_a_failure_on_one_of_many_variants(history, variants, excused):
    steady = crowd("P" * 40, 100) | {f"other_{n}": "P" * 40 for n in range(12)}
    linux = steady | {f"other_{n}": at(40, T=[2 + 3 * n]) for n in range(12)}
    past = on_variants(dict.fromkeys(SYSTEMS[:variants], steady) | {"linux": linux})
    history.ingest(past.with_columns(message=pl.col("message") + " from " + pl.col("run").replace_strict(WORDS)))

    def verdict(letter):
        now = dict.fromkeys(SYSTEMS[:variants], green(steady)) | {"macos": green(steady) | {"test_0": letter}}
        return bool(history.gate(current=on_variants(now, one_run)))

    assert (verdict("k"), verdict("n")) == (excused, False)


@pytest.mark.parametrize(("flakes", "says"), [(6, "on this and other variants"), (7, "passed all 60 runs")])
def test_variants_are_pooled_as_far_as_they_agree(history, flakes, says):
    steady = crowd("P" * 60, 20)
    past = {"linux": steady | {"a": "P" * 60}, "windows": steady | {"a": at(60, F=range(4, 4 + 8 * flakes, 8))}}
    report = judged_on(history, past, {"linux": {"a": "F"}})
    assert (bool(report), says in evidence(report)["a"]) == (flakes == 6, True)


def test_how_many_variants_fail_at_once_is_weighed_against_the_tests_habit(history):
    def tests(index):
        alone, together = range(3 * index + 1, 60, 20), (14, 35, 55)
        return {"alone": at(60, t=alone), "together": at(60, T=together)} | crowd("P" * 60, 20)

    past = {system: tests(index) for index, system in enumerate(SYSTEMS)}
    report = judged_on(history, past, {system: {"alone": "t", "together": "t"} for system in SYSTEMS})
    assert blocking(report) == {"alone"}
    assert "now it failed on 4 of 4 variants at once, which a clean build does" in evidence(report)["alone"]
    one = {system: green(past[system]) | {"alone": "t" if system == "macos" else "P"} for system in SYSTEMS}
    assert history.gate(current=on_variants(one, one_run))


def test_how_many_attempts_fail_is_weighed_against_the_tests_habit(history):
    past = {"heals": at(60, **{"~": range(2, 58, 2)}), "sticks": at(60, X=[5, 25, 45])} | crowd("P" * 60, 20)
    past |= {"rare": at(60, **{"~": [7, 17, 27, 37, 47, 57]})}
    report = judged(history, past, {"heals": "F", "sticks": "X", "rare": "X"})
    assert blocking(report) == {"rare"}
    assert "now it failed 3 of 3 attempts" in evidence(report)["rare"]


@pytest.mark.parametrize("branch", ["topic", "gh-readonly-queue/main/pr-4-0"])
def test_a_pass_and_a_failure_on_one_commit_count_from_any_branch(history, branch):
    past = dict.fromkeys(["rerun", "buggy"], "P" * 30) | crowd("P" * 30, 20)
    tries = dict.fromkeys(past, "PP") | {"rerun": "tP", "buggy": "tt"}
    runs = [story(tries, [90 + day] * 2, first=day) for day in (8, 20)]
    history.ingest(pl.concat(runs).with_columns(branch=pl.lit(branch), run="side-" + pl.col("run")))
    report = judged(history, past, {"rerun": "t", "buggy": "t"})
    assert blocking(report) == {"buggy"}
    assert report.failures.filter(label="known flaky")["name"].to_list() == history.flaky()["name"].to_list()
    assert history.flaky().select("name", "evidence").rows() == [("rerun", "same commit")]


def test_a_pass_on_the_judged_commit_settles_a_failure(history):
    past = crowd("P" * 10, 3)
    history.ingest(story(past), story(green(past) | {"test_1": "n"}, [77], first=20, branch="topic"))
    report = history.gate(current=story(green(past) | {"test_0": "n", "test_1": "n"}, [77], first=21, branch="topic"))
    assert (blocking(report), report.new_flakes) == ({"test_1"}, ["test_0"])
    assert evidence(report)["test_0"] == "passed on this same commit in the run run-20"


def test_a_pass_on_a_commit_says_nothing_about_edits_on_top_of_it(history, repo):
    history.ingest(story("PPP", [repo.commit({".gitignore": ".ciintel", "app.py": ""})] * 3, branch="main"))
    repo.git("checkout", "--quiet", "-b", "topic")
    head = repo.commit()
    history.ingest(story("P", [head], first=5, branch="topic"))
    red = story("n", [head], first=6, branch="topic")
    assert history.gate(current=red)
    (repo.path / "app.py").write_text("broken")
    assert history.gate(current=red).exit_code == 1


def test_flakes_at_the_tip_of_the_base_excuse_no_other_message(history):
    assert blocking(judged(history, {"a": "tPP" * 19 + "ttt", "b": "P" * 60}, {"a": "n"})) == {"a"}


def test_tests_of_one_flaky_fixture_count_as_one(history):
    past = crowd(at(34, t=[4, 13, 21, 29]), 5, "db") | crowd("P" * 34, 100)
    report = judged(history, past, crowd("t", 5, "db"))
    assert (bool(report), set(report.failures["label"])) == (True, {"known flaky"})
    assert (len(history.flaky()), len(history.incidents())) == (5, 0)


@pytest.mark.parametrize(("shared", "code"), [(6, 0), (5, 1)])
def test_tests_count_as_one_if_most_of_their_flakes_fell_together(history, shared, code):
    """Each also flaked once alone, so any two share 6 of 8 builds, or 5 of 7."""
    past = {f"db_{n}": at(200, t=[*range(5, 20 * shared, 20), 130 + 7 * n]) for n in range(8)} | crowd("P" * 200, 30)
    assert judged(history, past, crowd("t", 8, "db")).exit_code == code


@pytest.mark.parametrize(("red", "code"), [(2, 0), (3, 1)])
def test_three_unrelated_rare_flakes_at_once_are_too_many(history, red, code):
    past = {f"rare_{n}": at(100, F=[5 + 9 * n, 60 + 9 * n]) for n in range(4)} | crowd("P" * 100, 20)
    report = judged(history, past, crowd("F", red, "rare"))
    assert (report.exit_code, blocking(report), report.history[0]["run_is_worse"]) == (code, set(), bool(code))
    assert report.history[0]["drop"] == pytest.approx((red - 4 * 0.02) / 24)


@pytest.mark.parametrize(("streak", "label"), [(2, "new failure"), (3, "already broken on the base")])
def test_a_short_streak_on_the_base_excuses_only_the_same_message(history, streak, label):
    letters = "P" * (30 - streak) + "a" * streak
    report = judged(history, {"same": letters, "other": letters} | crowd("P" * 30, 20), {"same": "a", "other": "n"})
    assert dict(report.failures.select("name", "label").rows()) == {
        "same": "already broken on the base",
        "other": label,
    }


def test_an_outage_on_the_base_excuses_no_other_failure(history):
    assert judged(history, crowd("P" * 20 + "t", 50), crowd("n", 50)).exit_code == 1


def test_only_a_broken_test_can_be_fixed(history):
    past = {"flake": at(40, F=[5, 14, 22, 31, 39]), "broken": "P" * 36 + "FFFF", "once": "P" * 39 + "F"}
    assert judged(history, past | crowd("P" * 40, 20), {}).fixed == ["broken"]


def coin_flips(rng, rates, runs):
    return {name: "".join("F" if rng.random() < rate else "P" for _ in range(runs)) for name, rate in rates.items()}


def test_a_new_test_that_never_passes_blocks_however_noisy_the_suite(history):
    past = coin_flips(random.Random(1), crowd(0.4, 40), 5)
    report = judged(history, past, {"never": "X", "sometimes": "-"})
    assert (report.history[0]["noisy"], blocking(report)) == (True, {"never"})


@pytest.mark.parametrize(("clean", "excused"), [(130, True), (180, False)])
def test_a_clean_record_says_little_in_a_small_noisy_suite(history, clean, excused):
    rng = random.Random(2)
    past = coin_flips(rng, crowd(0.3, 40, "task"), 8) | crowd("P" * 8, clean)
    usual = coin_flips(rng, {name: 0.2 for name, letters in past.items() if letters.count("F") in (2, 3, 4)}, 1)
    assert blocking(judged(history, past, usual | {"test_0": "F"})) == (set() if excused else {"test_0"})


@pytest.mark.parametrize("runs", [5, 40])
def test_a_drop_in_the_noisy_tasks_shows_with_any_length_of_history(history, runs):
    rng, steady = random.Random(runs), crowd(0, 60)
    history.ingest(story(coin_flips(rng, steady | crowd(0.35, 20, "task"), runs)))
    worse = [history.gate(current=one_run(coin_flips(rng, steady | crowd(0.8, 20, "task"), 1))) for _ in range(4)]
    assert [report.exit_code for report in worse] == [1] * 4


def test_where_flakes_without_evidence_use_up_the_rate_the_gate_blocks_and_says_so(history):
    past = {f"once_{n}": at(40, F=[3 + 6 * n]) for n in range(6)} | crowd("P" * 40, 100)
    report = judged(history, past, {"test_0": "F"})
    (series,) = report.history
    assert (report.exit_code, series["rate_is_promised"], series["first_failure_rate"]) == (1, False, 0.15)
    assert "not yet promised" in report.warnings[0]
    assert history.gate(current=one_run(green(past)), false_alarm_rate=0.15).history[0]["rate_is_promised"]


def test_clean_builds_are_seldom_blocked(history):
    """Of 40 builds, 6 or more would be blocked less than once in 50 tries at the promised 5%."""
    rng = random.Random(5)
    rates = {f"flake_{n}": rng.uniform(0.03, 0.3) for n in range(15)} | crowd(0, 60)
    history.ingest(story(coin_flips(rng, rates, 140)))
    replayed = history.backtest(limit=40)
    assert len(replayed.filter(outcome="pass")) >= 35


def test_the_run_as_a_whole_counts_only_tests_with_a_record(history):
    assert judged(history, crowd("P" * 5, 10), {"fresh": "P"}).history[0]["trials"] == 10


@pytest.mark.parametrize(("flakes", "blocks"), [(20, True), (30, False)])
def test_failing_every_retry_blocks_the_flaky_tests_that_are_least_likely_to(history, flakes, blocks):
    """Eighty wild tests would leave each an equal share so small that nothing could block."""
    wild = {f"wild_{n}": at(100, **{"~": range(n % 3, 100, 3)}, X=[n + 7]) for n in range(80)}
    own = at(100, **{"~": range(1, 100, 100 // flakes)}, X=[98] * (not blocks))
    past = wild | {"mild": own} | crowd("P" * 100, 2000)
    assert blocking(judged(history, past, {"mild": "X"})) == ({"mild"} if blocks else set())
