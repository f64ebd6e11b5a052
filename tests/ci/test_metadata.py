"""The metadata collector against git's own output, in real repositories."""

import json
import os
import subprocess
import sys

import pytest
from gitrepo import Repo, leave_ci, run_cli

from ciintel_analytics.ci.metadata import checkout, metadata
from ciintel_analytics.ci.variables import Build, detect
from ciintel_analytics.git import repository
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers.run_file import described

SHA = "a" * 40
TEXT = "".join(f"line {number}\n" for number in range(30))
DIFFS = {"files_changed": ["--name-only"], "diff_stat": ["--numstat"], "git_diff": [], "git_diff_raw": ["--raw"]}


@pytest.fixture(autouse=True)
def outside_ci(monkeypatch):
    leave_ci(monkeypatch)


@pytest.fixture
def setenv(monkeypatch):
    return lambda **values: [monkeypatch.setenv(name, str(value)) for name, value in values.items()]


@pytest.fixture
def origin(tmp_path):
    origin = Repo(tmp_path / "origin")
    origin.commit({"old.txt": TEXT, "kept.txt": "1\n"})
    origin.git("branch", "release/v2")
    origin.commit({"kept.txt": "2\n"})
    return origin


@pytest.fixture
def clone(origin, tmp_path):
    clone = origin.clone(tmp_path / "clone")
    clone.git("switch", "-c", "feature")
    files = {"old.txt": None, "new.txt": TEXT + "more\n", "café.txt": "é\n", "logo.png": b"\0\1", "kept.txt": "3 \n"}
    clone.commit(files, "Subject\n\nFirst line\nsecond line", date="2024-03-01T10:00:00-03:30")
    return clone


def test_commit_and_diff_fields_equal_gits(clone, origin):
    origin.commit({"later.txt": "not part of the change\n"})
    clone.git("fetch")
    fields = metadata(repo=clone.path)
    placeholders = {"commit_sha": "%H", "parent_shas": "%P", "message": "%B"}
    for role in ("author", "committer"):
        placeholders |= {
            f"{role}_name": f"%{role[0]}n",
            f"{role}_email": f"%{role[0]}e",
            f"{role}_date": f"%{role[0]}I",
        }
    for key, placeholder in placeholders.items():
        assert fields[key] == clone.git("log", "-1", f"--format={placeholder}")
    for key, options in DIFFS.items():
        assert fields[key] == clone.git("diff", *options, "origin/main...HEAD")
    assert "old.txt => new.txt" in fields["diff_stat"]
    assert (fields["branch"], fields["base_branch"], fields["default_branch"]) == ("feature", "origin/main", "main")
    assert fields["fork_point"] == clone.git("rev-parse", "HEAD^")
    assert checkout(clone.path) == {key: value for key, value in fields.items() if key not in DIFFS}


def test_the_base_is_the_first_that_resolves(clone, setenv, caplog):
    def fork(**own):
        return metadata(repo=clone.path, metadata=own)["fork_point"]

    release, main = clone.git("rev-parse", "origin/release/v2", "origin/main").split()
    assert fork(base_branch="release/v2") == fork(base_branch="refs/remotes/origin/release/v2") == release
    assert not caplog.text
    assert fork(base_branch="typo") == main
    assert "typo does not resolve" in caplog.text
    clone.git("remote", "set-head", "origin", "--delete")
    assert checkout(clone.path)["base_branch"] == "origin/main"
    assert "default_branch" not in checkout(clone.path)
    setenv(BUILDKITE_PULL_REQUEST_BASE_BRANCH="release/v2")
    assert checkout(clone.path)["base_branch"] == "origin/release/v2"
    assert fork(base_branch="main") == main


def test_the_remote_can_be_chosen_but_not_empty(clone, setenv):
    clone.git("remote", "rename", "origin", "upstream")
    setenv(BUILDKITE_TEST_ENGINE_REMOTE="upstream")
    assert checkout(clone.path)["base_branch"] == "upstream/main"
    assert "base_branch" not in checkout(clone.path, "origin")
    with pytest.raises(CiintelError, match="may not be empty"):
        metadata(repo=clone.path, remote="")


