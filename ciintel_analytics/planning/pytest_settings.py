"""The settings by which pytest decides what is a test."""

import configparser
import tomllib
from dataclasses import dataclass, fields
from pathlib import PurePosixPath
from typing import Any

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.planning.source import Tree

# In pytest's order of precedence. The first four count even when they are empty.
_DEDICATED = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini")
_SHARED = ("pyproject.toml", "tox.ini", "setup.cfg")


@dataclass(frozen=True)
class Settings:
    """The options of these names, with pytest's defaults."""

    python_files: tuple[str, ...] = ("test_*.py", "*_test.py")
    python_classes: tuple[str, ...] = ("Test",)
    python_functions: tuple[str, ...] = ("test",)
    norecursedirs: tuple[str, ...] = ("*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}")


def settings_in(tree: Tree, folder: PurePosixPath) -> Settings | None:
    """The settings of a folder's own configuration file, if it has one."""
    for name in (*_DEDICATED, *_SHARED):
        if (path := str(folder / name)) not in tree.blobs:
            continue
        try:
            options = _options(name, tree.read(path).decode(errors="replace"))
        except (tomllib.TOMLDecodeError, configparser.Error) as error:
            raise CiintelError(
                f"Cannot read pytest's settings in {path} at {tree.sha[:12]}: {error}. Fix it, or pass --language go."
            ) from None
        if options or name in _DEDICATED:
            given = {field.name: options[field.name] for field in fields(Settings) if field.name in options}
            return Settings(**{key: _words(value) for key, value in given.items()})
    return None


def _options(name: str, text: str) -> Any:
    if name.endswith(".toml"):
        document = tomllib.loads(text)
        table = (document.get("tool", {}) if name == "pyproject.toml" else document).get("pytest", {})
        return table.get("ini_options", table)
    parser = configparser.ConfigParser(interpolation=None, strict=False, allow_no_value=True)
    parser.read_string(text)
    section = "tool:pytest" if name == "setup.cfg" else "pytest"
    return dict(parser[section]) if section in parser else {}


def _words(value: object) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list) else tuple(str(value).split())
