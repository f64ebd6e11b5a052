"""Commits as bktec describes them: its commit-metadata.jsonl, and the same keys in a run.json."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping

import msgspec
import polars as pl

from ciintel_analytics.model.frames import COMMIT_FILES, COMMITS
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import ChangedFile
from ciintel_analytics.readers.source import Source, has_keys

_STAT = re.compile(r"^(\d{1,9}|-)\t(\d{1,9}|-)\t(.+)$", re.MULTILINE)
_RENAME = re.compile(r"(.*)\{(.*) => (.*)\}(.*)|()(.*) => (.*)()")


class Commit(msgspec.Struct):
    commit_sha: str
    parent_shas: list[str] | str | None = None
    author_name: str | None = None
    author_email: str | None = None
    author_date: str | None = None
    committer_name: str | None = None
    committer_email: str | None = None
    committer_date: str | None = None
    message: str | None = None
    files_changed: str | None = None
    diff_stat: str | None = None
    schema_version: int = 1


def claims(head: str) -> bool:
    return has_keys(head, "schema_version", "commit_sha", "parent_shas")


def read(source: Source) -> list[Commit]:
    commits = list(source.json_lines(Commit))
    if newer := [commit.schema_version for commit in commits if commit.schema_version > 1]:
        raise ValueError(f"it has schema_version {newer[0]}, and this release reads version 1")
    return commits


def described_by(run_file: Mapping[str, str]) -> Commit | None:
    """The tested commit. Its diff there spans the whole branch, so that is left out."""
    if not run_file.keys() >= {"commit_sha", "parent_shas"}:
        return None
    return msgspec.convert({key: run_file[key] for key in COMMITS if key in run_file}, Commit)


def frames(commits: Iterable[Commit]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The commits, and the files that they changed."""
    rows, files = [], []
    for commit in {commit.commit_sha.lower(): commit for commit in commits}.values():
        sha, parents = commit.commit_sha.lower(), commit.parent_shas or []
        author = (commit.author_name, commit.author_email, moment(commit.author_date))
        committer = (commit.committer_name, commit.committer_email, moment(commit.committer_date))
        rows.append(
            (sha, parents.split() if isinstance(parents, str) else parents, *author, *committer, commit.message)
        )
        files += [(sha, *change) for change in changed_files(commit.files_changed, commit.diff_stat)]
    return pl.DataFrame(rows, COMMITS, orient="row"), pl.DataFrame(files, COMMIT_FILES, orient="row")


def changed_files(files_changed: str | None, diff_stat: str | None) -> Iterator[ChangedFile]:
    """From the text of `git diff --name-only` and of `git diff --numstat`."""
    names = {_unquote(line) for line in (files_changed or "").splitlines() if line}
    uncounted = set(names)
    for added, deleted, text in _STAT.findall(diff_stat or ""):
        path, old_path = _unquote(text), None
        if path not in names and (rename := _RENAME.fullmatch(text)):
            prefix, old, new, suffix = (part for part in rename.groups() if part is not None)
            path, old_path = (_unquote(f"{prefix}{part}{suffix}".replace("//", "/").lstrip("/")) for part in (new, old))
        uncounted.discard(path)
        yield ChangedFile(path, old_path, *(None if lines == "-" else int(lines) for lines in (added, deleted)))
    yield from map(ChangedFile, sorted(uncounted))


def _unquote(path: str) -> str:
    """Undo git's quoting of unusual paths."""
    if not re.fullmatch(r'"(?:[^"\\]|\\.)*"', path):
        return path
    return codecs.decode(path[1:-1].encode(), "unicode_escape").encode("latin-1", "replace").decode(errors="replace")
