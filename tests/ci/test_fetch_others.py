import pytest
from mocks.gitlab import PROJECT
from mocks.jenkins import suite
from mocks.server import TOKEN, Reply
from stories import junit, junit_text, outcomes, sha


def report(tests):
    return {"out/junit.xml": junit_text(tests)}


def from_gitlab(history, gitlab, **options):
    return history.fetch("gitlab", PROJECT, api_url=f"{gitlab.url}/api/v4", **options)


def test_gitlabs_retries_requests_children_and_matrix(history, gitlab):
    def jobs(pipeline, letter="P"):
        for system in ("alpine", "debian"):
            gitlab.job(pipeline, f"test: [{system}] 1/2", report({"a": letter if system == "alpine" else "P"}))
            gitlab.job(pipeline, f"test: [{system}] 2/2", report({"b": "P"}))
        gitlab.job(pipeline, "lint")

    jobs(first := gitlab.pipeline(), "F")
    gitlab.job(gitlab.pipeline(commit=sha(first), source="parent_pipeline"), "e2e: [debian]", report({"c": "P"}))
    jobs(gitlab.pipeline("refs/merge-requests/14/merge", source="merge_request_event"))
    jobs(gitlab.pipeline(status="running"))
    gitlab.job(gitlab.pipeline(), "test: [alpine] 1/2", expired=True)
    gitlab.fail("jobs$", Reply({"message": "Retry later"}, 429, {"Retry-After": 0}))
    assert "as expired: 1 artifact" in str(from_gitlab(history, gitlab))
    gitlab.job(first, "test: [alpine] 1/2", report({"a": "P"}))
    assert from_gitlab(history, gitlab).downloads == 1
    assert sorted(history.runs().select("run", "variant", "pull_request", "tests", "failed", "flaky").rows()) == [
        ("7001", "alpine", None, 2, 0, 1),
        ("7001", "debian", None, 3, 0, 0),
        ("7003", "alpine", "14", 2, 0, 0),
        ("7003", "debian", "14", 2, 0, 0),
    ]
    assert history.trend()["period"].to_list() == ["7001"] * 2
    assert TOKEN not in str([request for request, _ in gitlab.blobs.log])


def test_gitlabs_test_report_stands_in_for_files_that_are_only_reports(history, gitlab):
    def cases(**statuses):
        return [
            {"classname": "shop.Cart", "name": n, "status": s, "system_output": "boom"} for n, s in statuses.items()
        ]

    pipeline = gitlab.pipeline()
    gitlab.job(pipeline, "unit 1/2", junit=True)
    gitlab.job(pipeline, "unit 2/2", {"coverage.txt": "90%"}, junit=True)
    gitlab.job(pipeline, "api", report({"d": "~"}), junit=True)
    gitlab.job(pipeline, "e2e", junit=True)
    gitlab.reports[pipeline] = [
        {"name": "unit", "test_cases": cases(a="success", b="failed", c="skipped")},
        {"name": "api", "test_cases": cases(d="success")},
        {"name": "e2e", "test_cases": [], "suite_error": "JUnit XML parsing failed"},
    ]
    from_gitlab(history, gitlab)
    assert outcomes(history) == {"a": "passed", "b": "failed", "c": "skipped", "d": "flaky"}
    assert history.runs().select("variant", "run_errors").rows() == [("", 1)]
    assert len(gitlab.asked("test_report")) == 1


def test_inside_gitlab_the_jobs_own_token_and_project_will_do(history, gitlab, monkeypatch, cli):
    gitlab.job(gitlab.pipeline(), "test", report({"a": "P"}))
    gitlab.job(gitlab.pipeline(), "test", report({"a": "F"}))
    monkeypatch.delenv("GITLAB_TOKEN")
    variables = {"JOB_TOKEN": TOKEN, "PROJECT_PATH": PROJECT, "PROJECT_ID": "42", "DEFAULT_BRANCH": "trunk"}
    for name, value in (variables | {"API_V4_URL": f"{gitlab.url}/api/v4"}).items():
        monkeypatch.setenv(f"CI_{name}", value)
    assert cli("fetch", "gitlab", "--since", "2026-03-02T00:30Z").code == 0
    assert history.trend().select("period", "failed").rows() == [("7002", 1)]


