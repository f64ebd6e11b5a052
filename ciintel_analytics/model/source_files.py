"""Which file holds a test. Reports often give only a class or a package, which is then matched against paths."""

import re
from collections import defaultdict
from collections.abc import Iterable

LOOKS_LIKE_A_TEST = re.compile(
    r"(?:(?:^|/)(?:__)?(?i:tests?|specs?|e2e)(?:__)?/.*|(?:^|/)test_[^/]*|[._-](?:test|spec|cy)s?|(?:Tests?|Spec|IT))"
    r"\.(?:[cm]?[jt]sx?|py|go|rb|java|kt|scala|groovy|cs|fs|php|rs|exs|swift|c|cc|cpp|dart|lua|sh)$"
    r"|\.(?:feature|robot|bats|t)$"
)


class SourceFiles:
    """Finds a test's file among some paths, from the end of its own path or from its class or package."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_stem: defaultdict[str, list[str]] = defaultdict(list)
        self._go_folders: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            folder, _, name = path.rpartition("/")
            self._by_stem[_stem(name)].append(path)
            if name.endswith("_test.go"):
                self._go_folders[folder].append(path)

    def holding(self, classname: str, file: str | None) -> list[str]:
        """The paths that could be the test's file. For Go, those are all the test files of its package."""
        if file:
            return self._ending(_stem(file))
        if "/" in classname:
            folders = classname.split("/")
            tails = ("/".join(folders[start:]) for start in range(len(folders) + 1))
            return next((self._go_folders[tail] for tail in tails if tail in self._go_folders), [])
        parts = re.split(r"[.\\]|::", classname.partition("$")[0])
        return next(filter(None, (self._ending("/".join(parts[:end])) for end in range(len(parts), 0, -1))), [])

    def in_folders_like(self, package: str) -> list[str]:
        """A test file of each Go folder whose path ends most like the package, as in a module below the root."""
        names = package.split("/")
        tails = ("/" + "/".join(names[start:]) for start in range(len(names)))
        alike = ([files[0] for folder, files in self._go_folders.items() if folder.endswith(tail)] for tail in tails)
        return next(filter(None, alike), [])

    def named_after(self, classname: str, name: str) -> list[str]:
        """The paths whose own name is that of the test's class, or of a test with none, in whatever folder."""
        return self._by_stem.get(re.split(r"[.\\]", re.split(r"[$+]", classname)[0])[-1] or name, [])

    def _ending(self, tail: str) -> list[str]:
        return [
            path for path in self._by_stem.get(tail.rpartition("/")[2], ()) if f"/{_stem(path)}".endswith(f"/{tail}")
        ]


def _stem(path: str) -> str:
    return re.sub(r"\.\w*$", "", path)
