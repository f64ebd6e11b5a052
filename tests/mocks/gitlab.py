"""GitLab's REST API, as far as pipelines, jobs, test reports and notes go."""

from datetime import timedelta
from itertools import count

from stories import START, sha

from mocks.server import TOKEN, Blobs, Reply, Server, iso, zipped

PROJECT = "example/team/shop"


class GitLab(Server):
    def __init__(self):
        super().__init__()
        self.blobs, self.pipelines, self.jobs, self.reports, self.notes = Blobs(), [], {}, {}, []
        self._ids = count(1)
        at = "/api/v4/projects/(?:example%2Fteam%2Fshop|42)"
        self.routes = {
            f"GET {at}": lambda request: {"id": 42, "default_branch": "trunk"},
            f"GET {at}/pipelines": self._list_pipelines,
            rf"GET {at}/pipelines/(\d+)/jobs": self._list_jobs,
            rf"GET {at}/pipelines/(\d+)/test_report": lambda request, id: {
                "test_suites": self.reports.get(int(id), [])
            },
            rf"GET {at}/jobs/(\d+)/artifacts": self._download,
            "GET /api/v4/user": lambda request: {"id": 5},
            rf"GET {at}/merge_requests/7/notes": lambda request: self._paged(request, self.notes[::-1]),
            rf"POST {at}/merge_requests/7/notes": lambda request: Reply(self.note(request.body["body"], 5), 201),
            rf"PUT {at}/merge_requests/7/notes/(\d+)": self._edit,
        }
        self.faults.append(self._refusal)

    def close(self):
        self.blobs.close()
        super().close()

    def pipeline(self, ref="trunk", commit=None, source="push", status="success"):
        id, at = 7001 + len(self.pipelines), iso(START + timedelta(hours=len(self.pipelines)))
        fields = {"sha": commit or sha(id), "ref": ref, "source": source, "status": status}
        self.pipelines.append({"id": id, "created_at": at, "updated_at": at, **fields})
        self.jobs[id] = []
        return id

    def job(self, pipeline, name, files=None, junit=False, expired=False):
        """`files` are those under `paths`. With `junit`, the job lists a file under `reports`."""
        id = next(self._ids)
        kinds = ["trace", *["archive"] * bool(files), *["junit"] * junit]
        job = {"id": id, "name": name, "status": "success", "artifacts": [{"file_type": kind} for kind in kinds]}
        if files:
            self.blobs.files[str(id)] = ("artifacts.zip", zipped(files))
            job["artifacts_file"] = {"filename": "artifacts.zip", "size": 100}
        self.jobs[pipeline].append(job | {"artifacts_expire_at": iso(START) if expired else None})
        (own,) = (one for one in self.pipelines if one["id"] == pipeline)
        own["updated_at"] = iso(START + timedelta(days=9, seconds=id))

    def note(self, body, author):
        self.notes.append({"id": next(self._ids), "body": body, "author": {"id": author}})
        return self.notes[-1]

    def _refusal(self, request):
        is_for_jobs = request.method == "GET" and any(word in request.path for word in ("pipelines", "jobs", "notes"))
        as_job = request.headers.get("job-token") == TOKEN and is_for_jobs and "test_report" not in request.path
        return (
            request.headers.get("private-token") != TOKEN and not as_job and Reply({"message": "401 Unauthorized"}, 401)
        )

    def _paged(self, request, rows):
        page, headers = self.page(request, rows, 2)
        return Reply(page, 200, {"x-next-page": int(request.query.get("page", 1)) + 1 if headers else ""})

    def _list_pipelines(self, request):
        children = request.query.get("source") == "parent_pipeline"
        rows = [one for one in reversed(self.pipelines) if (one["source"] == "parent_pipeline") == children]
        return self._paged(
            request, [one for one in rows if one["created_at"] >= request.query.get("created_after", "")]
        )

    def _list_jobs(self, request, id):
        jobs = self.jobs[int(id)]
        shown = jobs if request.query.get("include_retried") == "true" else {job["name"]: job for job in jobs}.values()
        return self._paged(request, list(shown)[::-1])

    def _download(self, request, id):
        return self.blobs.redirect(id) if id in self.blobs.files else Reply({"message": "404 Not Found"}, 404)

    def _edit(self, request, id):
        (note,) = (one for one in self.notes if one["id"] == int(id))
        note["body"] = request.body["body"]
        return note
