"""The eval tools' files, written here in the shape that each tool gives them. All are synthetic."""

import io
import json
import shutil
import zipfile
from pathlib import Path

import polars as pl
import pytest
from stories import errors, outcomes, waza, write

from ciintel_analytics import CiintelError

REPLY = "words that only the model said"


def sample(name, epoch, match="C", rubric=0.9, **more):
    scores = {"match": {"value": match, "answer": "4", "explanation": REPLY}}
    scores["rubric"] = {"value": rubric, "explanation": "too curt"}
    usage = {"m": {"total_tokens": 15, "total_cost": 0.5}, "judge": {"total_tokens": 5}}
    return {"id": name, "epoch": epoch, "scores": scores, "model_usage": usage, "messages": [REPLY], **more}


def inspect(path, samples, commit="abc1234", day=1, **top):
    about = {"created": f"2026-05-0{day}T10:00:00+00:00", "task": "support", "task_id": "t", "model": "m"}
    header = {"version": 2, "status": "success", "eval": about | {"revision": {"commit": commit}}, "plan": {}, **top}
    if str(path).endswith(".json"):
        return write(path, header | {"samples": samples})
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("_journal/start.json", json.dumps({"version": 2, "eval": about}))
        archive.writestr("samples/a_epoch_1.json", "a transcript that is not even JSON")
        archive.writestr("_journal/summaries/1.json", json.dumps(samples))
        if header["status"] != "started":
            archive.writestr("summaries.json", json.dumps(samples))
            archive.writestr("header.json", json.dumps(header))
    return write(path, data.getvalue())


def rows(history, query):
    return history.sql(f"{query} ORDER BY ALL").rows()


@pytest.mark.parametrize("name", ["log.json", "log.eval", "renamed.bin"])
def test_inspect(history, name):
    labels = {"metadata": {"golden": True, "tags": ["billing"], "category": "money"}}
    crashed = sample(7, 2, scores={}, error={"message": "boom"} if "json" in name else "boom")
    history.ingest(inspect(name, [sample("a", 1, **labels), sample("a", 2, "P", 0.3), sample(7, 1), crashed]))
    run = history.runs().select("suite", "variant", "commit_sha", "pass_rate", "tokens", "cost").rows()
    assert run == [("support", "m", "abc1234", 0.5, 80, 2)]
    assert rows(history, "SELECT name, status, golden, score, message FROM results") == [
        ("7", "error", False, 1, "boom"),
        ("a", "failed", True, 0.75, "match: failed"),
    ]
    assert rows(history, "SELECT grader, sum(score) FROM grader_scores GROUP BY 1") == [("match", 2.5), ("rubric", 2.1)]
    assert rows(history, "SELECT name, tag FROM test_tags JOIN tests USING (test_id)") == [
        ("a", "billing"),
        ("a", "money"),
    ]
    assert REPLY.encode() not in Path(history.location).read_bytes()


@pytest.mark.parametrize(
    ("options", "headline", "passed"),
    [
        ({}, None, ["a"]),
        ({}, {"scorer": "rubric", "score": "facts"}, ["b"]),
        ({"scorer": "TONE", "pass_score": 0.4}, None, ["a", "b"]),
        ({"scorer": "rubric.tone", "pass_score": 0.41}, None, ["b"]),
        ({"pass_score": 0.5}, None, ["a", "b"]),
    ],
)
def test_what_passing_means(history, options, headline, passed):
    samples = [sample("a", 1, "C", {"tone": 0.4, "facts": False}), sample("b", 1, "P", {"tone": 1, "facts": True})]
    history.ingest(inspect("l.json", samples, results={"headline": headline}), **options)
    assert sorted(name for name, status in outcomes(history).items() if status == "passed") == passed


