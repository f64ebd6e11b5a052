"""Every file of an export has a name that starts with the checksum of its content."""

import hashlib
import re
from pathlib import Path

_DIGITS = 32
_NAMED = re.compile(rf"/([0-9a-f]{{{_DIGITS}}})[^/]*$")


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGITS]


def file_checksum(path: Path) -> str:
    return checksum(path.read_bytes())


def checksum_in(path: str) -> str | None:
    return found[1] if (found := _NAMED.search(path)) else None


def matches(path: str, text: bytes) -> bool:
    """For a manifest. Those of format 1 end in a line break, which Windows and git spell in two ways."""
    spellings = (text, text.replace(b"\r\n", b"\n"), text.replace(b"\n", b"\r\n"))
    return any(checksum(spelling) == checksum_in(path) for spelling in spellings)
