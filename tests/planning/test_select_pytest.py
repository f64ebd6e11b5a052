"""Which pytest tests a change selects, checked against real pytest."""

import subprocess
import sys

import pytest
from gitrepo import Repo, leave_ci

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.planning.edited import select

SOURCE = """\
import abc
import unittest

import pytest

@pytest.fixture
def test_data():
    return "fixture"

def helper():
    return "helper"

@pytest.mark.parametrize(
    "word",
    ["decorator", "b"],
)
def test_words(word):
    assert word

def test_café():
    assert "accent"

class Mixin:
    def test_shared(self):
        assert "mixin"

@pytest.mark.filterwarnings("ignore:class decorator")
class TestOuter(Mixin):
    def test_method(self):
        assert "the method"
        assert "second line"

    class TestInner:
        def test_nested(self):
            def test_local(): pass

class Legacy(Mixin, unittest.TestCase):
    def testOld(self):
        assert "legacy"

class TestWithInit:
    def __init__(self): pass
    def test_never(self): pass

class TestOptedOut:
    __test__ = False
    def test_never(self): pass

class TestAbstract(abc.ABC):
    @abc.abstractmethod
    def make(self): pass
    def test_never(self): pass
"""


@pytest.fixture
def repo(tmp_path, monkeypatch):
    leave_ci(monkeypatch)
    return Repo(tmp_path)


def selected(repo, before, after):
    base = repo.commit(before)
    repo.commit(after)
    return select(repo_root=repo.path, base_sha=base).node_ids


def real_pytest(repo, *args):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *args]
    return subprocess.run(command, cwd=repo.path, capture_output=True, encoding="utf-8", check=True).stdout


def collected(repo):
    return sorted(
        {line.split("[")[0] for line in real_pytest(repo, "--collect-only", "-Wignore").split() if "::" in line}
    )


def test_a_new_file_selects_what_pytest_collects_and_pytest_runs_it(repo):
    ids = selected(repo, {}, {"tests/test_a.py": SOURCE, "tests/util.py": SOURCE, "build/test_b.py": SOURCE})
    assert ids == collected(repo)
    assert "8 passed" in real_pytest(repo, *ids)


@pytest.mark.parametrize(
    ("old", "new", "names"),
    [
        ('"decorator"', '"edited"', ["test_words"]),
        ('"the method"', '"edited"', ["TestOuter::test_method"]),
        ('        assert "second line"\n', "", ["TestOuter::test_method"]),
        ('"mixin"', '"edited"', ["Legacy::test_shared", "TestOuter::test_shared"]),
        ("class decorator", "x", [f"TestOuter::{n}" for n in ("TestInner::test_nested", "test_method", "test_shared")]),
        ("def testOld", "async def testNew", ["Legacy::testNew"]),
        ('def test_café():\n    assert "accent"\n', "", []),
        ('"helper"', '"edited"', []),
        ('"fixture"', '"edited"', []),
    ],
)
def test_an_edit_selects_the_tests_that_it_touches(repo, old, new, names):
    ids = selected(repo, {"test_a.py": SOURCE}, {"test_a.py": SOURCE.replace(old, new)})
    assert ids == [f"test_a.py::{name}" for name in names]


def test_a_renamed_file_selects_its_edit_under_the_new_path(repo):
    after = {"test_a.py": None, "b/b_test.py": SOURCE.replace('"legacy"', '"edited"')}
    assert selected(repo, {"test_a.py": SOURCE}, after) == ["b/b_test.py::Legacy::testOld"]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("pyproject.toml", '[tool.pytest.ini_options]\npython_files = "check_*.py"\npython_functions = ["*_works"]'),
        ("setup.cfg", "[tool:pytest]\npython_files = check_*.py\npython_functions =\n  *_works\n  other"),
        ("pytest.toml", '[pytest]\npython_files = ["check_*.py"]\npython_functions = ["*_works"]'),
    ],
)
def test_the_projects_naming_settings_apply(repo, name, settings):
    source = "def it_works(): pass\ndef test_a(): pass\n"
    ids = selected(repo, {name: settings}, {"t/check_a.py": source, "t/test_a.py": source})
    assert ids == collected(repo) == ["t/check_a.py::it_works"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"test_a.py": "def test_a(:\n"}, "test_a.py does not parse"),
        ({"test_a.py": b"\0"}, "test_a.py does not parse"),
        ({"test_$(a).py": SOURCE}, "unsafe"),
        ({"-p/test_a.py": SOURCE}, "unsafe"),
        ({"test_a.py": SOURCE, "pyproject.toml": "["}, "settings in pyproject.toml"),
    ],
)
def test_what_cannot_be_selected_safely_is_an_error_unless_the_language_is_left_out(repo, files, message):
    with pytest.raises(CiintelError, match=message):
        selected(repo, {}, files)
    assert select(repo_root=repo.path, base_sha="HEAD^", language="go").tests == []
