"""Jest and Vitest. A hook chooses their files, and -t the tests within those."""

import os
import re
import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TextIO

from ciintel_analytics.model.shares import Share
from ciintel_analytics.readers import jest
from ciintel_analytics.readers.report import unnumbered
from ciintel_analytics.readers.source import Source
from ciintel_analytics.runners import hooks
from ciintel_analytics.runners.calls import calls_for
from ciintel_analytics.runners.process import execute, show
from ciintel_analytics.runners.runner import Ending, Job, Named, Runner, SkipList, without, worst

_COLOURS = re.compile(rb"\x1b\[[0-9;]*m")


class _Driver(ABC):
    report: str
    other_failures: re.Pattern[bytes]
    """Beside a failed test, only the output shows these."""
    for_retries: Sequence[str]
    """Flags that keep a retry from replacing the first attempt's coverage and other reports."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._faults: list[str] = []

    @abstractmethod
    def reporting(self, command: Sequence[str], report: Path, is_chosen: bool) -> list[str]:
        """The command with the flags for its report and for the hook."""

    def first(self) -> Ending:
        return self._call(self._job.command, self._job.folder / self.report, self._job.share)

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        titles: defaultdict[str, set[str]] = defaultdict(set)
        wanted: defaultdict[str, set[str]] = defaultdict(set)
        first = self._job.folder / self.report
        for report in jest.read(Source.on_disk(str(first), first.stat().st_size, 0)):
            for file, name in zip(report.classnames, report.names, strict=True):
                titles[file].add(_plain(name))
        for test in failed:
            wanted[test.classname].add(_plain(test.name))
        dropped = ("-t", "--testNamePattern", "--shard", "--reporter")
        command = without(self._job.command, dropped, ("--coverage", "--coverage.enabled"))
        folder.mkdir()
        endings = []
        for number, call in enumerate(calls_for(wanted, titles), 1):
            own = [test for test in failed if test.classname in call.places and _plain(test.name) in call.names]
            flags = [*self.for_retries, f"--testNamePattern=^\\s*(?:{_either(own)})$"]
            share = Share.of_only([], [file.replace("\\", "/") for file in call.places])
            endings.append(self._call(command + flags, folder / f"{number}-{self.report}", share))
        return Ending(
            worst([one.exit_code for one in endings]), next(filter(None, (one.fault for one in endings)), None)
        )

    def _call(self, command: Sequence[str], report: Path, share: Share | None) -> Ending:
        scratch, self._faults = self._job.scratch, []
        env = hooks.prepared(scratch, share, report=str(report), is_retry=report.parent != self._job.folder)
        if self._job.runs_to_end:
            command = [*without(command, (), ("--bail", "-b")), "--bail=0"]
        command = self.reporting(command, report, share is not None)
        env |= {"FORCE_COLOR": "1"} if sys.stdout.isatty() and "NO_COLOR" not in os.environ else {}
        code = execute(command, env, partial(self._watch, sys.stdout), partial(self._watch, sys.stderr))
        if hooks.taken(scratch) == 0 and code in (0, 1):
            report.unlink(missing_ok=True)
            return Ending(code, had_nothing=True)
        faults = [*self._faults, *hooks.told(scratch).get("faults", ())]
        return Ending(code, faults[0] if faults and code else None)

    def _watch(self, stream: TextIO, line: bytes) -> None:
        show(line, stream)
        if self.other_failures.search(plain := _COLOURS.sub(b"", line[:2000])):
            self._faults.append(plain.decode(errors="replace").strip(" \r\n⎯"))


class _Jest(_Driver):
    report, for_retries = "jest.json", ("--coverage=false", "--reporters=default")
    other_failures = re.compile(
        rb"^Jest: .*(?:threshold|Uncovered count|Coverage data)|Got error running globalTeardown"
    )

    def reporting(self, command: Sequence[str], report: Path, is_chosen: bool) -> list[str]:
        flags = ["--watchAll=false", "--json", f"--outputFile={report}", *[f"--filter={hooks.NODE}"] * is_chosen]
        return [*without(command, ("--outputFile",)), *flags]


class _Vitest(_Driver):
    report, for_retries = "vitest.json", ("--coverage.enabled=false",)
    other_failures = re.compile(rb"^ERROR: (?:Coverage for|Uncovered) .*(?:threshold|limit)")

    def reporting(self, command: Sequence[str], report: Path, is_chosen: bool) -> list[str]:
        """The hook comes first, since it tells the other reporters where to write."""
        own = [
            word.partition("=")[2] or after
            for word, after in pairwise([*command, ""])
            if word.partition("=")[0] == "--reporter"
        ]
        reporters = dict.fromkeys([str(hooks.NODE), *(own or ["default"]), "json"])
        return [*without(command, ("--reporter",), ("--run",)), "--run", *(f"--reporter={one}" for one in reporters)]


def _either(tests: Sequence[Named]) -> str:
    """A JavaScript pattern for these titles. Reports put ` > ` between a group and its test, and -t may see a space."""
    patterns = set()
    for test in tests:
        title = unnumbered(test.name)  # the number may be our reader's, for a title that its file repeats
        number = f"(?:{test.name[len(title) :]})?" if title != test.name else ""
        patterns.add(" (?:> )?".join(map(_escaped, title.strip().split(" > "))) + number + r"\s*")
    return "|".join(sorted(patterns))


def _plain(name: str) -> str:
    """Titles that are alike in this form cannot be told apart by -t, which in Jest heeds no letter case."""
    return unnumbered(name).replace(" > ", " ").strip().casefold()


def _escaped(text: str) -> str:
    literal = re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", text)
    return re.sub(r"[\x00-\x1f\x7f\u2028\u2029\ud800-\udfff]", lambda found: f"\\u{ord(found[0]):04x}", literal)


def _skip(skipped: Sequence[Named], others: Sequence[Named], paths: Sequence[str]) -> SkipList:
    """-t goes by title, in every file."""
    titles = {_plain(test.name) for test in others}
    alone = [test for test in skipped if _plain(test.name) not in titles]
    shared = {test.name for test in skipped if _plain(test.name) in titles}
    return SkipList((f"^(?!\\s*(?:{_either(alone)})$)" if alone else "^") + "\n", shared)


JEST = Runner("jest", _Jest, ("jest", "jest.js", "react-scripts"), _skip)
VITEST = Runner("vitest", _Vitest, ("vitest", "vitest.mjs"), _skip)
