"""The range that `select` compares, and what it writes."""

import json

import pytest
from gitrepo import Repo, leave_ci, run_cli

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.selection import SelectedTest, Selection
from ciintel_analytics.planning.edited import select
from ciintel_analytics.render.selection import publish, summary

MATRIX = (
    '{"include":[{"package":".","run_regex":"^(TestB|TestC)(/.*)?$","test_count":"10"},'
    '{"package":"./pkg/x","run_regex":"^(TestA|TestB)(/.*)?$","test_count":"10"}]}'
)


def go(*names):
    return "package p\n" + "".join(f"\nfunc {name}(t *testing.T) {{}}\n" for name in names)


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """On the branch topic, which added tests in both languages, while main moved on."""
    leave_ci(monkeypatch)
    repo = Repo(tmp_path / "repo")
    repo.commit({"a_test.go": go("TestOld")})
    repo.git("branch", "topic")
    repo.commit({"a_test.go": go("TestOld").replace("{}", "{ t.Skip() }")})
    repo.git("switch", "topic")
    repo.commit({"a_test.go": go("TestOld", "TestC", "TestB"), "pkg/x/a_test.go": go("TestB", "TestA")})
    repo.commit({"test_a.py": "def test_a(): pass\n"})
    return repo


@pytest.fixture
def workflow(tmp_path, monkeypatch):
    def start(name, payload):
        (tmp_path / "event").write_text(json.dumps(payload))
        monkeypatch.setenv("GITHUB_EVENT_NAME", name)
        for variable, file in (("EVENT_PATH", "event"), ("OUTPUT", "output"), ("STEP_SUMMARY", "summary")):
            monkeypatch.setenv(f"GITHUB_{variable}", str(tmp_path / file))

    return start


def pull_request(repo):
    base, head = repo.git("rev-parse", "main", "topic").split()
    return {"pull_request": {"base": {"sha": base}, "head": {"sha": head}}}


def test_each_language_has_its_own_output(repo, tmp_path):
    flags = ["--base-sha", "main", "--out-matrix", tmp_path / "out" / "matrix.json", "--out-pytest", "-"]
    done = run_cli("select", "--repo-root", repo.path, *flags, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "test_a.py::test_a\n")
    assert (tmp_path / "out" / "matrix.json").read_text() == MATRIX + "\n"


def test_with_no_flags_the_summary_of_the_branch_is_printed(repo):
    text = run_cli("select", cwd=repo.path / "pkg").stdout
    assert "Selected 5 tests" in text
    assert "### `./pkg/x` (Go)\n\n- `TestA`\n- `TestB`\n" in text
    assert "### `test_a.py` (pytest)\n\n- `test_a`\n" in text


def test_coalesce_and_count(repo):
    selection = select(repo_root=repo.path, base_sha="main", coalesce=True, count=3)
    row = {"package": ". ./pkg/x", "run_regex": "^(TestA|TestB|TestC)(/.*)?$", "test_count": "3"}
    assert selection.matrix == {"include": [row]}
    assert selection.base_sha == repo.git("merge-base", "main", "topic")
    assert select(repo_root=repo.path, base_sha="HEAD", coalesce=True).matrix == {"include": []}


@pytest.mark.parametrize(("limit", "rows"), [(0, 2), (4, 2), (3, 0)])
def test_over_the_limit_the_matrix_is_empty(repo, limit, rows):
    selection = select(repo_root=repo.path, max_selected_tests=limit)
    assert (selection.matrix["selected_test_count"], len(selection.matrix["include"])) == (4, rows)
    assert ("exceeds the limit" in summary(selection)) == (rows == 0)
    assert selection.node_ids == ["test_a.py::test_a"]


@pytest.mark.parametrize("flags", [["--base-sha", "typo"], ["--head-sha", "f" * 40], ["--count", "0"]])
def test_a_bad_flag_is_exit_3_and_no_matrix(repo, flags):
    done = run_cli("select", *flags, "--out-matrix", "matrix.json", cwd=repo.path)
    assert done.returncode == 3
    assert flags[0] in done.stderr
    assert not (repo.path / "matrix.json").exists()


