"""Real git repositories for tests, untouched by the machine's own git settings."""

import os
import subprocess
import sys
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import pytest

_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "Test Author",
    "GIT_AUTHOR_EMAIL": "author@example.com",
    "GIT_COMMITTER_NAME": "Test Committer",
    "GIT_COMMITTER_EMAIL": "committer@example.com",
}


class Repo:
    """A work tree on the branch main. A folder that already holds a repository is used as it is."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        if not (self.path / ".git").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "--quiet", "--initial-branch=main")

    def git(self, *args: str | Path, **env: str) -> str:
        """Run git here, and return its output less the final newlines. Keywords are environment variables."""
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("GIT_")}
        done = subprocess.run(["git", *args], cwd=self.path, env=inherited | _SETTINGS | env, capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")
        return done.stdout.decode(errors="replace").rstrip("\n")

    def commit(
        self, files: Mapping[str, str | bytes | None] = {}, message: str = "change", date: str | datetime | None = None
    ) -> str:
        """Write the files (None deletes one), commit the whole work tree, and return the SHA."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.encode() if isinstance(content, str) else content)
        when = date.isoformat() if isinstance(date, datetime) else date
        dates = {"GIT_AUTHOR_DATE": when, "GIT_COMMITTER_DATE": when} if when else {}
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message, **dates)
        return self.git("rev-parse", "HEAD")

    def clone(self, path: str | Path, *options: str) -> Repo:
        """Clone as over a network, so that --depth and --filter take effect."""
        self.git("config", "uploadpack.allowFilter", "true")
        self.git("clone", "--quiet", *options, self.path.resolve().as_uri(), path)
        return Repo(path)

    def commit_raw(self, author: bytes, message: bytes, extra_header: bytes = b"") -> str:
        """Add an empty commit with bytes that `git commit` would refuse or repair."""
        tree, parent = self.git("rev-parse", "HEAD^{tree}", "HEAD").encode().split()
        header = b"tree %s\nparent %s\nauthor %s\ncommitter %s\n" % (tree, parent, author, author)
        file = self.path / ".git" / "raw-commit"
        file.write_bytes(header + extra_header + b"\n" + message)
        sha = self.git("hash-object", "-w", "--literally", "-t", "commit", file)
        (self.path / ".git" / self.git("symbolic-ref", "HEAD")).write_text(f"{sha}\n")
        return sha


def leave_ci(monkeypatch: pytest.MonkeyPatch) -> None:
    """Hide the CI system and the git settings of the machine that runs the tests."""
    for name in list(os.environ):
        if name.startswith(("GIT", "BUILD", "CI_", "CIRCLE", "JENKINS", "TF_BUILD", "SYSTEM_", "CHANGE_", "BRANCH_")):
            monkeypatch.delenv(name)
    for name, value in _SETTINGS.items():
        monkeypatch.setenv(name, value)


def run_cli(*args: str | Path, cwd: Path) -> subprocess.CompletedProcess[str]:
    """Run the command line as a process of its own."""
    command = [sys.executable, "-c", "from ciintel_analytics.cli.main import run; run()", *args]
    return subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
