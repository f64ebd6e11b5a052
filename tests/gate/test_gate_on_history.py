import random
from datetime import date, timedelta

import polars as pl
import pytest
from stories import crowd, graph, junit, one_run, sha, story, waza, write

from ciintel_analytics import CiintelError

PAST = {"steady": "P" * 40, "flake": "PPPFPPPPFP" * 4, "broken": "P" * 35 + "F" * 5, "muted": "P" * 40}
GREEN = dict.fromkeys(PAST, "P")


def labels(report):
    return {name: rest for name, *rest in report.failures.select("name", "label", "blocks", "evidence").rows()}


def test_each_red_test_gets_a_label(history, cli):
    history.ingest(story(PAST))
    history.quarantine.add("muted", reason="see the ticket", expires="2999-01-01")
    red = one_run(dict.fromkeys([*PAST, "fresh"], "F"))
    assert labels(history.gate(current=red)) == {
        "steady": ["new failure", True, "passed all 40 runs"],
        "fresh": ["new failure", True, "has no history on the base"],
        "flake": ["known flaky", False, "flaked in 8 of the last 40 runs"],
        "broken": ["already broken on the base", False, f"failed the last 5 runs since {sha(36)[:8]}"],
        "muted": ["quarantined", False, "until 2999-01-01: see the ticket"],
    }
    red.write_csv("red.csv")
    for format in ("human", "json", "markdown", "github-actions"):
        ran = cli("gate", "--current", "red.csv", "-f", format)
        assert ran.code == 1
        assert all(
            label in ran.out.lower() for label in ("new failure", "known flaky", "already broken", "quarantined")
        )
    excused = one_run(dict.fromkeys(PAST, "F") | {"steady": "P"})
    assert history.gate(current=excused).exit_code == 0
    assert history.gate(current=excused, max_regression_pct=10).exit_code == 1


@pytest.mark.parametrize("name", ["flake", "broken", "muted"])
def test_nothing_excuses_a_golden_test(history, name):
    history.ingest(story(PAST))
    history.quarantine.add("muted", reason="noisy")
    assert history.gate(current=one_run(GREEN | {name: "F"}), golden=[name]).exit_code == 2


def test_an_expired_entry_mutes_nothing(history):
    history.ingest(story(PAST))
    write(
        "ciintel.toml", f"[[quarantine]]\ntest = 'muted'\nreason = 'old'\nexpires = {date.today() - timedelta(days=1)}"
    )
    assert history.gate(current=one_run(GREEN | {"muted": "F"})).exit_code == 1


def noisy(rng, rates, runs):
    return {name: "".join("F" if rng.random() < rate else "P" for _ in range(runs)) for name, rate in rates.items()}


def test_a_steady_test_blocks_among_a_hundred_flaky_ones(history):
    rng = random.Random(3)
    rates = {f"flake_{n}": rng.uniform(0.1, 0.3) for n in range(100)} | {"steady": 0}
    history.ingest(story(noisy(rng, rates, 80)))
    report = history.gate(current=one_run(noisy(rng, rates | {"steady": 1}, 1)))
    assert report.failures.filter("blocks")["name"].to_list() == ["steady"]
    assert sum(history.gate(current=one_run(noisy(rng, rates, 1))).exit_code for _ in range(10)) <= 1


def test_a_noisy_suite_is_judged_as_a_whole(history):
    rng = random.Random(4)
    rates = {f"task_{n}": rng.betavariate(0.7, 0.7) for n in range(80)}
    history.ingest(story(noisy(rng, rates, 4), variant="old").drop("commit_sha"))
    clean = [history.gate(current=one_run(noisy(rng, rates, 1), variant="old")) for _ in range(10)]
    assert sum(report.exit_code for report in clean) <= 1
    worse = one_run(noisy(rng, {name: rate + 0.35 for name, rate in rates.items()}, 1), variant="new")
    report = history.gate(current=worse, base_variant="old")
    (series,) = report.history
    assert (report.exit_code, series["noisy"], series["run_is_worse"]) == (1, True, True)
    assert 0 < series["drop_low"] < series["drop"] < series["drop_high"]
    assert 0.05 < series["detectable_drop"] < 0.25
    with pytest.raises(CiintelError, match="--base-variant"):
        history.gate(current=worse)


def test_a_short_history_blocks_every_new_failure_and_promises_no_rate(history):
    history.ingest(story({"a": "PP", "b": "PP"}))
    report = history.gate(current=one_run({"a": "F", "b": "P"}))
    assert (report.exit_code, "not yet promised" in report.warnings[0]) == (1, True)


@pytest.mark.parametrize(("failures", "code"), [(1, 0), (8, 1)])
def test_a_known_flake_blocks_when_it_fails_far_too_many_attempts(history, failures, code):
    history.ingest(story(PAST))
    attempts = pl.DataFrame({"name": "flake", "status": ["failed"] * failures})
    assert (
        history.gate(current=pl.concat([one_run(GREEN | {"flake": "-"}), attempts], how="diagonal")).exit_code == code
    )