@pytest.mark.parametrize(
    ("samples", "options", "says"),
    [
        ([sample("a", 1, 7)], {}, "--pass-score"),
        ([sample("a", 1)], {"scorer": "rubrik"}, "match, rubric"),
        ([sample("a", 1, scores={})], {}, "scorer"),
        ([], {}, "no samples"),
        ([sample("a", 1, [1, 0])], {}, "match gave no sample a score"),
    ],
)
def test_a_log_that_does_not_say_what_passed_is_refused(history, samples, options, says):
    with pytest.raises(CiintelError, match=rf"l\.eval.*{says}"):
        history.ingest(inspect("l.eval", samples), **options)


@pytest.mark.parametrize("value", ["maybe", None, [1], float("nan")])
def test_a_score_that_is_no_number_is_no_pass(history, value):
    history.ingest(inspect("l.json", [sample("a", 1, value), sample("b", 1)]))
    assert outcomes(history) == {"a": "error", "b": "passed"}


@pytest.mark.parametrize("status", ["started", "cancelled"])
def test_an_unfinished_eval_blocks(history, status):
    whole, cut = inspect("1.eval", [sample("a", 1)]), inspect("2.eval", [sample("a", 1)], status=status)
    pairs = ((whole, whole), (whole, cut), (cut, cut))
    assert [history.gate(baseline=before, current=now).exit_code for before, now in pairs] == [0, 1, 1]


def test_a_resumed_or_converted_log_counts_once(history):
    samples = [sample("a", 1), sample("b", 1, "I")]
    logs = inspect("1.eval", samples[:1], status="error"), inspect("2.eval", samples, day=2)
    history.ingest(*logs), history.ingest(inspect("2.json", samples[::-1], day=2))
    assert history.runs().select("trials", "run_errors").rows() == [(2, 0)]


def test_a_damaged_eval_file_is_named(history):
    data = inspect("l.eval", [sample("a", 1)]).read_bytes()
    start = data.index(b"header.json") + 11
    for damaged in (data[:-30], data[:start] + bytes(8) + data[start + 8 :]):
        with pytest.raises(CiintelError, match=r"l\.eval: cannot be read"):
            history.ingest(write("l.eval", damaged))


def test_no_other_scorer_stands_in_for_the_headlines(history):
    with pytest.raises(CiintelError, match="judge gave no sample a score"):
        history.ingest(inspect("l.json", [sample("a", 1)], results={"headline": {"scorer": "judge"}}))


def test_the_index_of_a_log_folder_is_passed_over(history):
    write("logs/logs.json", {"l.json": json.loads(inspect("logs/l.json", [sample("a", 1)]).read_text())})
    assert history.ingest("logs").new_runs == 1


def test_a_stored_run_is_not_silently_kept_under_other_options(history):
    history.ingest(inspect("1.json", [sample("a", 1)], commit=None), scorer="rubric", pass_score=0.8)
    with pytest.raises(CiintelError, match=r"stored with --scorer rubric --pass-score 0\.8.*prune"):
        history.ingest("1.json")
    now = inspect("2.json", [sample("a", 1, rubric=0.91)], commit=None, day=2)
    assert [history.gate(current=now, baseline=baseline).exit_code for baseline in (None, "latest")] == [3, 3]
    write("ciintel.toml", "scorer = 'rubric'\npass_score = 0.8")
    assert history.gate(current=now)


@pytest.mark.parametrize("name", ["0", "z"])
def test_a_stored_run_of_the_same_second_is_history(history, name):
    history.ingest(inspect("1.json", [sample("a", 1)], commit=None), run=name)
    assert history.gate(current=inspect("2.json", [sample("a", 1, "I")], commit=None)).exit_code == 1


def test_a_scorer_outranks_wazas_own_verdict(history):
    history.ingest(waza("r.json", {"a": "PF"}), pass_score=0)
    assert outcomes(history) == {"a": "passed"}