def test_with_no_remote_only_the_fork_point_uses_the_local_main(origin, caplog):
    main = origin.git("rev-parse", "HEAD")
    origin.git("switch", "-c", "feature")
    head = origin.commit({"a": "a"})
    assert checkout(origin.path)["fork_point"] == main
    assert not caplog.text
    assert not {"base_branch", *DIFFS} & metadata(repo=origin.path).keys()
    assert "base_branch=" in caplog.text
    assert repository.fork_point(repository.open_repository(origin.path), head, None, None) == ("main", main)


def test_a_worktree_with_a_detached_head_takes_its_branch_from_ci(clone, tmp_path, setenv):
    clone.git("worktree", "add", "--detach", tmp_path / "tree")
    (tmp_path / "tree" / "sub").mkdir()
    assert "branch" not in checkout(tmp_path / "tree")
    setenv(BUILDKITE="true", BUILDKITE_BRANCH="from-ci")
    assert metadata(repo=tmp_path / "tree" / "sub") == metadata(repo=clone.path) | {"branch": "from-ci"}


def test_a_worktree_of_a_shallow_clone_finds_its_fork_point(origin, tmp_path):
    origin.clone(tmp_path / "clone", "--depth=1").git("worktree", "add", tmp_path / "tree")
    Repo(tmp_path / "tree").commit({"a": "a"})
    fields = metadata(repo=tmp_path / "tree")
    assert (fields["fork_point"], fields["files_changed"]) == (origin.git("rev-parse", "HEAD"), "a")


def test_no_repository_and_no_commit_give_what_is_known(tmp_path, setenv, caplog):
    assert checkout(tmp_path) == {}
    assert not caplog.text
    assert metadata(repo=Repo(tmp_path / "unborn").path) == {"branch": "main"}
    assert "no commit yet" in caplog.text
    setenv(BUILDKITE="true", BUILDKITE_COMMIT="HEAD")
    assert "commit_sha" not in metadata(repo=tmp_path / "missing")
    setenv(BUILDKITE_COMMIT=SHA)
    assert metadata(repo=tmp_path)["commit_sha"] == SHA
    assert "--repo" in caplog.text


def test_a_repository_that_libgit2_refuses_is_a_warning(origin, caplog):
    origin.git("config", "core.repositoryformatversion", "1")
    origin.git("config", "extensions.refStorage", "unheard-of")
    assert checkout(origin.path) == {}
    assert "Cannot open" in caplog.text


def test_a_blobless_clone_loses_only_the_diffs_and_fetches_nothing(origin, tmp_path, caplog):
    clone = origin.clone(tmp_path / "clone", "--filter=blob:none")
    objects = clone.git("count-objects", "-v")
    fields = metadata(repo=clone.path, metadata={"base_branch": "release/v2"})
    assert fields["files_changed"] == "kept.txt"
    assert "diff_stat" not in fields
    assert "--filter" in caplog.text
    assert clone.git("count-objects", "-v") == objects


def test_without_git_the_commit_and_context_remain(clone, setenv, caplog):
    expected = checkout(clone.path)
    setenv(PATH="")
    assert metadata(repo=clone.path) == expected
    assert "Install it" in caplog.text


def test_configured_programs_do_not_run(clone, tmp_path):
    for setting in ("diff.external", "diff.all.textconv", "core.fsmonitor"):
        clone.git("config", setting, f"touch {tmp_path / 'ran'}; cat")
    (clone.path / ".gitattributes").write_text("* diff=all\n")
    assert "+more" in metadata(repo=clone.path)["git_diff"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("header", "name"),
    [(b"encoding ISO-8859-1\n", '"José"'), (b"", '"Jos�"'), (b"encoding UTF-8\n", '"Jos�"'), (b"encoding no\n", None)],
)
def test_an_author_who_is_not_utf8(origin, header, name):
    sha = origin.commit_raw(b'"Jos\xe9" <j@example.com> 1700000000 +0530', b"message\n", header)
    fields = checkout(origin.path)
    assert (fields["commit_sha"], fields.get("author_name")) == (sha, name)
    assert fields["author_date"] == "2023-11-15T03:43:20+05:30"


