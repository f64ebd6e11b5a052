"""Counts and lists inside messages."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(values: Iterable[object], most: int = 12) -> str:
    names = sorted({str(value) if value else '""' for value in values})
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "") or "none"
