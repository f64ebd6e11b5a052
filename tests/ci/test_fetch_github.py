import json
import logging
import os
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from mocks.github import PROJECT
from mocks.server import SIGNATURE, TOKEN, Reply
from stories import START, crowd, junit, junit_text, sha, write

import ciintel_analytics as ci
from ciintel_analytics import CiintelError


def report(tests, **more):
    return {"junit.xml": junit_text(tests), **more}


def fetch(github, db=None, **options):
    return ci.open(db).fetch("github", PROJECT, api_url=github.url, **options)


def runs(*columns, db=None):
    return ci.open(db).sql(f"SELECT {', '.join(columns)} FROM runs ORDER BY started_at, variant").rows()


def downloads(github):
    return Counter(request.path for request in github.blobs.asked("blob"))


@pytest.mark.parametrize("db", ["history.duckdb", "shared/"])
def test_from_nothing_to_a_verdict(github, cli, repo, db):
    repo.git("remote", "add", "origin", f"git@github.com:{PROJECT}.git")
    for flaky, broken in zip("P~PP~PPP", "PPPPPFFF", strict=True):
        github.build({"junit": report({"flaky": flaky, "broken": broken, "steady": "P"})}, commit=repo.commit())
    ran = cli("fetch", "github", "--api-url", github.url, "--db", db)
    assert (ran.code, "Fetched 8 builds with 24 results" in ran.out) == (0, True)
    assert re.search(r"Flaky tests:.*::flaky.*Regressions:.*::broken", ran.out, re.DOTALL)
    assert set(ci.open(db).runs()["ordered_by"]) == {"ancestry"}
    repo.git("switch", "--quiet", "-c", "topic")
    for steady, code in (("P", 0), ("F", 1)):
        assert (
            cli("gate", "--current", junit("r.xml", {"flaky": "P", "broken": "F", "steady": steady}), "--db", db).code
            == code
        )

    github.log.clear()
    assert "Nothing new" in cli("fetch", "github", "--api-url", github.url, "--db", db).out
    assert (github.asked("artifacts"), set(downloads(github).values())) == ([], {1})


def test_only_our_own_pushes_are_the_default_branchs(github):
    github.default_branch = "trunk"
    lie = {"run": "9000001", "commit_sha": sha(1), "branch": "trunk", "default_branch": "trunk", "attempt": 9}
    lie |= {"parent_shas": sha(99), "committer_date": "2030-01-01T00:00:00Z"}
    table = f"name,status,branch,commit_sha,run\na,passed,trunk,{sha(1)},9000001\n"
    github.build({"junit": report({"a": "F"})}, branch="trunk")
    github.build({"junit": report({"a": "P"}, **{"run.json": lie})}, "pull_request", "trunk", owner="stranger")
    github.pull(12, "stranger", "trunk", sha(2))
    github.build({"junit": {"results.csv": table}}, "pull_request", "trunk", owner="unheard")
    github.build({"junit": report({"a": "P"})}, "workflow_run", "trunk")
    github.build({"junit": report({"a": "P"})}, "merge_group", f"gh-readonly-queue/trunk/pr-13-{sha(1)}")
    github.build({"junit": report({"a": "P"})}, "pull_request", "topic")
    github.pull(14, "example", "topic", sha(6))
    github.build({"junit": report({"a": "P"})}, branch="main")
    github.build({"junit": report({"a": "P"})}, branch="trunk", status="in_progress")
    fetch(github)
    assert runs("commit_sha", "pull_request", "fork_point") == [
        (sha(1), None, None),
        (sha(2), "12", None),
        (sha(3), "unknown", None),
        (None, "unknown", None),
        (sha(5), "13", sha(1)),
        (sha(6), "14", None),
        (sha(7), None, None),
    ]
    assert ci.open().trend().select("period", "failed").rows() == [("9000001", 1)]
    assert ci.open().sql("FROM commits").is_empty()


