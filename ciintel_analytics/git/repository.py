"""Open a repository, and ask it about revisions, base branches and remotes."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

import pygit2

from ciintel_analytics.git.command import path_text
from ciintel_analytics.model.branches import USUAL_DEFAULTS
from ciintel_analytics.model.errors import log

_URL = re.compile(r"(?P<scheme>https?|ssh|git|git\+ssh)://(?:.*@)?(?P<host>[\w.-]+)(?P<port>:\d+)?/(?P<path>[^?#]+).*")
_SCP = re.compile(r"(?:[^/]*@)?(?P<host>[\w.-]{2,}):(?!//|:)(?P<path>[^?#@]+)")


def open_repository(path: str | Path) -> pygit2.Repository | None:
    """The repository at or above a path. None where there is none or, with a warning, libgit2 refuses it."""
    try:
        found = pygit2.discover_repository(path)
        return pygit2.Repository(found) if found else None
    except (pygit2.GitError, OSError, ValueError, KeyError) as error:
        if "not owned" in str(error):
            remedy = f"If you trust it, run `git config --global --add safe.directory {Path(path).resolve()}`."
        else:
            remedy = "Use a clone with SHA-1 ids and plain refs (`git clone --ref-format=files`)."
        log.warning("Cannot open the git repository at %s: %s. %s", path, error, remedy)
        return None


def resolve(repo: pygit2.Repository, revision: str) -> str | None:
    """The full SHA of the commit that a revision names, or None where the repository has no such commit."""
    try:
        return str(repo.revparse_single(revision).peel(pygit2.Commit).id)
    except pygit2.GitError, KeyError, ValueError:
        return None


def read_file(repo: pygit2.Repository, commit: str, path: str) -> str | None:
    try:
        return repo.revparse_single(f"{commit}:{path}").peel(pygit2.Blob).data.decode("utf-8-sig", "replace")
    except pygit2.GitError, KeyError, ValueError:
        return None


def is_shallow(repo: pygit2.Repository) -> bool:
    """Whether history is cut off. Unlike `repo.is_shallow`, this is right in a linked worktree."""
    return _shared(repo).is_shallow


def current_branch(repo: pygit2.Repository) -> str | None:
    """The branch that is checked out, even one with no commit yet. None when HEAD is detached."""
    return _points_to(repo, "HEAD", under="refs/heads/")


def default_branch(repo: pygit2.Repository, remote: str = "origin") -> str | None:
    """The short name of the branch that `<remote>/HEAD` points to."""
    return _points_to(repo, f"refs/remotes/{remote}/HEAD", under=f"refs/remotes/{remote}/")


def find_ref(repo: pygit2.Repository, name: str, remote: str = "origin") -> str | None:
    """The name as typed if that resolves, else the name under the remote if that does."""
    return next((ref for ref in (name, f"{remote}/{name}") if resolve(repo, ref)), None)


def base_ref(repo: pygit2.Repository, base: str | None, remote: str, from_ci: str | None) -> str | None:
    """The first that resolves of: the given base, CI's, `<remote>/HEAD`, `<remote>/main`, `<remote>/master`."""

    def candidates() -> Iterator[tuple[str, str | None]]:
        if base:
            yield f"the given base {base}", find_ref(repo, base, remote)
            log.warning("The base %s does not resolve, as typed or under %s/. Fetch it, or correct it.", base, remote)
        if from_ci:
            yield f"CI's base branch {from_ci}", find_ref(repo, from_ci, remote)
        default = default_branch(repo, remote)
        yield f"{remote}/HEAD", default and f"{remote}/{default}"
        for name in USUAL_DEFAULTS:
            yield f"{remote}/{name}", f"{remote}/{name}"

    for source, ref in candidates():
        if ref and resolve(repo, ref):
            log.info("The base is %s, from %s.", ref, source)
            return ref
        log.info("No base from %s: it does not resolve.", source)
    return None


def local_base(repo: pygit2.Repository) -> str | None:
    """The local `main` or `master`, which stands in for the base where no remote has one."""
    return next((name for name in USUAL_DEFAULTS if resolve(repo, f"refs/heads/{name}")), None)


def merge_base(repo: pygit2.Repository, one: str, other: str) -> str | None:
    """The best common ancestor of two revisions, or None where the repository holds none."""
    first, second = resolve(repo, one), resolve(repo, other)
    try:
        found = _shared(repo).merge_base(first, second) if first and second else None
    except pygit2.GitError, KeyError:  # a commit on the way is missing
        return None
    return str(found) if found else None


def fork_point(
    repo: pygit2.Repository, commit: str, base: str | None, from_ci: str | None
) -> tuple[str | None, str | None]:
    """The base ref that resolved, and the commit's merge base with it."""
    ref = base_ref(repo, base, "origin", from_ci) or local_base(repo)
    return ref, ref and merge_base(repo, ref, commit)


def forge_url(repo: pygit2.Repository, remote: str = "origin") -> str | None:
    """The project's https address, without credentials. None for a remote that is a local path."""
    try:
        address = repo.remotes[remote].url or ""
    except KeyError, ValueError:
        return None
    found = _URL.fullmatch(address) or _SCP.fullmatch(address)
    if not found:
        return None
    # An SSH port says nothing about the web server's.
    port = found["port"] if found.groupdict().get("scheme") == "https" else None
    return f"https://{found['host']}{port or ''}/{found['path'].strip('/').removesuffix('.git')}"


def is_edited(repo: pygit2.Repository, commit: str) -> bool:
    """Whether the work tree stands on this commit and has changes to tracked files."""
    return not repo.is_bare and resolve(repo, "HEAD") == commit and bool(repo.status(untracked_files="no"))


def tracked_files(repo: pygit2.Repository) -> list[str]:
    """The paths in HEAD's tree, from the repository's root. Empty where that tree is not there."""
    try:
        deltas = repo.head.peel(pygit2.Tree).diff_to_tree().deltas
        return [path_text(delta.old_file.raw_path) for delta in deltas]
    except pygit2.GitError, KeyError:
        return []


def _shared(repo: pygit2.Repository) -> pygit2.Repository:
    """The repository that a linked worktree belongs to, since only there does libgit2 see a shallow boundary."""
    link = Path(repo.path, "commondir")
    return pygit2.Repository(Path(repo.path, os.fsdecode(link.read_bytes().strip()))) if link.exists() else repo


def _points_to(repo: pygit2.Repository, symbolic: str, under: str) -> str | None:
    try:
        target = repo.references[symbolic].raw_target
    except KeyError, ValueError:
        return None
    return path_text(target).removeprefix(under) if isinstance(target, bytes) else None
