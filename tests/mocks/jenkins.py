"""Jenkins's JSON API, as far as builds and the JUnit plugin's results go."""

import base64
import re
from collections import defaultdict

from stories import START, sha

from mocks.server import TOKEN, Reply, Server


def suite(tests, *blocks):
    """Each test has one of Jenkins's statuses, or a case's fields."""
    plain = {"className": "shop.Cart", "duration": 0.5, "errorDetails": None}
    cases = [plain | {"name": n} | (one if isinstance(one, dict) else {"status": one}) for n, one in tests.items()]
    return {"name": "all", "cases": cases, "enclosingBlockNames": list(blocks)}


class Jenkins(Server):
    def __init__(self):
        super().__init__()
        self.builds, self.reports = defaultdict(list), {}
        self.routes = {
            r"GET /ci((?:/job/[^/]+)+)/api/json": self._job,
            r"GET /ci((?:/job/[^/]+)+/\d+)/testReport/api/json": lambda _, at: (
                self.reports[at] or Reply(b"<html>", 404)
            ),
        }
        basic = f"Basic {base64.b64encode(f'builder:{TOKEN}'.encode()).decode()}"
        self.faults.append(lambda request: request.headers.get("authorization") != basic and Reply(b"<html>", 403))

    def build(self, job, report, branch="origin/main", result="SUCCESS"):
        number, hours = len(self.builds[job]) + 1, len(self.reports)
        checkouts = [(0, "master"), (hours + 1, branch)]  # a shared library comes first
        actions = [{"lastBuiltRevision": {"SHA1": sha(n), "branch": [{"name": b}]}} for n, b in checkouts]
        fields = {"result": result, "building": result is None, "actions": [{}, *actions]}
        self.builds[job].insert(
            0, {"number": number, "timestamp": int(START.timestamp() + 3600 * hours) * 1000, **fields}
        )
        self.reports[f"{job}/{number}"] = report

    def _job(self, request, job):
        if job not in self.builds:
            children = [name.removeprefix(f"{job}/job/") for name in self.builds if name.startswith(f"{job}/job/")]
            return {"jobs": [{"name": name.replace("%25", "%")} for name in children]} if children else Reply(b"", 404)
        found = re.fullmatch(r"allBuilds\[.*\]\{(\d+),(\d+)\}", request.query["tree"])
        return {"allBuilds": self.builds[job][int(found[1]) : int(found[2])]} if found else {}
