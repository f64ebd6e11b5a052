"""Which commits are the default branch's own."""

from collections.abc import Iterable

import pygit2

from ciintel_analytics.git.repository import default_branch, is_shallow, resolve
from ciintel_analytics.model.branches import USUAL_DEFAULTS


def only_branch(repo: pygit2.Repository) -> str | None:
    """The one branch of a repository with no remote, which can only be its default branch."""
    local = list(repo.branches.local)
    return local[0] if len(local) == 1 and not len(repo.remotes) else None


def unmerged(repo: pygit2.Repository, shas: Iterable[str | None]) -> set[str]:
    """The commits that these reach and the default branch does not. Empty where that branch is not here."""
    names = [name] if (name := default_branch(repo) or only_branch(repo)) else USUAL_DEFAULTS
    tips = [tip for name in names for ref in (name, f"origin/{name}") if (tip := resolve(repo, ref))]
    return _beyond(repo, shas, tips)


def not_before_head(repo: pygit2.Repository, shas: Iterable[str]) -> set[str]:
    """The commits that these reach and HEAD does not. Empty where the clone cannot tell."""
    return _beyond(repo, shas, [tip] if (tip := resolve(repo, "HEAD")) else [])


def _beyond(repo: pygit2.Repository, shas: Iterable[str | None], tips: list[str]) -> set[str]:
    if not tips or is_shallow(repo):
        return set()
    walker = repo.walk(None)
    for sha in filter(None, shas):
        walker.push(sha)
    for tip in tips:
        walker.hide(tip)
    return {str(commit.id) for commit in walker}
