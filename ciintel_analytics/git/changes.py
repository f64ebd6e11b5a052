"""Read the NUL-separated listings of `git diff-tree`."""

from collections.abc import Iterator
from typing import NamedTuple

from ciintel_analytics.git.command import path_text

_SUBMODULE = "160000"


class Change(NamedTuple):
    """A changed file. A blob is None on the side where the file is absent or a submodule."""

    commit_sha: str
    path: str
    old_path: str | None
    old_blob: str | None
    new_blob: str | None


FileRow = tuple[str, str, str | None, int | None, int | None]
"""Commit, path, the path before a rename, lines added and lines deleted."""


def read_raw(output: bytes) -> Iterator[Change]:
    """The changes in the output of `--raw -z`. A diff of two trees names no commit."""
    commit = ""
    tokens = iter(path_text(output).split("\0"))
    for token in tokens:
        if not token.startswith(":"):
            commit = token
            continue
        old_mode, new_mode, old_id, new_id, status = token[1:].split()
        old_path = next(tokens) if status.startswith("R") else None
        yield Change(commit, next(tokens), old_path, _blob(old_mode, old_id), _blob(new_mode, new_id))


def read_numstat(output: bytes) -> Iterator[FileRow]:
    """The rows in the output of `--stdin --numstat -z`. A binary file has no counts."""
    commit = ""
    tokens = iter(path_text(output).split("\0"))
    for token in tokens:
        if "\t" not in token:
            commit = token
            continue
        added, deleted, path = token.split("\t", 2)
        old_path, path = (None, path) if path else (next(tokens), next(tokens))
        if added == "-":
            yield commit, path, old_path, None, None
        else:
            yield commit, path, old_path, int(added), int(deleted)


def _blob(mode: str, object_id: str) -> str | None:
    return None if mode in ("000000", _SUBMODULE) else object_id
