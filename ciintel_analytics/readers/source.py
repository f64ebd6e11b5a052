"""One input file, on disk or inside an archive, and the ways in which readers take its content."""

import hashlib
import io
import json
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import IO

import msgspec

from ciintel_analytics.model import limits

HEAD_BYTES = 1 << 16


@dataclass
class Source:
    name: str
    """For messages: the path as the user would write it."""
    open: Callable[[], IO[bytes]]
    size: int
    modified: float
    path: str | None = None
    """Set where the file lies on disk as it is."""
    neighbour: Callable[[str], Source | None] | None = None
    """For any other: finds a file of the same folder by its name."""

    @classmethod
    def on_disk(cls, path: str, size: int, modified: float) -> Source:
        return cls(path, lambda: open(path, "rb"), size, modified, path)

    def beside(self, name: str) -> Source | None:
        if self.path is None:
            return self.neighbour(name) if self.neighbour else None
        path = os.path.join(os.path.dirname(self.path), name)
        return Source.on_disk(path, os.path.getsize(path), self.modified) if os.path.isfile(path) else None

    @cached_property
    def head(self) -> bytes:
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @cached_property
    def encoding(self) -> str:
        return json.detect_encoding(self.head)

    def forget(self) -> None:
        """Free the start of the file, which adds up over thousands of them."""
        vars(self).pop("head", None)

    def head_text(self) -> str:
        return self.head.decode(self.encoding, "replace").lstrip()

    def text(self, encoding: str | None = None, errors: str = "replace") -> io.TextIOWrapper:
        return io.TextIOWrapper(self.open(), encoding or self.encoding, errors)

    def digest(self, limit: int = limits.REPORT_BYTES) -> str:
        """A fingerprint of the content. Taking it enforces the limit on files whose size is unknown until unpacked."""
        digest, size = hashlib.sha256(), 0
        with self.open() as stream:
            while max(size, self.size) <= limit and (chunk := stream.read(1 << 16)):
                digest.update(chunk)
                size += len(chunk)
        if max(size, self.size) > limit:
            raise ValueError(f"it is larger than the limit of {limit // limits.GIB} GiB, so split it")
        return digest.hexdigest()[:16]

    def check_size(self, limit: int = limits.REPORT_BYTES) -> None:
        """Refuse a file past the limit. Only a packed one must be read to tell."""
        if not self.path or self.size > limit:
            self.digest(limit)

    def json[T](self, shape: type[T]) -> T:
        """Decode into `shape`. Keys that it does not name, such as transcripts, are skipped unread."""
        with self.open() as stream:
            data = stream.read()
        return decode(
            data if self.encoding == "utf-8" else data.decode(self.encoding), msgspec.json.Decoder(shape, strict=False)
        )

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, each of bounded length."""
        with self.text() as stream:
            for number, line in enumerate(iter(lambda: stream.readline(limits.TOKEN_BYTES), ""), 1):
                if len(line) >= limits.TOKEN_BYTES:
                    raise ValueError(f"line {number} is longer than the limit of {limits.TOKEN_BYTES >> 20} MiB")
                yield number, line

    def json_lines[T](self, shape: type[T]) -> Iterator[T]:
        decoder = msgspec.json.Decoder(shape, strict=False)
        for number, line in self.lines():
            if not line.isspace():
                try:
                    yield decode(line, decoder)
                except msgspec.DecodeError as error:
                    raise ValueError(f"line {number}: {error}") from None

    def events[T](self, shape: type[T], sign: re.Pattern[str]) -> Iterator[T]:
        """JSON lines among other output. A line that cannot be read is damage if it has the `sign` of an event."""
        decoder = msgspec.json.Decoder(shape, strict=False)
        for number, line in self.lines():
            try:
                yield decode(line, decoder)
            except ValueError as error:
                if line.startswith("{") and sign.search(line):
                    raise ValueError(f"line {number}: {error}") from None


def decode[T](data: bytes | str, decoder: msgspec.json.Decoder[T]) -> T:
    """Decode JSON. Neither half a surrogate pair, where JavaScript cut a string, nor Python's NaN loses a report."""
    try:
        return decoder.decode(data)
    except msgspec.DecodeError as error:
        at = re.search(r"invalid character \(byte (\d+)\)", str(error))
        rest = (data.encode() if isinstance(data, str) else data)[int(at[1]) :][:3] if at else b""
        if rest not in (b"NaN", b"Inf") and "surrogate" not in str(error) and "escape" not in str(error):
            raise
    whole = json.dumps(json.loads(data, parse_constant=lambda constant: None), ensure_ascii=False)
    return decoder.decode(whole.encode(errors="replace"))


def has_keys(head: str, *keys: str) -> bool:
    """Whether the start of a JSON object holds all these keys, at any depth."""
    return head.startswith("{") and _holds(head, keys)


def lists_keys(head: str, *keys: str) -> bool:
    """The same for a JSON array."""
    return head.startswith("[") and _holds(head, keys)


def _holds(head: str, keys: tuple[str, ...]) -> bool:
    return all(re.search(f'"{re.escape(key)}"\\s*:', head) for key in keys)
