"""What the CI system says about the current build."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from ciintel_analytics.model.errors import log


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


@dataclass(frozen=True)
class GitHubEvent:
    """The payload of the event that started a GitHub Actions workflow."""

    payload: object = None

    @classmethod
    def read(cls) -> "GitHubEvent":
        """The event in GITHUB_EVENT_PATH. Empty where that is unset or, with a warning, unreadable."""
        path = _env("GITHUB_EVENT_PATH")
        try:
            return cls(json.loads(Path(path).read_bytes()) if path else None)
        except (OSError, ValueError) as error:
            log.warning("Cannot read the GitHub event in %s (%s). In a container, mount that file.", path, error)
            return cls()

    def get(self, path: str) -> str | None:
        """The text or number at a dotted path such as `pull_request.head.sha`."""
        value = self.payload
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return str(value) if isinstance(value, str | int) and value else None


def detect() -> Build | None:
    """The build that this process is part of, or None outside CI."""
    for read, signs in _SYSTEMS:
        if any(_env(sign) for sign in signs):
            build = read()
            # These systems name a base branch only in a pull request.
            return replace(build, pull_request=build.pull_request or ("unknown" if build.base_branch else None))
    return None


def base_branch() -> str | None:
    """The branch that the pull request under test is to be merged into."""
    build = detect()
    return build.base_branch if build else None


def full_sha(text: str | None) -> str | None:
    """The text if it is a whole object id, which `HEAD` and abbreviations are not."""
    return text.lower() if text and re.fullmatch(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}", text) else None


def _env(*names: str) -> str | None:
    """The first of these variables that has a value. Buildkite writes `false` for none."""
    return next((value for name in names if (value := os.environ.get(name, "").strip()) not in ("", "false")), None)


def _branch(*names: str) -> str | None:
    value = _env(*names)
    return value and value.removeprefix("refs/heads/")


def _number(name: str, default: int) -> int:
    value = _env(name)
    return int(value) if value and value.isdecimal() else default


def _merge_ref_number(name: str) -> str | None:
    found = re.fullmatch(r"(?:refs/pull/)?(\d+)/merge", _env(name) or "")
    return found[1] if found else None


def _github() -> Build:
    event = GitHubEvent.read()
    merged = _merge_ref_number("GITHUB_REF") or _merge_ref_number("GITHUB_REF_NAME")
    return Build(
        "github",
        commit=full_sha(_env("GITHUB_SHA")),
        branch=_env("GITHUB_HEAD_REF", "GITHUB_REF_NAME"),
        base_branch=_env("GITHUB_BASE_REF") or event.get("pull_request.base.ref"),
        build=_env("GITHUB_RUN_ID"),
        pipeline=_env("GITHUB_WORKFLOW"),
        attempt=_number("GITHUB_RUN_ATTEMPT", 1),
        pull_request=event.get("pull_request.number") or merged or (_env("GITHUB_HEAD_REF") and "unknown"),
        head_sha=full_sha(event.get("pull_request.head.sha")),
        base_sha=full_sha(event.get("pull_request.base.sha")),
        default_branch=event.get("repository.default_branch"),
        tests_merge=merged is not None,
    )


def _buildkite() -> Build:
    commit, pull_request = full_sha(_env("BUILDKITE_COMMIT")), _env("BUILDKITE_PULL_REQUEST")
    return Build(
        "buildkite",
        commit=commit,
        branch=_env("BUILDKITE_BRANCH"),
        base_branch=_env("BUILDKITE_PULL_REQUEST_BASE_BRANCH"),
        build=_env("BUILDKITE_BUILD_ID"),
        pipeline=_env("BUILDKITE_PIPELINE_SLUG"),
        attempt=_number("BUILDKITE_RETRY_COUNT", 0) + 1,
        pull_request=pull_request,
        head_sha=pull_request and commit,
        default_branch=_env("BUILDKITE_PIPELINE_DEFAULT_BRANCH"),
    )


def _gitlab() -> Build:
    commit = full_sha(_env("CI_COMMIT_SHA"))
    pull_request = _env("CI_MERGE_REQUEST_IID", "CI_EXTERNAL_PULL_REQUEST_IID")
    tests_merge = _env("CI_MERGE_REQUEST_EVENT_TYPE") in ("merged_result", "merge_train")
    head = full_sha(_env("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"))
    return Build(
        "gitlab",
        commit=commit,
        branch=_env("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "CI_COMMIT_REF_NAME"),
        base_branch=_env("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "CI_EXTERNAL_PULL_REQUEST_TARGET_BRANCH_NAME"),
        build=_env("CI_PIPELINE_ID"),
        pipeline=_env("CI_PROJECT_PATH"),
        pull_request=pull_request,
        head_sha=head or (commit if pull_request and not tests_merge else None),
        base_sha=full_sha(_env("CI_MERGE_REQUEST_TARGET_BRANCH_SHA", "CI_MERGE_REQUEST_DIFF_BASE_SHA")),
        default_branch=_env("CI_DEFAULT_BRANCH"),
        tests_merge=tests_merge,
    )


def _azure() -> Build:
    merged = _merge_ref_number("BUILD_SOURCEBRANCH")
    return Build(
        "azure",
        commit=full_sha(_env("BUILD_SOURCEVERSION")),
        branch=_branch("SYSTEM_PULLREQUEST_SOURCEBRANCH", "BUILD_SOURCEBRANCH"),
        base_branch=_branch("SYSTEM_PULLREQUEST_TARGETBRANCH"),
        build=_env("BUILD_BUILDID"),
        pipeline=_env("BUILD_DEFINITIONNAME"),
        attempt=_number("SYSTEM_JOBATTEMPT", 1),
        pull_request=_env("SYSTEM_PULLREQUEST_PULLREQUESTNUMBER", "SYSTEM_PULLREQUEST_PULLREQUESTID") or merged,
        head_sha=full_sha(_env("SYSTEM_PULLREQUEST_SOURCECOMMITID")),
        tests_merge=merged is not None,
    )


def _circleci() -> Build:
    commit, number_or_url = full_sha(_env("CIRCLE_SHA1")), _env("CIRCLE_PR_NUMBER", "CIRCLE_PULL_REQUEST")
    return Build(
        "circleci",
        commit=commit,
        branch=_env("CIRCLE_BRANCH", "CIRCLE_TAG"),
        build=_env("CIRCLE_WORKFLOW_ID"),
        pipeline=_env("CIRCLE_PROJECT_REPONAME"),
        pull_request=number_or_url and number_or_url.rpartition("/")[2],
        head_sha=number_or_url and commit,
    )


def _jenkins() -> Build:
    plugin_branch = _env("GIT_BRANCH")  # all that a job outside a multibranch pipeline has
    return Build(
        "jenkins",
        commit=full_sha(_env("GIT_COMMIT")),
        branch=_env("CHANGE_BRANCH", "BRANCH_NAME") or (plugin_branch and plugin_branch.removeprefix("origin/")),
        base_branch=_env("CHANGE_TARGET"),
        build=_env("BUILD_TAG"),
        pipeline=_env("JOB_NAME"),
        pull_request=_env("CHANGE_ID"),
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
