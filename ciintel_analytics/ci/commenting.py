"""Comment on the pull or merge request that this job is testing."""

from contextlib import closing

from ciintel_analytics.ci import variables
from ciintel_analytics.ci.apis.client import Refused
from ciintel_analytics.ci.apis.comments import keep_up_to_date
from ciintel_analytics.ci.apis.github import GitHub
from ciintel_analytics.ci.apis.gitlab import GitLab
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.runs import content_id

_PERMISSIONS = {
    "github": "The job needs `pull-requests: write` and GITHUB_TOKEN in its `env`, and a fork's never has the former.",
    "gitlab": "Set GITLAB_TOKEN to a token with the scope api, since CI_JOB_TOKEN cannot comment.",
}


def comment(text: str, suite: str | None, variant: str | None) -> None:
    """Gates on other suites or variants keep comments of their own. Whatever goes wrong is only a note."""
    build = variables.detect()
    if build is None or build.system not in _PERMISSIONS:
        log.warning("No comment was written, since --comment works only in GitHub Actions and GitLab CI.")
        return
    if not (build.pull_request or "").isdecimal() or build.is_queued:
        log.warning("No comment was written, since this build is not that of a pull request.")
        return
    marker = f"<!-- ciintel-analytics gate {content_id(suite, variant)} -->"
    footer = f"\n\n<sub>For commit {commit[:8]}, attempt {build.attempt}.</sub>" if (commit := build.head_sha) else ""
    try:
        is_github = build.system == "github"
        forge = (
            GitHub(None, None, None) if is_github else GitLab(variables.env("CI_MERGE_REQUEST_PROJECT_ID"), None, None)
        )
        with closing(forge.api):
            keep_up_to_date(forge, str(build.pull_request), marker, text + footer)
    except Refused as refusal:
        advice = _PERMISSIONS[build.system] if refusal.status in (401, 403, 404) else ""
        log.warning("%s", f"The comment was not written ({refusal.cause}). {advice}".strip())
    except (CiintelError, OSError, ValueError, ImportError) as error:  # the last three come of proxy and TLS settings
        log.warning("The comment was not written. %s", error)
