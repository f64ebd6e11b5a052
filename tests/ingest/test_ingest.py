import io
import json
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from stories import graph, junit, outcomes, sha, story, waza, write

from ciintel_analytics import CiintelError
from ciintel_analytics.ingest import records
from ciintel_analytics.ingest.inputs import Upload
from ciintel_analytics.model.runs import RunFacts


def test_files_together_are_shards_and_loading_again_changes_nothing(history):
    junit("out/1.xml", {"a": "P"}), junit("out/deep/2.xml", {"b": "F"})
    (
        write("out/log.txt", "hello"),
        write("out/coverage.xml", "<coverage><x/></coverage>"),
        write("out/shot.png", b"\x89PNG\0"),
    )
    summary = history.ingest("out")
    assert (summary.new_runs, summary.results, summary.passed_over) == (1, 2, 3)
    for again in ("out", "out/**/*.xml", "out/1.xml"):
        assert history.ingest(again).results == 0
    junit("out/3.xml", {"c": "P"})
    assert history.ingest("out").joined_runs == 1
    assert history.runs()["tests"].to_list() == [3]


def test_the_same_bytes_under_another_commit_or_run_are_another_run(history):
    report = junit("r.xml", {"a": "P"})
    for flags in ({"commit": sha(1)}, {"commit": sha(2)}, {"commit": sha(2), "run": "again"}):
        assert history.ingest(report, **flags).new_runs == 1


def test_files_that_repeat_tests_are_not_shards(history, cli):
    junit("out/linux.xml", {"a": "F"}), junit("out/windows.xml", {"a": "P"})
    ran = cli("ingest", "out")
    assert ran.code == 3
    assert all(word in ran.err for word in ("windows.xml", "--variant", "--suite", "--each"))
    assert not Path(history.location).exists()
    history.ingest("out/linux.xml", run="7")
    with pytest.raises(CiintelError, match="stored run 7"):
        history.ingest("out/windows.xml", run="7")
    assert history.ingest("out", each=True).new_runs == 2


def test_a_test_that_two_shards_share_fails_if_either_fails(history):
    history.ingest(
        junit("1.xml", {"setup": "F", "a": "P", "b": "P"}), junit("2.xml", {"setup": "P", "c": "P", "d": "P"})
    )
    assert outcomes(history)["setup"] == "failed"


def shard(folder, tests, **described):
    write(f"{folder}/run.json", {"run": "7", "commit_sha": sha(1), "suite": "api"} | described)
    return junit(f"{folder}/reports/junit.xml", tests).parents[1]


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_a_rerun_of_one_shard_joins_as_retries(history, order):
    folders = [
        shard("1", {"a": "F", "b": "P"}),
        shard("2", {"c": "F"}),
        shard("1-again", {"a": "P", "b": "P"}, attempt=2),
    ]
    for index in order:
        history.ingest(folders[index])
    assert outcomes(history) == {"a": "flaky", "b": "passed", "c": "failed"}
    assert history.runs().select("run", "tests", "flaky").rows() == [("7", 3, 1)]


def test_a_rerun_lifts_its_own_shards_run_error(history):
    for name, attempt, error in (("a", 1, "<error message='oom'/>"), ("b", 1, "<error message='disk'/>"), ("a", 2, "")):
        history.ingest(
            write("r.xml", f"<testsuite><testcase name='{name}'/>{error}</testsuite>"), run="7", attempt=attempt
        )
    assert history.sql("SELECT message FROM run_errors").rows() == [("disk",)]


def test_run_folders_in_a_zip_with_flags_that_win_and_own_keys(history):
    (
        shard("up/a", {"a": "P"}, variant="linux", team="pay", git_diff="patch text"),
        shard("up/b", {"a": "F"}, variant="mac"),
    )
    with zipfile.ZipFile("up.zip", "w") as archive:
        for path in Path("up").rglob("*.*"):
            archive.write(path, f"../{path}")
    history.ingest("up.zip", branch="topic")
    assert sorted(history.runs().select("variant", "branch", "failed").rows()) == [
        ("linux", "topic", 0),
        ("mac", "topic", 1),
    ]
    assert history.sql("SELECT key, value FROM run_metadata").rows() == [("team", "pay")]


