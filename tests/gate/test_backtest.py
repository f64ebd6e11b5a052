import polars as pl
from stories import at, crowd, on_variants, story, write

PAST = {
    "flake": at(16, t=[3, 6, 9]),
    "breaks": at(16, n=range(11, 14)),
    "hides": at(16, T=[1], t=range(7, 16)).replace("t", "P", 1),
} | crowd("P" * 16, 20)


def test_each_build_is_judged_by_those_before_it_and_then_by_hindsight(history, cli):
    history.ingest(story(PAST))
    results = dict(history.backtest().filter(pl.col("result") != "passed").select("run", "result").rows())
    assert results == {"run-4": "false alarm", "run-7": "false alarm", "run-9": "missed", "run-12": "caught"}
    (summary,) = cli("backtest", "--summary", "-f", "json").json
    assert summary == {"suite": "default", "builds": 15, "blocked": 3, "caught": 1, "false_alarms": 2} | {
        "in_incidents": 0,
        "missed": 1,
        "could_not_tell": 0,
        "false_alarm_rate": 2 / 13,
    }


def test_later_evidence_and_the_present_quarantine_are_told_apart(history):
    past = {"a": at(4, t=[2]), "muted": at(4, n=[3])}
    history.ingest(story(past), story({"a": "TT", "muted": "PP"}, first=10, branch="topic"))
    write("ciintel.toml", "[[quarantine]]\ntest = 'muted'\nreason = 'races'\nexpires = 2999-01-01")
    assert history.backtest().select("run", "blocking_tests").rows() == [("run-4", []), ("run-3", ["a"]), ("run-2", [])]


def test_a_second_build_of_a_commit_stands_for_a_change_on_top_of_the_first(history):
    history.ingest(story({"a": "PPPnnn", "b": "P" * 6}, [1, 2, 3, 4, 4, 5]))
    assert history.backtest(limit=3)["result"].to_list() == ["passed", "passed", "caught"]


def test_a_breakage_that_begins_between_two_builds_of_a_commit_is_caught(history):
    history.ingest(story({"a": "PPPPnnn", "b": "P" * 7}, [1, 2, 3, 4, 4, 5, 6]))
    assert history.backtest(limit=3)["outcome"].to_list() == ["pass", "pass", "regression"]


def test_a_build_is_all_its_variants(history):
    history.ingest(on_variants({"linux": {"a": "PPPP"}, "windows": {"a": "PPP-"}}))
    assert history.backtest(limit=2)["result"].to_list() == ["could not tell", "passed"]
    assert history.backtest(variant="linux", since="2026-03-06")["result"].to_list() == ["passed"]
