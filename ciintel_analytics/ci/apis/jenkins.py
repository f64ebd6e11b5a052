"""A Jenkins job's builds, and the test results that its JUnit plugin keeps."""

import base64
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from msgspec import Struct

from ciintel_analytics.ci.apis import as_junit
from ciintel_analytics.ci.apis.builds import Artifact, PastBuild, matches, side_by_side
from ciintel_analytics.ci.apis.client import Api, Refused, address
from ciintel_analytics.ci.variables import env, full_sha
from ciintel_analytics.model.errors import CiintelError

_PAGE = 100
_BUILDS = "allBuilds[number,result,building,timestamp,actions[lastBuiltRevision[SHA1,branch[name]]]]"
_CASES = "className,name,duration,status,errorDetails,errorStackTrace,flakyFailures[message],rerunFailures[message]"
_SUITES = f"suites[name,enclosingBlockNames,cases[{_CASES}]]"
_OUTCOMES: dict[str, Literal["failure", "skipped"] | None] = {
    "PASSED": None,
    "FIXED": None,
    "FAILED": "failure",
    "REGRESSION": "failure",
    "SKIPPED": "skipped",
}
_REQUEST = re.compile(r"(?:PR-|MR-|pr/|pull/|merge-requests/)(\d+)(?:[-/](?:merge|head))?")


class _Named(Struct):
    name: str | None = None


class _Revision(Struct, rename={"sha": "SHA1"}):
    sha: str = ""
    branch: list[_Named] = []


class _Action(Struct, rename="camel"):
    last_built_revision: _Revision | None = None


class _Build(Struct):
    number: int
    timestamp: int
    result: str | None = None
    building: bool = False
    actions: list[_Action | None] = []


class _Job(Struct, rename="camel"):
    all_builds: list[_Build] | None = None
    jobs: list[_Named] | None = None


class _Failure(Struct):
    message: str | None = None


class _Case(Struct, rename="camel"):
    status: str
    class_name: str | None = None
    name: str | None = None
    duration: float | None = None
    error_details: str | None = None
    error_stack_trace: str | None = None
    flaky_failures: list[_Failure] | None = None
    rerun_failures: list[_Failure] | None = None


class _Suite(Struct, rename="camel"):
    name: str | None = None
    cases: list[_Case] = []
    enclosing_block_names: list[str] | None = None


class _Link(Struct):
    url: str = ""


class _Child(Struct):
    child: _Link | None = None
    result: _Report | None = None


class _Report(Struct, rename="camel"):
    suites: list[_Suite] = []
    child_reports: list[_Child] = []


