"""run.json, which says what run the reports beside it belong to."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import structs

from ciintel_analytics.model.frames import COMMITS
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunFacts
from ciintel_analytics.readers.commit_log import Commit, described_by
from ciintel_analytics.readers.source import Source

RUN_FILE = "run.json"
_KEYS = ("run", "attempt", "suite", "variant", "commit_sha", "branch", "started_at", "pull_request")
_SPELLINGS = {key.replace("_", ""): key for key in _KEYS} | {"commit": "commit_sha", "sha": "commit_sha"}
_BULKY = ("git_diff", "git_diff_raw")
_TEXTS = [field.name for field in structs.fields(RunFacts) if field.type == str | None]
_NOT_METADATA = {*_KEYS, *_TEXTS, *_BULKY, *COMMITS, "files_changed", "diff_stat"}


class RunFile(NamedTuple):
    name: str
    facts: RunFacts
    stated_time: str | None = None
    """`started_at` as it is written, which goes into the name of a run that has no other."""
    commit: Commit | None = None


def described(name: str, fields: Mapping[str, str]) -> RunFile:
    """The meaning of the keys of a run.json, which `metadata` and `--metadata` share. Others are the user's own."""
    facts = RunFacts(
        **{key: fields[key] for key in _TEXTS if key in fields},
        attempt=max(1, int(fields["attempt"])) if "attempt" in fields else None,
        started_at=moment(fields.get("started_at")),
        metadata=tuple(pair for pair in fields.items() if pair[0] not in _NOT_METADATA),
    )
    return RunFile(name, facts, fields.get("started_at"), described_by(fields))


def read(source: Source) -> RunFile:
    found: dict[str, str] = {}
    for written, value in source.json(dict[str, Any]).items():
        key = _SPELLINGS.get(re.sub(r"[^a-z]", "", written.lower()), written)
        if key in _KEYS and isinstance(value, dict | list):
            raise ValueError(f"{written!r} must be text or a number")
        if key not in _KEYS and (meant := _slip_for(key)):
            raise ValueError(f"{written!r} looks like a slip for {meant!r}")
        text = _text(value)
        if text and key not in _BULKY and not (key == "pull_request" and text.lower() == "false"):
            found[key] = text
    if not re.fullmatch(r"\d{1,6}", found.get("attempt", "1")):
        raise ValueError(f"attempt must be a whole number, not {found['attempt']!r}")
    if "started_at" in found and not moment(found["started_at"]):
        raise ValueError(f"started_at {found['started_at']!r} is ambiguous or no date; write it as 2026-03-04T10:00Z")
    return described(source.name, found)


def _slip_for(key: str) -> str | None:
    """One of our keys with a letter dropped or two swapped. Taken for the user's own, it would misfile the run."""
    for meant in _KEYS:
        dropped = len(meant) > 4 and any(key == meant[:at] + meant[at + 1 :] for at in range(len(meant)))
        if dropped or (len(meant) > 3 and sorted(key) == sorted(meant)):
            return meant
    return None


def _text(value: object) -> str:
    if isinstance(value, list):
        return " ".join(map(_text, value))
    if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()):
        return str(value).lower().removesuffix(".0")
    return "" if value is None else str(value).strip()