def promptfoo(path, template="Say {{q}}"):
    prompts = [{"label": f"p.txt: {template}", "raw": template}, {"label": "polite", "raw": "Please {{q}}"}]
    cases = [{"description": "both", "vars": {"q": q}} for q in "ab"] + [{"vars": {"q": "c"}}, {"description": "solo"}]

    def row(column, case):
        passed = bool(column)
        parts = [
            {"pass": True, "score": 1, "assertion": {"type": "contains"}},
            {"pass": passed, "score": column, "reason": "rude", "assertion": {"type": "llm-rubric", "metric": "tone"}},
        ]
        graded = {"success": passed, "score": 0.5 + column / 2, "gradingResult": {"componentResults": parts}}
        crashed = {"success": False, "score": 0, "error": "HTTP 500", "failureReason": 2}
        response = {"output": REPLY, "tokenUsage": {"total": 9}, "cached": not column}
        where = {"promptIdx": column, "prompt": prompts[column], "provider": {"id": "echo"}, "testCase": case}
        return where | {"response": response, "cost": 0.25} | (graded if "vars" in case else crashed)

    results = [row(column, case) for case in cases for _ in range(2) for column in (0, 1)]
    return write(path, {"evalId": "e", "results": {"prompts": prompts, "results": results}, "config": {}})


def test_promptfoo(history):
    history.ingest(promptfoo("r.json"))
    assert sorted(history.runs().select("variant", "passed_trials", "trials", "tokens", "cost").rows()) == [
        ("echo / p.txt", 0, 8, 72, None),
        ("echo / polite", 6, 8, 72, 2),
    ]
    assert rows(
        history, "SELECT name, status, score, message FROM results WHERE status <> 'passed' AND cost IS NULL"
    ) == [
        ("both q=a", "failed", 0.5, "tone: rude"),
        ("both q=b", "failed", 0.5, "tone: rude"),
        ("q=c", "failed", 0.5, "tone: rude"),
        ("solo", "error", None, "HTTP 500"),
    ]
    assert history.gate(baseline="r.json", current=promptfoo("edited.json", "Tell me {{q}}")).new_tasks == []
    with pytest.raises(CiintelError, match="all would become 'x'"):
        history.ingest("edited.json", variant="x")


def test_every_variant_of_a_file_gets_the_checkouts_branch(history, repo):
    repo.commit({"a": "1"})
    repo.git("switch", "-c", "topic")
    head = repo.commit({"a": "2"})
    history.ingest(promptfoo("r.json"))
    assert history.runs().select("commit_sha", "branch").rows() == [(head, "topic")] * 2


@pytest.mark.parametrize("wrapped", [False, True])
def test_deepeval(history, wrapped):
    def case(name, success, **metric):
        metrics = [{"name": "Exact", "success": True, "score": 1}, {"name": "Tone", "success": success, **metric}]
        return {"name": name, "actualOutput": REPLY, "success": success, "metricsData": metrics, "tokenCost": 0.5}

    cases = [
        case("a", False, score=0, reason="curt"),
        case("a", True, score=0.5) | {"tags": ["x"], "inputTokenCount": 3},
    ]
    run = {"testCases": cases, "conversationalTestCases": [case("talk", False, error="no key")], "testFailed": 2}
    history.ingest(write("r.json", {"testRunData": run} if wrapped else run))
    assert rows(history, "SELECT name, status, score, tokens, cost, message FROM results") == [
        ("a", "failed", 0.5, None, 0.5, "Tone: curt"),
        ("a #2", "passed", 0.75, 3, 0.5, None),
        ("talk", "error", 1, None, 0.5, "Tone: no key"),
    ]
    assert (rows(history, "SELECT tag FROM test_tags"), errors(history)) == ([("x",)], {})


def test_a_deepeval_metric_that_wants_less_is_turned_round(history):
    metrics = [
        {"name": name, "success": True, "score": score, "threshold": 0.5}
        for name, score in (("Bias", 0.25), ("Fit", 0.5))
    ]
    history.ingest(write("r.json", {"testCases": [{"name": "a", "success": True, "metricsData": metrics}]}))
    assert rows(history, "SELECT grader, score FROM grader_scores") == [("Bias", 0.75), ("Fit", 0.5)]


