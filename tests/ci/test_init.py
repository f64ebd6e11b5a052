"""What `init` makes of a project. With RENEW=1, the last test writes the manual's copies anew."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from stories import write

from ciintel_analytics.ci.setup import source

DOCS = Path(__file__).parents[2] / "docs" / "workflows"
TESTS = Path(".github/workflows/ciintel-tests.yml")
EVERY_STACK = {
    "test_a.py": "",
    "setup.py": "",
    "go.mod": "",
    "pom.xml": "",
    "package.json": '{"scripts": {"test": "jest"}}',
}


def scripts():
    return "\n".join(step.get("run", "") for step in yaml.safe_load(TESTS.read_text())["jobs"]["test"]["steps"])


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (
            {"tests/test_a.py": "", "requirements-dev.txt": "", "requirements-docs.txt": ""},
            ["install -r requirements-dev.txt pytest"],
        ),
        ({"pyproject.toml": "[project]\noptional-dependencies.test = ['pytest']"}, ["install -e '.[test]' pytest"]),
        ({"pyproject.toml": "[dependency-groups]\ndev = ['pytest']"}, ["install --group dev pytest"]),
        ({"pytest.ini": "", "uv.lock": ""}, ["uv sync", "uv run"]),
        ({"go.mod": "", "scripts/test_release.py": ""}, ["-- go test -count=1 ./..."]),
        ({"package.json": '{"devDependencies": {"vitest": "3"}}', "pnpm-lock.yaml": ""}, ["-- pnpm exec vitest"]),
        ({"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": ""}, ["npm ci", "npm test -- --ci"]),
        ({"build.gradle.kts": "", "gradlew": ""}, ["./gradlew", "test-results"]),
    ],
)
def test_the_project_is_installed_and_tested_as_its_files_say(repo, cli, files, commands):
    repo.commit(files)
    assert cli("init", "github", "--source", "unused").code == 0
    assert [command for command in commands if command not in scripts()] == []
    assert scripts().count("ciintel-analytics run ") == 1


@pytest.mark.parametrize(("required", "version"), [(">=3.99", "3.99"), (">=3.9,<3.10", "3.9"), (">=3.8", None)])
def test_a_python_that_the_project_allows(repo, cli, required, version):
    repo.commit({"pyproject.toml": f"[project]\nrequires-python = '{required}'", "test_a.py": ""})
    cli("init", "github", "--source", "unused")
    assert 'python-version: "{}"'.format(version or f"3.{sys.version_info.minor}") in TESTS.read_text()


def test_what_would_not_work_as_written_is_said(repo, cli):
    repo.commit({"package.json": '{"scripts": {"test": "tsc && jest"}}', ".gitignore": "*.whl"})
    said = " ".join(cli("init", "github").out.split())
    assert ("Carry over" in said, "git add --force" in said, "npx --no -- jest" in scripts()) == (True, True, True)
    repo.git("branch", "--move", "develop")
    repo.git("switch", "-c", "add-ci")
    assert "--branch" in cli("init", "gitlab").err


def test_the_default_branch_the_merge_queue_and_no_repository_variable(repo, cli, tmp_path):
    repo.git("switch", "-c", "release/1.0")
    repo.commit({"go.mod": ""})
    clone = repo.clone(tmp_path / "clone")
    clone.git("switch", "-c", "main")
    cli("init", "github", "--repo", clone.path, "--source", "unused")
    text = (clone.path / TESTS).read_text()
    triggers = yaml.safe_load(text)[True]  # YAML reads `on` so
    assert (triggers["push"]["branches"], "merge_group" in triggers, "vars." in text) == (["release/1.0"], True, False)


def test_nothing_of_the_users_is_overwritten(repo, cli):
    repo.commit({"go.mod": "", ".gitlab-ci.yml": "build: {script: make}\n"})
    assert "include: .gitlab/ciintel.yml" in cli("init", "gitlab", "--source", "unused").out
    assert Path(".gitlab-ci.yml").read_text() == "build: {script: make}\n"
    assert [cli("init", "github", "--source", "unused").code for _ in range(2)] == [0, 0]
    write(TESTS, "edited")
    ran = cli("init", "github", "--source", "unused", "--changed-tests")
    assert (ran.code, "--force" in ran.err, TESTS.read_text(), len(os.listdir(TESTS.parent))) == (3, True, "edited", 3)
    assert (cli("init", "github", "--source", "unused", "--force").code, "go test" in scripts()) == (0, True)


@pytest.mark.parametrize(
    ("files", "flags", "says"),
    [
        ({}, [], "--command"),
        ({"package.json": "{"}, [], "package.json"),
        ({"go.mod": ""}, ["--db", "history/"], "bucket"),
    ],
)
def test_what_cannot_be_set_up_is_named(repo, cli, files, flags, says):
    repo.commit(files)
    ran = cli("init", "github", *flags)
    assert (ran.code, says in ran.err, Path(".github").exists()) == (3, True, False)


def test_a_package_from_a_folder_travels_with_the_project(repo, cli, monkeypatch):
    repo.commit({"go.mod": ""})
    monkeypatch.setattr(source, "public_source", lambda: None)
    cli("init", "github")
    wheel = yaml.safe_load(TESTS.read_text())["env"]["CIINTEL_SOURCE"]
    install = ["pip", "install", "--quiet", "--no-deps", "--no-index", "--no-compile", "--target", "site", wheel]
    subprocess.run([sys.executable, "-m", *install], check=True, capture_output=True)
    assert all(
        Path("site", name).exists() for name in ("bin/ciintel-analytics", "ciintel_analytics/store/sql/folded.sql")
    )


@pytest.mark.parametrize(
    ("url", "found"),
    [
        ("https://example.com/a.git", "git+https://example.com/a.git@abc"),
        ("https://token@example.com/a", None),
        ("file:///a", None),
    ],
)
def test_only_a_public_address_is_written(monkeypatch, url, found):
    origin = json.dumps({"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    monkeypatch.setattr("importlib.metadata.PathDistribution.read_text", lambda self, name: origin)
    assert source.public_source() == found


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
@pytest.mark.parametrize(
    "flags", [[], ["--db", "s3://bucket/history"], ["--command", 'make deps\nmake test OUT="$REPORTS" # a: b']]
)
def test_actionlint_accepts_the_workflows(repo, cli, flags):
    repo.commit(EVERY_STACK)
    assert [
        cli("init", system, "--changed-tests", "--source", "unused", *flags).code for system in ("github", "gitlab")
    ] == [0, 0]
    ran = subprocess.run(["actionlint"], capture_output=True, text=True)
    assert (ran.returncode, ran.stdout) == (0, "")
    jobs = yaml.safe_load(Path(".gitlab-ci.yml").read_text())
    assert set(jobs["ciintel-gate"]["needs"]) < jobs.keys()


def test_the_manuals_workflows_are_what_init_writes(repo, cli):
    repo.commit({"pyproject.toml": "[project]", "test_a.py": "", ".python-version": "3.15"})
    for system in ("github", "gitlab"):
        cli("init", system, "--changed-tests", "--source", "git+https://example.com/ciintel-analytics@COMMIT")
    written = {path.name.removeprefix("ciintel-"): path.read_text() for path in TESTS.parent.iterdir()}
    written["gitlab.yml"] = Path(".gitlab-ci.yml").read_text()
    for name, text in written.items() if os.environ.get("RENEW") else ():
        (DOCS / name).write_text(text)
    assert {path.name: path.read_text() for path in DOCS.iterdir()} == written