@pytest.mark.parametrize("depth", [1, 2])
def test_a_tested_merge_keeps_its_three_commits_apart(origin, tmp_path, setenv, caplog, depth):
    stale_base = origin.git("rev-parse", "HEAD")
    origin.git("switch", "-c", "topic")
    head = origin.commit({"topic.txt": "x\n"})
    origin.git("switch", "-c", "merge", "main")
    tip = origin.commit({"other.txt": "y\n"})
    origin.git("merge", "--no-edit", "topic")
    tested = origin.git("rev-parse", "HEAD")
    clone = origin.clone(tmp_path / "clone", f"--depth={depth}")
    clone.git("switch", "--detach")
    pull = {"number": 7, "head": {"sha": head}, "base": {"sha": stale_base}}
    event = tmp_path / "event.json"
    event.write_text(json.dumps({"pull_request": pull, "repository": {"default_branch": "main"}}))
    setenv(GITHUB_ACTIONS="true", GITHUB_SHA=tested, GITHUB_HEAD_REF="main", GITHUB_BASE_REF="main")
    setenv(GITHUB_EVENT_PATH=event, GITHUB_RUN_ID=42, GITHUB_RUN_ATTEMPT=2, GITHUB_REF="refs/pull/7/merge")
    fields = metadata(repo=clone.path)
    expected = {"commit_sha": tested, "head_sha": head, "base_sha": stale_base, "fork_point": tip}
    expected |= {"parent_shas": f"{tip} {head}", "pull_request": "7", "branch": "main", "run": "42", "attempt": "2"}
    assert fields.items() >= expected.items()
    own = dict(described("", fields).facts.metadata)
    assert own.keys() <= {"base_branch", "base_sha", "pipeline_slug", "build_uuid"}
    assert fields.get("files_changed") == (None if depth == 1 else "topic.txt")
    assert ("fetch-depth" in caplog.text) == (depth == 1)
    event.unlink()
    assert checkout(clone.path).items() >= (expected | {"base_sha": tip}).items()


@pytest.mark.parametrize(
    ("system", "attempt", "variables"),
    [
        ("github", 2, "GITHUB_SHA={} GITHUB_HEAD_REF=topic GITHUB_REF_NAME=7/merge GITHUB_BASE_REF=dev "
         "GITHUB_RUN_ID=9 GITHUB_RUN_ATTEMPT=2"),
        ("buildkite", 2, "BUILDKITE_COMMIT={} BUILDKITE_BRANCH=topic BUILDKITE_PULL_REQUEST_BASE_BRANCH=dev "
         "BUILDKITE_BUILD_ID=9 BUILDKITE_RETRY_COUNT=1 BUILDKITE_PULL_REQUEST=7"),
        ("gitlab", 1, "CI_COMMIT_SHA={} CI_COMMIT_REF_NAME=topic CI_MERGE_REQUEST_TARGET_BRANCH_NAME=dev "
         "CI_PIPELINE_ID=9 CI_MERGE_REQUEST_IID=7"),
        ("azure", 2, "BUILD_SOURCEVERSION={} SYSTEM_PULLREQUEST_SOURCEBRANCH=refs/heads/topic BUILD_BUILDID=9 "
         "BUILD_SOURCEBRANCH=refs/pull/7/merge SYSTEM_PULLREQUEST_TARGETBRANCH=refs/heads/dev SYSTEM_JOBATTEMPT=2"),
        ("circleci", 1, "CIRCLE_SHA1={} CIRCLE_BRANCH=topic CIRCLE_WORKFLOW_ID=9 "
         "CIRCLE_PULL_REQUEST=https://example.com/a/b/pull/7"),
        ("jenkins", 1, "GIT_COMMIT={} CHANGE_BRANCH=topic BRANCH_NAME=PR-7 CHANGE_TARGET=dev BUILD_TAG=9 CHANGE_ID=7"),
    ],
)  # fmt: skip
def test_a_pull_request_on_each_ci_system(setenv, system, attempt, variables):
    assert detect() is None
    setenv(**dict(pair.split("=") for pair in variables.format(SHA).split()))
    build = detect()
    assert (build.system, build.commit, build.branch, build.build) == (system, SHA, "topic", "9")
    assert (build.attempt, build.pull_request) == (attempt, "7")
    assert build.base_branch == (None if system == "circleci" else "dev")


