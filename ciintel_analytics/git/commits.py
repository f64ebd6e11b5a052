"""A repository's commits, and the files that they changed, as frames."""

import heapq
import os
from collections.abc import Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial

import polars as pl
import pygit2

from ciintel_analytics.git.changes import read_numstat, read_raw
from ciintel_analytics.git.command import FULL_CLONE, FULL_HISTORY, PLAIN_DIFF, git
from ciintel_analytics.git.commit import Commit, read_commit
from ciintel_analytics.git.repository import is_shallow, resolve
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import COMMIT_FILES, COMMITS
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import ChangedFile

_AS_READ = {**COMMITS, "parent_shas": pl.String(), "author_date": pl.Int64(), "committer_date": pl.Int64()}
_BATCH = 500  # commits per git process: enough to pay for its start, few enough to share out and show progress
_WORKERS = min(8, os.cpu_count() or 1)


def walk(
    repo: pygit2.Repository,
    tips: Iterable[str],
    known: Container[str] = (),
    since: datetime | None = None,
    margin: int = 0,
) -> pl.DataFrame:
    """A row per commit that the tips reach, newest first.

    The walk stops at commits that are `known`, absent from the repository, or committed before `since`. With a
    `margin`, it goes on for so many commits that are no newer than that.
    """
    oldest = since.timestamp() if since else float("-inf")
    seen: set[str] = set()
    queue: list[tuple[int, int, Commit]] = []

    def visit(sha: str) -> None:
        if sha not in seen and sha not in known:
            seen.add(sha)
            if (commit := read_commit(repo, sha)) and ((seconds := commit.committer.seconds or 0) >= oldest or margin):
                heapq.heappush(queue, (-seconds, len(seen), commit))

    for tip in tips:
        if tip not in known and (sha := resolve(repo, tip)):
            visit(sha)
    rows, beyond = [], 0
    while queue and not (margin and beyond >= margin):
        sha, parents, author, committer, message = heapq.heappop(queue)[-1]
        rows.append((sha, " ".join(parents), *author[:3], *committer[:3], message))
        beyond += (committer.seconds or 0) <= oldest
        for parent in parents:
            visit(parent)
    return pl.DataFrame(rows, schema=_AS_READ, orient="row").with_columns(
        pl.col("parent_shas").str.extract_all(r"\w+"),
        (pl.col("author_date", "committer_date") * 1_000_000).cast(pl.Datetime("us", "UTC")),
    )


def committed_at(repo: pygit2.Repository, sha: str) -> datetime | None:
    commit = read_commit(repo, full) if (full := resolve(repo, sha)) else None
    return commit and datetime.fromtimestamp(commit.committer.seconds or 0, UTC)


def changed_files(repo: pygit2.Repository, shas: Sequence[str], progress: Progress = silent) -> pl.DataFrame:
    """A row per file that each commit changed from its first parent, in the order of the commits.

    Counts are null for binary files and where a partial clone lacks the contents. A commit has no rows where the
    repository lacks it or its parent.
    """
    requests = _requests(repo, shas)
    rows: dict[str, list[ChangedFile]] = {}

    def unread() -> dict[str, str]:
        return {sha: line for sha, line in requests.items() if sha not in rows}

    def count() -> None:
        lines = list(unread().values())
        batches = [lines[start : start + _BATCH] for start in range(0, len(lines), _BATCH)]
        done = len(shas) - len(lines)
        with ThreadPoolExecutor(_WORKERS) as pool:
            for index, output in enumerate(pool.map(partial(_diff_tree, repo, ("--numstat", "-M")), batches)):
                for row in read_numstat(output):
                    rows.setdefault(row.commit_sha, []).append(row.file)
                done += len(batches[index])
                progress("Reading changed files", done, len(shas))

    try:
        count()
    except CiintelError:  # git gives up at the first missing object, so set those commits aside
        rows |= _uncounted(repo, unread())
        count()
    return pl.DataFrame(
        [(sha, *file) for sha in requests for file in rows.get(sha, ())], schema=COMMIT_FILES, orient="row"
    )


def _diff_tree(repo: pygit2.Repository, options: Sequence[str], lines: Iterable[str]) -> bytes:
    stdin = "".join(f"{line}\n" for line in lines)
    return git(repo, "diff-tree", "--stdin", "--root", "-r", "-z", *PLAIN_DIFF, *options, stdin=stdin)


def _requests(repo: pygit2.Repository, shas: Sequence[str]) -> dict[str, str]:
    """For each commit that can be compared, its line for `git diff-tree --stdin`: itself, then its first parent."""
    requests: dict[str, str] = {}
    shallow, cut_off = is_shallow(repo), 0
    for sha in shas:
        if commit := read_commit(repo, sha):
            if shallow and commit.parents and commit.parents[0] not in repo:
                cut_off += 1
            else:
                requests[sha] = " ".join([sha, *commit.parents[:1]])
    if cut_off:
        log.warning("The clone is shallow, so the changed files of %d commit(s) are unknown. %s", cut_off, FULL_HISTORY)
    return requests


def _uncounted(repo: pygit2.Repository, requests: Mapping[str, str]) -> dict[str, list[ChangedFile]]:
    """The commits whose lines cannot be counted for lack of objects, with the paths that are known of each."""
    listed: dict[str, list[ChangedFile]] = {}
    lacking = {
        sha
        for sha, line in requests.items()
        if any(repo[side].peel(pygit2.Commit).tree_id not in repo for side in line.split())
    }
    # Only exact renames can be found without the contents.
    output = _diff_tree(repo, ("--raw", "-M100%"), (line for sha, line in requests.items() if sha not in lacking))
    for sha, path, old_path, *blobs in read_raw(output):
        listed.setdefault(sha, []).append(ChangedFile(path, old_path))
        if sha not in lacking and any(blob and blob not in repo for blob in blobs):
            lacking.add(sha)
    if lacking:
        log.warning(
            "The clone lacks some file contents, so the line counts of %d commit(s) are unknown. %s",
            len(lacking),
            FULL_CLONE,
        )
    return {sha: listed.get(sha, []) for sha in lacking}
