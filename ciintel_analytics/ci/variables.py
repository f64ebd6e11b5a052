"""What the CI system says about the current build."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ciintel_analytics.model.branches import UNMERGED
from ciintel_analytics.model.errors import log

UNKNOWN = "unknown"
"""The number of a pull request that is not given. Such a run is never the default branch's."""
OF_A_BRANCH = ("push", "schedule", "workflow_dispatch")
"""GitHub's events whose runs test the branch that they name. Most others name the default one, whatever they test."""


@dataclass(frozen=True)
class Build:
    """A CI build. None means that the system does not say."""

    system: str
    commit: str | None = None
    branch: str | None = None
    base_branch: str | None = None
    build: str | None = None
    pipeline: str | None = None
    attempt: int = 1
    pull_request: str | None = None
    """The number of the pull or merge request, or "unknown" for one whose number is not given."""
    head_sha: str | None = None
    base_sha: str | None = None
    default_branch: str | None = None
    tests_merge: bool = False
    """Whether `commit` is a throwaway merge of a pull request into its base."""
    is_queued: bool = False
    """It tests a pull request on top of those before it in a merge queue. `base_sha` is the last of those."""
    checks_out_any: bool = False
    """The system does not know what the job tests. Only the checkout does, and `commit` is what the branch means."""


@dataclass(frozen=True)
class GitHubEvent:
    """The payload of the event that started a GitHub Actions workflow."""

    payload: object = None

    @classmethod
    def read(cls) -> GitHubEvent:
        """The event in GITHUB_EVENT_PATH. Empty where that is unset or, with a warning, unreadable."""
        path = env("GITHUB_EVENT_PATH")
        try:
            return cls(json.loads(Path(path).read_bytes()) if path else None)
        except (OSError, ValueError) as error:
            log.warning("Cannot read the GitHub event in %s (%s). In a container, mount that file.", path, error)
            return cls()

    def get(self, path: str) -> str | None:
        """The text or number at a dotted path such as `pull_request.head.sha`."""
        value = self.payload
        for key in path.split("."):
            value = {str(at): one for at, one in enumerate(value)} if isinstance(value, list) else value
            value = value.get(key) if isinstance(value, dict) else None
        return str(value) if isinstance(value, str | int) and value else None


def detect() -> Build | None:
    """The build that this process is part of, or None outside CI."""
    for read, signs in _SYSTEMS:
        if any(env(sign) for sign in signs):
            build = read()
            build = build if build.is_queued else _in_queue(build, None, None)
            # These systems name a base branch only in a pull request.
            return replace(build, pull_request=build.pull_request or (UNKNOWN if build.base_branch else None))
    return None


def base_branch() -> str | None:
    """The branch that the pull request under test is to be merged into."""
    build = detect()
    return build.base_branch if build else None


def queued(branch: str | None) -> re.Match[str] | None:
    """The `base`, `number` and `base_sha` in the name of a branch of GitHub's merge queue."""
    return re.fullmatch(
        r"(?:refs/heads/)?gh-readonly-queue/(?P<base>.+)/pr-(?P<number>\d+)-(?P<base_sha>[0-9a-f]{40})?.*", branch or ""
    )


def full_sha(text: str | None) -> str | None:
    """The text if it is a whole object id, which `HEAD` and abbreviations are not."""
    return text.lower() if text and re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text) else None


def env(*names: str) -> str | None:
    """The first of these variables that has a value. Buildkite writes `false` for none."""
    return next((value for name in names if (value := os.environ.get(name, "").strip()) not in ("", "false")), None)


def _branch(*names: str) -> str | None:
    value = env(*names)
    return value and value.removeprefix("refs/heads/")


def _number(name: str, default: int) -> int:
    value = env(name)
    return int(value) if value and value.isdecimal() else default


def _merge_ref_number(name: str) -> str | None:
    found = re.fullmatch(r"(?:refs/pull/)?(\d+)/merge", env(name) or "")
    return found[1] if found else None


