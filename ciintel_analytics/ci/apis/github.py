"""GitHub Actions' runs and artifacts, and comments on pull requests."""

import os
import posixpath
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.ci.apis.builds import Artifact, Damaged, PastBuild, matches, side_by_side
from ciintel_analytics.ci.apis.client import Api, Refused, address
from ciintel_analytics.ci.apis.comments import Comment
from ciintel_analytics.ci.apis.projects import project_of
from ciintel_analytics.ci.variables import OF_A_BRANCH, UNKNOWN, env, queued
from ciintel_analytics.model.branches import UNMERGED
from ciintel_analytics.model.errors import CiintelError

_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
_OF_A_REQUEST = ("pull_request", "pull_request_review", "pull_request_review_comment")
_FILTERED_RUNS = 1000
"""GitHub lists no more for a query with a filter."""


class _User(Struct):
    login: str = ""
    type: str = ""


class _Repository(Struct):
    id: int | None = None
    owner: _User | None = None
    default_branch: str | None = None


class _Head(Struct):
    sha: str = ""


class _Pull(Struct):
    number: int
    head: _Head | None = None
    created_at: datetime | None = None


class _Attempt(Struct):
    run_started_at: datetime | None = None


class _Run(_Attempt, kw_only=True):
    id: int
    event: str
    head_sha: str
    created_at: datetime
    name: str | None = None
    path: str | None = None
    workflow_id: int | None = None
    status: str | None = None
    conclusion: str | None = None
    head_branch: str | None = None
    run_attempt: int = 1
    pull_requests: list[_Pull] | None = None
    repository: _Repository | None = None
    head_repository: _Repository | None = None


class _Runs(Struct):
    total_count: int
    workflow_runs: list[_Run]


class _OfRun(Struct):
    id: int | None = None


class _Artifact(Struct):
    id: int
    name: str
    size_in_bytes: int = 0
    expired: bool = False
    created_at: datetime | None = None
    digest: str | None = None
    workflow_run: _OfRun | None = None


class _Artifacts(Struct):
    total_count: int
    artifacts: list[_Artifact]


class _Comment(Struct):
    id: int
    body: str | None = None
    user: _User | None = None


