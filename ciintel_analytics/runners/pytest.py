"""pytest."""

import json
import os
import re
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.shares import Share
from ciintel_analytics.runners import hooks
from ciintel_analytics.runners.process import execute
from ciintel_analytics.runners.runner import Ending, Job, Named, Runner, SkipList, program_of

_MODULE = re.compile(r"test\w*|\w+_tests?")
_PROGRAMS = ("pytest", "py.test")
_NO_TESTS = 5


class _Told(NamedTuple):
    """What the plugin says of a session."""

    never_ran: int = 0
    plugin_failed: bool = False
    measures_coverage: bool = False
    files: Sequence[str] = ()


class _Driver:
    def __init__(self, job: Job) -> None:
        self._job, self._first = job, _Told()

    def first(self) -> Ending:
        ending, self._first = self._session(self._job.folder, self._job.share, [])
        return ending

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        """A few tests would miss a coverage limit, and replace the whole run's figures."""
        share = Share.of_only([test[:2] for test in failed], [])
        ending, _ = self._session(folder, share, ["--no-cov"] * self._first.measures_coverage)
        return ending

    def _session(self, folder: Path, share: Share | None, flags: list[str]) -> tuple[Ending, _Told]:
        command, scratch = list(self._job.command), self._job.scratch
        plugin = hooks.installed("ciintel_pytest.py", scratch, share, {"files": self._first.files})
        (told_in := scratch / "ending.json").unlink(missing_ok=True)
        flags = [
            "-p",
            plugin.stem,
            f"--junitxml={folder / 'junit.xml'}",
            *["--maxfail=0"] * self._job.runs_to_end,
            *flags,
        ]
        start = max((at for at, word in enumerate(command) if program_of(word) in _PROGRAMS), default=len(command))
        end = command.index("--", start) if "--" in command[start:] else len(command)
        paths = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), str(scratch))))
        code = execute([*command[:end], *flags, *command[end:]], {"PYTHONPATH": paths})
        told = _Told(**json.loads(told_in.read_bytes())) if told_in.exists() else _Told()
        if code == _NO_TESTS and hooks.taken(scratch) == 0:
            return Ending(code, had_nothing=True), told
        if told.never_ran and code in (0, 1):
            return Ending(code, f"pytest stopped before {count(told.never_ran, 'test')} had run"), told
        return Ending(code, "a plugin failed pytest, as for a coverage limit" if told.plugin_failed else None), told


def _skip(skipped: Sequence[Named], others: Sequence[Named], paths: Sequence[str]) -> SkipList:
    """--deselect drops every node id that starts with its value."""
    modules = {_dotted(tail): tail for path in paths if path.endswith(".py") for tail in _tails(path)}
    ids = {node_id for test in skipped if (node_id := _node_id(test, modules))}
    rest = "\n" + "\n".join(filter(None, (_node_id(test, modules) for test in others)))
    shared = {node_id for node_id in ids if f"\n{node_id}" in rest}
    return SkipList("".join(f"--deselect={node_id}\n" for node_id in sorted(ids - shared)), shared)


def _tails(path: str) -> list[str]:
    """A path as seen from each folder that pytest's root could be."""
    return ["/".join(path.split("/")[start:]) for start in range(path.count("/") + 1)]


def _dotted(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


def _node_id(test: Named, modules: dict[str, str]) -> str | None:
    """JUnit XML has a dot for each slash, so only the files tell where a path ends and the classes begin."""
    if "\n" in test.name or (test.file and not test.file.endswith(".py")):
        return None
    parts = test.classname.split(".")
    known = ChainMap({_dotted(test.file): test.file} if test.file else {}, modules)
    for end in range(len(parts), 0, -1):
        if path := known.get(".".join(parts[:end])):
            return "::".join([path, *parts[end:], test.name])
    end = next((end for end in range(len(parts), 0, -1) if _MODULE.fullmatch(parts[end - 1])), 0)
    if not end or not all(part[:1].isupper() for part in parts[end:]):
        return None
    guessed = re.sub(r"(?<=[0-9])/(?=[0-9])", ".", "/".join(parts[:end]))
    return "::".join([f"{guessed}.py", *parts[end:], test.name])


RUNNER = Runner("pytest", _Driver, _PROGRAMS, _skip)
