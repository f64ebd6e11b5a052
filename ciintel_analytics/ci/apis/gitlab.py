"""GitLab's pipelines, artifacts and test reports, and notes on merge requests."""

import re
import threading
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from ciintel_analytics.ci.apis import as_junit
from ciintel_analytics.ci.apis.builds import CONNECTIONS, Artifact, PastBuild, matches, side_by_side
from ciintel_analytics.ci.apis.client import Api, Refused, address
from ciintel_analytics.ci.apis.comments import Comment
from ciintel_analytics.ci.apis.projects import project_of
from ciintel_analytics.ci.variables import UNKNOWN, env

_RUNNING = ("created", "waiting_for_resource", "preparing", "pending", "running", "canceling")
_OUTCOMES: dict[str, Literal["failure", "skipped"] | None] = {
    "success": None,
    "failed": "failure",
    "skipped": "skipped",
}
_PARALLEL = re.compile(r"[\s:]+\d+[\s:/\\]+\d+\s*$")


class _Project(Struct):
    default_branch: str | None = None


class _Pipeline(Struct):
    id: int
    sha: str
    ref: str
    created_at: datetime
    updated_at: str | None = None
    status: str = ""
    source: str | None = None
    name: str | None = None


class _File(Struct):
    file_type: str | None = None
    size: int | None = None


class _Job(Struct):
    id: int
    name: str
    status: str = ""
    artifacts: list[_File] | None = None
    artifacts_file: _File | None = None
    artifacts_expire_at: datetime | None = None

    def has(self, kind: str) -> bool:
        """An old server does not list a job's files, so it may have any."""
        return self.artifacts is None or any(file.file_type == kind for file in self.artifacts)


class _Case(Struct):
    status: str
    name: str | None = None
    classname: str | None = None
    file: str | None = None
    execution_time: float | None = None
    system_output: str | None = None
    stack_trace: str | None = None


class _Suite(Struct):
    name: str
    test_cases: list[_Case] = []
    suite_error: str | None = None


class _TestReport(Struct):
    test_suites: list[_Suite] = []


class _User(Struct):
    id: int


class _Note(Struct):
    id: int
    body: str = ""
    author: _User | None = None


class _Source(Struct):
    """Where a job's results can be had."""

    pipeline: int
    has_archive: bool
    suites: tuple[str, ...]
    """The suite of the pipeline's test report that this job stands for, under each name that it may have."""


