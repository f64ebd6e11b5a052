"""Counts and lists inside messages, and the order in which people read names."""

import re
from collections.abc import Iterable
lazy import html


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(values: Iterable[object], most: int = 12) -> str:
    names = sorted({str(value) if value else '""' for value in values})
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "") or "none"


def natural(text: str) -> list[str | int]:
    """A sort key under which run-2 comes before run-10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]{1,30})", text))]


def one_in(chance: float) -> str:
    if chance < 1e-6:
        return "less than once in a million times"
    return "most of the time" if chance > 0.6 else f"about once in {float(f'{1 / chance:.2g}'):,.0f} times"


def share(text: str) -> float:
    """0.2 or 20% as a number. Anything else is NaN, which is within no range."""
    number = text.strip().removesuffix("%")
    try:
        return float(number) / (1 if number == text.strip() else 100)
    except ValueError:
        return float("nan")


def amount(number: float) -> str:
    """Three digits, or the whole of a large number."""
    return f"{number:,.0f}" if abs(number) >= 999.5 else f"{number:.3g}"


def paragraphs(text: object) -> str:
    """A summary's lines as HTML, for a notebook."""
    return "".join(f"<p>{html.escape(line)}</p>" for line in str(text).splitlines())
