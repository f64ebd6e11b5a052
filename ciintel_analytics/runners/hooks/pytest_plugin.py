"""A plugin for the project's own pytest. It deselects other jobs' tests, and tells of failures that JUnit XML lacks."""

from __future__ import annotations

import json
import os
import subprocess
import traceback
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any

import pytest

_SCRATCH = Path(os.environ["CIINTEL_HOOK"])
_SETTINGS = json.loads((_SCRATCH / "hook.json").read_bytes())


class _Untouched(int):
    """An exit status that no other plugin has set."""


class _Seen:
    def __init__(self) -> None:
        self.collected: set[str] = set()
        self.finished: set[str] = set()
        self.failed: list[str] = []
        self.shared_teardowns: list[str] = []
        self.session: pytest.Session | None = None


_seen = _Seen()


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    """A retry need not import the files in which nothing failed."""
    files = _SETTINGS.get("files")
    is_other = files and collection_path.suffix == ".py" and str(collection_path) not in files
    return True if is_other and collection_path.name != "__init__.py" else None


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if _SETTINGS["ask"]:
        asked = {"nodes": [item.nodeid for item in items], "prefix": config.getoption("junitprefix", None)}
        answer = subprocess.run(_SETTINGS["ask"], input=json.dumps(asked).encode(), stdout=subprocess.PIPE, check=True)
        taken = json.loads(answer.stdout)
        config.hook.pytest_deselected(items=[item for index, item in enumerate(items) if not taken[index]])
        items[:] = [item for index, item in enumerate(items) if taken[index]]


def pytest_collection_finish(session: pytest.Session) -> None:
    _seen.collected.update(item.nodeid for item in session.items)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_node_collection_finished(ids: Iterable[str]) -> None:
    _seen.collected.update(ids)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    _seen.failed += [report.nodeid] * report.failed


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
    """A mark on the report reaches xdist's controller."""
    outcome = yield
    if call.when == "teardown" and call.excinfo and _is_of_shared_fixture(call.excinfo.value):
        outcome.get_result().ciintel_shared = True


def _is_of_shared_fixture(error: BaseException) -> bool:
    owners = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
    scopes = (getattr(owner, "scope", None) for owner in owners if type(owner).__name__ == "FixtureDef")
    return any(scope != "function" for scope in scopes) or any(
        map(_is_of_shared_fixture, getattr(error, "exceptions", ()))
    )


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    _seen.finished.update([report.nodeid] * (report.when == "call" or not report.passed))
    _seen.shared_teardowns += [report.nodeid] * hasattr(report, "ciintel_shared")
    _seen.failed += [report.nodeid] * (report.failed and not hasattr(report, "wasxfail"))


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    _seen.session = session
    if session.exitstatus == pytest.ExitCode.TESTS_FAILED:
        session.exitstatus = _Untouched(session.exitstatus)


def pytest_unconfigure(config: pytest.Config) -> None:
    if (session := _seen.session) is None or hasattr(config, "workerinput"):
        return
    files = [config.rootpath / node_id.partition("::")[0] for node_id in _seen.failed]
    is_set = session.exitstatus == pytest.ExitCode.TESTS_FAILED and not isinstance(session.exitstatus, _Untouched)
    ending = {
        "never_ran": len(_seen.collected - _seen.finished),
        "plugin_failed": is_set or session.testsfailed > len(_seen.failed),
        "measures_coverage": config.pluginmanager.hasplugin("_cov"),
        "shared_teardowns": _seen.shared_teardowns,
        "files": list(map(str, files)) if all(file.is_file() for file in files) else [],
    }
    (_SCRATCH / "ending.json").write_text(json.dumps(ending))