def test_jenkins_pages_statuses_and_retries(history, jenkins, cli):
    statuses = {
        "a": "PASSED",
        "b": "FIXED",
        "c": "FAILED",
        "e": "SKIPPED",
        "f": {"status": "PASSED", "flakyFailures": [{}]},
    }
    statuses["d"] = {"status": "REGRESSION", "errorDetails": "\x1b[31mboom\x00", "rerunFailures": [{}]}
    jenkins.build("/job/team/job/shop", {"suites": [suite(statuses)]})
    for _ in range(101):
        jenkins.build("/job/team/job/shop", None)
    jenkins.build("/job/team/job/shop", {"suites": [suite(statuses)]}, result=None)
    assert cli("fetch", "jenkins", f"{jenkins.url}/ci/job/team/job/shop/").code == 0
    assert history.runs().select("run", "commit_sha", "branch").rows() == [("jenkins-team-shop-1", sha(1), "main")]
    assert outcomes(history) == {
        "a": "passed",
        "b": "passed",
        "c": "failed",
        "d": "failed",
        "e": "skipped",
        "f": "flaky",
    }
    assert history.sql("SELECT message, attempts FROM results WHERE name = 'd'").rows() == [("boom", 2)]
    verdict = history.gate(current=junit("r.xml", dict.fromkeys("abcdef", "P")))
    assert (verdict.exit_code, verdict.to_dict()["new_tasks"]) == (0, [])
    jenkins.log.clear()
    cli("fetch", "jenkins", f"{jenkins.url}/ci/job/team/job/shop")
    assert jenkins.asked("testReport") == []


def test_a_multibranch_project_with_parallel_stages_and_a_matrix_job(history, jenkins):
    legs = [suite({name: "PASSED"}, name, system, "Test") for system in ("linux", "mac") for name in ("unit", "api")]
    for branch, suites in (("main", legs), ("feature%252Fx", legs), ("PR-12", legs[2:3])):
        jenkins.build(f"/job/shop/job/{branch}", {"suites": suites})
    children = [
        {"child": {"url": f"http://ci/job/old/jdk={jdk}/1/"}, "result": {"suites": [suite({"a": "PASSED"})]}}
        for jdk in (17, 21)
    ]
    jenkins.build("/job/old", {"childReports": children})
    history.fetch("jenkins", f"{jenkins.url}/ci/job/shop")
    history.fetch("jenkins", f"{jenkins.url}/ci/job/old", suite="old")
    assert sorted(history.runs(variant="mac").select("branch", "pull_request", "tests").rows()) == [
        ("PR-12", "12", 1),
        ("feature/x", None, 2),
        ("main", None, 2),
    ]
    assert sorted(history.runs(suite="old")["variant"]) == ["17", "21"]


@pytest.mark.parametrize(("password", "code"), [(TOKEN, 0), ("wr0ng-password", 3)])
def test_a_login_in_the_jobs_address_is_used_and_never_shown(history, jenkins, cli, password, code):
    jenkins.build("/job/shop", {"suites": [suite({"a": "PASSED"})]})
    ran = cli("fetch", "jenkins", f"{jenkins.url.replace('//', f'//builder:{password}@')}/ci/job/shop/1/console")
    assert (ran.code, password in ran.out + ran.err) == (code, False)
    assert code or password not in history.sql("FROM download_facts").write_json()


def test_two_executions_in_one_junit_step_are_legs(history, jenkins):
    executions = [suite({"a": status, "b": "PASSED"}) | {"name": "pytest"} for status in ("FAILED", "PASSED")]
    jenkins.build("/job/shop", {"suites": executions})
    history.fetch("jenkins", f"{jenkins.url}/ci/job/shop")
    assert sorted(history.runs().select("tests", "failed", "flaky").rows()) == [(2, 0, 0), (2, 1, 0)]
