"""A `go test` command, taken apart so that its packages and its pattern can be replaced."""

from collections.abc import Sequence
from typing import NamedTuple

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.runners.runner import program_of

FINDING = ("C", "tags", "mod", "modfile", "overlay", "race")
"""The flags that decide which packages a pattern means."""
PROFILES = ("coverprofile", "cpuprofile", "memprofile", "blockprofile", "mutexprofile", "trace", "o")
"""The flags that name a file to write."""
_OTHERS = "asmflags bench benchtime blockprofilerate buildmode compiler count covermode coverpkg cpu exec fuzz"
_OTHERS += " fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list memprofilerate"
_OTHERS += " mutexprofilefraction outputdir p parallel pgo pkgdir run shuffle skip timeout toolexec vet"
_WITH_VALUE = {*FINDING, *PROFILES, *_OTHERS.split()} - {"race"}


class Flag(NamedTuple):
    name: str
    words: tuple[str, ...]

    @property
    def value(self) -> str:
        return self.words[1] if len(self.words) > 1 else self.words[0].partition("=")[2]


class Command(NamedTuple):
    start: Sequence[str]
    """Up to `test`, without it."""
    before: Sequence[Flag]
    packages: Sequence[str]
    after: Sequence[Flag]
    """What follows the packages. The test binaries' own arguments are among it."""

    @classmethod
    def of(cls, words: Sequence[str]) -> Command:
        at = place_of_test(words)
        if at is None:
            raise CiintelError("For Go, the command must hold `go test`. For a wrapper, write a command template.")
        before: list[Flag] = []
        after: list[Flag] = []
        packages: list[str] = []
        rest = list(words[at + 1 :])
        while rest:
            word = rest.pop(0)
            name = word.lstrip("-").partition("=")[0].removeprefix("test.") if word.startswith("-") else ""
            if name == "args":
                after.append(Flag(name, (word, *rest)))
                break
            if not name and not after:
                packages.append(word)
            else:
                value = [rest.pop(0)] if name in _WITH_VALUE and "=" not in word and rest else []
                (after if packages else before).append(Flag(name, (word, *value)))
        return cls(words[:at], before, packages, after)

    def flag(self, name: str) -> Flag | None:
        return next((flag for flag in reversed([*self.before, *self.after]) if flag.name == name), None)

    def testing(self, packages: Sequence[str], added: Sequence[str], dropped: Sequence[str]) -> list[str]:
        before, after = (
            [word for flag in flags if flag.name not in dropped for word in flag.words]
            for flags in (self.before, self.after)
        )
        return [*self.start, "test", *before, "-json", *added, *packages, *after]

    def finding(self, *added: str) -> list[str]:
        flags = (word for flag in (*self.before, *self.after) if flag.name in FINDING for word in flag.words)
        return [*self.start, "list", *flags, "-e", *added, *self.packages]


def place_of_test(words: Sequence[str]) -> int | None:
    """Where `test` stands in `go test`, or in `go -C folder test`."""
    start = next((at + 1 for at, word in enumerate(words) if program_of(word) == "go"), len(words))
    first = "".join(words[start : start + 1])
    at = start + (2 if first == "-C" else first.startswith("-C="))
    return at if list(words[at : at + 1]) == ["test"] else None