def test_a_branch_build_is_no_pull_request(setenv):
    setenv(BUILDKITE="true", BUILDKITE_PULL_REQUEST="false", BUILDKITE_PULL_REQUEST_BASE_BRANCH="")
    assert detect() == Build("buildkite")


@pytest.mark.parametrize(
    ("address", "url"),
    [
        ("https://user:p@ss@example.com:8443/a/b.git", "https://example.com:8443/a/b"),
        ("https://example.com/a/b/?token=secret", "https://example.com/a/b"),
        ("ssh://git@example.com:2222/a/group/b.git", "https://example.com/a/group/b"),
        ("git@example.com:a/b.git", "https://example.com/a/b"),
        *((local, None) for local in ("/srv/a.git", "../a", "file:///srv/a", "C:\\a", "./a:b")),
    ],
)
def test_the_forge_url_has_no_credentials(tmp_path, address, url):
    Repo(tmp_path).git("remote", "add", "origin", address)
    assert repository.forge_url(repository.open_repository(tmp_path)) == url


def test_tracked_files(tmp_path):
    repo = Repo(tmp_path)
    assert repository.tracked_files(repository.open_repository(tmp_path)) == []
    repo.commit({"a/é.py": "", os.fsdecode(b"b\xe9"): ""})
    assert repository.tracked_files(repository.open_repository(tmp_path)) == ["a/é.py", "b\\xe9"]


def test_the_command_prints_a_run_json_in_which_the_users_pairs_win(clone):
    clone.commit(message="##[error]not a command")
    pairs = ["--metadata", "branch=mine", "--metadata", "team=a=b", "--metadata", "author_email="]
    flags = ["--skip-diffs", "--verbose", "--suite", "api", "--variant", "linux", "--run", "r1"]
    done = run_cli("metadata", *pairs, *flags, cwd=clone.path)
    fields = json.loads(done.stdout)
    assert fields.items() >= {"branch": "mine", "team": "a=b", "suite": "api", "variant": "linux", "run": "r1"}.items()
    assert fields.keys() & {"author_email", *DIFFS} == {"files_changed", "diff_stat"}
    assert fields["message"] == "##[error]not a command"
    assert "##[" not in done.stdout
    assert "origin/HEAD" in done.stderr
    assert run_cli("metadata", "--metadata", "no-value", cwd=clone.path).returncode == 3


def test_the_git_commands_load_no_data_frames():
    modules = ("cli.git", "ci.metadata", "planning.edited", "render.selection")
    code = f"import sys, {', '.join(f'ciintel_analytics.{name}' for name in modules)}; print(*sys.modules)"
    assert not {"polars", "duckdb"} & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


def on_github(tmp_path, setenv, name, event, **variables):
    (tmp_path / "event.json").write_text(json.dumps(event | {"repository": {"id": 1, "default_branch": "main"}}))
    setenv(GITHUB_ACTIONS="true", GITHUB_EVENT_NAME=name, GITHUB_EVENT_PATH=tmp_path / "event.json", **variables)


