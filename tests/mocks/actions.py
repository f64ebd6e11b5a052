"""Runs a workflow's steps against a scratch remote, with GitHub's variables set."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path

import yaml
from gitrepo import Repo

BRANCH = "trunk"


def shell(script, folder, env):
    env = os.environ | env | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=folder, env=env, capture_output=True, text=True)
    return ran.returncode, ran.stdout + ran.stderr


class Actions:
    """Stands in for the checkout and artifact actions. Installing is left out, and so are the jobs' conditions."""

    def __init__(self, root):
        self.root, self.jobs = root, count()
        self.remote = root / "remote.git"
        self.work = Repo(root / "work")
        self.work.git("switch", "--quiet", "-c", BRANCH)
        self.work.git("init", "--quiet", "--bare", f"--initial-branch={BRANCH}", self.remote)
        self.work.git("-C", self.remote, "config", "uploadpack.allowFilter", "true")
        self.work.git("remote", "add", "origin", self.remote.as_uri())

    def start(self, workflow, name, build, attempt=1, values=(), **env):
        """Yield the exit code, output and folder after each step, so that two jobs can interleave."""
        folder = self.root / f"job-{next(self.jobs)}"
        (workspace := folder / "workspace").mkdir(parents=True)
        job = yaml.safe_load((self.work.path / f".github/workflows/ciintel-{workflow}.yml").read_text())["jobs"][name]
        usual = {"github.token": os.environ.get("GITHUB_TOKEN", ""), "inputs.workflow": "", "inputs.since": ""}
        values = usual | {"github.run_attempt": str(attempt), "needs.test.result": "success"} | dict(values)

        def filled(text):
            return re.sub(r"\$\{\{ (.*?) }}", lambda found: values[found[1]], text)

        files = {f"GITHUB_{key}": str(folder / key) for key in ("OUTPUT", "STEP_SUMMARY", "EVENT_PATH")}
        (folder / "EVENT_PATH").write_text(json.dumps(build["event"]))
        env |= files | build["env"] | {"GITHUB_ACTIONS": "true", "GITHUB_RUN_ATTEMPT": str(attempt)}
        code, output, artifacts = 0, "", self.root / f"artifacts-{env['GITHUB_RUN_ID']}"
        for step in job["steps"]:
            action, given = step.get("uses", "").partition("@")[0], step.get("with", {})
            if code and "cancelled" not in step.get("if", ""):
                continue
            if action == "actions/checkout":
                self.checkout(workspace, given, build)
            elif action == "actions/upload-artifact":
                shutil.copytree(workspace / given["path"], artifacts / filled(given["name"]))
            elif action == "actions/download-artifact":
                shutil.copytree(artifacts, workspace / given["path"])
            elif "run" in step and not step["name"].startswith("Install"):
                own = {key: filled(str(value)) for key, value in (job.get("env", {}) | step.get("env", {})).items()}
                code, said = shell(step["run"], workspace, env | own)
                output += said
            yield code, output, folder

    def run(self, *arguments, **keywords):
        return list(self.start(*arguments, **keywords))[-1]

    def checkout(self, path, given, build):
        repo = Repo(path)
        repo.git("remote", "add", "origin", self.remote.as_uri())
        if given.get("fetch-depth") == 0:
            repo.git("fetch", "--quiet", "origin")
        else:
            depth, tested = f"--depth={given.get('fetch-depth', 1)}", build["env"]["GITHUB_SHA"]
            repo.git("fetch", "--quiet", depth, "origin", f"{tested}:refs/remotes/{build['remote']}")
        repo.git(
            "checkout",
            "--quiet",
            *(["--detach"] if build["remote"].startswith("pull") else ["-B", BRANCH]),
            build["env"]["GITHUB_SHA"],
        )

    def push(self, files):
        sha = self.work.commit(files)
        self.work.git("push", "--quiet", "origin", BRANCH)
        env = {
            "GITHUB_SHA": sha,
            "GITHUB_RUN_ID": str(int(sha[:6], 16)),
            "GITHUB_REF_NAME": BRANCH,
            "GITHUB_EVENT_NAME": "push",
        }
        return {"remote": f"origin/{BRANCH}", "env": env, "event": {"repository": {"default_branch": BRANCH}}}

    def pull_request(self, files):
        base = self.work.git("rev-parse", BRANCH)
        self.work.git("checkout", "--quiet", "--detach", BRANCH)
        head = self.work.commit(files)
        merge = self.work.git("commit-tree", "-p", base, "-p", head, "-m", "Merge", f"{head}^{{tree}}")
        self.work.git("push", "--quiet", "--force", "origin", f"{merge}:refs/pull/7/merge", f"{head}:refs/pull/7/head")
        self.work.git("checkout", "--quiet", BRANCH)
        env = {
            "GITHUB_SHA": merge,
            "GITHUB_RUN_ID": str(int(merge[:6], 16)),
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_REF_NAME": "7/merge",
        }
        request = {"number": 7, "head": {"sha": head, "ref": BRANCH}, "base": {"sha": base, "ref": BRANCH}}
        env |= {"GITHUB_HEAD_REF": BRANCH, "GITHUB_BASE_REF": BRANCH}  # from a fork's branch of the same name
        return {"remote": "pull/7/merge", "env": env, "event": {"pull_request": request, "number": 7}}
