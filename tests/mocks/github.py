"""GitHub's REST API, as far as runs, artifacts and comments go. A test checks it against the OpenAPI description."""

import hashlib
from datetime import timedelta
from itertools import count

from stories import START, sha

from mocks.server import TOKEN, Blobs, Reply, Server, iso, zipped

PROJECT = "example/shop"
_NOW = iso(START)
_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = """archive assignees blobs branches clone collaborators comments commits compare contents
    contributors deployments downloads events forks git git_commits git_refs git_tags hooks html issue_comment
    issue_events issues keys labels languages merges milestones notifications pulls releases ssh stargazers statuses
    subscribers subscription svn tags teams trees"""
_COUNTS = """forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count network_count
    subscribers_count"""
_SWITCHES = "private archived disabled has_issues has_projects has_wiki has_pages has_discussions has_downloads"


def _thing(id, links="", nulls="", **fields):
    urls = dict.fromkeys(["url", *(f"{link}_url" for link in links.split())], "https://example.com/")
    return {"id": id, "node_id": f"node{id}", **urls, **dict.fromkeys(nulls.split()), **fields}


def user(login, kind="User"):
    return _thing(len(login), _USER_LINKS, "gravatar_id", login=login, type=kind, site_admin=False)


def repository(owner, default_branch="main"):
    plain = dict.fromkeys(_COUNTS.split(), 0) | dict.fromkeys(_SWITCHES.split(), False)
    plain |= dict.fromkeys(("pushed_at", "created_at", "updated_at"), _NOW)
    own = {"name": "shop", "full_name": f"{owner}/shop", "owner": user(owner), "default_branch": default_branch}
    nulls = "description homepage language mirror_url license"
    return _thing(1 if owner == "example" else 2, _REPOSITORY_LINKS, nulls, fork=owner != "example", **plain, **own)