@pytest.mark.parametrize("own", [{"site": "eu"}, {"stated_at": "noon"}, {"suit": "hearts", "suite": "cards"}])
def test_an_own_key_may_resemble_one_of_ours(history, own):
    write("up/run.json", own)
    history.ingest(junit("up/r.xml", {"a": "P"}).parent)
    assert history.sql("SELECT key, value FROM run_metadata").rows() == [next(iter(own.items()))]


@pytest.mark.parametrize(("slip", "meant"), [("siute", "suite"), ("suit", "suite"), ("varant", "variant")])
def test_a_slip_that_would_misfile_the_run_is_refused(history, slip, meant):
    write("up/run.json", {slip: "x"})
    with pytest.raises(CiintelError, match=f"'{slip}' looks like a slip for '{meant}'"):
        history.ingest(junit("up/r.xml", {"a": "P"}).parent)


def test_many_files_read_in_parallel_load_as_they_do_alone(history):
    for number in range(900):
        junit(f"out/{number}.xml", {f"t{number}": "PF~S"[number % 4]}, timestamp="2026-01-01T00:00:00+01:00")
    write("out/notes.txt", "hello")
    assert (history.ingest("out").passed_over, history.ingest("out/1*.xml").results) == (1, 0)
    assert history.runs().select("passed", "failed", "skipped", "flaky").rows() == [(450, 225, 225, 225)]
    write("out/500.xml", "<testsuite>")
    with pytest.raises(CiintelError, match=r"500\.xml.*truncated"):
        history.ingest("out")


def test_an_uploads_source_names_its_run_unless_a_run_json_knows_better(history):
    told = RunFacts(run="from-api", variant="linux", commit_sha=sha(2), attempt=1)
    bare, described = junit("bare/r.xml", {"a": "P"}).parent, shard("described", {"a": "F"})
    history.ingest(Upload(shutil.make_archive("bare", "zip", bare), told), Upload(described, told))
    assert sorted(history.runs().select("run", "variant", "commit_sha", "failed").rows()) == [
        ("7", "linux", sha(1), 1),
        ("from-api", "linux", sha(2), 0),
    ]


def test_runs_whose_rows_are_interleaved_are_stored_whole_a_few_at_a_time(history, monkeypatch):
    monkeypatch.setattr(records, "_CHUNK_ROWS", 4)
    history.ingest(story({"a": "P~FPX", "b": "FP-~P"}))
    rows = history.sql("SELECT status, attempts FROM results JOIN runs USING (run_id) ORDER BY name, run")
    assert " ".join(f"{status[0]}{attempts}" for status, attempts in rows.rows()) == "p1 p2 f1 p1 f3 f1 p1 p2 p1"


def test_each_waza_file_is_a_run(history):
    assert history.ingest(waza("1.json", {"a": "F"}), waza("2.json", {"a": "P"})).new_runs == 2


@pytest.mark.parametrize("damaged", ["<testsuite><testcase", "", "<?xml version", "npm notice\n<testsuite/>"])
def test_a_damaged_report_in_a_folder_stops_the_load_or_with_skip_bad_only_its_run(history, cli, damaged):
    history.ingest(story("P"))
    shard("up/good", {"a": "P"}, run="1"), shard("up/bad-1", {"a": "P"}, run="2")
    write(shard("up/bad-2", {}, run="2") / "reports/junit.xml", damaged)
    ran = cli("ingest", "up")
    assert (ran.code, len(history.runs())) == (3, 1)
    assert "bad-2/reports/junit.xml" in ran.err
    ran = cli("ingest", "up", "--skip-bad")
    assert (ran.code, sorted(history.runs()["run"])) == (0, ["1", "run-1"])
    assert "bad-2/reports/junit.xml" in ran.err


def test_skip_bad_leaves_out_a_run_whose_files_repeat(history):
    shard("up/1", {"a": "F"}, run="1"), shard("up/2", {"a": "P"}, run="1"), shard("up/3", {"a": "~"}, run="2")
    assert len(history.ingest("up", skip_bad=True).skipped) == 1
    assert history.sql("SELECT run, attempts FROM results JOIN runs USING (run_id)").rows() == [("2", 2)]


