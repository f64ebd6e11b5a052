"""Which two commits to compare: from the flags, or from a GitHub Actions event."""

import os
import re
from collections.abc import Iterator

import pygit2

from ciintel_analytics.ci import variables
from ciintel_analytics.git.command import FULL_HISTORY, git
from ciintel_analytics.git.commit import read_commit
from ciintel_analytics.git.repository import (
    default_branch,
    find_ref,
    fork_point,
    is_shallow,
    merge_base,
    resolve,
)
from ciintel_analytics.model.branches import USUAL_DEFAULTS
from ciintel_analytics.model.errors import CiintelError, log


def given_range(repo: pygit2.Repository, base: str | None, head: str) -> tuple[str, str]:
    """The merge base and the head, as full SHAs. With no base, it is the base branch."""
    head_sha = _known(repo, head, "head")
    if base is None:
        base = variables.base_branch() or fork_point(repo, head_sha, None, None)[0]
    if base is None:
        raise CiintelError("No base branch was found. Pass --base-sha.")
    if fork := merge_base(repo, _known(repo, find_ref(repo, base) or base, "base"), head_sha):
        return fork, head_sha
    remedy = FULL_HISTORY if is_shallow(repo) else "Pass a --base-sha from the same history."
    raise CiintelError(f"{base} and {head} have no common ancestor here. {remedy}")


def event_range(repo: pygit2.Repository) -> tuple[str, str]:
    """The same for the workflow's event, after fetching from origin any history that is missing."""
    name, event = os.environ.get("GITHUB_EVENT_NAME"), variables.GitHubEvent.read()
    if name not in ("pull_request", "workflow_dispatch") or event.payload is None:
        raise CiintelError(
            "--github-actions needs a pull_request or workflow_dispatch event in GITHUB_EVENT_NAME and "
            f"GITHUB_EVENT_PATH (the event is {name or 'not set'}). Elsewhere, pass --base-sha instead."
        )
    if name == "pull_request":
        base, head = event.get("pull_request.base.sha"), event.get("pull_request.head.sha")
    else:
        branch = event.get("repository.default_branch") or default_branch(repo) or USUAL_DEFAULTS[0]
        base, head = event.get("inputs.base_sha") or f"origin/{branch}", event.get("inputs.head_sha") or "HEAD"
    if not (base and head):
        raise CiintelError("The event in GITHUB_EVENT_PATH names no base or no head. Pass --base-sha instead.")
    for revision in (base, head):
        if not re.fullmatch(r"\w[\w./+@~^-]*", revision):
            raise CiintelError(f"The event's revision {revision!r} is neither a SHA nor a branch. Correct the input.")

    checked_out = read_commit(repo, _known(repo, "HEAD", "head"))
    head_sha = variables.full_sha(head) or resolve(repo, head)
    # A pull request's default checkout is a merge whose second parent is the head.
    if not (checked_out and head_sha and head_sha in (checked_out.sha, *checked_out.parents[1:])):
        raise CiintelError(f"The checkout is not at the event's head, {head}. Give actions/checkout that `ref`.")
    for arguments in _fetches(repo, base, checked_out.sha):
        if merge_base(repo, find_ref(repo, base) or base, head_sha):
            break
        log.info("Running git fetch %s", " ".join(arguments))
        try:
            git(repo, "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *arguments, online=True)
        except CiintelError as error:
            log.warning("%s", error)
        repo = pygit2.Repository(repo.path)  # an open repository remembers its old shallow boundary
    return given_range(repo, base, head_sha)


def _fetches(repo: pygit2.Repository, base: str, checked_out: str) -> Iterator[tuple[str, ...]]:
    """Arguments for the fetches that may supply a merge base, in the order to try them."""
    if is_shallow(repo):
        yield "--unshallow", "origin", checked_out
    yield "origin", variables.full_sha(base) or "+refs/heads/*:refs/remotes/origin/*"


def _known(repo: pygit2.Repository, revision: str, role: str) -> str:
    if sha := resolve(repo, revision):
        return sha
    remedy = FULL_HISTORY if is_shallow(repo) else f"Fetch it, or correct --{role}-sha."
    raise CiintelError(f"The {role} revision {revision!r} names no commit in this repository. {remedy}")
