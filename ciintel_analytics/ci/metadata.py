"""Describe the checkout and the CI build: what `metadata` prints and `ingest` attaches to a run."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pygit2

from ciintel_analytics.ci import variables
from ciintel_analytics.git import repository
from ciintel_analytics.git.command import FULL_HISTORY, PLAIN_DIFF, git
from ciintel_analytics.git.commit import Commit, Person, read_commit
from ciintel_analytics.model.branches import UNMERGED
from ciintel_analytics.model.errors import CiintelError, log

_Fields = Mapping[str, str | None]

_DIFF_STATS = {"files_changed": ("--name-only",), "diff_stat": ("--numstat",)}
_DIFF_TEXTS = {"git_diff": ("--patch",), "git_diff_raw": ("--raw", "--abbrev")}


def metadata(
    *,
    repo: str | Path = ".",
    remote: str | None = None,
    skip_diffs: bool = False,
    metadata: Mapping[str, str] | None = None,
    suite: str | None = None,
    variant: str | None = None,
    run: str | None = None,
) -> dict[str, str]:
    """The commit, its diff from the base, and the build. Saved as `run.json`, this describes a run.

    What cannot be known is left out, with a warning. The pairs in `metadata` win over everything else.
    """
    own = dict(metadata or {})
    source = _Source.at(repo, remote, own.get("base_branch"))
    fields = source.collect()
    if source.repo is None:
        log.warning("No git repository can be read at %s, so there is no commit or diff. Pass --repo.", repo)
    elif source.head is None:
        log.warning("HEAD has no commit yet, so there is no commit or diff. Commit, or check out a branch.")
    else:
        formats = _DIFF_STATS if skip_diffs else _DIFF_STATS | _DIFF_TEXTS
        for key, options in formats.items():
            if (skip_diffs and source.is_cut_off) or not (found := _phase("diff", source.diff, key, options)):
                break
            fields |= found
    return _filled(fields | _filled({"suite": suite, "variant": variant, "run": run}) | own)


def checkout(repo: str | Path, remote: str | None = None) -> dict[str, str]:
    """The same fields without the diff, and without warnings about a missing repository or base."""
    return _Source.at(repo, remote, None).collect()


def _filled(fields: _Fields) -> dict[str, str]:
    return {key: value for key, value in fields.items() if value}


def _phase(name: str, collect: Callable[..., _Fields], *args: object) -> dict[str, str]:
    """Run one phase. A failure costs only its own fields."""
    try:
        return _filled(collect(*args))
    except (CiintelError, pygit2.GitError, KeyError, ValueError, OSError) as error:
        log.warning("The %s fields are left out. %s", name, error)
        return {}


def _person(role: str, who: Person) -> _Fields:
    return {f"{role}_name": who.name, f"{role}_email": who.email, f"{role}_date": who.date}


@dataclass
class _Source:
    """The repository and the build, with the facts that several phases share."""

    repo: pygit2.Repository | None
    build: variables.Build | None
    remote: str
    given_base: str | None

    @classmethod
    def at(cls, path: str | Path, remote: str | None, given_base: str | None) -> _Source:
        if remote is None:
            remote = os.environ.get("BUILDKITE_TEST_ENGINE_REMOTE") or "origin"
        if not remote.strip():
            raise CiintelError("--remote may not be empty. Name a remote, or leave the flag out for origin.")
        return cls(repository.open_repository(path), variables.detect(), remote, given_base)

    def collect(self) -> dict[str, str]:
        """Every field but the diffs. The checkout wins over CI, since it is what was tested."""
        fields = _filled(self.build_fields())
        return fields | _phase("commit", self.commit) | _phase("context", self.context) | _phase("fork", self.fork)

    @cached_property
    def head(self) -> Commit | None:
        sha = repository.resolve(self.repo, "HEAD") if self.repo else None
        return read_commit(self.repo, sha) if self.repo and sha else None

    @cached_property
    def base(self) -> str | None:
        from_ci = self.build.base_branch if self.build else None
        return repository.base_ref(self.repo, self.given_base, self.remote, from_ci) if self.repo else None

    @cached_property
    def merged(self) -> tuple[str, str] | None:
        """The base and the head of a pull request, where HEAD is the merge that CI made of them."""
        if not (self.head and self.build and self.build.pull_request):
            return None
        parents = self.head.parents
        announced = self.build.tests_merge and self.build.commit == self.head.sha
        if len(parents) == 2 and (announced or parents[1] == self.build.head_sha):
            return parents[0], parents[1]
        return None

    @cached_property
    def fork_point(self) -> str | None:
        if self.merged and not (self.given_base and self.base):
            log.info("HEAD is a pull request's merge commit, so it forks from its first parent.")
            return self.merged[0]
        if self.build and self.build.is_queued and self.build.base_sha and not self.given_base:
            log.info("HEAD is an entry of the merge queue, so it forks from the entry before it.")
            return self.build.base_sha
        ref = self.repo and (self.base or repository.local_base(self.repo))
        return repository.merge_base(self.repo, ref, "HEAD") if self.repo and ref else None

    @property
    def is_cut_off(self) -> bool:
        """A shard's shallow clone has no diff, and needs none: the job that judges or records it can see one."""
        reaches = self.repo and self.fork_point and repository.resolve(self.repo, self.fork_point)
        return bool(self.repo and repository.is_shallow(self.repo) and not reaches)

    def build_fields(self) -> _Fields:
        if (build := self.build) is None:
            return {}
        return {
            "commit_sha": build.commit,
            "branch": build.branch,
            "pipeline_slug": build.pipeline,
            "build_uuid": build.build,
            "run": build.build,
            "attempt": str(build.attempt),
            "pull_request": build.pull_request,
            "head_sha": build.head_sha,
            "base_sha": build.base_sha,
            "default_branch": build.default_branch,
        }

    def commit(self) -> _Fields:
        if self.head is None:
            return {}
        return {
            "commit_sha": self.head.sha,
            "parent_shas": " ".join(self.head.parents),
            **_person("author", self.head.author),
            **_person("committer", self.head.committer),
            "message": self.head.message,
        }

    def context(self) -> _Fields:
        if self.repo is None:
            return {}
        from_ci = self.build and self.build.default_branch  # <remote>/HEAD is only as new as the clone
        branch = repository.current_branch(self.repo)
        if self.build and self.build.checks_out_any:
            branch = self._branch_of_any(self.repo, self.build, branch or self.build.branch)
        return {
            "branch": branch,
            "base_branch": self.base,
            "default_branch": from_ci or repository.default_branch(self.repo, self.remote),
            "repository_url": repository.forge_url(self.repo, self.remote),
        }

    def _branch_of_any(self, repo: pygit2.Repository, build: variables.Build, local: str | None) -> str | None:
        """A job can merge or reset anything onto its local branch, so only the remote's shows what that holds."""
        head = self.head and self.head.sha
        if build.pull_request or head == build.commit:
            return build.branch
        return local if repository.merge_base(repo, f"{self.remote}/{local}", "HEAD") == head else UNMERGED

    def fork(self) -> _Fields:
        fields = {"fork_point": self.fork_point}
        if self.merged and self.build:
            fields |= {"base_sha": self.build.base_sha or self.merged[0], "head_sha": self.merged[1]}
        return fields

    def diff(self, key: str, options: tuple[str, ...]) -> _Fields:
        assert self.repo is not None
        if not (self.base or self.merged or (self.build and self.build.is_queued)):
            remedy = FULL_HISTORY if repository.is_shallow(self.repo) else "Fetch it, or pass --remote."
            raise CiintelError(
                f"No base branch resolves under {self.remote}/. {remedy} To name one, pass --metadata base_branch=REF."
            )
        if not (self.fork_point and repository.resolve(self.repo, self.fork_point)):
            if repository.is_shallow(self.repo):
                raise CiintelError(f"This shallow clone does not reach the fork point. {FULL_HISTORY}")
            raise CiintelError(f"HEAD and {self.base} share no history. Pass --metadata base_branch=REF.")
        output = git(self.repo, "diff-tree", "-r", "-M", *PLAIN_DIFF, *options, self.fork_point, "HEAD", "--")
        return {key: output.decode(errors="replace").removesuffix("\n")}
