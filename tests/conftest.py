import compileall
import gc
import json
import os
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from unittest.mock import patch

import pytest
from gitrepo import Repo, leave_ci
from mocks.github import GitHub
from mocks.gitlab import GitLab
from mocks.jenkins import Jenkins
from mocks.server import TOKEN

import ciintel_analytics as ci
from ciintel_analytics.cli.main import main
from ciintel_analytics.history.place import Place
from ciintel_analytics.store import database


def pytest_sessionstart():
    """Under PYTHONDONTWRITEBYTECODE, each process that a test starts would otherwise compile the package again."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        compileall.compile_dir(ci.__path__[0], quiet=2)


def pytest_collection_finish():
    """Spare the collector its walks over every imported module."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(scope="session", autouse=True)
def _one_thread():
    """On a few rows DuckDB's threads only cost time. The processes that tests start keep the default."""
    with patch.dict(database._SETTINGS, threads=1):
        yield


@pytest.fixture(autouse=True)
def _alone(monkeypatch, tmp_path, tmp_path_factory):
    """Every test runs in an empty folder, outside CI, with an 80-column terminal."""
    leave_ci(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("CIINTEL_CACHE", str(tmp_path_factory.mktemp("cache")))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    outside = ("CIINTEL_DB", "CIINTEL_DEBUG", "NO_COLOR", "GH_", "GL_", "JOB_", "AWS_", "AZURE_", "GOOGLE_")
    for name in [name for name in os.environ if name.startswith(outside)]:
        monkeypatch.delenv(name)


def _served(mock, monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    yield mock
    mock.close()


@pytest.fixture
def github(monkeypatch):
    yield from _served(GitHub(), monkeypatch, GITHUB_TOKEN=TOKEN)


@pytest.fixture
def gitlab(monkeypatch):
    yield from _served(GitLab(), monkeypatch, GITLAB_TOKEN=TOKEN)


@pytest.fixture
def jenkins(monkeypatch):
    yield from _served(Jenkins(), monkeypatch, JENKINS_USER_ID="builder", JENKINS_API_TOKEN=TOKEN)


@pytest.fixture
def history():
    return ci.open()


@contextmanager
def opened_once(history):
    """Let a history answer several questions in one session, as it does for a report. Opening costs more than most."""
    place, opening = history._place, Place.open
    with place.open(place.checkout()) as session:
        run = session.database.run  # `sql` locks the settings, which DuckDB lets it do only once
        session.database.run = lambda sql, *values: run(sql.removesuffix("; SET lock_configuration = true"), *values)
        with patch.object(Place, "open", lambda at, repo: nullcontext(session) if at is place else opening(at, repo)):
            yield history


@pytest.fixture
def repo(tmp_path):
    return Repo(tmp_path)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    return ci.demo(tmp_path_factory.mktemp("demo"))


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        ran = Ran(code, *capsys.readouterr())
        assert "Unexpected" not in ran.err, ran.err
        return ran

    return run


@pytest.fixture
def bare_pytest(monkeypatch):
    """A pytest that a test starts loads none of this environment's plugins, which takes half the time."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    for name in [name for name in os.environ if name.startswith("PYTEST_XDIST")]:
        monkeypatch.delenv(name)