@pytest.mark.parametrize(
    ("options", "remedy"), [(["--depth=1", "--no-single-branch"], "--unshallow"), (["--filter=blob:none"], "--filter")]
)
def test_a_clone_that_lacks_the_base_names_the_remedy(repo, tmp_path, options, remedy):
    clone = repo.clone(tmp_path / "clone", *options)
    with pytest.raises(CiintelError, match=remedy):
        select(repo_root=clone.path, base_sha="main")


def test_no_repository_and_no_commit(tmp_path):
    with pytest.raises(CiintelError, match="--repo-root"):
        select(repo_root=tmp_path)
    with pytest.raises(CiintelError, match="names no commit"):
        select(repo_root=Repo(tmp_path).path)


def test_a_file_name_stays_text_in_the_summary(repo):
    repo.commit({"<img src=x>\n::error::[a](b)/a_test.go": go()})
    text = summary(select(repo_root=repo.path, base_sha="HEAD^"))
    assert "no test in them was edited" in text
    assert text.endswith("\n- &lt;img src=x&gt; ::error::\\[a\\](b)/a_test.go\n")


@pytest.mark.parametrize("checked_out", ["head", "merge"])
def test_github_mode_fetches_history_and_appends_its_outputs(repo, tmp_path, workflow, checked_out):
    workflow("pull_request", pull_request(repo))
    if checked_out == "merge":
        repo.git("switch", "-c", "merge", "main")
        repo.git("merge", "--no-edit", "-X", "theirs", "topic")
    clone = repo.clone(tmp_path / "clone", "--depth=1", "--filter=blob:none")
    (tmp_path / "output").write_text("earlier=1\n")
    done = run_cli("select", "--github-actions", cwd=clone.path)
    assert (done.returncode, done.stderr) == (0, "")
    assert (tmp_path / "output").read_text() == f"earlier=1\nmatrix={MATRIX}\npytest=test_a.py::test_a\n"
    assert "`TestC`" in (tmp_path / "summary").read_text()


@pytest.mark.parametrize(("inputs", "tests"), [(None, 5), ({"base_sha": "main"}, 5), ({"base_sha": "HEAD^"}, 1)])
def test_a_dispatch_defaults_to_the_default_branch(repo, tmp_path, workflow, inputs, tests):
    workflow("workflow_dispatch", {"inputs": inputs, "repository": {"default_branch": "main"}})
    clone = repo.clone(tmp_path / "clone", "--depth=1")
    assert len(select(repo_root=clone.path, github_actions=True).tests) == tests


def test_github_mode_refuses_other_events_checkouts_and_inputs(repo, workflow):
    repo.git("switch", "main")
    for name, payload, message in [
        ("push", {}, "the event is push"),
        ("pull_request", pull_request(repo), "not at the event's head"),
        ("workflow_dispatch", {"inputs": {"base_sha": "--all"}}, "neither a SHA nor a branch"),
    ]:
        workflow(name, payload)
        with pytest.raises(CiintelError, match=message):
            select(repo_root=repo.path, github_actions=True)


def test_githubs_size_limits(tmp_path, workflow, caplog):
    workflow("pull_request", {})
    tests = [SelectedTest("go", f"./p{number}", "TestA") for number in range(10_000)]
    publish(Selection("a" * 40, "b" * 40, 1, tests[:257], ("x" * 500,) * 3000), github_actions=True)
    assert "--coalesce" in caplog.text
    assert (tmp_path / "output").read_text().count("\n") == 1
    assert 900_000 < (tmp_path / "summary").stat().st_size < 2**20
    with pytest.raises(CiintelError, match="--max-selected-tests"):
        publish(Selection("a" * 40, "b" * 40, 1, tests), github_actions=True)


def test_test_files_in_a_language_that_is_not_read_are_named(repo):
    repo.commit({"web/cart.test.ts": "", "web/cart.ts": ""})
    text = summary(select(repo_root=repo.path, base_sha="HEAD~1"))
    assert ("No test file changed" in text, "1 test file changed in a language" in text) == (False, True)