class GitHub(Server):
    def __init__(self):
        super().__init__()
        self.blobs, self.page_size, self.default_branch, self.login = Blobs(), 3, "main", None
        self.runs, self.artifacts, self.pulls, self.comments, self._starts = {}, {}, [], [], {}
        self._ids = count(1)
        at = f"/repos/{PROJECT}"
        self.routes = {
            f"GET {at}": lambda request: repository("example", self.default_branch),
            f"GET {at}/actions/runs": self._list_runs,
            rf"GET {at}/actions/runs/(\d+)/attempts/(\d+)": self._attempt,
            rf"GET {at}/actions(?:/runs/(\d+))?/artifacts": self._list_artifacts,
            rf"GET {at}/actions/artifacts/(\d+)/zip": self._download,
            f"GET {at}/pulls": lambda request: [p for p in self.pulls if p["head"]["label"] == request.query["head"]],
            "GET /user": self._user,
            rf"GET {at}/issues/7/comments": lambda r: Reply(*self._paged(r, self.comments)),
            rf"POST {at}/issues/7/comments": self._write,
            rf"PATCH {at}/issues/comments/(\d+)": self._write,
        }
        refusal = Reply({"message": "Requires authentication"}, 401)
        self.faults.append(lambda request: request.headers.get("authorization") != f"Bearer {TOKEN}" and refusal)

    def close(self):
        self.blobs.close()
        super().close()

    def build(self, artifacts, event="push", branch="main", commit=None, owner="example", workflow="ci", **more):
        """A finished run, an hour after the last. Each artifact is its files by name, or its bytes."""
        id = 9_000_001 + len(self.runs)
        at = iso(more.pop("at", START + timedelta(hours=len(self.runs))))
        links = "html jobs logs check_suite cancel rerun artifacts workflow"
        self.runs[id] = _thing(id, links, "head_commit", name=workflow.upper(), display_title="change", event=event)
        self.runs[id] |= {
            "path": f".github/workflows/{workflow}.yml",
            "workflow_id": len(workflow),
            "run_number": id % 999,
        }
        self.runs[id] |= {"head_branch": branch, "head_sha": commit or sha(len(self.runs)), "pull_requests": []}
        self.runs[id] |= {"repository": repository("example"), "head_repository": repository(owner), "run_attempt": 1}
        self.runs[id] |= {"status": "completed", "conclusion": "success", "created_at": at, "updated_at": at}
        self.runs[id] |= {"run_started_at": at, **more}
        self._starts[id] = [at]
        self._upload(id, artifacts)
        return id

    def rerun(self, id, artifacts):
        self._starts[id].append(f"{self._starts[id][0][:14]}{10 * len(self._starts[id])}:00Z")
        self.runs[id] |= {"run_attempt": len(self._starts[id]), "run_started_at": self._starts[id][-1]}
        self._upload(id, artifacts)

    def pull(self, number, owner, branch, commit):
        side = {
            "label": f"{owner}:{branch}",
            "ref": branch,
            "sha": commit,
            "repo": repository(owner),
            "user": user(owner),
        }
        related = "comments commits statuses html issue review_comments review_comment self"
        links = "comments commits diff html issue patch review_comment review_comments statuses"
        nulls = "assignee body closed_at merge_commit_sha merged_at milestone auto_merge user"
        fields = {"head": side, "base": side, "labels": [], "state": "closed", "locked": False, "title": "change"}
        fields |= {"_links": {name: {"href": ""} for name in related.split()}, "author_association": "NONE"}
        self.pulls.append(_thing(number, links, nulls, number=number, created_at=_NOW, updated_at=_NOW, **fields))

    def comment(self, body, author):
        fields = {"body": body, "user": author, "created_at": _NOW, "updated_at": _NOW}
        self.comments.append(_thing(next(self._ids), "html issue", **fields))
        return self.comments[-1]

    def named(self, name):
        return [artifact for artifact in self.artifacts.values() if artifact["name"] == name]

    def _upload(self, run, artifacts):
        at = self._starts[run][-1].replace(":00Z", ":30Z")
        for name, files in artifacts.items():
            id, content = next(self._ids), files if isinstance(files, bytes) else zipped(files)
            self.blobs.files[str(id)] = (name if isinstance(files, bytes) and "." in name else f"{name}.zip", content)
            fields = {"name": name, "size_in_bytes": len(content), "expired": False, "created_at": at}
            fields |= {"digest": f"sha256:{hashlib.sha256(content).hexdigest()}", "workflow_run": {"id": run}}
            self.artifacts[id] = _thing(id, "archive_download", "expires_at updated_at", **fields)

    def _paged(self, request, rows, wrap=list):
        page, headers = self.page(request, rows, self.page_size)
        return wrap(page), 200, headers

    def _list_runs(self, request):
        first, _, last = request.query.get("created", "0..9").partition("..")
        runs = [run for run in reversed(self.runs.values()) if first <= run["created_at"] <= last]
        shown = runs[:1000] if "created" in request.query else runs
        return Reply(*self._paged(request, shown, lambda page: {"total_count": len(runs), "workflow_runs": page}))

    def _attempt(self, request, id, number):
        return self.runs[int(id)] | {
            "run_attempt": int(number),
            "run_started_at": self._starts[int(id)][int(number) - 1],
        }

    def _list_artifacts(self, request, run):
        found = [one for one in reversed(self.artifacts.values()) if run in (None, str(one["workflow_run"]["id"]))]
        return Reply(*self._paged(request, found, lambda page: {"total_count": len(found), "artifacts": page}))

    def _download(self, request, id):
        return (
            Reply({"message": "Artifact has expired"}, 410) if id not in self.blobs.files else self.blobs.redirect(id)
        )

    def _user(self, request):
        if self.login is None:
            return Reply({"message": "Resource not accessible by integration"}, 403)
        profile = dict.fromkeys(("bio", "blog", "company", "email", "hireable", "location", "name"))
        profile |= dict.fromkeys(("followers", "following", "public_gists", "public_repos"), 0)
        return user(self.login) | profile | {"created_at": _NOW, "updated_at": _NOW}

    def _write(self, request, id=None):
        if len(request.body["body"]) > 65_536:
            return Reply({"message": "Validation Failed", "documentation_url": "https://example.com/"}, 422)
        if id is None:
            author = user(self.login) if self.login else user("github-actions[bot]", "Bot")
            return Reply(self.comment(request.body["body"], author), 201)
        (comment,) = (one for one in self.comments if one["id"] == int(id))
        comment["body"] = request.body["body"]
        return comment
