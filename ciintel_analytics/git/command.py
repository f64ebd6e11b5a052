"""Run git itself, for diffs. It is faster at them than libgit2, works in parallel, and defines the right answer."""

import os
import subprocess

import pygit2

from ciintel_analytics.model.errors import CiintelError

FULL_CLONE = "Clone without --filter (in actions/checkout, drop `filter` and `sparse-checkout`)."
FULL_HISTORY = "Run `git fetch --unshallow` (in actions/checkout, set `fetch-depth: 0`)."

PLAIN_DIFF = ("--no-ext-diff", "--no-textconv", "--no-color")
"""Options that keep a diff from running the programs that a repository configures."""

# The second variable stops the fetch in versions of git that do not know the first.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}


def git(repo: pygit2.Repository, *args: str, stdin: str = "", online: bool = False) -> bytes:
    """The output of a git command. Unless it is `online`, git fetches nothing, even what a partial clone lacks."""
    env = {key: value for key, value in os.environ.items() if key not in ("GIT_DIFF_OPTS", "GIT_WORK_TREE")}
    env["GIT_TERMINAL_PROMPT"] = "0"
    if not online:
        env |= _OFFLINE
    try:
        done = subprocess.run(
            ["git", "--git-dir", repo.path, "--no-replace-objects", "-c", "core.fsmonitor=false", *args],
            cwd=repo.workdir or repo.path,
            env=env,
            input=stdin.encode(),
            capture_output=True,
        )
    except OSError as error:
        raise CiintelError(f"Cannot run git, which makes the diffs ({error}). Install it and put it on PATH.") from None
    if done.returncode == 0:
        return done.stdout
    if _is_partial(repo) and not online:
        raise CiintelError(f"This partial clone lacks file contents that the diff needs. {FULL_CLONE}")
    raise CiintelError(f"git {args[0]} failed: {' '.join(done.stderr.decode(errors='replace').split())}")


def _is_partial(repo: pygit2.Repository) -> bool:
    """Whether the clone was made with --filter, and so may lack objects that its commits name."""
    return any(entry.name.endswith(".promisor") or entry.name == "extensions.partialclone" for entry in repo.config)


def path_text(paths: bytes) -> str:
    """Paths as text. A byte that is not UTF-8 becomes `\\xNN`, so that different paths stay different."""
    return paths.decode(errors="backslashreplace")
