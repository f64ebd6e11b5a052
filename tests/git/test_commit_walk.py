"""Commits and their changed files, from whole, shallow and partial clones."""

import os
from datetime import UTC, datetime

import pytest
from gitrepo import Repo, leave_ci

from ciintel_analytics.git import commits
from ciintel_analytics.git.commits import changed_files, walk
from ciintel_analytics.git.repository import open_repository

TEXT = "".join(f"line {number}\n" for number in range(30))


@pytest.fixture
def repo(tmp_path, monkeypatch):
    leave_ci(monkeypatch)
    return Repo(tmp_path / "repo")


@pytest.fixture
def line(repo):
    """Four commits on the first four days of 2024, oldest first."""
    return [
        repo.commit({"a": "x\n" * day}, f"Day {day}\n\nBody", f"2024-01-0{day}T12:00:00+02:00") for day in range(1, 5)
    ]


def walked(repo, *tips, **options):
    return walk(open_repository(repo.path), tips, **options)["commit_sha"].to_list()


def files(repo, *shas):
    return changed_files(open_repository(repo.path), shas).rows()


def test_a_row_holds_the_whole_commit(repo, line):
    frame = walk(open_repository(repo.path), [line[1]])
    when = datetime(2024, 1, 2, 10, tzinfo=UTC)
    people = ("Test Author", "author@example.com", when, "Test Committer", "committer@example.com", when)
    assert frame.row(0) == (line[1], [line[0]], *people, "Day 2\n\nBody")
    assert frame["parent_shas"].to_list()[1] == []
    assert walk(open_repository(repo.path), []).schema == frame.schema


def test_the_walk_stops_at_known_old_and_absent_commits(repo, line):
    assert walked(repo, "f" * 40, "not a sha", line[1], "HEAD") == line[::-1]
    assert walked(repo, "HEAD", known={line[1]}) == [line[3], line[2]]
    assert walked(repo, "HEAD", line[0], known=set(line[1:])) == [line[0]]
    assert walked(repo, "HEAD", line[0], since=datetime(2024, 1, 3, 10, tzinfo=UTC)) == [line[3], line[2]]


def test_a_malformed_commit_keeps_its_place_in_the_graph(repo, line):
    odd = repo.commit_raw(b"Jos\xe9 <j@example.com> 99999999999999999 +9999", b"\xff\n")
    frame = walk(open_repository(repo.path), [odd])
    assert frame.row(0)[:5] == (odd, [line[3]], "Jos�", "j@example.com", None)
    assert len(frame) == 5


def test_renames_binaries_and_odd_paths(repo):
    root = repo.commit({"old": TEXT, "gone": "1\n2\n"})
    odd = {"tab\tand\nnewline": "a\n", "é": b"\0", os.fsdecode(b"\xe9"): "b\n"}
    change = repo.commit({"old": None, "new": TEXT + "more\n", "gone": None, **odd})
    assert files(repo, repo.commit(), change, "f" * 40, root) == [
        (change, "gone", None, 0, 2),
        (change, "new", "old", 1, 0),
        (change, "tab\tand\nnewline", None, 1, 0),
        (change, "é", None, None, None),
        (change, "\\xe9", None, 1, 0),
        (root, "gone", None, 2, 0),
        (root, "old", None, 30, 0),
    ]


def test_a_merge_is_compared_with_its_first_parent(repo, line):
    repo.git("switch", "-c", "topic", line[0])
    repo.commit({"b": "1\n"})
    repo.git("switch", "main")
    repo.git("merge", "--no-edit", "topic")
    merge = repo.git("rev-parse", "HEAD")
    assert files(repo, merge) == [(merge, "b", None, 1, 0)]
    assert walked(repo, merge) == repo.git("rev-list", "HEAD").split()


def test_batches_keep_their_order_and_report_progress(repo, line, monkeypatch):
    monkeypatch.setattr(commits, "_BATCH", 3)
    reports = []
    frame = changed_files(open_repository(repo.path), line, lambda task, *counts: reports.append(counts))
    assert frame["commit_sha"].to_list() == line
    assert reports == [(3, 4), (4, 4)]


@pytest.mark.parametrize("folder", ["clone", "worktree"])
def test_a_shallow_boundary_has_parents_and_no_files(repo, line, tmp_path, caplog, folder):
    repo.clone(tmp_path / "clone", "--depth=2").git("worktree", "add", tmp_path / "worktree")
    clone = Repo(tmp_path / folder)
    assert walk(open_repository(clone.path), ["HEAD"])["parent_shas"].to_list() == [[line[2]], [line[1]]]
    assert files(clone, line[3], line[2]) == [(line[3], "a", None, 1, 0)]
    assert "--unshallow" in caplog.text
    clone.git("fetch", "--unshallow")
    assert walked(clone, "HEAD", line[1], known=set(line[2:])) == [line[1], line[0]]
    assert files(clone, line[2]) == [(line[2], "a", None, 1, 0)]


@pytest.mark.parametrize("lacking", ["blob:none", "tree:0"])
def test_a_partial_clone_counts_what_it_can_and_fetches_nothing(repo, line, tmp_path, caplog, lacking):
    clone = repo.clone(tmp_path / "clone", f"--filter={lacking}")
    local = clone.commit({"b": "1\n"})
    objects = clone.git("count-objects", "-v")
    uncounted = [(sha, "a", None, None, None) for sha in line] if lacking == "blob:none" else []
    assert files(clone, *line, local) == [*uncounted, (local, "b", None, 1, 0)]
    assert ["--filter" in message for message in caplog.messages] == [True]
    assert clone.git("count-objects", "-v") == objects
