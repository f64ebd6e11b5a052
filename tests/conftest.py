import json
from dataclasses import dataclass

import pytest
from gitrepo import Repo, leave_ci

import ciintel_analytics as ci
from ciintel_analytics.cli.main import main


@pytest.fixture(autouse=True)
def _alone(monkeypatch, tmp_path):
    """Every test runs in an empty folder, outside CI, with an 80-column terminal."""
    leave_ci(monkeypatch)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("CIINTEL_DB", "CIINTEL_DEBUG", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def history():
    return ci.open()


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
