"""run.json, which says what run the reports beside it belong to."""

import re
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from msgspec import structs

from ciintel_analytics.model.errors import log
from ciintel_analytics.model.frames import COMMITS
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunFacts
from ciintel_analytics.readers.commit_log import Commit, changed_files, described_by
from ciintel_analytics.readers.source import Source

RUN_FILE = "run.json"
WRITTEN_KEY = "ciintel_reports"
"""Under this key `run` lists the reports that it wrote, so that its next call clears those and no others."""
_KEYS = ("run", "attempt", "suite", "variant", "commit_sha", "branch", "started_at", "pull_request")
_SPELLINGS = {key.replace("_", ""): key for key in _KEYS} | {"commit": "commit_sha", "sha": "commit_sha"}
_WORDS = ("site", "ranch", "stated_at")
"""One letter short of a key of ours, and words in their own right."""
_BULKY = ("git_diff", "git_diff_raw")
_TEXTS = [field.name for field in structs.fields(RunFacts) if field.type == str | None]
_NOT_METADATA = {*_KEYS, *_TEXTS, *_BULKY, *COMMITS, "files_changed", "diff_stat", WRITTEN_KEY} - {"shard"}
_NUMBERS = {"wall_ms": r"[0-9]{1,15}(\.[0-9]+)?", "exit_code": r"-?[0-9]{1,10}"}


class RunFile(NamedTuple):
    name: str
    facts: RunFacts
    stated_time: str | None = None
    """`started_at` as it is written, which goes into the name of a run that has no other."""
    commit: Commit | None = None
    is_of_run: bool = False
    """The command `run` wrote it."""


def described(name: str, fields: Mapping[str, str]) -> RunFile:
    """The meaning of the keys of a run.json, which `metadata` and `--metadata` share. Others are the user's own."""
    facts = RunFacts(
        **{key: fields[key] for key in _TEXTS if key in fields},
        attempt=max(1, int(fields["attempt"])) if "attempt" in fields else None,
        started_at=moment(fields.get("started_at")),
        changes=tuple(changed_files(fields.get("files_changed"), fields.get("diff_stat"))) or None,
        wall_ms=float(fields["wall_ms"]) if _is_number(name, fields, "wall_ms") else None,
        exit_code=int(fields["exit_code"]) if _is_number(name, fields, "exit_code") else None,
        metadata=tuple(pair for pair in fields.items() if pair[0] not in _NOT_METADATA),
    )
    return RunFile(name, facts, fields.get("started_at"), described_by(fields), WRITTEN_KEY in fields)


def read(source: Source) -> RunFile:
    found: dict[str, str] = {}
    for written, value in source.json(dict[str, Any]).items():
        key = _SPELLINGS.get(re.sub(r"[^a-z]", "", written.lower()), written)
        if key in _KEYS and isinstance(value, dict | list):
            raise ValueError(f"{written!r} must be text or a number")
        text = _text(value, "\n" if key == "files_changed" else " ")
        if text and key not in _BULKY and not (key == "pull_request" and text.lower() == "false"):
            found[key] = text
    for meant in (key for key in _KEYS if key not in found):
        if slips := found.keys() & _slips_of(meant):
            raise ValueError(f"{min(slips)!r} looks like a slip for {meant!r}, so rename it or give {meant!r} too")
    if not re.fullmatch(r"\d{1,6}", found.get("attempt", "1")):
        raise ValueError(f"attempt must be a whole number, not {found['attempt']!r}")
    if "started_at" in found and not moment(found["started_at"]):
        raise ValueError(f"started_at {found['started_at']!r} is ambiguous or no date; write it as 2026-03-04T10:00Z")
    return described(source.name, found)


def _is_number(name: str, fields: Mapping[str, str], key: str) -> bool:
    if key in fields and not re.fullmatch(_NUMBERS[key], fields[key]):
        log.warning("%s: %s %r is not a plain number, so it goes only to run_metadata.", name, key, fields[key])
        return False
    return key in fields


@cache
def _slips_of(key: str) -> set[str]:
    """A key with a letter dropped, or two neighbours swapped. Taken for the user's own, it would misfile the run."""
    dropped = {key[:at] + key[at + 1 :] for at in range(len(key))}
    swapped = {key[:at] + key[at + 1] + key[at] + key[at + 2 :] for at in range(len(key) - 1)}
    return (dropped | swapped) - {key, *_WORDS} if len(key) > 3 else set()


def _text(value: object, separator: str = " ") -> str:
    if isinstance(value, list):
        return separator.join(map(_text, value))
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(value).lower().removesuffix(".0")
    return "" if value is None else str(value).strip()
