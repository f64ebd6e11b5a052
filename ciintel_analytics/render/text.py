"""Keep users' text as text in terminals, Markdown, workflow commands and spreadsheets."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_COMMAND = re.compile(r"##(?=\w*\[)|^(\s*):(?=:)", re.MULTILINE)
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")


def printable(text: str) -> str:
    """Text that no terminal or CI runner acts on. Line breaks stay."""
    text = _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
    return _COMMAND.sub(lambda found: "## " if found[1] is None else f"{found[1]}: ", text)


def one_line(text: str) -> str:
    """Printable text on a single line."""
    return printable(" ".join(text.split()))


def shorten(text: str, width: int, keep_end: bool = False) -> str:
    """Cut text to a width. Test names differ at their end, and messages at their start."""
    if len(text) <= width:
        return text
    return "…" + text[len(text) - width + 1 :] if keep_end else text[: width - 1] + "…"


def markdown(text: str) -> str:
    """Text for a Markdown paragraph or table cell: no markup, HTML, link or @-mention survives."""
    text = _MARKUP.sub(r"\\\g<0>", one_line(text))
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return text.replace("@", "@&#8203;").replace("://", ":&#8203;//")


def workflow_data(text: str, is_property: bool = False) -> str:
    """The message, or a property, of a GitHub workflow command."""
    text = printable(text.replace("%", "%25").replace("\r", "%0D")).replace("\n", "%0A")
    return text.replace(":", "%3A").replace(",", "%2C") if is_property else text
