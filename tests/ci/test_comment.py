import pytest
from mocks.github import PROJECT, user
from mocks.server import TOKEN, Reply
from stories import junit


@pytest.fixture
def gate(cli):
    def run(tests, *flags, **options):
        before, after = junit("a.xml", dict.fromkeys(tests, "P")), junit("b.xml", tests, **options)
        return cli("gate", "--baseline", before, "--current", after, "--comment", *flags)

    return run


@pytest.fixture
def request_on_github(github, monkeypatch):
    variables = {"ACTIONS": "true", "REPOSITORY": PROJECT, "API_URL": github.url, "REF": "refs/pull/7/merge"}
    for name, value in variables.items():
        monkeypatch.setenv(f"GITHUB_{name}", value)
    return github


@pytest.fixture
def request_on_gitlab(gitlab, monkeypatch):
    variables = {"PIPELINE_ID": "1", "PROJECT_ID": "42", "API_V4_URL": f"{gitlab.url}/api/v4", "MERGE_REQUEST_IID": "7"}
    for name, value in variables.items():
        monkeypatch.setenv(f"CI_{name}", value)
    return gitlab


@pytest.mark.parametrize("login", [None, "maintainer"])
def test_one_comment_is_kept_up_to_date_and_a_copy_of_its_marker_is_left_alone(request_on_github, gate, cli, login):
    github = request_on_github
    github.login = login
    assert gate({"a": "F"}).code == 1
    copy = github.comments.pop()["body"]
    for _ in range(4):
        github.comment(copy, user("stranger"))
    assert (gate({"a": "F"}).code, gate({"a": "P"}).code, gate({"a": "P"}).code) == (1, 0, 0)
    assert [comment["body"] for comment in github.comments[:-1]] == [copy] * 4
    assert ("Gate passed" in github.comments[-1]["body"], len(github.asked("PATCH"))) == (True, 1)

    assert cli("gate", "--baseline", "a.xml", "--current", "missing.xml", "--comment").code == 3
    assert ("cannot tell" in github.comments[-1]["body"], len(github.comments)) == (True, 5)
    gate({"a": "P"}, "--suite", "other")
    assert len(github.comments) == 6


@pytest.mark.parametrize(
    "reply",
    [
        Reply({"message": "Resource not accessible by integration"}, 403),
        Reply({"message": "Validation Failed"}, 422),
        Reply({}, 429, {"Retry-After": 3000}),
        Reply(b"<html>", 502),
        Reply(b"<html>"),
    ],
    ids=lambda reply: str(reply.status),
)
def test_a_refused_write_is_a_note_and_the_verdict_stands(request_on_github, gate, reply):
    request_on_github.fail("POST", reply, times=9)
    for letter, code in (("P", 0), ("F", 1)):
        ran = gate({"a": letter})
        assert (ran.code, "note: The comment was not written" in ran.err, "Gate" in ran.out) == (code, True, True)
    assert len(request_on_github.asked("POST")) == 2


def test_a_huge_verdict_fits(request_on_github, gate):
    assert gate({f"{'@' * 99}{number}": "F" for number in range(99)}, message="@" * 500).code == 1
    assert len(request_on_github.comments) == 1


def test_gitlab_has_one_note_in_which_no_test_gives_an_order(request_on_gitlab, gate, monkeypatch):
    gitlab = request_on_gitlab
    for _ in range(3):
        gitlab.note("<!-- ciintel-analytics gate", author=9)
    gate({"a": "P"})
    assert gate({"x\n/merge @all": "F"}, message="boom\n/approve").code == 1
    body = gitlab.notes[-1]["body"]
    assert (len(gitlab.notes), "/merge" in body, "\n/" in body, "@all" in body) == (4, True, False, False)
    monkeypatch.delenv("GITLAB_TOKEN")
    monkeypatch.setenv("CI_JOB_TOKEN", TOKEN)
    ran = gate({"a": "P"})
    assert (ran.code, "CI_JOB_TOKEN cannot comment" in ran.err) == (0, True)


def test_outside_a_request_there_is_only_a_note(gate, request_on_github, monkeypatch):
    monkeypatch.setenv("GITHUB_REF", "refs/heads/main")
    assert "not that of a pull request" in gate({"a": "P"}).err
    monkeypatch.delenv("GITHUB_ACTIONS")
    assert ("works only in" in gate({"a": "P"}).err, request_on_github.log) == (True, [])
