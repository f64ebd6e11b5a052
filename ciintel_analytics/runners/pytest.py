"""pytest."""

import os
import random
import re
from collections import ChainMap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ciintel_analytics.model.errors import log
from ciintel_analytics.model.identity import split_node_id
from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.shares import Share
from ciintel_analytics.runners import hooks
from ciintel_analytics.runners.process import execute
from ciintel_analytics.runners.runner import Ending, Job, Named, Runner, SkipList, program_of

_MODULE = re.compile(r"test\w*|\w+_tests?")
_PROGRAMS = ("pytest", "py.test")
_NO_TESTS = 5
_ADVICE = "See its output. If that names ciintel_pytest, let pytest see PYTHONPATH, or add --junitxml={report}"


class _Told(NamedTuple):
    """What the plugin says of a session."""

    never_ran: int = 0
    plugin_failed: bool = False
    measures_coverage: bool = False
    shared_teardowns: Sequence[str] = ()
    """The node ids to which the failed teardown of a class's, module's or session's fixture was charged."""
    files: Sequence[str] = ()


class _Driver:
    def __init__(self, job: Job) -> None:
        self._job, self._first = job, _Told()
        # Parameters that come from a set must have the same ids in a retry.
        self._env = {"PYTHONHASHSEED": os.environ.get("PYTHONHASHSEED") or str(random.randrange(1, 1 << 32))}

    def first(self) -> Ending:
        ending, self._first = self._session(self._job.folder, self._job.share, [], {})
        return ending

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        """A few tests would miss a coverage limit, and replace the whole run's figures."""
        charged = [split_node_id(node_id)[:2] for node_id in self._first.shared_teardowns]
        own = [
            test
            for test in failed
            if not any(test.name == name and test.classname.endswith(place) for place, name in charged)
        ]
        if len(own) < len(failed):
            log.warning("The failed teardown of a shared fixture is not retried, as another test may have caused it.")
        if not own:
            return None
        share, env = (
            Share.of_only([test[:2] for test in own], []),
            {"COVERAGE_FILE": str(self._job.scratch / "coverage")},
        )
        return self._session(folder, share, ["--no-cov"] * self._first.measures_coverage, env)[0]

    def _session(
        self, folder: Path, share: Share | None, flags: list[str], env: dict[str, str]
    ) -> tuple[Ending, _Told]:
        scratch, ours = self._job.scratch, str(hooks.PYTHON_PATH)
        flags = ["-p", "ciintel_pytest", f"--junitxml={folder / 'junit.xml'}", *flags]
        flags += ["--maxfail=0"] * self._job.runs_to_end
        command = [word + (os.pathsep + ours) * word.startswith("PYTHONPATH=") for word in self._job.command]
        start = max((at for at, word in enumerate(command) if program_of(word) in _PROGRAMS), default=len(command))
        end = command.index("--", start) if "--" in command[start:] else len(command)
        env = env | self._env | hooks.prepared(scratch, share, files=self._first.files)
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), ours)))
        code = execute([*command[:end], *flags, *command[end:]], env)
        told = _Told(**hooks.told(scratch))
        if code == _NO_TESTS:
            is_others = hooks.taken(scratch) == 0
            return Ending(code, None if is_others else "pytest found no test", is_others), told
        if told.never_ran:
            return Ending(code, f"pytest exited with {code} before {count(told.never_ran, 'test')} had run"), told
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


RUNNER = Runner("pytest", _Driver, _PROGRAMS, _skip, advice=_ADVICE)
