"""Read the NUL-separated listings of `git diff-tree`."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import pygit2

from ciintel_analytics.git.command import PLAIN_DIFF, git, path_text
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.runs import ChangedFile

_SUBMODULE = "160000"


class Change(NamedTuple):
    """A changed file. A blob is None on the side where the file is absent or a submodule."""

    commit_sha: str
    path: str
    old_path: str | None
    old_blob: str | None
    new_blob: str | None


class FileRow(NamedTuple):
    commit_sha: str
    file: ChangedFile


def between(repo: pygit2.Repository, old: str, new: str) -> tuple[ChangedFile, ...] | None:
    """The files that differ between two commits. A blobless clone gives no counts, and a treeless one None."""
    command = ("diff-tree", "-r", "-z", *PLAIN_DIFF)
    with suppress(CiintelError):
        return tuple(row.file for row in read_numstat(git(repo, *command, "--numstat", "-M", old, new)))
    with suppress(CiintelError):
        changes = read_raw(git(repo, *command, "--raw", "-M100%", old, new))
        return tuple(ChangedFile(change.path, change.old_path) for change in changes)
    return None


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
            yield FileRow(commit, ChangedFile(path, old_path))
        else:
            yield FileRow(commit, ChangedFile(path, old_path, int(added), int(deleted)))


def _blob(mode: str, object_id: str) -> str | None:
    return None if mode in ("000000", _SUBMODULE) else object_id