def test_history_ends_at_the_fork_point(history, repo):
    main = [repo.commit({"a": str(n)}) for n in range(6)]
    for commit, letter in zip(main, "PPPFFF", strict=True):
        history.ingest(junit("r.xml", {"a": letter, "b": "P"}), commit=commit, branch="main")
    for fork, code in ((main[2], 1), (main[5], 0)):
        repo.git("checkout", "--quiet", "-b", f"topic-{code}", fork)
        repo.git("commit", "--quiet", "--allow-empty", "--message", "change")
        report = history.gate(current=junit("r.xml", {"a": "F", "b": "P"}))
        assert (report.exit_code, report.history[0]["fork_point"], report.history[0]["last_commit"]) == (
            code,
            fork,
            fork,
        )
    assert history.gate(current="r.xml", base=main[1]).exit_code == 1
    with pytest.raises(CiintelError, match="--base nowhere"):
        history.gate(current="r.xml", base="nowhere")


def test_a_run_json_places_a_run_without_the_repository(history):
    history.ingest(story("PPPFFF", classname="shop.Cart"), graph(6))
    write("pr/run.json", {"commit_sha": sha(99), "branch": "main", "pull_request": 5, "fork_point": sha(3), "run": "x"})
    assert history.gate(current=junit("pr/r.xml", {"test_a": "F"}).parent).exit_code == 1


def test_a_branch_sees_every_run_of_its_fork_point_whatever_the_clocks_say(history):
    history.ingest(story("PPPPPF"), graph(6))
    assert history.gate(current=story("F", branch="topic", commit_sha=sha(6))).exit_code == 0


def test_a_run_is_never_judged_against_itself_or_another_try_of_its_commit(history):
    history.ingest(story("PPPPP", classname="shop.Cart"), graph(6))
    report = junit("r.xml", {"test_a": "F"})
    history.ingest(report, commit=sha(6), run="first"), history.ingest(report, commit=sha(6), run="second")
    assert history.gate(current="second").exit_code == 1
    assert history.gate(current=report, commit=sha(6)).exit_code == 1


def test_a_stored_file_is_left_out_of_its_own_history(history):
    for day, letter in enumerate("PPPF", 1):
        history.ingest(waza("r.json", {"a": letter}, timestamp=f"2026-01-0{day}T00:00:00Z"))
    report = history.gate(current="r.json")
    assert (report.exit_code, report.history[0]["runs"]) == (1, 3)


def test_a_report_with_no_time_is_not_placed_at_an_old_run_with_the_same_bytes(history):
    for number, letter in enumerate("PFPPFPPPPP", 1):
        history.ingest(junit("r.xml", {"a": letter}), run=f"r{number}", commit=sha(number))
    assert history.gate(current=junit("r.xml", {"a": "F"})).history[0]["last_run"] == "r10"


def test_no_usable_history_is_exit_3_with_a_remedy(history, cli):
    junit("r.xml", {"a": "P"})
    assert "ingest" in cli("gate", "--current", "r.xml").err
    history.ingest("r.xml")
    ran = cli("gate", "--current", "r.xml")
    assert (ran.code, "--baseline" in ran.err) == (3, True)


def test_a_missing_shard_cannot_be_told_but_a_rerun_of_one_can(history):
    one, two = crowd("P", 10, "one"), crowd("P", 10, "two")
    history.ingest(story(dict.fromkeys(one | two, "PPPPP"), classname="shop.Cart"))
    for folder, tests, attempt in (("1", one | {"one_0": "F"}, 1), ("2", two, 1), ("1-again", one, 2)):
        (
            write(f"{folder}/run.json", {"run": "7", "branch": "topic", "attempt": attempt}),
            junit(f"{folder}/r.xml", tests),
        )
    assert history.gate(current="2").outcome == "inconclusive"
    assert history.gate(current="2", golden=["one_1"]).exit_code == 3
    assert history.gate(current=junit("skips.xml", two | crowd("S", 10, "one"))).exit_code == 3
    assert history.gate(current="2", on_removed_tasks="allow").exit_code == 0
    history.ingest("1", "2")
    assert (history.gate(current="2").exit_code, history.gate(current="1-again").exit_code) == (1, 0)


def test_markdown_stays_short_with_5000_failures(history, cli):
    history.ingest(story(crowd("PP", 5000, "x" * 200)))
    one_run(crowd("F", 5000, "x" * 200), message="y" * 2000).write_parquet("red.parquet")
    ran = cli("gate", "--current", "red.parquet", "-f", "markdown")
    assert (ran.code, len(ran.out) < 20_000, "And 4,980 more" in ran.out) == (1, True, True)
