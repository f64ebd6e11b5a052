"""Stream an XML file through expat in constant memory, with no entities and no network."""

import re
from collections.abc import Callable
from typing import NoReturn
from xml.parsers import expat

from ciintel_analytics.model import limits
from ciintel_analytics.readers.report import RAW_MESSAGE_CHARS
from ciintel_analytics.readers.source import Source

_CHUNK = 1 << 15  # small enough to stay in the cache through the passes that clean it
_REFERENCE_CHARS = 16
_ROOT = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE(?:[^\[>]|\[.*?\])*+>)*+<(?:[\w.-]+:)?([\w.-]+)", re.DOTALL)
_DECLARED = re.compile(r"""<\?xml[^>]*encoding\s*=\s*["']((?!utf)[\w.-]+)""", re.IGNORECASE)
# Test output is full of characters that XML forbids. ESC becomes a private character so that colour codes are
# still whole when they are stripped, and the others become spaces.
ESCAPE = "\ue01b"
_CONTROLS = bytes(code if code >= 32 or code in b"\t\n\r\x1b" else 32 for code in range(256))
_REFERENCE = re.compile(
    rb"&#(?:x0*(?:(1[bB])|[0-8bBcCeEfF]|1[0-9a-fA-F]|[dD][89a-fA-F][0-9a-fA-F]{2}|[fF]{3}[eEfF])"
    rb"|0*(?:(27)|[0-8]|1[124-9]|2[0-9]|3[01]|5(?:5[3-9]\d\d|6\d{3}|7[0-2]\d\d|73[0-3]\d|734[0-3]|529[6-9])|6553[45]));"
)


def root_of(head: str) -> str | None:
    found = _ROOT.match(head)
    return found[1] if found else None


class Stream:
    """A parser that hands elements to two callbacks and keeps text only where it is asked to."""

    def __init__(self, start: Callable[[str, dict[str, str]], None], end: Callable[[str], None]) -> None:
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = start
        self._parser.EndElementHandler = end
        self._parser.EntityDeclHandler = _refuse_entities
        self._text = ""

    def on_comment(self, take: Callable[[str], None]) -> None:
        self._parser.CommentHandler = take

    def keep_text(self) -> None:
        self._parser.CharacterDataHandler = self._keep

    def drop_text(self) -> None:
        self._parser.CharacterDataHandler = None

    def take_text(self) -> str:
        self.drop_text()
        text, self._text = self._text, ""
        return text

    def _keep(self, data: str) -> None:
        if len(self._text) < RAW_MESSAGE_CHARS:
            self._text += data[:RAW_MESSAGE_CHARS]

    def parse(self, source: Source) -> None:
        declared = _DECLARED.match(source.head_text()) if source.encoding == "utf-8" else None
        fed = 0
        with source.text(declared[1] if declared else None) as stream:
            chunk = stream.read(_CHUNK).lstrip()
            try:
                while chunk:
                    cut = chunk.rfind("&", -_REFERENCE_CHARS)  # a reference must reach _legal whole
                    held = chunk[cut:] if cut > 0 else ""
                    data = _legal(chunk[: len(chunk) - len(held)].encode())
                    self._parser.Parse(data, False)
                    fed += len(data)
                    unfinished = fed - self._parser.CurrentByteIndex
                    if unfinished > limits.TOKEN_BYTES:
                        raise ValueError(f"one tag is longer than the limit of {limits.TOKEN_BYTES >> 20} MiB")
                    # expat rereads an unfinished tag each time, so the chunks grow with it.
                    chunk = held + stream.read(max(_CHUNK, unfinished // 4))
            except expat.ExpatError as error:
                raise ValueError(f"the XML is not well-formed: {error}") from None
            try:
                self._parser.Parse(b"", True)
            except expat.ExpatError as error:
                raise ValueError(f"the XML is truncated: it stops at line {error.lineno}") from None


def check_depth(depth: int) -> None:
    if depth > limits.NESTING:
        raise ValueError(f"elements nest deeper than the limit of {limits.NESTING}")


def _legal(data: bytes) -> bytes:
    escape = ESCAPE.encode()
    data = data.translate(_CONTROLS).replace(b"\x1b", escape)
    if not data.isascii():
        data = data.replace(b"\xef\xbf\xbe", b" ").replace(b"\xef\xbf\xbf", b" ")
    return _REFERENCE.sub(lambda found: escape if found.lastindex else b" ", data)


def _refuse_entities(*declaration: object) -> NoReturn:
    raise ValueError("it declares XML entities, which test reports have no use for and which are never expanded")