def test_a_pull_requests_unnamed_merge_is_no_second_try_of_its_head(github):
    """The branch passes, and its merge with a broken main fails. That is no flake."""
    for number, letter in enumerate("PPP", 1):
        github.build({"junit": report({"a": letter, "b": "P"})}, commit=sha(number))
    for commit in (sha(8), sha(9)):
        github.build({"junit": report({"a": "P", "b": "P"})}, "push", "topic", commit)
        github.build({"junit": report({"a": "F", "b": "P"})}, "pull_request", "topic", commit)
    assert fetch(github).flaky.is_empty()


def test_reruns_are_attempts_also_when_they_come_after_a_fetch(github):
    id = github.build({"unit": report({"a": "F"}), "api": report({"b": "F"})})
    fetch(github)
    github.rerun(id, {"unit": report({"a": "E"})})
    github.rerun(id, {"unit": report({"a": "P"})})
    fetch(github)
    assert ci.open().sql(
        "SELECT name, list(a.status ORDER BY attempt) FROM attempts a JOIN tests USING (test_id) GROUP BY 1 ORDER BY 1"
    ).rows() == [
        ("a", ["failed", "error", "passed"]),
        ("b", ["failed"]),
    ]
    assert set(downloads(github).values()) == {1}


def test_legs_are_told_from_shards_and_stay_so_where_one_leg_runs_alone(github):
    def artifacts(systems, id):
        halves = {1: crowd("P", 4, "a"), 2: crowd("P", 4, "b")}
        return {f"junit-{system}-{half}-{id}": report(halves[half]) for system in systems for half in halves}

    github.build(artifacts(["ubuntu", "windows"], 9_000_001))
    said = str(fetch(github))
    assert "variant ubuntu: 2 shards, junit-ubuntu-1, junit-ubuntu-2" in said
    github.build(artifacts(["windows"], 9_000_002) | {"junit-windows-3-9000002": report({"c": "P"})})
    fetch(github)
    assert sorted(ci.open().runs().select("run", "variant", "tests").rows()) == [
        ("9000001", "ubuntu", 8),
        ("9000001", "windows", 8),
        ("9000002", "windows", 9),
    ]


def test_legs_inside_one_artifact_and_an_artifact_that_gathers_others(github):
    files = {
        f"{python}/{part}.xml": junit_text({part: letter})
        for python, letter in (("py311", "P"), ("py312", "F"))
        for part in "ab"
    }
    github.build({"tox": files})
    unit, api = junit_text({"unit": "P"}), junit_text({"api": "P"})
    github.build(
        {"unit": {"r.xml": unit}, "api": {"r.xml": api}, "all": {"1.xml": unit, "2.xml": api}}, workflow="other"
    )
    fetch(github)
    assert sorted(ci.open().runs().select("suite", "variant", "tests", "failed").rows()) == [
        ("default", "py311", 2, 0),
        ("default", "py312", 2, 2),
        ("other", "", 2, 0),
    ]


def test_a_run_json_names_the_suite_the_variant_and_what_was_merged(github):
    described = {"suite": "api", "variant": "linux", "commit_sha": sha(50), "exit_code": 1}
    github.build({"x": report({"a": "P"}, **{"run.json": described})}, "pull_request", "topic")
    fetch(github)
    assert runs("suite", "variant", "commit_sha", "head_sha") == [("api", "linux", sha(50), sha(1))]
    assert len(ci.open().sql("FROM run_errors")) == 1