def _github() -> Build:
    event = GitHubEvent.read()
    merged = _merge_ref_number("GITHUB_REF") or _merge_ref_number("GITHUB_REF_NAME")
    build = Build(
        "github",
        commit=full_sha(env("GITHUB_SHA")),
        branch=env("GITHUB_HEAD_REF", "GITHUB_REF_NAME"),
        base_branch=env("GITHUB_BASE_REF") or event.get("pull_request.base.ref"),
        build=env("GITHUB_RUN_ID"),
        pipeline=env("GITHUB_WORKFLOW"),
        attempt=_number("GITHUB_RUN_ATTEMPT", 1),
        pull_request=event.get("pull_request.number") or merged or (env("GITHUB_HEAD_REF") and UNKNOWN),
        head_sha=full_sha(event.get("pull_request.head.sha")),
        base_sha=full_sha(event.get("pull_request.base.sha")),
        default_branch=event.get("repository.default_branch"),
        tests_merge=merged is not None,
    )
    if base := event.get("merge_group.base_ref"):
        return _in_queue(build, base, event.get("merge_group.base_sha"))
    if (name := env("GITHUB_EVENT_NAME")) == "workflow_run" or event.get("workflow_run.id"):
        return _after_workflow(build, event)
    if name == "issue_comment" and event.get("issue.pull_request.url"):
        return replace(
            build, commit=None, branch=UNMERGED, pull_request=event.get("issue.number") or UNKNOWN, checks_out_any=True
        )
    return replace(build, checks_out_any=name not in (None, "push") and not build.pull_request)


def _after_workflow(build: Build, event: GitHubEvent) -> Build:
    """The job is taken to test what the workflow that it follows did."""
    source = event.get("workflow_run.head_repository.id"), event.get("workflow_run.head_repository.full_name")
    own = event.get("workflow_run.repository.id") or event.get("repository.id"), env("GITHUB_REPOSITORY")
    is_ours = source[0] == own[0] if source[0] and own[0] else source[1] in (None, own[1])
    is_pushed = is_ours and event.get("workflow_run.event") in OF_A_BRANCH
    head = full_sha(event.get("workflow_run.head_sha"))
    return replace(
        build,
        commit=head,
        branch=event.get("workflow_run.head_branch") or UNMERGED,
        base_branch=None if is_pushed else event.get("workflow_run.pull_requests.0.base.ref"),
        pull_request=None if is_pushed else event.get("workflow_run.pull_requests.0.number") or UNKNOWN,
        head_sha=None if is_pushed else head,
        checks_out_any=True,
    )


def _in_queue(build: Build, base: str | None, base_sha: str | None) -> Build:
    """The build as an entry of a merge queue, if that or its branch names a base."""
    entry = queued(build.branch)
    if not (base or entry):
        return build
    return replace(
        build,
        base_branch=base.removeprefix("refs/heads/") if base else entry and entry["base"],
        base_sha=full_sha(base_sha) or (entry and entry["base_sha"]),
        pull_request=entry["number"] if entry else build.pull_request,
        is_queued=True,
    )


