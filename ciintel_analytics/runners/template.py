"""Any other runner, through a command in which placeholders say where its reports and its tests go."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.source_files import SourceFiles
from ciintel_analytics.runners.process import execute
from ciintel_analytics.runners.runner import LONGEST_PATTERN, Ending, Job, Named, Runner, program_of

PLACEHOLDER = re.compile(r"(?<!\$)\{(reports?|name|classname|file|pattern|files(?::[^{}]*)?)\}")
_OF_A_TEST = {"name", "classname", "file"}
_ADVICE = "Put {report} into the command where its report goes or, if it wraps a known runner, give --runner"
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell", "cmd")


def is_script(command: Sequence[str], at: int) -> bool:
    """Whether a shell would read this word as its program."""
    follows_c = at > 0 and re.fullmatch(r"-[a-z]*c|/c|-command", command[at - 1].lower())
    return bool(follows_c) and any(program_of(word) in _SHELLS for word in command[:at])


class _Driver:
    def __init__(self, job: Job) -> None:
        self._job = job
        held = [_kinds(word) for word in job.command]
        self._kinds = {kind for kinds in held for kind in kinds}
        if any(kinds - {"report", "reports"} and is_script(job.command, at) for at, kinds in enumerate(held)):
            raise CiintelError(
                "A test's name or file may not stand inside a shell's script, where it would be run. "
                "Pass it as an argument: sh -c 'runner \"$@\"' sh {name}."
            )
        if job.share and "files" not in self._kinds:
            raise CiintelError(
                "To apply a plan, this runner's command needs {files:GLOB} where its test files go, as in "
                "'{files:spec/**/*_spec.rb}'. If it wraps pytest, Jest or Vitest, give --runner."
            )
        self._files = {word: _matches(word) for word, kinds in zip(job.command, held, strict=True) if "files" in kinds}

    def first(self) -> Ending:
        share = self._job.share
        own = {path for paths in self._files.values() for path in paths if not share or share.takes_file(_whole(path))}
        if self._files and not own:
            return Ending(0, had_nothing=True)
        return self._call(self._job.folder, own, [])

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        known = SourceFiles(path for paths in self._files.values() for path in paths)
        holders = [known.holding(test.classname, test.file) or known.named_after(*test[:2]) for test in failed]
        by_name = self._kinds & {*_OF_A_TEST, "pattern"}
        if not by_name and not any(holders):
            why = "its report names none of those files" if self._files else "the command has no placeholder for tests"
            log.warning("Nothing is retried, since %s. Add an argument with {name} or {pattern}.", why)
            return None
        share, every = self._job.share, (path for paths in self._files.values() for path in paths)
        files = {path for paths in holders for path in paths} if all(holders) or not by_name else set(every)
        tests = [test for test in failed if all(map(_is_plain, self._words_for(test)))]
        if by_name and (not tests or sum(len(test.name) for test in tests) > LONGEST_PATTERN):
            log.warning("Nothing is retried, since the names would read as flags, or are too long for a command.")
            return None
        folder.mkdir()
        return self._call(folder, {path for path in files if not share or share.takes_file(_whole(path))}, tests)

    def _words_for(self, test: Named) -> Iterator[str]:
        """The arguments that begin with something of the test's own, and the rest of those that hold it."""
        for word in self._job.command:
            if _kinds(word) & {*_OF_A_TEST, "pattern"}:
                yield _filled(word, _fields(test) | {"pattern": "^" + test.name}).lstrip("" if word[0] == "{" else "-@")

    def _call(self, folder: Path, files: set[str], tests: Sequence[Named]) -> Ending:
        names = "|".join(sorted({pl.escape_regex(test.name) for test in tests}))
        values = {"report": str(folder / "report.xml"), "reports": str(folder), "pattern": f"^({names})$"}
        command: list[str] = []
        for word in self._job.command:
            if word in self._files:
                own = (f"./{path}" if not _is_plain(path) else path for path in self._files[word] if path in files)
                command += [_filled(word, values | {"files": path}) for path in own]
            elif _kinds(word) & _OF_A_TEST:
                command += dict.fromkeys(_filled(word, values | _fields(test)) for test in tests)
            elif tests or "pattern" not in _kinds(word):
                command.append(_filled(word, values))
        return Ending(execute(command, {"REPORTS": str(folder)}))


def _kinds(word: str) -> set[str]:
    return {found.partition(":")[0] for found in PLACEHOLDER.findall(word)}


def _fields(test: Named) -> dict[str, str]:
    return {"classname": test.classname, "name": test.name, "file": test.file or ""}


def _filled(word: str, values: dict[str, str]) -> str:
    return PLACEHOLDER.sub(lambda found: values.get(found[1].partition(":")[0], found[0]), word)


def _is_plain(argument: str) -> bool:
    """A runner would take any other for a flag, or for a file of flags."""
    return not argument.startswith(("-", "@")) and "\0" not in argument


def _whole(path: str) -> str:
    return os.path.abspath(path)


def _matches(word: str) -> list[str]:
    pattern = next(found for found in PLACEHOLDER.findall(word) if found.startswith("files")).partition(":")[2]
    if not pattern:
        raise CiintelError("{files} needs the pattern of the test files, as in '{files:spec/**/*_spec.rb}'.")
    if not (
        paths := sorted(
            path.replace(os.sep, "/") for path in glob.glob(pattern, recursive=True) if os.path.isfile(path)
        )
    ):
        raise CiintelError(f"No file matches {pattern}, from {os.getcwd()}. Correct the pattern in {{files:…}}.")
    return paths


RUNNER = Runner("template", _Driver, failing_codes=range(1, 126), advice=_ADVICE)