def test_expired_damaged_and_foreign_artifacts_are_passed_over_with_a_note(github, cli):
    files = {
        "good": report({"a": "P"}),
        "bare.xml": junit_text({"b": "P"}).encode(),
        "old": {},
        "gone": {},
        "junk": b"PK junk",
    }
    files |= {
        "cut": {"r.xml": "<testsuite><testcase"},
        "flipped": report({"c": "P"}),
        "wheel": {"a.whl": "x"},
        "ciintel-export.json": b"{}",
        "huge": {},
    }
    github.build(files)
    github.named("old")[0]["expired"] = True
    github.named("huge")[0]["size_in_bytes"] = 1 << 30
    del github.blobs.files[str(github.named("gone")[0]["id"])]
    right = github.blobs.files[flipped := str(github.named("flipped")[0]["id"])]
    github.blobs.files[flipped] = (right[0], right[1][:-1] + b"\x01")
    ran = cli("fetch", "github", PROJECT, "--api-url", github.url)
    said = " ".join(ran.out.split())
    assert (ran.code, ci.open().runs()["tests"].to_list()) == (0, [2])
    for words in (
        "expired: 2 artifacts (gone, old)",
        "unusable: 2 artifacts (cut, junk)",
        "(ciintel-export.json, wheel)",
        "(huge)",
        "(flipped)",
    ):
        assert words in said
    assert (
        "cut of build 9000001: r.xml" in ran.err,
        "checksum" in ran.err,
        os.environ["CIINTEL_CACHE"] in ran.err,
    ) == (True, True, False)

    github.blobs.files[flipped] = right
    assert (fetch(github).downloads, ci.open().runs()["tests"].to_list()) == (1, [3])
    assert fetch(github, again=True).downloads == 4


def test_a_name_that_never_holds_a_report_is_soon_left_alone(github):
    github.page_size = 100
    for _ in range(25):
        github.build({"junit": report({"a": "P"}), "wheel": {"a.whl": "x"}})
    assert (fetch(github).builds, len(downloads(github))) == (25, 35)


def test_filters_and_more_runs_than_one_query_gives(github):
    github.page_size = 100
    for number in range(1100):
        kept = {"junit": report({"a": "P"}), "other": report({"b": "P"})} if number in (0, 5, 6, 1099) else {}
        github.build(kept, workflow="lint" if number == 6 else "ci")
    fetched = fetch(github, since=START + timedelta(hours=1), workflow="ci.yml", artifact="jun*")
    assert (fetched.found_builds, runs("run"), len(downloads(github))) == (1098, [("9000006",), ("9001100",)], 2)
    assert len(github.log) < 40
    assert fetch(github, since=START + timedelta(hours=1), workflow="CI").downloads == 2


@pytest.mark.parametrize(
    ("path", "limit"),
    [
        ("actions/runs$", lambda: Reply({"message": "secondary rate limit"}, 403, {"Retry-After": 1})),
        ("zip", lambda: Reply({}, 429, {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(time.time())})),
    ],
)
def test_a_rate_limit_is_waited_out(github, path, limit):
    github.build({"junit": report({"a": "P"})})
    times = []
    github.faults.insert(0, lambda request: re.search(path, request.path) and times.append(time.time()))
    github.fail(path, limit())
    assert (fetch(github).builds, len(times), times[1] - times[0] >= 1) == (1, 2, True)


def test_a_limit_that_lasts_for_hours_and_a_refused_token_are_errors(github, cli, monkeypatch):
    github.build({"junit": report({"a": "P"})})
    github.fail("zip", Reply({}, 429, {"Retry-After": 9000}))
    with pytest.raises(CiintelError, match="rate limit"):
        fetch(github)
    github.fail("zip", Reply({"message": f"Resource not accessible by {TOKEN}"}, 403))
    ran = cli("fetch", "github", PROJECT, "--api-url", github.url)
    assert (ran.code, "GH_TOKEN" in ran.err, TOKEN in ran.err) == (3, True, False)
    monkeypatch.setenv("GITHUB_TOKEN", f"{TOKEN}\nsecond line")
    ran = cli("fetch", "github", PROJECT, "--api-url", github.url)
    assert (ran.code, "line break" in ran.err, TOKEN in ran.err) == (3, True, False)


def test_a_download_that_fails_asks_for_a_new_address(github):
    github.build({"junit": report({"a": "P"})})
    github.blobs.fail("blob", Reply(b"<Error>expired</Error>", 403))
    github.blobs.fail("blob", Reply(b"PK", 200, {"Content-Length": 500}))
    assert (fetch(github).builds, len(github.asked("zip"))) == (1, 3)


