"""The jobs that `init` writes, run step by step."""

import re
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from gitrepo import Repo
from mocks import github as github_mock
from mocks import gitlab as gitlab_mock
from mocks.actions import BRANCH, Actions, shell
from mocks.server import TOKEN
from stories import junit_text

import ciintel_analytics as ci

PROJECT = {
    "test_sum.py": "def test_sum():\n    assert 1\n",
    "test_fetch.py": "import os\n\ndef test_fetch():\n    assert not os.environ.get('NETWORK_DOWN')\n",
    "conftest.py": "import os\n\ndef pytest_sessionfinish(session):\n"
    "    if 'EXIT_WITH' in os.environ:\n"
    "        session.exitstatus = int(os.environ['EXIT_WITH'])\n",
}


@pytest.fixture
def actions(tmp_path, github, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("GITHUB_API_URL", github.url)
    monkeypatch.setenv("GITHUB_REPOSITORY", github_mock.PROJECT)
    actions = Actions(tmp_path)
    actions.work.commit(PROJECT)
    ci.open(repo=actions.work.path).init("github", source="unused", changed_tests=True)
    return actions


def run_tests(actions, build, **keywords):
    return actions.run("tests", "test", build, values={"matrix.runner": "pytest", "matrix.shard": "1"}, **keywords)[:2]


def test_main_is_recorded_and_a_change_is_gated_rerun_and_recorded(actions, github):
    builds = [actions.push({}), actions.push({"README": "more"})]
    assert [run_tests(actions, build)[0] for build in builds] == [0, 0]
    for first, second in zip(*(actions.start("tests", "record", build) for build in builds), strict=True):
        assert (first[0], second[0], "note:" in first[1] + second[1]) == (0, 0, False), first[1] + second[1]

    request = actions.pull_request({"test_sum.py": None, "test_add.py": "def test_add():\n    pass\n"})
    code, output = run_tests(actions, request, NETWORK_DOWN="1")
    assert (code, re.findall("note: .*", output)) == (0, [f"note: Retry {n} of 2: 1 failed test." for n in (1, 2)])
    code, output, _ = actions.run("tests", "gate", request)
    assert (code, "::error title=New failures::test_fetch::test_fetch" in output) == (1, True)
    run_tests(actions, request, attempt=2)
    assert actions.run("tests", "record", request, attempt=2)[0] == 0
    code, output, job = actions.run("tests", "gate", request, attempt=2)
    assert (code, f"History: 2 runs of default on {BRANCH}" in (job / "STEP_SUMMARY").read_text()) == (0, True), output
    assert ["Gate passed" in comment["body"] for comment in github.comments] == [True]

    report = {"r.xml": junit_text({"a": "P"})}
    github.build(
        {"ciintel-reports": report}, "pull_request", owner="stranger", workflow="ciintel-tests", at=datetime.now(UTC)
    )
    code, output, _ = actions.run("history", "keep", builds[1])
    assert (code, actions.work.git("-C", actions.remote, "rev-list", "--count", "test-history")) == (0, "1"), output
    code, output, job = actions.run("report", "report", builds[1])
    assert (code, "2 runs" in (job / "STEP_SUMMARY").read_text()) == (0, True), output
    history = ci.open(job / "workspace/ciintel-history")
    assert sorted(history.runs().select("pull_request", "flaky").rows(), key=str) == [
        ("7", 1),
        ("unknown", 0),
        (None, 0),
        (None, 0),
    ]
    assert (len(list(Path(history.location, "manifests").iterdir())), len(history.sql("FROM commit_files")) > 0) == (
        1,
        True,
    )


def test_a_job_that_fails_for_a_reason_that_its_report_lacks_does_not_pass(actions):
    main = actions.push({})
    assert run_tests(actions, main, NETWORK_DOWN="1")[0] == 1
    assert actions.run("tests", "record", main)[0] == 0
    request = actions.pull_request({"test_sum.py": "def test_sum():\n    assert 2\n"})
    assert run_tests(actions, request, EXIT_WITH="1", NETWORK_DOWN="1")[0] == 1
    code, output, _ = actions.run("tests", "gate", request)
    assert (code, "a plugin failed pytest" in output) == (1, True)
    run_tests(actions, request, attempt=2)
    code, output, _ = actions.run("tests", "gate", request, attempt=3, values={"needs.test.result": "failure"})
    assert (code, "the shard that failed" in output) == (3, True)

    _, _, job = actions.run("changed-tests", "select", request)
    assert "pytest=test_sum.py::test_sum" in (job / "OUTPUT").read_text().splitlines()


def test_gitlab_judges_a_request_by_past_pipelines(tmp_path, gitlab, monkeypatch):
    monkeypatch.delenv("GITLAB_TOKEN")
    project = Repo(tmp_path / "project")
    project.commit(PROJECT)
    ci.open(repo=project.path).init("gitlab", source="unused")
    jobs = yaml.safe_load((project.path / ".gitlab-ci.yml").read_text())
    variables = {"API_V4_URL": f"{gitlab.url}/api/v4", "PROJECT_PATH": gitlab_mock.PROJECT, "JOB_TOKEN": TOKEN}
    variables |= {"DEFAULT_BRANCH": "main", "COMMIT_REF_NAME": "main", "JOB_NAME": "ciintel-test-pytest", "JOB_ID": "1"}

    def run(name, folder, **env):
        script = "\n".join(line for line in jobs[name]["script"] if "pip install" not in line)
        own = {f"CI_{key}": value for key, value in variables.items()} | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        return shell(script, folder, jobs[".ciintel"]["variables"] | own | env)

    pipeline = gitlab.pipeline("main", project.commit())
    gitlab.pipelines[0]["created_at"] = datetime.now(UTC).isoformat()
    main = project.clone(tmp_path / "main").path
    assert run("ciintel-test-pytest", main, CI_PIPELINE_ID=str(pipeline))[0] == 0
    kept = {str(path.relative_to(main)): path.read_text() for path in main.glob("ciintel-reports/*/*.*")}
    gitlab.job(pipeline, "ciintel-test-pytest", kept)

    request = project.clone(tmp_path / "request")
    request.git("switch", "--detach")
    request.commit({"README": "more"})
    variables |= {"PIPELINE_ID": "9", "MERGE_REQUEST_IID": "7", "MERGE_REQUEST_TARGET_BRANCH_NAME": "main"}
    assert run("ciintel-test-pytest", request.path, NETWORK_DOWN="1")[0] == 0
    code, output = run("ciintel-gate", request.path)
    assert (code, "test_fetch" in output, "1 run of default on main" in output) == (1, True, True), output
