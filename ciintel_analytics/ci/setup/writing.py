"""Fill the templates for a project, and write them into its checkout."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ciintel_analytics.ci.setup import source
from ciintel_analytics.ci.setup.stacks import Stack, as_command, stacks_in
from ciintel_analytics.git import repository
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.mainline import only_branch
from ciintel_analytics.model.branches import USUAL_DEFAULTS
from ciintel_analytics.model.errors import CiintelError

_GITLAB_MAIN, _GITLAB_INCLUDED = ".gitlab-ci.yml", ".gitlab/ciintel.yml"
_SIGNATURE = "# Written by `ciintel-analytics init`"
_SECRETS = {
    "s3": ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"),
    "gs": ("GOOGLE_SERVICE_ACCOUNT_KEY",),
    "az": ("AZURE_STORAGE_ACCOUNT_NAME", "AZURE_STORAGE_ACCOUNT_KEY"),
}


class Choices(NamedTuple):
    """None leaves it to what the checkout shows."""

    bucket: str | None
    command: str | None
    branch: str | None
    source: str | None
    changed_tests: bool


@dataclass(frozen=True)
class SetUp:
    """What `init` wrote, and what is left to do."""

    files: Sequence[str]
    summary: str
    next_steps: Sequence[str]

    def __str__(self) -> str:
        steps = [f"{number}. {step}" for number, step in enumerate(self.next_steps, 1)]
        return "\n".join([self.summary, *(f"  {file}" for file in self.files), "", "Next:", *steps])


def set_up(system: str, checkout: Checkout, choices: Choices, force: bool) -> SetUp:
    if (system := system.lower()) not in ("github", "gitlab"):
        raise CiintelError(f"init knows github and gitlab, and not {system!r}. The manual has examples for others.")
    if choices.bucket and not re.fullmatch(rf"({'|'.join(_SECRETS)})://[^\s?#@$]+", choices.bucket):
        raise CiintelError("The history's URL must start with s3://, gs:// or az://, and hold no key or query.")
    if checkout.repo is None:
        raise CiintelError(f"No git repository can be read at {checkout.path}. Run init in a clone, or give --repo.")
    root = checkout.folders[-1]
    stacks = (
        [Stack("tests", as_command(choices.command), is_known=False)]
        if choices.command
        else stacks_in(root, checkout.tracked_files())
    )
    if not stacks:
        raise CiintelError(
            f"{root} shows no sign of pytest, Go, Jest, Vitest, Maven or Gradle. Say how to run the tests, as in "
            "--command 'make test JUNIT=$REPORTS/junit.xml'."
        )
    files: dict[str, bytes] = {}
    if not (origin := choices.source or source.public_source()):
        name, content = source.wheel()
        files[f".{system}/{name}"], origin = content, f"./.{system}/{name}"
    branch = choices.branch or _default_branch(checkout)
    texts = rendered(system, stacks, choices._replace(branch=branch, source=origin))
    if system == "github":
        texts = {f".github/workflows/ciintel-{name}": text for name, text in texts.items()}
    else:
        texts = {_GITLAB_MAIN if _may_replace(root / _GITLAB_MAIN) else _GITLAB_INCLUDED: texts["gitlab.yml"]}
    _write(root, {name: text.encode() for name, text in texts.items()}, files, force)
    what = f"{', '.join(stack.name for stack in stacks)}, with {branch} as the default branch"
    steps = _next_steps(system, branch, choices.bucket, _GITLAB_INCLUDED in texts)
    ignored = [name for name in (*texts, *files) if checkout.repo.path_is_ignored(name)]
    steps[1:1] = [stack.caveat for stack in stacks if stack.caveat]
    steps[1:1] = [f"Git ignores {name}, so add it with `git add --force`." for name in ignored]
    return SetUp([*texts, *files], f"Set up {what}:", steps)


def rendered(system: str, stacks: Sequence[Stack], choices: Choices) -> dict[str, str]:
    """Each file's text, by its template's name."""
    templates = Environment(  # GitHub has the usual braces
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        block_start_string="<%",
        block_end_string="%>",
        variable_start_string="<<=",
        variable_end_string="=>>",
        comment_start_string="<#",
        comment_end_string="#>",
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    names = ["gitlab.yml"] if system == "gitlab" else ["tests.yml", "history.yml", "report.yml"]
    names += ["changed-tests.yml"] * (choices.changed_tests and system == "github")
    secrets = _SECRETS[choices.bucket.partition("://")[0]] if choices.bucket else ()
    pattern = re.sub(r"[+!]", r"\\\g<0>", choices.branch or "")
    values = choices._asdict() | {"stacks": stacks, "secrets": secrets, "signature": _SIGNATURE, "branch": pattern}
    templates.globals |= values | {"python": source.least_python()}
    return {name: templates.get_template(name).render() for name in names}


def _default_branch(checkout: Checkout) -> str:
    repo = checkout.repo
    assert repo is not None
    usual = (name for under in ("origin/", "") for name in USUAL_DEFAULTS if checkout.resolve(under + name))
    named = checkout.settings.default_branch or repository.default_branch(repo) or only_branch(repo)
    is_alone = len(list(repo.branches)) <= 1
    if branch := named or next(usual, None) or (repository.current_branch(repo) if is_alone else None):
        return branch
    raise CiintelError("The checkout does not show its default branch. Give --branch.")


def _may_replace(path: Path) -> bool:
    return not path.exists() or path.read_bytes().startswith(_SIGNATURE.encode())


def _write(root: Path, texts: Mapping[str, bytes], others: Mapping[str, bytes], force: bool) -> None:
    """All or nothing, since people edit these files."""
    try:
        differing = [
            name for name, text in texts.items() if (root / name).exists() and (root / name).read_bytes() != text
        ]
        if differing and not force:
            raise CiintelError(f"{root / differing[0]} exists, and differs. Nothing was written. --force replaces it.")
        for name, content in {**texts, **others}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content)
    except OSError as error:
        raise CiintelError(f"{error.filename} cannot be written: {error.strerror}. Check its permissions.") from None


def _next_steps(system: str, branch: str, bucket: str | None, is_included: bool) -> list[str]:
    steps = ["Check the steps that install the project and run its tests. They take the place of your test jobs."]
    if is_included:
        steps.append(f"Add `include: {_GITLAB_INCLUDED}` to {_GITLAB_MAIN}, whose stages must have `test`.")
        steps.append("Let your other jobs run in merge requests' pipelines too, or they no longer guard a merge.")
    if bucket:
        steps.append(f"Give CI the secrets {', '.join(_SECRETS[bucket.partition('://')[0]])}.")
    if system == "gitlab":
        steps.append("For comments, set the masked variable GITLAB_TOKEN to a project token with the scope api.")
    steps.append(f"Commit these files to {branch}. The gate exits 3 until a build of {branch} has run.")
    if bucket:
        steps.append(f"To start from past builds, run `ciintel-analytics fetch {system} --db {bucket}`.")
    elif system == "github":
        steps.append("To start from past builds, run the workflow Test history by hand, and name your old workflow.")
    is_github = system == "github"
    steps.append("Make `gate` a required check." if is_github else "Add a daily pipeline schedule, for the report.")
    return steps
