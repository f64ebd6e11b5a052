"""ciintel.toml: the settings that a team shares."""

import math
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal
lazy import tomllib

import msgspec
from msgspec import Meta, Struct

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.grading import Grading
from ciintel_analytics.model.phrases import share

FILE_NAME = "ciintel.toml"
Action = Literal["allow", "warn", "fail"]
_Limit = Annotated[float, Meta(ge=0)] | None
_GROWTHS = ("max_token_growth", "max_cost_growth")

_LOCKS = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json npm-shrinkwrap.json pylock*.toml go.sum go.mod"
_LOCKS += " go.work* *requirements*.txt constraints*.txt **/requirements/*.txt"
_RUNNERS = "pyproject.toml setup.cfg setup.py tox.ini noxfile.py *pytest.ini *pytest.toml conftest.py package.json"
_RUNNERS += " jest.config.* vite.config.* vitest.config.* vitest.workspace.* pom.xml *.gradle *.gradle.kts .rspec"
_SYSTEMS = ".github/workflows/** .github/actions/** .gitlab-ci.yml .gitlab/**/*.yml .buildkite/** .circleci/**"
_SYSTEMS += " azure-pipelines*.yml Jenkinsfile"
RUN_ALL_ON = tuple(f"{_LOCKS} {_RUNNERS} {_SYSTEMS}".split())
"""A change to one of these files may break any test."""


class Policy(Struct, forbid_unknown_fields=True, frozen=True):
    """What the gate tolerates. The gate on history applies `max_regression_pct` only where it is given."""

    max_regression_pct: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    golden_must_pass: bool = True
    on_new_tasks: Action = "allow"
    on_removed_tasks: Action = "warn"
    on_new_failures: Action = "warn"
    on_new_flakes: Action = "warn"
    variants: tuple[str, ...] | None = None
    """The variants that a build must hold. None expects those of the base's recent builds."""
    false_alarm_rate: Annotated[float, Meta(gt=0, lt=1)] = 0.05
    max_score_drop: _Limit = None
    max_token_growth: _Limit = None
    """Like `max_cost_growth`, a share of a trial's tokens on the other side: 0.2 allows a fifth more."""
    max_cost_growth: _Limit = None

    def overridden(self, **flags: object) -> Policy:
        given = {key: value for key, value in flags.items() if value is not None}
        try:
            return msgspec.convert(msgspec.structs.asdict(self) | _tidied(given), Policy)
        except msgspec.ValidationError as error:
            key = str(error).rpartition("$.")[2].rstrip("`")
            raise CiintelError(
                f"--{key.replace('_', '-')} cannot be {given.get(key)}. {_ALLOWED.get(key, error)}"
            ) from None


class Muted(Struct, forbid_unknown_fields=True, frozen=True):
    test: Annotated[str, Meta(min_length=1)]
    reason: Annotated[str, Meta(min_length=1)]
    expires: date
    suite: str | None = None
    variant: str | None = None

    @property
    def expired(self) -> bool:
        return self.expires < date.today()


class Quota(Struct, forbid_unknown_fields=True, frozen=True):
    """A golden pattern whose tasks need pass only a share of their trials."""

    test: Annotated[str, Meta(min_length=1)]
    min_pass_rate: Annotated[float, Meta(gt=0, le=1)]


Golden = Sequence[str | Quota]


class Settings(Struct, forbid_unknown_fields=True, frozen=True):
    default_branch: str | None = None
    golden: tuple[str | Quota, ...] = ()
    ignore: tuple[str, ...] = ()
    scorer: str | None = None
    pass_score: float | None = None
    run_all_on: tuple[str, ...] = RUN_ALL_ON
    gate: Policy = Policy()
    quarantine: tuple[Muted, ...] = ()

    def grading(self, scorer: str | None, pass_score: float | None) -> Grading:
        """With the flags that were given."""
        pass_score = self.pass_score if pass_score is None else pass_score
        if pass_score is not None and not math.isfinite(pass_score):
            raise CiintelError(f"--pass-score cannot be {pass_score}. Give the lowest score that passes.")
        return Grading(scorer or self.scorer or None, pass_score)


_ALLOWED = {
    "max_regression_pct": "It must be 0 or more, in percentage points.",
    "max_score_drop": "It must be 0 or more, in the score's own unit.",
    "min_pass_rate": "It must be a share above 0 and up to 1, such as 0.8.",
    **dict.fromkeys(_GROWTHS, "It must be a share of 0 or more, such as 0.2 or 20%."),
    "false_alarm_rate": "It must lie between 0 and 1.",
    **dict.fromkeys(
        ("on_new_tasks", "on_removed_tasks", "on_new_failures", "on_new_flakes"), "It must be allow, warn or fail."
    ),
}


def locate(folders: Iterable[Path]) -> Path:
    """The nearest settings file, or else where a new one belongs: in the last of the folders."""
    paths = [folder / FILE_NAME for folder in folders]
    return next((path for path in paths if path.exists()), paths[-1])


def read(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        return parse(path.read_text("utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise CiintelError(f"{path}: its text is not UTF-8, which TOML requires. Save it as UTF-8.") from None
    except OSError as error:
        raise CiintelError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None


def parse(text: str, path: str) -> Settings:
    try:
        return msgspec.convert(_tidied(tomllib.loads(text)), Settings, strict=False)
    except msgspec.ValidationError as error:
        shapes: dict[str, type[Struct]] = {"$.gate": Policy, "$.quarantine": Muted, "$.golden": Quota}
        shape = next((shape for place, shape in shapes.items() if place in str(error)), Settings)
        allowed = next((text for key, text in _ALLOWED.items() if f".{key}`" in str(error)), None)
        advice = allowed or f"The keys there are {', '.join(shape.__struct_fields__)}."
        raise CiintelError(f"{path}: {str(error).replace('$.', '')}. {advice}") from None
    except (ValueError, RecursionError) as error:
        raise CiintelError(f"{path} cannot be read as TOML: {error}. Mend the file.") from None


def _tidied(table: dict[str, Any]) -> dict[str, Any]:
    """Keys may be spelled as their flags are, and an action in any letter case."""
    tidy: dict[str, Any] = {}
    for written, value in table.items():
        key = re.sub(r"[- ]", "_", written.strip().lower())
        if key in tidy:
            raise ValueError(f"{key} is set twice")
        if isinstance(value, dict):
            value = _tidied(value)
        elif isinstance(value, list):
            value = [_tidied(item) if isinstance(item, dict) else item for item in value]
        elif isinstance(value, datetime):
            value = value.date()
        elif isinstance(value, str) and key in (*_GROWTHS, "min_pass_rate"):
            value = share(value)
        elif isinstance(value, str):
            value = (
                value.strip().lower()
                if key.startswith("on_")
                else [value]
                if key in ("golden", "variants", "ignore", "run_all_on")
                else value.strip()
            )
        tidy[key] = value
    return tidy