@pytest.mark.parametrize(
    ("cause", "owner", "is_checked_out", "branch", "pull_request"),
    [
        ("pull_request", 2, True, "main", "unknown"),
        ("push", 2, True, "main", "unknown"),
        ("push", 1, True, "main", None),
        ("push", 1, False, "(unmerged)", None),
    ],
)
def test_code_under_workflow_run_is_mains_only_where_main_pushed_it(
    origin, tmp_path, setenv, cause, owner, is_checked_out, branch, pull_request
):
    main, tested = origin.git("rev-parse", "HEAD"), origin.commit({"a": "a"})
    run = {"id": 5, "event": cause, "head_branch": "main", "head_repository": {"id": owner}, "pull_requests": []}
    run["head_sha"] = tested if is_checked_out else SHA
    on_github(tmp_path, setenv, "workflow_run", {"workflow_run": run}, GITHUB_SHA=main, GITHUB_REF_NAME="main")
    fields = checkout(origin.path)
    assert (fields["commit_sha"], fields["branch"], fields.get("pull_request")) == (tested, branch, pull_request)


def test_a_comment_on_a_pull_request_does_not_test_main(origin, tmp_path, setenv):
    issue = {"number": 7, "pull_request": {"url": "https://example.com/"}}
    on_github(tmp_path, setenv, "issue_comment", {"issue": issue}, GITHUB_REF_NAME="main")
    assert checkout(origin.path)["pull_request"] == "7"


@pytest.mark.parametrize("system", ["github", "buildkite"])
def test_a_merge_queues_entry_forks_from_the_entry_before_it(clone, tmp_path, setenv, system):
    before, _ = clone.commit({"theirs": "x"}), clone.commit({"ours": "x"})
    clone.git("switch", "--detach")
    branch = "gh-readonly-queue/release/v2/pr-7-abcdef"
    if system == "github":
        group = {"merge_group": {"base_ref": "refs/heads/release/v2", "base_sha": before}}
        on_github(tmp_path, setenv, "merge_group", group, GITHUB_REF_NAME=branch)
    else:
        setenv(BUILDKITE_BRANCH=branch, BUILDKITE_MERGE_QUEUE_BASE_BRANCH="release/v2")
        setenv(BUILDKITE_MERGE_QUEUE_BASE_COMMIT=before)
    expected = {"base_branch": "origin/release/v2", "fork_point": before, "pull_request": "7", "files_changed": "ours"}
    assert metadata(repo=clone.path).items() >= expected.items()


def test_reruns_on_gitlab_and_circleci_are_attempts_of_one_build(setenv):
    seen = []
    for workflow, job in (("first", 10), ("second", 14), ("third", 19)):
        setenv(CIRCLE_WORKFLOW_WORKSPACE_ID="first", CIRCLE_WORKFLOW_ID=workflow, CIRCLE_BUILD_NUM=job)
        seen.append((detect().build, detect().attempt))
    assert seen == [("first", 1), ("first", 14), ("first", 19)]
    setenv(CI_PIPELINE_ID=9, CI_JOB_RETRY_COUNT=2)
    assert (detect().build, detect().attempt) == ("9", 3)


def test_a_shallow_shard_is_not_told_to_fetch_more(origin, tmp_path, caplog):
    origin.git("switch", "-c", "topic")
    origin.commit({"a": "a"})
    clone = origin.clone(tmp_path / "clone", "--depth=1")
    clone.git("remote", "set-head", "origin", "--delete")
    assert (metadata(repo=clone.path, skip_diffs=True)["branch"], caplog.text) == ("topic", "")


def test_a_dispatched_job_that_checks_out_other_code_does_not_test_main(origin, tmp_path, setenv):
    asked_for = origin.git("rev-parse", "HEAD")
    origin.commit({"later": "x"})
    clone = origin.clone(tmp_path / "clone")
    on_github(tmp_path, setenv, "repository_dispatch", {}, GITHUB_SHA=asked_for, GITHUB_REF_NAME="main")
    assert checkout(clone.path)["branch"] == "main"
    clone.commit({"unmerged": "x"})
    assert checkout(clone.path)["branch"] == "(unmerged)"