@pytest.mark.parametrize(
    ("path", "cause"), [("gone.xml", "no such file"), ("empty", "no test report"), ("x.txt", "not a test")]
)
def test_nothing_to_load(cli, path, cause):
    os.mkdir("empty"), write("x.txt", "hello")
    ran = cli("ingest", path)
    assert (ran.code, path in ran.err, cause in ran.err) == (3, True, True)


def test_head_is_attached_with_its_ancestry_to_fresh_reports_only(history, repo, cli):
    first, head = (
        repo.commit({"a": "1"}, date="2026-01-01T00:00:00Z"),
        repo.commit({"a": "2"}, date="2026-01-02T00:00:00Z"),
    )
    assert head[:8] in cli("ingest", junit("new.xml", {"a": "P"})).out
    assert "older than HEAD" in cli("ingest", junit("old.xml", {"a": "P"}, timestamp="2025-01-01T00:00:00Z")).out
    history.ingest(junit("1.xml", {"b": "P"}), junit("2.xml", {"b": "F"}), each=True)
    assert history.sql("SELECT commit_sha, branch FROM runs WHERE commit_sha IS NOT NULL").rows() == [(head, "main")]
    assert set(history.sql("FROM commit_files")["commit_sha"]) == {first, head}
    repo.commit({"a": "3"}, date="2099-01-01T00:00:00Z")
    assert history.ingest("new.xml").new_runs == 0


CHANGES = "SELECT path, old_path, added, deleted FROM run_changes ORDER BY path"


@pytest.mark.parametrize("through", ["run.json", "checkout"])
def test_a_runs_changed_files_are_stored(history, repo, cli, through):
    repo.commit({"old.py": "a\nb\nc\nd\n", "kept.py": "1\n"})
    repo.git("checkout", "--quiet", "-b", "topic")
    repo.commit({"old.py": None, "new é.py": "a\nb\nc\nd\n"})
    repo.commit({"kept.py": "2\n3\n"})
    if through == "run.json":
        write("up/run.json", cli("metadata", "--metadata", "base_branch=main").out)
    history.ingest(junit("up/r.xml", {"a": "P"}).parent)
    assert history.sql(CHANGES).rows() == [("kept.py", None, 2, 1), ("new é.py", "old.py", 0, 0)]


@pytest.mark.parametrize("files", ["a b.py\nc.py", ["a b.py", "c.py"]])
def test_changed_files_may_come_without_counts(history, files):
    history.ingest(shard("up", {"a": "P"}, files_changed=files))
    assert history.sql(CHANGES).rows() == [("a b.py", None, None, None), ("c.py", None, None, None)]


def test_each_shards_name_time_and_exit_code_are_stored(history, caplog):
    shard("up/1", {"a": "F"}, shard="unit", wall_ms=1500.5, exit_code=1)
    shard("up/2", {"a": "P"}, shard="unit", wall_ms=1200, exit_code=0, attempt=2)
    shard("up/3", {"b": "P"}, shard=3, exit_code="killed"), shard("up/4", {"c": "P"}, exit_code=0)
    shard("up/5", {"d": "P"}, exit_code=0), shard("up/6", {}, shard="dead", exit_code=137)
    Path("up/6/reports/junit.xml").unlink()
    history.ingest("up/1")
    history.ingest("up")
    assert history.sql("SELECT * EXCLUDE (run_id) FROM shards ORDER BY ALL").rows() == [
        (1, "3", True, None, None),
        (1, "dead", False, None, 137),
        (1, "unit", True, 1500.5, 1),
        *[(1, None, True, None, 0)] * 2,
        (2, "unit", True, 1200, 0),
    ]
    assert "'killed' is not a plain number" in caplog.text
    assert ("exit_code", "killed") in history.sql("SELECT key, value FROM run_metadata").rows()