class GitLab:
    names_tell = True
    comment_chars = 1_000_000

    def __init__(self, project: str | None, api_url: str | None, remote: str | None) -> None:
        own = env("CI_PROJECT_PATH", "CI_PROJECT_ID")
        host, name = project_of("gitlab", project, own, remote, "GROUP/PROJECT")
        usual = (env("GITLAB_HOST", "GL_HOST") or "gitlab.com").rpartition("://")[2].rstrip("/")
        named = api_url or env("CI_API_V4_URL")
        root = address(named or f"https://{host or usual}/api/v4", "--api-url")
        root = root if root.path.strip("/") else root.copy_with(path="/api/v4")
        site = root.netloc.decode()
        # A clone can name any host as its remote, so a variable's token goes only to one that the user named.
        is_trusted = bool(named or "://" in (project or "")) or site in ("gitlab.com", usual)
        credentials = {}
        if is_trusted and (token := env("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "GITLAB_PRIVATE_TOKEN", "GL_TOKEN")):
            credentials = {"PRIVATE-TOKEN": token}
        elif (
            (token := env("CI_JOB_TOKEN"))
            and named
            and address(env("CI_API_V4_URL") or named, "CI_API_V4_URL").host == root.host
        ):
            credentials = {"JOB-TOKEN": token}
        advice = "Set GITLAB_TOKEN to a token with the scope read_api, or api to comment."
        advice += "" if is_trusted else f" For {site}, also give --api-url or set GITLAB_HOST."
        self.api = Api(root, credentials, advice)
        self.project_url = f"{root.scheme}://{site}/{name}".lower()
        self._at = f"/projects/{(name == own and env('CI_PROJECT_ID')) or quote(name, safe='')}"
        self._default = env("CI_DEFAULT_BRANCH") if name == own else None
        self._pipelines: dict[str, list[int]] = {}
        self._sources: dict[str, _Source] = {}
        self._report_of, self._reporting = lru_cache(CONNECTIONS)(self._ask_report_of), threading.Lock()

    def builds(self, since: datetime | None, workflows: Sequence[str]) -> Iterator[PastBuild]:
        with suppress(Refused):
            self._default = self._default or self.api.get(self._at, _Project).default_branch
        query = {"created_after": f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"} if since else {}
        parents, children = (
            {
                one.id: one
                for page in self.api.pages(f"{self._at}/pipelines", list[_Pipeline], query | more)
                for one in page
            }
            for more in ({}, {"source": "parent_pipeline"})
        )
        families = {one.id: [one] for one in parents.values() if one.source != "parent_pipeline"}
        of_commit = defaultdict(list)
        for one, *_ in families.values():
            of_commit[one.sha, one.ref].append(one.id)
        for child in (one for one in children.values() if one.source == "parent_pipeline"):
            parent = max((id for id in of_commit[child.sha, child.ref] if id < child.id), default=child.id)
            families.setdefault(parent, []).append(child)
        for family in families.values():
            first = family[0]
            if matches(workflows, first.name, first.source) and not any(one.status in _RUNNING for one in family):
                self._pipelines[str(first.id)] = [one.id for one in family]
                yield self._build(first, max(one.updated_at or "" for one in family))

    def artifacts(self, builds: Sequence[PastBuild]) -> Iterator[list[Artifact]]:
        def of(build: PastBuild) -> list[Artifact]:
            return [one for pipeline in self._pipelines[build.name] for one in self._artifacts_of(pipeline, build)]

        return side_by_side(of, builds)

    def download(self, artifact: Artifact, folder: Path) -> None:
        """A file that a job lists only under `reports` is in no archive, and the test report stands in for it."""
        source, archive, gone = self._sources[artifact.id], folder / "artifact.zip", None
        try:
            if source.has_archive:
                self.api.download(f"{self._at}/jobs/{artifact.id}/artifacts", archive)
        except Refused as refusal:
            if refusal.status != 404 or not source.suites:
                raise
            gone = refusal
        if source.suites and not _holds_junit(archive):
            with self._reporting:
                suites = [one for one in self._report_of(source.pipeline).test_suites if one.name in source.suites]
            if suites:
                as_junit.write(folder, "report", (_suite(one) for one in suites))
            elif gone:
                raise gone

    def comments(self, request: str) -> Iterator[Comment]:
        me = self.api.get("/user", _User)
        for page in self.api.pages(f"{self._at}/merge_requests/{request}/notes", list[_Note]):
            yield from (Comment(note.id, note.body, note.author == me) for note in page)

    def write_comment(self, request: str, comment: int | None, body: str) -> None:
        notes = f"{self._at}/merge_requests/{request}/notes"
        method, path = ("POST", notes) if comment is None else ("PUT", f"{notes}/{comment}")
        self.api.write(method, path, {"body": body}, _Note)

    def _build(self, pipeline: _Pipeline, revision: str) -> PastBuild:
        request = re.fullmatch(r"refs/merge-requests/(\d+)/\w+", pipeline.ref)
        is_request = pipeline.source in ("merge_request_event", "external_pull_request_event")
        return PastBuild(
            name=str(pipeline.id),
            revision=revision,
            started_at=pipeline.created_at,
            passed={"success": True, "failed": False}.get(pipeline.status),
            commit_sha=pipeline.sha,
            branch=pipeline.ref,
            default_branch=self._default,
            pull_request=request[1] if request else UNKNOWN if is_request else None,
        )

    def _artifacts_of(self, pipeline: int, build: PastBuild) -> Iterator[Artifact]:
        pages = self.api.pages(f"{self._at}/pipelines/{pipeline}/jobs", list[_Job], {"include_retried": "true"})
        jobs = sorted({job.id: job for page in pages for job in page}.values(), key=lambda job: job.id)
        # The test report has one suite for a job's parallel copies, made from the last attempt of each.
        last = sorted({job.name: job for job in jobs}.values(), key=lambda job: job.id)
        reporters = {_PARALLEL.sub("", job.name): job.id for job in last if job.has("junit")}
        attempts: Counter[str] = Counter()
        for job in jobs:
            attempts[job.name] += 1
            group = _PARALLEL.sub("", job.name)
            suites = (group, job.name) if reporters.get(group) == job.id else ()
            source = _Source(pipeline, job.has("archive") or job.artifacts_file is not None, suites)
            is_expired = bool(job.artifacts_expire_at and job.artifacts_expire_at < datetime.now(UTC))
            is_there = source.has_archive or bool(suites)
            if job.status not in ("created", "skipped", "manual") and (
                is_there or (is_expired and not job.has("junit"))
            ):
                self._sources[str(job.id)] = source
                size = (job.artifacts_file and job.artifacts_file.size) or 0
                yield Artifact(
                    id=str(job.id),
                    name=job.name,
                    build=build,
                    attempt=attempts[job.name],
                    size=size,
                    is_expired=not is_there,
                )

    def _ask_report_of(self, pipeline: int) -> _TestReport:
        try:
            return self.api.get(f"{self._at}/pipelines/{pipeline}/test_report", _TestReport)
        except Refused as refusal:
            if refusal.status == 404:
                return _TestReport()
            raise


def _holds_junit(archive: Path) -> bool:
    """A damaged archive counts, so that the damage is told."""
    try:
        with zipfile.ZipFile(archive) as files:
            return any(
                b"<testsuite" in files.open(name).read(4096) for name in files.namelist() if name.endswith(".xml")
            )
    except FileNotFoundError:
        return False
    except Exception:
        return True


def _suite(suite: _Suite) -> as_junit.Suite:
    cases = (
        as_junit.Case(
            case.classname or "",
            case.name or "",
            _OUTCOMES.get(case.status, "error"),
            case.execution_time,
            trace=case.stack_trace or case.system_output,
            file=case.file,
        )
        for case in suite.test_cases
    )
    return as_junit.Suite(suite.name, cases, suite.suite_error)
