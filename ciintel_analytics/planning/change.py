"""The change that a plan is for."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from ciintel_analytics.ci import variables
from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model import settings
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.globs import glob_regex
from ciintel_analytics.model.moments import moment
lazy from ciintel_analytics.git.mainline import only_branch
lazy from ciintel_analytics.git.repository import find_ref, merge_base


class Change(NamedTuple):
    paths: tuple[str, ...] | None
    """From the repository's root, with both names of a moved file. None where git should know them and does not."""
    base: str | None = None
    head: str | None = None
    committed_at: datetime | None = None
    branch: str | None = None
    build: str | None = None
    """CI's name for the build that this job is part of."""
    is_base_build: bool = False
    """It is CI's build of the default branch, where a failing test must be seen to mend."""
    is_given: bool = False


def change_in(checkout: Checkout, changed: Sequence[str | os.PathLike[str]] | None, base: str | None) -> Change:
    """A branch since its fork point, or the last commit of the base itself. Outside CI, edits count too."""
    fields = Job(checkout).fields
    head, fork = fields.get("commit_sha"), fields.get("fork_point")
    if base is not None:
        fork = _fork_from(checkout, base)
    elif checkout.repo and not fields.get("pull_request"):
        fork = _usual_fork(checkout, fields)
    edits = checkout.edited_paths() if changed is None and not variables.detect() else []
    parent = next(iter(fields.get("parent_shas", "").split()), None)
    before = parent if fork == head and not edits and base is None else fork
    change = Change((), before, head, moment(fields.get("committer_date")), fields.get("branch"), fields.get("run"))
    change = change._replace(is_base_build=bool(change.build) and fork == head and not fields.get("pull_request"))
    if changed is not None:
        return change._replace(
            paths=tuple(sorted({_from_root(path, checkout) for path in changed} - {"."})), is_given=True
        )
    if checkout.repo is None or head is None or (fork == head and before is None):
        return change._replace(paths=tuple(edits))
    if before is None or (files := checkout.changes(before, head)) is None:
        return change._replace(paths=None)
    return change._replace(paths=tuple(sorted({*edits, *(p for one in files for p in (one.path, one.old_path) if p)})))


def runs_all(paths: Sequence[str], patterns: Sequence[str]) -> str | None:
    """A changed path that calls for every test. A pattern with no slash inside matches at any depth.

    The settings always do, or a change could narrow what it is tested by.
    """
    globs = [re.sub(r"^\./", "/", pattern) for pattern in (*patterns, settings.FILE_NAME)]
    anywhere = [glob.strip("/") if "/" in glob.rstrip("/") else f"**/{glob.rstrip('/')}" for glob in globs]
    return next(filter(re.compile(f"(?:{'|'.join(map(glob_regex, anywhere))})(?:/.*)?").fullmatch, paths), None)


def _usual_fork(checkout: Checkout, fields: Mapping[str, str]) -> str | None:
    """HEAD itself on the default branch. None where the clone lacks that branch."""
    assert checkout.repo is not None
    head, branch, fork = fields.get("commit_sha"), fields.get("branch"), fields.get("fork_point")
    default = checkout.settings.default_branch or fields.get("default_branch") or only_branch(checkout.repo)
    if default and default == branch:
        return fork or head
    if default and (checkout.settings.default_branch or fork is None):
        with suppress(CiintelError):
            return _fork_from(checkout, default)
    return fork


def _fork_from(checkout: Checkout, base: str) -> str:
    if checkout.repo and (fork := merge_base(checkout.repo, find_ref(checkout.repo, base) or base, "HEAD")):
        return fork
    raise CiintelError(f"--base {base} shares no commit with HEAD here. Fetch it, or name the files with --changed.")


def _from_root(given: str | os.PathLike[str], checkout: Checkout) -> str:
    """As git writes it. A path that exists only from the current folder is taken from there."""
    path, root = os.fspath(given).strip().replace("\\", "/"), checkout.folders[-1]
    if os.path.isabs(path) or (path and not (root / path).exists() and os.path.exists(path)):
        with suppress(ValueError):
            return (root.cwd() / path).resolve().relative_to(root).as_posix()
    return os.path.normpath(path).replace("\\", "/")