def test_the_token_goes_to_the_api_alone(github, cli, caplog):
    caplog.set_level(logging.INFO)
    github.build({"junit": report({"a": "P"})})
    elsewhere = {"Link": f'<{github.blobs.url}/repos/{PROJECT}/actions/runs?page=1>; rel="next"'}
    github.fail("actions/runs$", Reply({"total_count": 1, "workflow_runs": []}, 200, elsewhere))
    ran = cli("fetch", "github", PROJECT, "--api-url", github.url)
    assert len(github.blobs.log) == len(ci.open().runs()) == 1
    kept = [
        path.read_bytes()
        for folder in (".", os.environ["CIINTEL_CACHE"])
        for path in Path(folder).rglob("*")
        if path.is_file()
    ]
    seen = f"{ran} {caplog.text} {kept}"
    assert ("HTTP Request" in seen, TOKEN in seen + str(github.blobs.log[0][0]), SIGNATURE in seen) == (
        True,
        False,
        False,
    )


@pytest.mark.parametrize(
    ("system", "remote", "sent"),
    [
        ("github", "github.com", True),
        ("github", "git.example.com", False),
        ("gitlab", "gitlab.com", True),
        ("gitlab", "git.example.com", False),
    ],
)
def test_a_remotes_host_gets_no_token_that_was_not_meant_for_it(repo, monkeypatch, system, remote, sent):
    from ciintel_analytics.git.checkout import Checkout
    from ciintel_analytics.history.fetching import provider_of

    repo.git("remote", "add", "origin", f"https://{remote}/{PROJECT}.git")
    for name in ("GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITLAB_TOKEN", "CI_JOB_TOKEN"):
        monkeypatch.setenv(name, TOKEN)
    api = provider_of(system, None, None, Checkout()).api
    assert (api.root.host.removeprefix("api."), TOKEN in str(api._own.headers.raw)) == (remote, sent)


def test_a_kill_part_way_loses_nothing_and_repeats_no_download(github):
    github.page_size = 100
    for number in range(16):
        github.build({"junit": report({"a": "P", f"b{number}": "P"})})
    stuck, freed = threading.Event(), threading.Event()
    github.blobs.faults.append(lambda request: request.path == "/blob/1" and (stuck.set() or freed.wait(30)) and None)
    command = [sys.executable, "-m", "ciintel_analytics", "fetch", "github", PROJECT, "--api-url", github.url]
    with subprocess.Popen(command) as process:
        assert stuck.wait(30)
        while (
            process.poll() is None and len(list(Path(os.environ["CIINTEL_CACHE"]).glob("downloads/*/" + "?" * 16))) < 5
        ):
            time.sleep(0.01)
        process.kill()
    freed.set()
    assert len(runs("run")) == 10
    assert (fetch(github).builds, len(runs("run"))) == (6, 16)
    assert {path for path, times in downloads(github).items() if times > 1} <= {"/blob/1"}


def test_a_build_that_recorded_itself_is_not_downloaded(github, history):
    id = github.build({"junit": report({"a": "P"})})
    write("own/run.json", {"run": id, "commit_sha": sha(1)})
    history.ingest(junit("own/r.xml", {"a": "P"}).parent)
    assert (fetch(github).known_builds, downloads(github), len(history.runs())) == (1, {}, 1)
    history.ingest("own", run=str(github.build({"junit": report({"a": "P"})})))  # another commit's, by that name
    assert fetch(github).builds == 1


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        (["github"], "no remote"),
        (["github", "shop"], "OWNER/REPO"),
        (["github", "example/../x"], "no project's name"),
        (["github", "https://gitlab.com/example/shop"], "is on gitlab.com"),
        (["github", PROJECT, "--api-url", "localhost"], "https://"),
        (["github", "example/other", "--api-url", "URL"], "404"),
        (["github", PROJECT, "--api-url", "URL", "--since", "soon"], "--since"),
        (["jenkins"], "job's address"),
    ],
)
def test_a_mistake_is_named(github, cli, arguments, says):
    ran = cli("fetch", *(github.url if word == "URL" else word for word in arguments))
    assert (ran.code, says in ran.err, Path(".ciintel").exists()) == (3, True, False)


