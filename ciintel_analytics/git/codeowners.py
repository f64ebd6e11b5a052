"""CODEOWNERS, by the rules of GitHub or of GitLab."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ciintel_analytics.model.globs import glob_regex

_ENTRY = re.compile(r"((?:\\.|\S)+)(.*)")
_SECTION = re.compile(r"\^?\[([^\]]+)\](?:\[\s*\d*\s*\])?(?:\s+(.*)|$)")
_OWNER = re.compile(r"@{1,2}[\w.-]+(?:/[\w.-]+)*|[\w.+'-]+@[\w-]+(?:\.[\w-]+)+")


class _Rule(NamedTuple):
    paths: re.Pattern[str]
    owners: tuple[str, ...]
    excludes: bool = False


class CodeOwners:
    """In each section the last rule that matches decides, and the sections add up. GitHub has only one."""

    def __init__(self, text: str, is_gitlab: bool) -> None:
        lines = [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("#")]
        self._sections = _gitlab_sections(lines) if is_gitlab else [list(_github_rules(lines))]

    @property
    def names(self) -> set[str]:
        return {name for rules in self._sections for rule in rules for name in rule.owners}

    def of(self, path: str | None) -> list[str]:
        """With no path, the owners of everything."""
        owners: list[str] = []
        for rules in self._sections:
            matching = [rule for rule in rules if rule.paths.fullmatch(path or "\0/\0/\0")]
            owners += matching[-1].owners if matching and not any(rule.excludes for rule in matching) else ()
        return list(dict.fromkeys(owners))


def has_sections(text: str) -> bool:
    return any(_SECTION.match(line.strip()) for line in text.splitlines())


def _github_rules(lines: list[str]) -> Iterator[_Rule]:
    """An invalid line is skipped. So are `!` and `[a-z]`, which .gitignore has and CODEOWNERS does not."""
    for pattern, rest in (found.groups() for found in map(_ENTRY.match, lines) if found):
        owners = tuple(rest.partition("#")[0].split())
        if all(map(_OWNER.fullmatch, owners)) and not re.search(r"^!|(?<!\\)\[|\*\*\*", pattern):
            start = "" if "/" in pattern.rstrip("/") or pattern == "/" else "(?:.*/)?"
            end = "/.*" if pattern.endswith("/") else "" if pattern.endswith("/*") else "(?:/.*)?"
            yield _Rule(re.compile(start + glob_regex(pattern.strip("/")) + end), owners)


def _gitlab_sections(lines: list[str]) -> list[list[_Rule]]:
    sections: defaultdict[str, list[_Rule]] = defaultdict(list)
    section, defaults = "", []
    for line in lines:
        if heading := _SECTION.match(line):
            section, defaults = heading[1].strip().lower(), _OWNER.findall(heading[2] or "")
        elif entry := _ENTRY.match(line):
            pattern = entry[1].removeprefix("!")
            anchored = pattern[1:] if pattern.startswith("/") else f"**/{pattern}"
            paths = glob_regex(f"{anchored}**/*" if pattern.endswith("/") else anchored)
            owners = tuple(_OWNER.findall(entry[2]) or defaults)
            sections[section].append(_Rule(re.compile(paths), owners, entry[1].startswith("!")))
    return list(sections.values())