def _buildkite() -> Build:
    commit, pull_request = full_sha(env("BUILDKITE_COMMIT")), env("BUILDKITE_PULL_REQUEST")
    build = Build(
        "buildkite",
        commit=commit,
        branch=env("BUILDKITE_BRANCH"),
        base_branch=env("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        build=env("BUILDKITE_BUILD_ID"),
        pipeline=env("BUILDKITE_PIPELINE_SLUG"),
        attempt=_number("BUILDKITE_RETRY_COUNT", 0) + 1,
        pull_request=pull_request,
        head_sha=pull_request and commit,
        default_branch=env("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
    )
    return _in_queue(build, env("BUILDKITE_MERGE_QUEUE_BASE_BRANCH"), env("BUILDKITE_MERGE_QUEUE_BASE_COMMIT"))


def _gitlab() -> Build:
    commit = full_sha(env("CI_COMMIT_SHA"))
    pull_request = env("CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID")
    tests_merge = env("CI_MERGE_REQUEST_EVENT_TYPE") in ("merged_result", "merge_train")
    head = full_sha(env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"))
    return Build(
        "gitlab",
        commit=commit,
        branch=env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME"),
        base_branch=env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
        build=env("CI_PIPELINE_ID"),
        pipeline=env("CI_PROJECT_PATH"),
        attempt=_number("CI_JOB_RETRY_COUNT", 0) + 1,
        pull_request=pull_request,
        head_sha=head or (commit if pull_request and not tests_merge else None),
        base_sha=full_sha(env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA")),
        default_branch=env("CI_DEFAULT_BRANCH"),
        tests_merge=tests_merge,
    )


def _azure() -> Build:
    merged = _merge_ref_number("BUILD_SOURCEBRANCH")
    return Build(
        "azure",
        commit=full_sha(env("BUILD_SOURCEVERSION")),
        branch=_branch("SYSTEM_PULLREQUEST_SOURCEBRANCH", "BUILD_SOURCEBRANCH"),
        base_branch=_branch("SYSTEM_PULLREQUEST_TARGETBRANCH"),
        build=env("BUILD_BUILDID"),
        pipeline=env("BUILD_DEFINITIONNAME"),
        attempt=_number("SYSTEM_JOBATTEMPT", 1),
        pull_request=env("SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID") or merged,
        head_sha=full_sha(env("SYSTEM_PULLREQUEST_SOURCECOMMITID")),
        tests_merge=merged is not None,
    )


def _circleci() -> Build:
    commit, number_or_url = full_sha(env("CIRCLE_SHA1")), env("CIRCLE_PR_NUMBER", "CIRCLE_PULL_REQUEST")
    # A re-run is a new workflow in the first one's workspace. Nothing counts re-runs, but jobs' numbers rise.
    first = env("CIRCLE_WORKFLOW_WORKSPACE_ID", "CIRCLE_WORKFLOW_ID")
    is_rerun = env("CIRCLE_WORKFLOW_ID") not in (None, first)
    return Build(
        "circleci",
        commit=commit,
        branch=env("CIRCLE_BRANCH", "CIRCLE_TAG"),
        build=first,
        attempt=max(2, _number("CIRCLE_BUILD_NUM", 0) % 1_000_000) if is_rerun else 1,
        pipeline=env("CIRCLE_PROJECT_REPONAME"),
        pull_request=number_or_url and number_or_url.rpartition("/")[2],
        head_sha=number_or_url and commit,
    )


def _jenkins() -> Build:
    plugin_branch = env("GIT_BRANCH")  # all that a job outside a multibranch pipeline has
    return Build(
        "jenkins",
        commit=full_sha(env("GIT_COMMIT")),
        branch=env("CHANGE_BRANCH", "BRANCH_NAME") or (plugin_branch and plugin_branch.removeprefix("origin/")),
        base_branch=env("CHANGE_TARGET"),
        build=env("BUILD_TAG"),
        pipeline=env("JOB_NAME"),
        pull_request=env("CHANGE_ID"),
    )


# Any one sign is enough, because a container is often handed only some of its system's variables.
_SYSTEMS: tuple[tuple[Callable[[], Build], tuple[str, ...]], ...] = (
    (_github, ("GITHUB_ACTIONS", "GITHUB_RUN_ID")),
    (_buildkite, ("BUILDKITE", "BUILDKITE_BUILD_ID", "BUILDKITE_BRANCH", "BUILDKITE_PULL_REQUEST_BASE_BRANCH")),
    (_gitlab, ("GITLAB_CI", "CI_PIPELINE_ID")),
    (_azure, ("TF_BUILD", "BUILD_BUILDID")),
    (_circleci, ("CIRCLECI", "CIRCLE_WORKFLOW_ID")),
    (_jenkins, ("JENKINS_URL", "JENKINS_HOME", "BUILD_TAG")),
)
