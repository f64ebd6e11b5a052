"""The documented workflows' shell steps, run in order against a scratch remote with GitHub's variables set."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest
import yaml
from gitrepo import Repo

import ciintel_analytics as ci

DOCS = Path(__file__).parents[2] / "docs"
FLAKY_NETWORK = "import os\n\ndef test_fetch():\n    assert not os.environ.get('NETWORK_DOWN')\n"


class Actions:
    """Stands in for GitHub: its checkout and artifact actions, and its variables. Installing is left out."""

    def __init__(self, root):
        self.root, self.jobs = root, count()
        self.remote = root / "remote.git"
        self.work = Repo(root / "work")
        self.work.git("init", "--quiet", "--bare", "--initial-branch=main", self.remote)
        self.work.git("remote", "add", "origin", self.remote.as_uri())

    def start(self, workflow, name, build, attempt=1, values=(), **env):
        """Yield the exit code, output and folder after each step, so that two jobs can interleave."""
        folder = self.root / f"job-{next(self.jobs)}"
        (folder / "workspace").mkdir(parents=True)
        values = dict(values) | {"github.run_attempt": str(attempt)}
        files = {f"GITHUB_{key}": str(folder / key) for key in ("OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        (folder / "EVENT_PATH").write_text(json.dumps(build["event"]))
        env |= files | build["env"] | {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ATTEMPT": str(attempt)}
        env = os.environ | env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

        def filled(text):
            return re.sub(r"\$\{\{ (.*?) }}", lambda found: values[found[1]], text)

        for step in yaml.safe_load((DOCS / "workflows" / workflow).read_text())["jobs"][name]["steps"]:
            action, given = step.get("uses", "").partition("@")[0], step.get("with", {})
            path = folder / "workspace" / given.get("path", step.get("working-directory", "."))
            artifacts = self.root / f"artifacts-{env['GITHUB_RUN_ID']}"
            if action == "actions/checkout":
                self.checkout(path, given, build)
            elif action == "actions/upload-artifact":
                shutil.copytree(path, artifacts / filled(given["name"]))
            elif action == "actions/download-artifact":
                shutil.copytree(artifacts, path)
            elif step["name"] != "Install":
                own = {key: filled(value) for key, value in step.get("env", {}).items()}
                ran = subprocess.run(
                    ["bash", "-e", "-c", step["run"]], cwd=path, env=env | own, capture_output=True, text=True
                )
                if ran.returncode:
                    yield ran.returncode, ran.stdout + ran.stderr, folder
                    return
            yield 0, "", folder

    def run(self, *arguments, **keywords):
        return list(self.start(*arguments, **keywords))[-1]

    def checkout(self, path, given, build):
        repo = Repo(path)
        repo.git("remote", "add", "origin", self.remote.as_uri())
        if given.get("fetch-depth") == 0:
            repo.git("fetch", "--quiet", "origin")
        else:
            repo.git(
                "fetch", "--quiet", f"--depth={given.get('fetch-depth', 1)}", "origin", given.get("ref", build["ref"])
            )
        target = "FETCH_HEAD" if "ref" in given else build["env"]["GITHUB_SHA"]
        branch = given.get("ref", "main" if build["ref"] == "main" else None)
        repo.git("checkout", "--quiet", *(["-B", branch] if branch else ["--detach"]), target)

    def push(self, files):
        sha = self.work.commit(files)
        self.work.git("push", "--quiet", "origin", "main")
        env = {"GITHUB_SHA": sha, "GITHUB_RUN_ID": sha[:6], "GITHUB_REF_NAME": "main", "GITHUB_EVENT_NAME": "push"}
        return {"ref": "main", "env": env, "event": {"repository": {"default_branch": "main"}}}

    def pull_request(self, files):
        base = self.work.git("rev-parse", "main")
        self.work.git("checkout", "--quiet", "--detach", "main")
        head = self.work.commit(files)
        merge = self.work.git("commit-tree", "-p", base, "-p", head, "-m", "Merge", f"{head}^{{tree}}")
        self.work.git("push", "--quiet", "--force", "origin", f"{merge}:refs/pull/1/merge", f"{head}:refs/pull/1/head")
        self.work.git("checkout", "--quiet", "main")
        env = {
            "GITHUB_SHA": merge,
            "GITHUB_RUN_ID": merge[:6],
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_REF_NAME": "1/merge",
        }
        request = {"number": 1, "head": {"sha": head, "ref": "main"}, "base": {"sha": base, "ref": "main"}}
        env |= {"GITHUB_HEAD_REF": "main", "GITHUB_BASE_REF": "main"}  # from a fork's main
        return {"ref": "refs/pull/1/merge", "env": env, "event": {"pull_request": request, "number": 1}}

    def shards(self, build, names=("unit", "integration"), **keywords):
        for shard in names:
            assert self.run("tests.yml", "test", build, values={"matrix.shard": shard}, **keywords)[:2] == (0, "")


def test_record_gate_rerun_select_and_report(tmp_path):
    github = Actions(tmp_path)
    files = {
        "tests/unit/test_sum.py": "def test_sum():\n    assert 1\n",
        "tests/integration/test_fetch.py": FLAKY_NETWORK,
    }
    builds = [github.push(files)]
    (set_up,) = re.findall(r"^git push origin .*test-history.*", (DOCS / "ci.md").read_text(), re.MULTILINE)
    subprocess.run(set_up, shell=True, cwd=github.work.path, check=True, capture_output=True)
    github.shards(builds[0])
    builds.append(github.push({"README": "more"}))
    github.shards(builds[1])
    for first, second in zip(*(github.start("tests.yml", "record", build) for build in builds), strict=True):
        assert (first[:2], second[:2]) == ((0, ""), (0, ""))

    request = github.pull_request({"tests/unit/test_sum.py": "def test_sum():\n    assert 2\n"})
    github.shards(request, ["unit"])
    assert github.run("tests.yml", "gate", request)[0] == 3
    github.shards(request, ["integration"], NETWORK_DOWN="1")
    code, output, _ = github.run("tests.yml", "gate", request)
    assert (code, "::error title=New failures::tests.integration.test_fetch::test_fetch" in output) == (1, True)
    github.shards(request, ["integration"], attempt=2)
    code, output, job = github.run("tests.yml", "gate", request, attempt=2)
    assert (code, "History: 2 runs of tests on main" in (job / "STEP_SUMMARY").read_text()) == (0, True), output

    moved = {"tests/unit/test_sum.py": None, "tests/unit/test_add.py": "def test_add():\n    pass\n"}
    github.shards(removal := github.pull_request(moved))
    assert github.run("tests.yml", "gate", removal)[0] == 0
    github.work.git("push", "--quiet", "--force", "origin", f"{request['env']['GITHUB_SHA']}:refs/pull/1/merge")

    code, output, job = github.run("changed-tests.yml", "select", request)
    outputs = dict(line.split("=", 1) for line in (job / "OUTPUT").read_text().splitlines())
    assert outputs == {"matrix": '{"include":[]}', "pytest": "tests/unit/test_sum.py::test_sum"}
    assert (
        github.run("changed-tests.yml", "pytest", request, values={"needs.select.outputs.pytest": outputs["pytest"]})[0]
        == 0
    )

    code, output, job = github.run("report.yml", "report", builds[1])
    assert (code, "2 runs" in (job / "STEP_SUMMARY").read_text()) == (0, True), output
    assert ci.open(job / "workspace/history").runs()["ordered_by"].to_list() == ["ancestry"] * 2


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_accepts_the_workflows():
    ran = subprocess.run(["actionlint", *DOCS.glob("workflows/*.yml")], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "")
