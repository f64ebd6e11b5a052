"""The listings rest on the gate's evidence, and so never contradict it."""

import polars as pl
import pytest
from simulator import Simulation
from stories import at, crowd, junit, on_variants, one_run, sha, story, write


def test_suggestions_mute_only_what_still_flakes_and_is_not_broken(history):
    history.ingest(
        story(
            {
                "flakes": at(34, t=[3, 9, 16, 22, 30]),
                "broken now": at(34, t=[2, 8, 14], n=range(25, 34)),
                "mended": "tP" * 10 + "t" + "P" * 13,
            }
            | crowd("P" * 34, 20)
        )
    )
    assert history.regressions()["name"].to_list() == ["broken now"]
    assert history.quarantine.suggest().select("action", "test").rows() == [("mute", "flakes")]


@pytest.mark.parametrize(("absent", "flaky"), [(19, ["a"]), (20, [])])
def test_a_test_that_has_stopped_running_is_not_flaky_now(history, absent, flaky):
    """This one ran so seldom that 20 runs without it would not show that it has been removed."""
    history.ingest(story({"a": "-" * (20 - absent) + "T-------" * 3 + "T" + "-" * absent, "b": "P" * 45}))
    assert history.flaky()["name"].to_list() == flaky


def test_a_short_streak_of_a_test_that_flakes_on_another_variant_is_no_regression(history):
    linux = {"a": at(50, t=range(1, 50, 6)), "b": "P" * 50}
    history.ingest(on_variants({"linux": linux, "windows": dict.fromkeys("ab", at(50, t=[39, 40]))}))
    assert history.regressions(all=True)["name"].to_list() == ["b"]


def test_tests_that_an_import_error_removes_are_a_regression(history):
    def report(number, broken):
        folder = f"runs/{number}"
        write(f"{folder}/run.json", {"run": str(number), "commit_sha": sha(number), "started_at": f"2026-01-0{number}"})
        junit(f"{folder}/rest.xml", crowd("P", 10), "tests.test_rest")
        junit(
            f"{folder}/cart.xml", *(({"tests.test_cart": "E"}, "") if broken else (crowd("P", 40), "tests.test_cart"))
        )
        return folder

    history.ingest(*(report(number, number > 4) for number in range(1, 8)))
    lost = history.regressions().filter(classname="tests.test_cart")
    assert (len(lost), set(lost["first_bad_commit"])) == (40, {sha(5)})
    assert history.gate(current=report(8, True)).exit_code == 3
    history.ingest(report(9, False))
    assert history.regressions().is_empty()


def test_commits_that_were_force_pushed_away_do_not_count(history, repo):
    main = [repo.commit({".gitignore": ".ciintel", "app": str(n)}) for n in range(8)]
    history.ingest(story({"a": "PPPPnnnn", "b": "P" * 8}, main, branch="main"))
    assert history.regressions()["name"].to_list() == ["a"]
    repo.git("reset", "--quiet", "--hard", main[3])
    history.ingest(story({"a": "P", "b": "P"}, [repo.commit({"app": "again"})], first=9, branch="main"))
    assert history.regressions(all=True).is_empty()
    assert history.gate(current=one_run({"a": "n", "b": "P"}, branch="topic")).failures["evidence"].to_list() == [
        "passed all 5 runs"
    ]


def test_the_gate_calls_flaky_and_broken_just_what_the_listings_do(history, tmp_path):
    simulation = Simulation(7, commits=60, tests=200)
    simulation.load(history, tmp_path)
    red = simulation.pull_request().with_columns(status=pl.lit("failed"), message=pl.lit(None, pl.String))
    labelled = history.gate(current=red).failures

    def keys(rows):
        return set(rows.select("name", "variant").rows())

    assert set() < keys(labelled.filter(label="known flaky")) <= keys(history.flaky())
    assert set() < keys(history.regressions()) <= keys(labelled.filter(label="already broken on the base"))
