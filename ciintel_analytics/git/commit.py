"""Read a commit from its raw object.

libgit2's own reading hides the parents at a shallow boundary and trims punctuation from names, and pygit2 raises on
bytes that break the commit's declared encoding.
"""

import re
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

import pygit2

_PARENT = re.compile(rb"\nparent (\w+)")
_ENCODING = re.compile(rb"\nencoding ([!-~]+)")
_PERSON = re.compile(rb"\n(author|committer) ([^<\n]*)<([^>\n]*)>(?:.*>)? *(\d*) *([-+]\d+)?")
_LAST_SECOND = 253_402_214_399  # a day before the year 10000. Git accepts later dates, and Python does not


class Person(NamedTuple):
    """An author or a committer. None marks what a malformed commit does not tell."""

    name: str | None = None
    email: str | None = None
    seconds: int | None = None
    zone: int = 0
    """The offset from UTC as git writes it: 530 for +05:30."""

    @property
    def date(self) -> str | None:
        """ISO 8601, in the person's own zone."""
        if self.seconds is None:
            return None
        hours, minutes = divmod(abs(self.zone), 100)
        offset = timedelta(hours=hours, minutes=minutes) if hours < 23 else timedelta()
        return datetime.fromtimestamp(self.seconds, timezone(-offset if self.zone < 0 else offset)).isoformat()


class Commit(NamedTuple):
    """A commit, with its true parents whether or not the repository holds them."""

    sha: str
    parents: list[str]
    author: Person
    committer: Person
    message: str | None


def read_commit(repo: pygit2.Repository, sha: str) -> Commit | None:
    """The commit with this full SHA, or None where the repository lacks it."""
    try:
        kind, raw = repo.odb.read(sha)
    except KeyError, ValueError:
        return None
    if kind != pygit2.enums.ObjectType.COMMIT:
        return None
    header, _, message = raw.partition(b"\n\n")
    declared = _ENCODING.search(header)
    encoding = declared[1].decode() if declared else "utf-8"
    people = {
        role: Person(_text(name.rstrip(), encoding), _text(email, encoding), _seconds(seconds), int(zone or 0))
        for role, name, email, seconds, zone in _PERSON.findall(header)
    }
    parents = [parent.decode() for parent in _PARENT.findall(header)]
    author, committer = people.get(b"author", Person()), people.get(b"committer", Person())
    return Commit(sha, parents, author, committer, _text(message.strip(), encoding))


def _text(raw: bytes, encoding: str) -> str | None:
    try:
        return raw.decode(encoding, "replace")
    except LookupError:  # the commit declares an encoding that does not exist
        return None


def _seconds(digits: bytes) -> int | None:
    return int(digits) if digits and int(digits) <= _LAST_SECOND else None