class GitHub:
    names_tell = True
    comment_chars = 65_536

    def __init__(self, project: str | None, api_url: str | None, remote: str | None) -> None:
        host, name = project_of("github", project, env("GITHUB_REPOSITORY"), remote, "OWNER/REPO")
        if name.count("/") != 1:
            raise CiintelError(f"{name!r} is no repository's name. Write it as OWNER/REPO.")
        named = api_url or env("GITHUB_API_URL")
        host = host or env("GH_HOST") or "github.com"
        is_cloud = host == "github.com" or host.endswith(".ghe.com")
        root = address(named or (f"https://api.{host}" if is_cloud else f"https://{host}/api/v3"), "--api-url")
        site = root.netloc.decode().removeprefix("api.")
        # A clone can name any host as its remote, so a variable's token goes only to one that the user named.
        is_trusted = bool(named or "://" in (project or "")) or site in ("github.com", env("GH_HOST"))
        enterprise = () if site == "github.com" else ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
        token = (is_trusted and env(*enterprise, "GH_TOKEN", "GITHUB_TOKEN")) or _token_of_gh(site)
        advice = "Set GH_TOKEN to a token with the permission for this, or run `gh auth login`."
        advice += "" if is_trusted else f" For {site}, also give --api-url or set GH_HOST."
        self.api = Api(root, {"Authorization": f"Bearer {token}"} if token else {}, advice, _HEADERS)
        self.project_url, self._at = f"{root.scheme}://{site}/{name}".lower(), f"/repos/{name}"
        self._runs: dict[str, _Run] = {}
        self._digests: dict[str, str | None] = {}
        self._pulls_from = cache(self._ask_pulls_from)

    def builds(self, since: datetime | None, workflows: Sequence[str]) -> Iterator[PastBuild]:
        default = None
        with suppress(Refused):
            default = self.api.get(self._at, _Repository).default_branch
        for run in self._runs_between(since, datetime.now(UTC) + timedelta(days=1)):
            file = posixpath.basename((run.path or "").partition("@")[0])
            stem = file.rpartition(".")[0]
            is_wanted = matches(workflows, file, stem, run.path, run.name, run.workflow_id)
            if is_wanted and run.status in ("completed", None) and str(run.id) not in self._runs:
                self._runs[str(run.id)] = run
                yield _build(run, stem or run.name or "", default)

    def artifacts(self, builds: Sequence[PastBuild]) -> Iterator[list[Artifact]]:
        of_all = self._artifacts_of_all(len(builds))

        def of(build: PastBuild) -> list[Artifact]:
            run = self._runs[build.name]
            if of_all is None:
                pages = self.api.pages(f"{self._at}/actions/runs/{run.id}/artifacts", _Artifacts)
                found = [one for page in _unless_gone(pages) for one in page.artifacts]
            else:
                found = of_all[run.id]
            starts = []
            if not all(one.expired for one in found):
                starts = self._starts_of_reruns(run)
                if build.pull_request == UNKNOWN and run.event in _OF_A_REQUEST:
                    build = replace(build, pull_request=self._pull_request(run))
            self._digests |= {str(one.id): one.digest for one in found}
            return [
                Artifact(
                    id=str(one.id),
                    name=one.name,
                    build=build,
                    attempt=1 + sum(one.created_at is None or start <= one.created_at for start in starts),
                    size=one.size_in_bytes,
                    is_expired=one.expired,
                )
                for one in found
            ]

        return side_by_side(of, builds)

    def download(self, artifact: Artifact, folder: Path) -> None:
        saved = self.api.download(f"{self._at}/actions/artifacts/{artifact.id}/zip", file := folder / "artifact.zip")
        kind, _, digest = (self._digests[artifact.id] or "").partition(":")
        if kind == "sha256" and digest != saved.sha256:
            raise Damaged("its download does not match its checksum")
        with file.open("rb") as stream:
            start = stream.read(2)
        name = re.sub(r"[^\w.-]", "_", saved.name or artifact.name)[-100:].lstrip(".")
        if name.endswith(".eval") or (
            start != b"PK" and "." in name and not name.lower().endswith(".zip") and saved.name
        ):
            file.rename(folder / f"artifact {name}")  # it was uploaded as it is, under any name
        elif start[:1] in (b"<", b"{", b"[") and not saved.name:
            file.rename(folder / "report")

    def comments(self, request: str) -> Iterator[Comment]:
        me = None
        with suppress(Refused):  # a workflow's or an app's token is no user
            me = self.api.get("/user", _User).login
        for page in self.api.pages(f"{self._at}/issues/{request}/comments", list[_Comment]):
            for one in page:
                user = one.user or _User()
                yield Comment(one.id, one.body or "", user.login == me if me else user.type == "Bot")

    def write_comment(self, request: str, comment: int | None, body: str) -> None:
        if comment is None:
            self.api.write("POST", f"{self._at}/issues/{request}/comments", {"body": body}, _Comment)
        else:
            self.api.write("PATCH", f"{self._at}/issues/comments/{comment}", {"body": body}, _Comment)

    def _runs_between(self, first: datetime | None, last: datetime) -> Iterator[_Run]:
        created = "..".join(f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" for time in (first or last, last))
        for page in self.api.pages(f"{self._at}/actions/runs", _Runs, {"created": created} if first else {}):
            if first and page.total_count >= _FILTERED_RUNS and last - first > timedelta(seconds=2):
                middle = first + (last - first) / 2
                yield from self._runs_between(middle, last)
                yield from self._runs_between(first, middle)
                return
            yield from page.workflow_runs

    def _artifacts_of_all(self, runs: int) -> defaultdict[int | None, list[_Artifact]] | None:
        """By run, where the repository's whole list takes fewer requests than so many runs' own."""
        found: dict[int, _Artifact] = {}
        totals = set()
        for page in _unless_gone(self.api.pages(f"{self._at}/actions/artifacts", _Artifacts)) if runs > 2 else ():
            totals.add(page.total_count)
            found |= {one.id: one for one in page.artifacts}
            if page.total_count > 100 * runs:
                break
        if not totals or len(found) < max(totals) or not all(one.workflow_run for one in found.values()):
            return None
        by_run = defaultdict(list)
        for one in found.values():
            by_run[one.workflow_run.id if one.workflow_run else None].append(one)
        return by_run

    def _starts_of_reruns(self, run: _Run) -> list[datetime]:
        """No artifact names its attempt, so its time must tell."""
        attempts = f"{self._at}/actions/runs/{run.id}/attempts"
        earlier = [self.api.get(f"{attempts}/{number}", _Attempt) for number in range(2, run.run_attempt)]
        return [one.run_started_at for one in [*earlier, run] if one.run_started_at and run.run_attempt > 1]

    def _pull_request(self, run: _Run) -> str:
        """A run forgets its pull request once that is closed, and never knows a fork's."""
        owner = run.head_repository and run.head_repository.owner
        pulls = self._pulls_from(f"{owner.login}:{run.head_branch}") if owner and run.head_branch else []
        same = [pull.number for pull in pulls if pull.head and pull.head.sha == run.head_sha]
        older = [pull.number for pull in pulls if pull.created_at and pull.created_at <= run.created_at]
        return str(max(same or older, default=UNKNOWN))

    def _ask_pulls_from(self, head: str) -> list[_Pull]:
        with suppress(Refused):
            return self.api.get(f"{self._at}/pulls", list[_Pull], {"state": "all", "head": head, "per_page": 100})
        return []


def _build(run: _Run, workflow: str, default: str | None) -> PastBuild:
    is_foreign = not (run.head_repository and run.repository and run.head_repository.id == run.repository.id)
    build = PastBuild(
        name=str(run.id),
        workflow=workflow,
        revision=str(run.run_attempt),
        started_at=run.created_at,
        passed={"success": True, "failure": False}.get(run.conclusion or ""),
        commit_sha=run.head_sha,
        branch=run.head_branch or UNMERGED,
        default_branch=default,
        is_foreign=is_foreign,
    )
    if run.event == "merge_group":
        entry = queued(run.head_branch)
        number = entry["number"] if entry else UNKNOWN
        return replace(build, pull_request=number, fork_point=entry and entry["base_sha"])
    if run.event in _OF_A_REQUEST or (run.event in OF_A_BRANCH and is_foreign):
        pulls = [] if is_foreign else run.pull_requests or []
        return replace(build, pull_request=str(pulls[0].number) if len(pulls) == 1 else UNKNOWN, tests_merge=True)
    if run.event in OF_A_BRANCH:
        return build
    return replace(build, commit_sha=None, branch=UNMERGED, pull_request=UNKNOWN, is_foreign=True)


def _unless_gone(pages: Iterator[_Artifacts]) -> Iterator[_Artifacts]:
    try:
        yield from pages
    except Refused as refusal:
        if refusal.status not in (404, 410):
            raise


def _token_of_gh(host: str) -> str | None:
    """The one that `gh auth login` stored for this very host."""
    bare = {name: value for name, value in os.environ.items() if not re.fullmatch(r"(GH|GITHUB)_.*TOKEN", name)}
    with suppress(OSError, subprocess.SubprocessError):
        command = ["gh", "auth", "token", "--hostname", host]
        return subprocess.run(command, env=bare, capture_output=True, text=True, timeout=10, check=True).stdout.strip()
    return None
