"""How a project installs itself and runs its tests, as far as its files tell."""

import json
import re
import shlex
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from ciintel_analytics.model.errors import CiintelError

_TEST_GROUPS = ("test", "tests", "testing", "dev")
_COLLECTING = """status=0
{} || status=$?
find . -path ./ciintel-reports -prune -o -path "*/{}/*TEST-*.xml" -exec cp --parents {{}} "$REPORTS" ";"
exit "$status\""""
"""For a runner that cannot be told where to write its reports."""


class Stack(NamedTuple):
    name: str
    test: str
    """The command that `run` is given, as a shell's text."""
    install: Sequence[str] = ()
    is_known: bool = True
    """`run` knows the runner, and so can retry its tests and split them."""
    image: str = "python:3"
    """For GitLab."""
    action: str | None = None
    """For GitHub, with its `inputs`."""
    inputs: Mapping[str, str] = {}
    caveat: str | None = None


_NODE = {"vitest": "", "jest": " --ci"}
"""Each runner's flags."""


def as_command(script: str) -> str:
    """The command for a script that leaves its reports in $REPORTS."""
    return f"bash -eo pipefail -c {shlex.quote(script)}"


def stacks_in(root: Path, tracked: Sequence[str]) -> list[Stack]:
    return [*_python(root, tracked), *_go(root), *_node(root), *_java(root)]


def _python(root: Path, tracked: Sequence[str]) -> Iterator[Stack]:
    requirements = [
        path.relative_to(root).as_posix()
        for pattern in ("*requirements*.txt", "requirements/*.txt")
        for path in sorted(root.glob(pattern))
        if path.stem in ("requirements", "base") or any(group in path.stem for group in _TEST_GROUPS)
    ]
    settings = " ".join(
        _text(root / name) for name in ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", *requirements)
    )
    files = [*map(Path, tracked), *root.glob("*.py"), *root.glob("test*/**/*.py")]
    has_tests = any(file.match(name) for file in files for name in ("test_*.py", "*_test.py", "conftest.py"))
    is_other = any((root / name).exists() for name in ("go.mod", "package.json", "pom.xml")) and not settings.strip()
    if not ("pytest" in settings or (root / "pytest.ini").exists() or (has_tests and not is_other)):
        return
    project = _settings(root / "pyproject.toml")
    tools = project.get("tool", {})
    if (root / "uv.lock").exists():
        install, runner = (
            ["pip install uv", "uv sync" + " --all-extras --all-groups" * ("conflicts" not in tools.get("uv", ()))],
            "uv run --no-sync --with pytest python",
        )
    elif (root / "poetry.lock").exists():
        install, runner = (
            ["pipx install poetry", "poetry install --all-extras --all-groups", "poetry run pip install pytest"],
            "poetry run python",
        )
    else:
        wanted = [word for name in requirements for word in ("-r", name)]
        if {"project", "build-system"} & project.keys() or (root / "setup.py").exists():
            extras = [
                name for name in _TEST_GROUPS if name in project.get("project", {}).get("optional-dependencies", ())
            ]
            wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
        groups = [
            word for name in _TEST_GROUPS if name in project.get("dependency-groups", ()) for word in ("--group", name)
        ]
        install = ["python -m pip install --upgrade pip"] * bool(groups)
        install, runner = [*install, f"python -m pip install {shlex.join([*wanted, *groups, 'pytest'])}"], "python"
    version = _version(root / ".python-version") or _python_for(
        project.get("project", {}).get("requires-python")
        or tools.get("poetry", {}).get("dependencies", {}).get("python")
    )
    python = "actions/setup-python@v6", {"python-version": version}
    yield Stack("pytest", f"{runner} -m pytest", install, True, f"python:{version}", *python)


def _python_for(required: object) -> str:
    """This one, unless the project's least is newer or it sets an upper limit."""
    least = re.search(r"(?:>=|==|~=?|\^)\s*3\.([0-9]+)", text := str(required))
    is_capped = re.search(r"<\s*=?\s*3|==|~", text)
    return (
        f"3.{least[1] if least and (is_capped or int(least[1]) > sys.version_info.minor) else sys.version_info.minor}"
    )


def _go(root: Path) -> Iterator[Stack]:
    if (root / "go.mod").exists():
        test = "go test -count=1 ./..."
        yield Stack("go", test, (), True, "golang:1", "actions/setup-go@v6", {"go-version-file": "go.mod"})


def _node(root: Path) -> Iterator[Stack]:
    package = _settings(root / "package.json")
    used = f"{[*(package.get('dependencies') or ()), *(package.get('devDependencies') or ())]}"
    script = str((package.get("scripts") or {}).get("test", ""))
    named = [name for name in _NODE if name in script] or [name for name in _NODE if f"'{name}'" in used]
    if (root / "pnpm-lock.yaml").exists():
        install, binary, own = (
            ["npm install --global pnpm", "pnpm install --frozen-lockfile"],
            "pnpm exec",
            "pnpm run test",
        )
    elif (root / "yarn.lock").exists():
        install, binary, own = ["npm install --global --force corepack", "yarn install"], "yarn run", "yarn run test"
    else:
        install = ["npm ci" if (root / "package-lock.json").exists() else "npm install"]
        binary, own = "npx --no --", "npm test --"
    version = _version(root / ".nvmrc") or _version(root / ".node-version")
    node = "actions/setup-node@v6", {"node-version": version or "lts/*"}
    for name in named[:1]:
        takes_flags = name in script and not re.search(r"[;&|]", script)
        test = f"{own if takes_flags else f'{binary} {name}'}{_NODE[name]}"
        caveat = f"The job runs {name} itself. Carry over what the script `test` of package.json does besides."
        image = f"node:{version or 'lts'}"
        yield Stack(name, test, install, True, image, *node, caveat if script and not takes_flags else None)


def _java(root: Path) -> Iterator[Stack]:
    java = "actions/setup-java@v5", {"distribution": "temurin", "java-version": "21"}
    if (root / "pom.xml").exists():
        test = f"{'./mvnw' if (root / 'mvnw').exists() else 'mvn'} --batch-mode --fail-at-end test"
        yield Stack(
            "maven",
            as_command(_COLLECTING.format(test, "surefire-reports")),
            (),
            False,
            "maven:3-eclipse-temurin-21",
            *java,
        )
    elif any(root.glob("build.gradle*")) or any(root.glob("settings.gradle*")):
        test = f"{'./gradlew' if (root / 'gradlew').exists() else 'gradle'} --continue test"
        yield Stack("gradle", as_command(_COLLECTING.format(test, "test-results")), (), False, "gradle:jdk21", *java)


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8-sig", "replace")
    return ""


def _version(path: Path) -> str | None:
    text = _text(path).strip().removeprefix("v")
    return text if text.replace(".", "").isdecimal() else None


def _settings(path: Path) -> dict[str, Any]:
    try:
        found = (tomllib.loads if path.suffix == ".toml" else json.loads)(
            _text(path) or "{}" * (path.suffix == ".json")
        )
    except ValueError as error:
        raise CiintelError(f"{path} cannot be read: {error}. Mend it, or give --command.") from None
    return found if isinstance(found, dict) else {}
