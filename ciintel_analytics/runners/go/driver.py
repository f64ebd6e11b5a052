"""Run `go test` on a job's packages and functions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.shares import Share
from ciintel_analytics.runners.calls import calls_for
from ciintel_analytics.runners.go.command import PROFILES, Command
from ciintel_analytics.runners.go.events import Event, Packages, Screen
from ciintel_analytics.runners.process import execute
from ciintel_analytics.runners.runner import Ending, Job, Named, worst

_FUNCTION = re.compile(r"(?:Test|Fuzz|Example)\w*")
_FILES_AS_PACKAGE = "command-line-arguments"
_Choice = Mapping[str, set[str] | None]
"""For each package, its functions to run. None is all."""


class Driver:
    """Retries go into the same report, where a later execution of a package is a retry."""

    def __init__(self, job: Job) -> None:
        self._job, self._command = job, Command.of(job.command)
        pattern = self._command.flag("run")
        self._pattern = pattern.value if pattern else "."
        self._functions: defaultdict[str, set[str]] = defaultdict(set)
        """All that each package is known to have, whether or not they ran."""
        self._chosen: _Choice = {}
        self._aborted: set[str] = set()

    def first(self) -> Ending:
        if (share := self._job.share) is None:
            return Ending(self._test([(self._command.packages, None)], is_retry=False))
        if "/" in self._pattern:
            raise CiintelError("A plan chooses whole test functions, so -run cannot name a subtest. Use -skip.")
        lines: list[bytes] = []
        if code := execute(self._command.finding(), out=lines.append):
            return Ending(code, f"`go list` exited with {code}")
        self._chosen = self._choice([line.decode().strip() for line in lines], share)
        if not self._chosen:
            return Ending(0, had_nothing=bool(lines))
        return Ending(self._test(self._calls(self._chosen), is_retry=False))

    def again(self, failed: Sequence[Named], folder: Path) -> Ending | None:
        """A whole package runs again where any of its tests may be to blame for a failure, or may not have started."""
        choice: defaultdict[str, set[str]] = defaultdict(set)
        for test in failed:
            choice[test.classname].add(test.name.partition("/")[0])
        whole = {
            package: self._chosen.get(package) for package in (self._aborted | self._seeking_leaks) & choice.keys()
        }
        return Ending(self._test(self._calls({**choice, **whole}), is_retry=True))

    @cached_property
    def _seeking_leaks(self) -> set[str]:
        """goleak and its like look only once all of a package's tests have passed."""
        lines: list[bytes] = []
        execute(self._command.finding("-f", "{{.ImportPath}} {{.TestImports}} {{.XTestImports}}"), out=lines.append)
        return {
            package for package, _, imports in (line.decode().partition(" ") for line in lines) if "leak" in imports
        }

    def _choice(self, packages: Sequence[str], share: Share) -> _Choice:
        """Only a package that is split or thinned need be asked for its tests."""
        if share.homes is None:
            unsure = list(packages)
        else:
            packages = [package for package in packages if share.shard == share.shard_for(package, "")]
            thinned = {key.partition("\0")[0] for key, shard in share.tests.items() if shard != share.shard}
            unsure = [package for package in packages if package in thinned]
        listed = self._listed(unsure)
        choice: dict[str, set[str] | None] = {}
        for package in packages:
            if not (names := listed.get(package)):  # one that does not build runs in every shard, which then says so
                choice |= {package: None} if names is None or share.takes(package, "") else {}
            elif own := {name for name in names if share.takes(package, name)}:
                choice[package] = None if own == names else own
        return choice

    def _listed(self, packages: Sequence[str]) -> dict[str, set[str]]:
        """The test functions of each package that could list them."""
        lines: list[bytes] = []
        if packages:
            listing = self._command.testing(self._named(packages), ["-list", self._pattern], ["run", "json", *PROFILES])
            execute(listing, out=lines.append)
        events = list(map(Event.of, lines))
        for event in events:
            if _FUNCTION.fullmatch(name := event.output.strip()):
                self._functions[event.package].add(name)
        return {one.package: self._functions[one.package] for one in events if one.action in ("pass", "skip")}

    def _calls(self, choice: _Choice) -> list[tuple[Sequence[str], set[str] | None]]:
        calls = calls_for({package: names for package, names in choice.items() if names}, self._functions)
        whole = [package for package, chosen in choice.items() if chosen is None]
        return [*[(whole, None)] * bool(whole), *((call.places, call.names) for call in calls)]

    def _test(self, calls: Iterable[tuple[Sequence[str], set[str] | None]], is_retry: bool) -> int:
        """Each call would replace the coverage profile, so theirs are joined, and a retry writes none."""
        codes, covered, seen, screen = [], [], Packages(), Screen(self._command)
        profile = None if is_retry else self._command.flag("coverprofile")
        with (self._job.folder / "go.json").open("ab", buffering=0) as report:

            def take(line: bytes) -> None:
                report.write(line)
                seen.take(event := Event.of(line))
                screen.take(line, event)

            for packages, names in calls:
                codes.append(execute(self._testing(packages, names, is_retry), out=take))
                with suppress(OSError):
                    covered += [Path(profile.value).read_text().partition("\n")] if profile else []
        if profile and len(covered) > 1:
            Path(profile.value).write_text("".join([covered[0][0], "\n", *(blocks for _, _, blocks in covered)]))
        for package, functions in seen.functions.items():
            self._functions[package] |= functions
        self._aborted = seen.aborted
        return worst(codes)

    def _testing(self, packages: Sequence[str], names: set[str] | None, is_retry: bool) -> list[str]:
        own = {"failfast": "false"} if self._job.runs_to_end else {}
        if names:
            subtests = re.fullmatch(r"[^|/]*(/.*)", self._pattern)
            own["run"] = f"^({'|'.join(sorted(names))})${subtests[1] if subtests else ''}"
        if is_retry and not self._command.flag("count"):
            own["count"] = "1"  # or Go may answer with the cached pass of an earlier retry
        added = [f"-{name}={value}" for name, value in own.items()]
        return self._command.testing(self._named(packages), added, ["json", *own, *PROFILES * is_retry])

    def _named(self, packages: Sequence[str]) -> Sequence[str]:
        return self._command.packages if _FILES_AS_PACKAGE in packages else packages
