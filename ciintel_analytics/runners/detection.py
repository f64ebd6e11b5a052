"""Which runner does a command call?"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.runners import go, node, pytest, template
from ciintel_analytics.runners.go.command import place_of_test
from ciintel_analytics.runners.runner import Runner, program_of

RUNNERS = (pytest.RUNNER, go.RUNNER, node.JEST, node.VITEST, template.RUNNER)
_MANAGERS = ("npm", "pnpm", "yarn", "bun")


def runner_of(command: Sequence[str], named: str | None) -> tuple[Runner, list[str]]:
    """The runner, and the command in a form to whose end its flags can be added."""
    words = list(command)
    if not words:
        raise CiintelError("Give the command that runs the tests after `--`, as in `run -- pytest`.")
    if named is not None:
        runner = next((runner for runner in RUNNERS if runner.name == named.lower()), None)
        if runner is None:
            raise CiintelError(f"--runner must be one of {listed(one.name for one in RUNNERS)}, not {named!r}.")
    elif any(template.PLACEHOLDER.search(word) or template.is_script(words, at) for at, word in enumerate(words)):
        runner = template.RUNNER
    else:
        runner = _called_by(words) or _called_by(_script_of(words)) or template.RUNNER
    keeps_flags = program_of(words[0]) == "npm" and "--" not in words and runner is not template.RUNNER
    return runner, words + ["--"] * keeps_flags


def _called_by(words: Sequence[str]) -> Runner | None:
    if place_of_test(words) is not None:
        return go.RUNNER
    programs = [program_of(word).removeprefix("-m") for word in words]
    return next((runner for program in programs for runner in RUNNERS if program in runner.programs), None)


def _script_of(words: Sequence[str]) -> list[str]:
    """The last command of the script in package.json that the words run, since added flags reach only that."""
    names = [word for word in words[1:] if word not in ("run", "run-script") and not word.startswith("-")]
    if program_of(words[0]) in _MANAGERS and names:
        with suppress(OSError, ValueError, LookupError, TypeError):
            script = json.loads(Path("package.json").read_bytes())["scripts"][{"t": "test"}.get(names[0], names[0])]
            called = re.split(r"[;&|]", script)[-1].split()
            return called if place_of_test(called) is None else []
    return []