def terminal_bench(folder, attempts):
    trials = [
        {"trial_name": f"zip.hard.{n}-of-3", "task_id": "zip.hard", "is_resolved": resolved, "failure_mode": mode}
        | {"parser_results": checks, "total_input_tokens": 0}
        for n, resolved, mode, checks in (
            (3, None, "parse_error", None),
            (1, True, "agent_timeout", {"test_a": "passed"}),
            (2, False, "unset", {"test_a": "failed"}),
        )
    ]
    about = {"agent_name": "bot", "model_name": "m", "commit_hash": "unknown", "dataset_name": "core"}
    write(f"{folder}/run_metadata.json", about | {"task_ids": ["zip.hard"], "n_attempts": attempts})
    write(f"{folder}/zip.hard/1/results.json", trials[1])
    return write(f"{folder}/results.json", {"results": trials, "accuracy": 1 / 3}).parent


@pytest.mark.parametrize("packed", [False, True])
def test_terminal_bench(history, packed):
    folder = terminal_bench("run", 3)
    history.ingest(shutil.make_archive("packed", "gztar", folder) if packed else folder)
    run = history.runs().select("suite", "variant", "commit_sha", "pass_rate", "tokens", "run_errors").rows()
    assert run == [("core", "bot / m", None, 1 / 3, None, 0)]
    assert rows(history, "SELECT trial, status, message FROM attempts") == [
        (1, "passed", None),
        (2, "failed", "test_a: failed"),
        (3, "error", "parse_error"),
    ]


def test_a_terminal_bench_run_that_was_killed_has_a_run_error(history):
    history.ingest(terminal_bench("run", 5))
    assert "2 more trials" in errors(history)["an unfinished eval"]


@pytest.mark.parametrize("column", ["Epoch", "repeat"])
def test_a_tables_epochs_are_trials_and_other_columns_are_named(cli, history, column):
    ran = cli("ingest", write("t.csv", f'name,{column},status,Notes,tags\na,1,failed,x,"p, q"\na,2,passed,,\n'))
    assert ("Notes" in ran.err, column in ran.err, history.runs()["pass_rate"][0]) == (True, False, 0.5)
    assert rows(history, "SELECT tag FROM test_tags") == [("p",), ("q",)]


@pytest.mark.parametrize(
    ("options", "rate"), [({}, 1 / 4), ({"pass_score": 0.5}, 2 / 4), ({"scorer": "f1", "pass_score": 5}, 3 / 4)]
)
def test_a_table_of_scores_needs_no_status(history, options, rate):
    write("in/t.csv", "task;score;score_f1\na;0;9\na;1;9\nb;0,5;1\nc;;9\n")
    history.ingest("in", **options)
    assert history.runs()["pass_rate"].to_list() == [rate]


def test_no_row_of_scores_replaces_another_and_words_are_scores(history):
    table = write("t.csv", "name,epoch,score\na,1,I\na,1,C\nb,7,Yes\nb,8,inf\n")
    history.ingest(table)
    assert rows(history, "SELECT trial, status FROM attempts") == [
        (1, "failed"),
        (2, "passed"),
        (7, "passed"),
        (8, "error"),
    ]
    with pytest.raises(CiintelError, match="no column for --scorer typo"):
        history.ingest(table, scorer="typo")


def test_a_pass_score_outranks_a_tables_status_but_no_error(history):
    table = pl.DataFrame(
        {"name": [*"abcd"], "status": ["passed", "failed", "error", "failed"], "score": [1, 9, 9, None]}
    )
    history.ingest(table, pass_score=5)
    assert outcomes(history) == {"a": "failed", "b": "passed", "c": "error", "d": "failed"}
    with pytest.raises(CiintelError, match="from 1 to 9"):
        history.ingest(table.drop("status"))


def test_a_table_without_scores_is_named_once_however_many_runs_it_holds(history, caplog):
    history.ingest(pl.DataFrame({"run": [*"123"], "name": "a", "status": "passed"}), pass_score=0.5)
    assert caplog.text.count("has no scores") == 1