def test_each_graders_score_is_stored_by_trial(history):
    history.ingest(junit("r.xml", {"first": "P"}), waza("1.json", {"a": "PF"}), waza("2.json", {"b": "F"}))
    scores = history.sql(
        "SELECT name, trial, grader, score, passed FROM grader_scores JOIN tests USING (test_id) ORDER BY ALL"
    )
    assert scores.rows() == [("a", 1, "judge", 1, True), ("a", 2, "judge", 0, False), ("b", 1, "judge", 0, False)]


def test_the_ci_build_names_the_run(history, monkeypatch):
    for key, value in {
        "ACTIONS": "true",
        "SHA": sha(1),
        "RUN_ID": "42",
        "REF_NAME": "main",
        "RUN_ATTEMPT": "1",
    }.items():
        monkeypatch.setenv(f"GITHUB_{key}", value)
    history.ingest(junit("1.xml", {"a": "F"})), history.ingest(junit("2.xml", {"b": "P"}))
    monkeypatch.setenv("GITHUB_RUN_ATTEMPT", "2")
    assert history.ingest("2.xml").results == 0
    history.ingest(junit("1.xml", {"a": "P"}))
    assert history.runs().select("run", "commit_sha", "tests", "flaky").rows() == [("42", sha(1), 2, 1)]


def test_bktecs_archive_gives_commits_and_renames(history):
    stat = '1\t2\tsrc/{old => new}/a.py\n-\t-\t"caf\\303\\251.png"'
    text = graph(2).read_text().replace('"1\\t0\\tfile2.py"', json.dumps(stat)).encode()
    with tarfile.open("backfill.tar.gz", "w:gz") as archive:
        member = tarfile.TarInfo("dump/commit-metadata.jsonl")
        member.size = len(text)
        archive.addfile(member, io.BytesIO(text))
    assert history.ingest("backfill.tar.gz").commits == 2
    files = history.sql(
        "SELECT path, old_path, added, deleted FROM commit_files WHERE commit_sha = ? ORDER BY 1", [sha(2)]
    )
    assert files.rows() == [("café.png", None, None, None), ("src/new/a.py", "src/old/a.py", 1, 2)]


def test_a_commit_known_only_by_its_parents_is_completed_later(history, repo):
    first, second = repo.commit({"a": "1"}), repo.commit({"a": "2"}, message="second")
    history.ingest(shard("up", {"a": "P"}, commit_sha=second, parent_shas=first), repo=Path.cwd().parent)
    history.backfill()
    assert history.sql("SELECT message FROM commits WHERE commit_sha = ?", [second]).rows() == [("second",)]


def test_backfill_is_incremental_and_takes_the_commits_that_runs_name(history, repo):
    repo.commit({"a": "1\n"}, date="2026-01-01T00:00:00Z")
    repo.commit({"a": None, "b": "1\n"}, date="2026-02-01T00:00:00Z")
    assert history.backfill(since="2026-01-15").commits == 1
    assert history.backfill().commits == 1
    assert history.sql("SELECT path, old_path FROM commit_files ORDER BY 1").rows() == [("a", None), ("b", "a")]
    repo.git("checkout", "--quiet", "-b", "topic")
    aside = repo.commit({"c": "1\n"})
    repo.git("checkout", "--quiet", "main")
    history.ingest(story("P", commit_sha=aside), repo=Path.cwd().parent)
    assert (history.backfill().commits, history.backfill().commits) == (1, 0)


@pytest.mark.parametrize(
    ("flag", "value", "cause"),
    [
        ("--attempt", "0", "counts from 1"),
        ("--metadata", "attempt=abc", "'abc'"),
        ("--metadata", "attempt=", "counts from 1"),
        ("--metadata", "attempt=99999999999999", "up to 999999"),
        ("--started-at", "03/04/2026", "ambiguous"),
        ("--metadata", "started_at=03/04/2026", "ambiguous"),
    ],
)
def test_a_bad_attempt_or_start_is_refused_however_it_is_given(history, cli, flag, value, cause):
    ran = cli("ingest", junit("r.xml", {"a": "P"}), flag, value)
    assert ran.code == 3
    assert cause in ran.err
    assert not Path(history.location).exists()
