"""Patterns for paths, as CODEOWNERS and `--ignore` write them."""

import re

_TOKEN = re.compile(r"\\.|(?<![^/])\*\*/|(?<=/)\*\*$|\[[!^]?+\]?+[^\]\[/\\]*\]|.", re.DOTALL)
_WILD = {"**/": "(?:.*/)?", "**": ".+", "*": "[^/]*", "?": "[^/]"}


def glob_regex(pattern: str) -> str:
    """`*` and `?` stay within a folder's name, and `**` as a whole name stands for any folders."""
    return "".join(map(_translated, _TOKEN.findall(re.sub(r"\*{3,}", "**", pattern))))


def _translated(token: str) -> str:
    if token.startswith("[") and len(token) > 2:
        members = re.sub(r"(.)-(.)|(.)", _member, token[1:-1].lstrip("!^"))
        return f"[{'^/' if token[1] in '!^' else ''}{members}]" if members else "(?!)"
    return _WILD.get(token) or re.escape(token[-1])


def _member(found: re.Match[str]) -> str:
    if found[3]:
        return re.escape(found[3])
    return f"{re.escape(found[1])}-{re.escape(found[2])}" if found[1] <= found[2] else ""
