"""Files and changed lines, read from commits and never from the work tree."""

import re
from dataclasses import dataclass
from functools import cached_property

import pygit2

from ciintel_analytics.git.changes import Change, read_raw
from ciintel_analytics.git.command import PLAIN_DIFF, git, path_text

_HUNK = re.compile(rb"\n@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@")
_EVERY_LINE = [range(1, 1 << 62)]
# Git's defaults, spelled out so that no user's settings change a selection.
_HUNK_OPTIONS = ("--unified=0", "--inter-hunk-context=0", "--diff-algorithm=myers", "--indent-heuristic", "--text")


@dataclass(frozen=True)
class Tree:
    """The files of one commit. An `online` tree lets git fetch what a partial clone lacks."""

    repo: pygit2.Repository
    sha: str
    online: bool

    @cached_property
    def blobs(self) -> dict[str, str]:
        """The object id of each regular file, by path."""
        entries = path_text(self._git("ls-tree", "-r", "-z", "--full-tree", self.sha)).split("\0")
        files = (entry.split("\t", 1) for entry in entries if entry.startswith("100"))
        return {path: details.split()[2] for details, path in files}

    def read(self, path: str) -> bytes:
        return self._git("cat-file", "blob", self.blobs[path])

    def changes_from(self, base: Tree) -> list[Change]:
        """The files whose content differs. A file that only moved has no changed line, and is left out."""
        changes = read_raw(self._git("diff-tree", "-r", "-z", "-M", "--raw", base.sha, self.sha, "--"))
        return [change for change in changes if change.old_blob != change.new_blob]

    def changed_lines(self, change: Change) -> tuple[list[range], list[range]]:
        """The numbers of the lines that a change removed from the old file, and of those it added to the new."""
        if not (change.old_blob and change.new_blob):
            return _EVERY_LINE, _EVERY_LINE
        hunks = _HUNK.findall(self._git("diff", *PLAIN_DIFF, *_HUNK_OPTIONS, change.old_blob, change.new_blob, "--"))
        return [_lines(*hunk[:2]) for hunk in hunks], [_lines(*hunk[2:]) for hunk in hunks]

    def _git(self, *args: str) -> bytes:
        return git(self.repo, *args, online=self.online)


def _lines(start: bytes, count: bytes) -> range:
    return range(int(start), int(start) + int(count or 1))