class Jenkins:
    """The job may be a multibranch project, whose children are its branches. `is_ours` tells the checkout's commits."""

    names_tell = False

    def __init__(self, job_url: str | None, api_url: str | None, is_ours: Callable[[str], object]) -> None:
        if not (job_url := job_url or env("JOB_URL")):
            raise CiintelError("Give the job's address, as in `fetch jenkins https://ci.example.com/job/shop`.")
        url = address(job_url, "The job")
        if not (path := re.match(r"(.*?)((?:/job/[^/]+)+)", url.raw_path.decode().partition("?")[0])):
            raise CiintelError("The job's address has no /job/NAME in it. Copy it from the job's page.")
        root = address(api_url, "--api-url") if api_url else url.copy_with(raw_path=path[1].encode() or b"/")
        user = url.username or env("JENKINS_USER_ID", "JENKINS_USER", "JENKINS_USERNAME")
        token = url.password or env("JENKINS_API_TOKEN", "JENKINS_TOKEN")
        basic = base64.b64encode(f"{user}:{token}".encode()).decode()
        credentials = {"Authorization": f"Basic {basic}"} if user and token else {}
        self.api = Api(root, credentials, "Set JENKINS_USER_ID and JENKINS_API_TOKEN.")
        self.project_url = f"{str(self.api.root).rstrip('/')}{path[2]}"
        self._job, self._is_ours = path[2], is_ours
        self._paths: dict[str, str] = {}

    def builds(self, since: datetime | None, workflows: Sequence[str]) -> Iterator[PastBuild]:
        children = self.api.get(f"{self._job}/api/json", _Job, {"tree": "jobs[name]"}).jobs
        names = [one.name for one in children or () if one.name and matches(workflows, one.name, unquote(one.name))]
        jobs = [self._job] if children is None else [f"{self._job}/job/{quote(name, safe='')}" for name in names]
        for some in side_by_side(lambda job: list(self._builds_of(job, since, is_child=children is not None)), jobs):
            yield from some

    def artifacts(self, builds: Sequence[PastBuild]) -> Iterator[list[Artifact]]:
        return ([Artifact(id=build.name, name="test results", build=build)] for build in builds)

    def download(self, artifact: Artifact, folder: Path) -> None:
        tree = f"{_SUITES},childReports[child[url],result[{_SUITES}]]"
        try:
            report = self.api.get(f"{self._paths[artifact.id]}/testReport/api/json", _Report, {"tree": tree})
        except Refused as refusal:
            if refusal.status == 404:  # it published no results
                return
            raise
        parts = defaultdict(list)
        for child in [_Child(None, report), *report.child_reports]:
            # A configuration of a matrix job lies at JOB/jdk=17,os=linux/NUMBER/.
            axes = unquote(child.child.url).rstrip("/").split("/")[-2:-1] if child.child else []
            for suite in child.result.suites if child.result else ():
                parts[" ".join([*axes, *reversed(suite.enclosing_block_names or ())])].append(_suite(suite))
        for name, suites in parts.items():
            for number, execution in enumerate(_executions(suites), 1):
                as_junit.write(folder, f"{name} execution {number}" if number > 1 else name, execution)

    def _builds_of(self, job: str, since: datetime | None, is_child: bool) -> Iterator[PastBuild]:
        names = [unquote(name) for name in job.split("/")[2::2]]
        for first in count(0, _PAGE):
            page = self.api.get(f"{job}/api/json", _Job, {"tree": f"{_BUILDS}{{{first},{first + _PAGE}}}"}).all_builds
            started = [datetime.fromtimestamp(build.timestamp / 1000, UTC) for build in page or ()]
            for build, at in zip(page or (), started, strict=True):
                name = f"jenkins-{'-'.join(names)}-{build.number}"  # its BUILD_TAG
                if build.result and not build.building and not (since and at < since) and name not in self._paths:
                    self._paths[name] = f"{job}/{build.number}"
                    yield self._build(build, name, at, unquote(names[-1]), is_child)
            if len(started) < _PAGE or (since and started[-1] < since):
                return

    def _build(self, build: _Build, name: str, at: datetime, job: str, is_child: bool) -> PastBuild:
        # A pipeline also checks out its shared libraries, and does so first.
        built = [action.last_built_revision for action in build.actions if action and action.last_built_revision]
        ours = [one for one in built if self._is_ours(one.sha)] or [one for one in built if _branch(one) == job]
        revision = (ours or built or [_Revision()])[-1]
        branch = job if is_child or _REQUEST.fullmatch(job) else _branch(revision)
        request = _REQUEST.fullmatch(branch or "")
        return PastBuild(
            name=name,
            started_at=at,
            commit_sha=full_sha(revision.sha),
            branch=branch,
            pull_request=request and request[1],
            tests_merge=bool(request),
        )


def _branch(revision: _Revision) -> str | None:
    name = revision.branch[0].name if revision.branch else None
    return name and re.sub(r"^(refs/heads/|refs/remotes/[^/]+/|(remotes/)?origin/)", "", name)


def _executions(suites: list[as_junit.Suite]) -> list[list[as_junit.Suite]]:
    """One `junit` step can gather several executions of the same tests, as from tox. Those are legs, and no retries."""
    times = Counter((case.classname, case.name) for suite in suites for case in suite.cases)
    if 2 * sum(number > 1 for number in times.values()) <= len(times):
        return [suites]
    executions, seen = defaultdict(list), Counter[tuple[str, str]]()
    for suite in suites:
        cases = defaultdict(list)
        for case in suite.cases:
            seen[(case.classname, case.name)] += 1
            cases[seen[(case.classname, case.name)]].append(case)
        for number, own in cases.items():
            executions[number].append(suite._replace(cases=own))
    return [executions[number] for number in sorted(executions)]


def _suite(suite: _Suite) -> as_junit.Suite:
    cases = [
        as_junit.Case(
            case.class_name or "",
            case.name or "",
            _OUTCOMES.get(case.status, "error"),
            case.duration,
            case.error_details,
            case.error_stack_trace,
            earlier_failures=[one.message for one in (*(case.flaky_failures or ()), *(case.rerun_failures or ()))],
        )
        for case in suite.cases
    ]
    return as_junit.Suite(suite.name or "", cases)