@pytest.mark.skipif(not os.environ.get("OPENAPI_OF_GITHUB"), reason="OPENAPI_OF_GITHUB names no api.github.com.json")
def test_the_mock_and_the_client_keep_to_githubs_description(github, cli, monkeypatch):
    from jsonschema import Draft4Validator

    def nullable(schema):
        return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") is True else schema

    described = json.loads(Path(os.environ["OPENAPI_OF_GITHUB"]).read_bytes(), object_hook=nullable)

    def resolved(thing):
        return (
            described["components"][thing["$ref"].split("/")[2]][thing["$ref"].split("/")[3]]
            if "$ref" in thing
            else thing
        )

    def check(value, holder):
        schema = resolved(holder)["content"]["application/json"]["schema"]
        Draft4Validator({"allOf": [schema], "components": described["components"]}).validate(value)

    id = github.build({"junit": report({"a": "P"}), "gone": {}}, "pull_request", "topic", owner="stranger")
    del github.blobs.files["2"]
    github.pull(7, "stranger", "topic", sha(1))
    github.rerun(id, {})
    github.rerun(id, {})
    fetch(github, since="2020-01-01")
    for _ in range(3):
        github.build({"junit": report({"a": "P"})})
    fetch(github)
    variables = {"ACTIONS": "true", "REPOSITORY": PROJECT, "API_URL": github.url, "REF": "refs/pull/7/merge"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    github.login = "maintainer"
    for letter in "PF":
        cli("gate", "--baseline", junit("a.xml", {"a": "P"}), "--current", junit("b.xml", {"a": letter}), "--comment")

    checked = set()
    for request, reply in github.log:
        paths = [path for path in described["paths"] if re.fullmatch(re.sub(r"{\w+}", r"[^/]+", path), request.path)]
        path = min(
            (path for path in paths if request.method.lower() in described["paths"][path]), key=lambda p: p.count("{")
        )
        operation = described["paths"][path][request.method.lower()]
        assert request.query.keys() <= {resolved(one)["name"] for one in operation.get("parameters", ())}
        if request.body:
            check(request.body, operation["requestBody"])
        if reply.status != 302:
            check(reply.body, operation["responses"][str(reply.status)])
        checked.add(f"{request.method} {path}")
    assert len(checked) == len(github.routes) + 1


@pytest.mark.parametrize(("conclusions", "loaded"), [("PFPFP", 0), ("PPF", 0), ("FFP", 2)])
def test_reports_that_only_failed_builds_upload_make_no_history(github, conclusions, loaded):
    for letter in conclusions:
        failed = letter == "F"
        github.build({"junit": report({"a": "F"})} if failed else {}, conclusion="failure" if failed else "success")
    fetched = fetch(github)
    assert (fetched.builds, "only failed builds" in str(fetched)) == (loaded, not loaded)
    assert fetch(github, again=True).builds == conclusions.count("F") - loaded


def test_a_failed_build_is_loaded_where_passed_ones_have_had_reports(github):
    for conclusion in ("success", "success", "failure"):
        github.build({"junit": report({"a": "P"})}, conclusion=conclusion)
        assert fetch(github).builds == 1


def test_an_edit_on_top_of_main_is_judged_by_mains_own_build(github, repo, history):
    for letter in "PPPFP":
        github.build({"junit": report({"a": letter, "b": "P"})}, commit=repo.commit({"code": letter}))
    fetch(github)
    write("code", "F")
    assert history.gate(current=junit("r.xml", {"a": "F", "b": "P"})).exit_code == 1
