"""Select the tests whose declarations a change touches."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

from ciintel_analytics.git.changes import Change
from ciintel_analytics.git.repository import open_repository
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.selection import Language, ParsedFile, SelectedTest, Selection
from ciintel_analytics.model.source_files import LOOKS_LIKE_A_TEST
from ciintel_analytics.planning.go import Go
from ciintel_analytics.planning.pytest import Pytest
from ciintel_analytics.planning.revisions import event_range, given_range
from ciintel_analytics.planning.source import Tree

__all__ = ["SelectedTest", "Selection", "select"]

_LANGUAGES: dict[str, Callable[[Tree], Language]] = {"go": Go, "pytest": Pytest}
_SUFFIXES = {"go": ".go", "pytest": ".py"}


def select(
    *,
    repo_root: str | Path = ".",
    base_sha: str | None = None,
    head_sha: str = "HEAD",
    count: int = 10,
    coalesce: bool = False,
    max_selected_tests: int | None = None,
    github_actions: bool = False,
    language: str | None = None,
) -> Selection:
    """The Go and pytest tests that were edited between the head and its merge base with the base.

    The base defaults to the base branch. With `github_actions`, the workflow's event gives both revisions.
    """
    if count < 1:
        raise CiintelError("--count must be 1 or more.")
    if (max_selected_tests or 0) < 0:
        raise CiintelError("--max-selected-tests may not be negative. 0 means no limit.")
    if language is not None and language not in _LANGUAGES:
        raise CiintelError(f"--language must be {' or '.join(_LANGUAGES)}, not {language!r}.")
    if github_actions and (base_sha is not None or head_sha != "HEAD"):
        raise CiintelError("--github-actions takes the range from the event. Drop it, or --base-sha and --head-sha.")
    if (repo := open_repository(repo_root)) is None:
        raise CiintelError(f"No git repository can be read at {repo_root}. Pass --repo-root.")

    shas = event_range(repo) if github_actions else given_range(repo, base_sha, head_sha)
    base, head = (Tree(repo, sha, online=github_actions) for sha in shas)
    changes = head.changes_from(base)
    tests: list[SelectedTest] = []
    files: set[str] = set()
    for name in [language] if language else _LANGUAGES:
        old, new = _Side(base, name), _Side(head, name)
        relevant = [change for change in changes if old.has(change.old_path or change.path) or new.has(change.path)]
        edited = {test for change in relevant for test in _edited(change, old, new)}
        tests += [new.language.selected(*test) for test in sorted(edited)]
        files |= {change.path for change in relevant}
    read = tuple(_SUFFIXES[name] for name in ([language] if language else _LANGUAGES))
    unread = sorted(one.path for one in changes if LOOKS_LIKE_A_TEST.search(one.path) and not one.path.endswith(read))
    return Selection(
        base.sha, head.sha, count, tests, tuple(sorted(files)), coalesce, max_selected_tests, tuple(unread)
    )


class _Side:
    """One language's test files in one commit, each parsed once."""

    def __init__(self, tree: Tree, language: str) -> None:
        self.tree = tree
        self.language = _LANGUAGES[language](tree)
        self.parse = cache(self._parse)

    def has(self, path: str) -> bool:
        return path in self.tree.blobs and self.language.is_test_file(path)

    def still_declared(self, file: ParsedFile, names: set[str]) -> set[str]:
        """Those of the names that are tests in the package to which another commit's file belonged."""
        siblings = (self.parse(path) for path in self.language.files_of(file.package) if self.has(path))
        return names & {name for sibling in siblings if sibling.namespace == file.namespace for name in sibling.tests}

    def _parse(self, path: str) -> ParsedFile:
        try:
            return self.language.parse(path)
        except SyntaxError as error:
            raise CiintelError(
                f"{path} does not parse at {self.tree.sha[:12]}: {error}. "
                "Fix the file, choose another range, or leave its language out with --language."
            ) from None


def _edited(change: Change, old: _Side, new: _Side) -> Iterator[tuple[str, str]]:
    """The package and name of each test that overlaps a changed line and exists at the head."""
    removed, added = new.tree.changed_lines(change)
    after = new.parse(change.path) if new.has(change.path) else None
    if after:
        yield from ((after.package, name) for name in _overlapping(after, added))
    if old.has(old_path := change.old_path or change.path):
        before = old.parse(old_path)
        names = _overlapping(before, removed)
        in_place = after and after[:2] == before[:2] and names <= after.tests.keys()
        if names and not in_place:  # only then are the package's other files worth reading
            names = new.still_declared(before, names)
        yield from ((before.package, name) for name in names)


def _overlapping(file: ParsedFile, changed: list[range]) -> set[str]:
    return {
        name
        for name, spans in file.tests.items()
        if any(max(span.start, lines.start) < min(span.stop, lines.stop) for span in spans for lines in changed)
    }
