"""What a selection holds, and what it needs to know of a language."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple, Protocol

LanguageName = Literal["go", "pytest"]


@dataclass(frozen=True)
class SelectedTest:
    """A test that a change edited."""

    language: LanguageName
    package: str
    """`./pkg` or `.` for Go, and the file's path for pytest."""
    name: str
    """`TestX` for Go, and `test_x` or `TestClass::test_x` for pytest."""
    import_path: str | None = None
    """The name under which `go test` reports the package, where a go.mod tells."""


@dataclass(frozen=True)
class Selection:
    """The tests that were edited between a merge base and a head, sorted by language, package and name."""

    base_sha: str
    head_sha: str
    count: int
    tests: list[SelectedTest]
    files: tuple[str, ...] = ()
    """The test files that changed."""
    coalesce: bool = False
    max_selected_tests: int | None = None
    unread_files: tuple[str, ...] = ()
    """The files that changed and look like tests, in a language that was not read."""

    def of(self, language: LanguageName) -> list[SelectedTest]:
        """The selected tests of one language."""
        return [test for test in self.tests if test.language == language]

    def over_limit(self, language: LanguageName) -> bool:
        """Whether too many tests were selected to run any. Each language has the limit to itself."""
        return 0 < (self.max_selected_tests or 0) < len(self.of(language))

    @property
    def runnable(self) -> list[SelectedTest]:
        """The tests that the matrix and the node ids ask to run."""
        over = {language for language in {test.language for test in self.tests} if self.over_limit(language)}
        return [test for test in self.tests if test.language not in over]

    @property
    def matrix(self) -> dict[str, Any]:
        """The Go tests, as a GitHub Actions matrix in whichtests' form."""
        tests = [test for test in self.runnable if test.language == "go"]
        rows = [list(row) for _, row in groupby(tests, lambda test: self.coalesce or test.package)]
        include = [
            {
                "package": " ".join(sorted({test.package for test in row})),
                "run_regex": f"^({'|'.join(sorted({test.name for test in row}))})(/.*)?$",
                "test_count": str(self.count),
            }
            for row in rows
        ]
        # whichtests gained the count together with the limit, and workflows that predate both expect only `include`.
        counted = {} if self.max_selected_tests is None else {"selected_test_count": len(self.of("go"))}
        return {**counted, "include": include}

    @property
    def node_ids(self) -> list[str]:
        """The pytest tests, as arguments for pytest run from the repository's root."""
        return [f"{test.package}::{test.name}" for test in self.runnable if test.language == "pytest"]


class ParsedFile(NamedTuple):
    """A test file: the namespace that its tests share, and the line numbers that declare each."""

    package: str
    namespace: str
    tests: Mapping[str, list[range]]


class Language(Protocol):
    """The tests of one language in one commit."""

    def is_test_file(self, path: str) -> bool:
        """Whether the runner would look for tests in a file at this path."""

    def parse(self, path: str) -> ParsedFile:
        """The tests in a file. Raises SyntaxError."""

    def files_of(self, package: str) -> Iterable[str]:
        """The paths that may belong to a package."""

    def selected(self, package: str, name: str) -> SelectedTest:
        """The record for a test. Raises CiintelError if it is not safe to hand to a shell."""
