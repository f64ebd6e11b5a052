"""Jest and Vitest. A hook chooses their files, and -t the tests within those."""

import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TextIO

from ciintel_analytics.model.shares import Share
from ciintel_analytics.runners import hooks
from ciintel_analytics.runners.process import execute, show
from ciintel_analytics.runners.runner import LONGEST_PATTERN, Ending, Job, Named, Runner, SkipList, without

_COLOURS = re.compile(rb"\x1b\[[0-9;]*m")
_NUMBERED = re.compile(r" #[0-9]+$")
"""Our reader adds this to a title that its file repeats."""


class _Driver:
    report: str
    other_failures: re.Pattern[bytes]
    """Beside a failed test, only the output shows these."""
    no_coverage: str

    def __init__(self, job: Job) -> None:
        self._job = job
        self._faults: list[str] = []

    def flags(self, report: Path, hook: Path | None) -> list[str]:
        raise NotImplementedError

    def first(self) -> Ending:
        return self._call(self._job.command, self._job.folder, self._job.share)

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        names = f"^\\s*(?:{_either(failed)})$"
        command = without(self._job.command, ("-t", "--testNamePattern"), ("--coverage", "--coverage.enabled"))
        command += [self.no_coverage, *[f"--testNamePattern={names}"] * (len(names) <= LONGEST_PATTERN)]
        folder.mkdir()
        return self._call(command, folder, Share.of_only([], [(test.file or "").replace("\\", "/") for test in failed]))

    def _call(self, command: Sequence[str], folder: Path, share: Share | None) -> Ending:
        scratch, self._faults = self._job.scratch, []
        hook = hooks.installed("ciintel-node.cjs", scratch, share)
        command = without(command, ("--outputFile", "--outputFile.json"))
        if self._job.runs_to_end:
            command = [*without(command, (), ("--bail", "-b")), "--bail=0"]
        command += self.flags(folder / self.report, hook if share else None)
        env = {"FORCE_COLOR": "1"} if sys.stdout.isatty() and "NO_COLOR" not in os.environ else {}
        code = execute(command, env, partial(self._watch, sys.stdout), partial(self._watch, sys.stderr))
        if hooks.taken(scratch) == 0 and code in (0, 1):
            (folder / self.report).unlink(missing_ok=True)
            return Ending(code, had_nothing=True)
        return Ending(code, self._faults[0] if self._faults and code else None)

    def _watch(self, stream: TextIO, line: bytes) -> None:
        show(line, stream)
        if self.other_failures.search(plain := _COLOURS.sub(b"", line[:2000])):
            self._faults.append(plain.decode(errors="replace").strip(" \r\n⎯"))


class _Jest(_Driver):
    report, no_coverage = "jest.json", "--coverage=false"
    other_failures = re.compile(
        rb"^Jest: .*(?:threshold|Uncovered count|Coverage data)|Got error running globalTeardown"
    )

    def flags(self, report: Path, hook: Path | None) -> list[str]:
        return ["--watchAll=false", "--json", f"--outputFile={report}", *[f"--filter={hook}"] * bool(hook)]


class _Vitest(_Driver):
    report, no_coverage = "vitest.json", "--coverage.enabled=false"
    other_failures = re.compile(
        rb"^Vitest caught .* unhandled error|^ERROR: (?:Coverage for|Uncovered) .*(?:threshold|limit)"
    )

    def flags(self, report: Path, hook: Path | None) -> list[str]:
        has_own = any(word.startswith("--reporter") for word in self._job.command)
        reporters = [*["default"] * (not has_own), "json", *[hook] * bool(hook)]
        run = ["--run"] * ("--run" not in self._job.command)
        return [*run, *(f"--reporter={one}" for one in reporters), f"--outputFile.json={report}"]


def _either(tests: Sequence[Named]) -> str:
    """A JavaScript pattern for these titles. Reports put ` > ` between a group and its test, and -t may see a space."""
    patterns = set()
    for test in tests:
        title = _NUMBERED.sub("", test.name).strip()
        number = f"(?:{test.name[found.start() :]})?" if (found := _NUMBERED.search(test.name)) else ""
        patterns.add(" (?:> )?".join(map(_escaped, title.split(" > "))) + number + r"\s*")
    return "|".join(sorted(patterns))


def _escaped(text: str) -> str:
    literal = re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", text)
    return re.sub(r"[\x00-\x1f\x7f\u2028\u2029\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", literal)


def _skip(skipped: Sequence[Named], others: Sequence[Named], paths: Sequence[str]) -> SkipList:
    """-t goes by title, in every file, and in Jest whatever the letter case."""

    def plain(test: Named) -> str:
        return _NUMBERED.sub("", test.name).replace(" > ", " ").strip().casefold()

    titles = set(map(plain, others))
    alone = [test for test in skipped if plain(test) not in titles]
    shared = {test.name for test in skipped if plain(test) in titles}
    return SkipList((f"^(?!\\s*(?:{_either(alone)})$)" if alone else "^") + "\n", shared)


JEST = Runner("jest", _Jest, ("jest", "jest.js", "react-scripts"), _skip)
VITEST = Runner("vitest", _Vitest, ("vitest", "vitest.mjs"), _skip)
