"""Timestamps as reports and people spell them. One without a zone is UTC."""

import re
import warnings
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

lazy from dateutil import parser

_NUMERIC = re.compile(r"(\d{1,2})[/.-](\d{1,2})[/.-](?:\d{4}|\d{2})(?!\d)")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


def moment(value: str | float | None, day_first: bool | None = None) -> datetime | None:
    """The moment that a value names, or None where it names none, or could name two."""
    text = "" if value is None else str(value).strip()
    if not text:
        return None
    try:
        if re.fullmatch(r"(\d{5}|\d{9,})([.,]\d+)?", text):
            return _from_number(float(text.replace(",", ".")))
        found = _from_text(text, day_first)
        return found and (found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC))
    except ValueError, ArithmeticError, OSError, Warning:
        return None


def day_comes_first(values: Iterable[str]) -> bool | None:
    """Whether a column of dates such as 03/04/2026 puts the day first, where its values settle that."""
    parts = [(int(found[1]), int(found[2])) for value in values if (found := _NUMERIC.match(value.strip()))]
    day_first, month_first = any(first > 12 for first, _ in parts), any(second > 12 for _, second in parts)
    return day_first if day_first != month_first else None


def _from_number(number: float) -> datetime:
    if number < 1e5:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    while number > 1e11:  # milliseconds, microseconds or nanoseconds
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _from_text(text: str, day_first: bool | None) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    numeric = _NUMERIC.match(text)
    if numeric and day_first is None:
        first, second = int(numeric[1]), int(numeric[2])
        if first != second and max(first, second) <= 12:
            return None
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)  # dateutil would read GMT+2 as two hours west
    with warnings.catch_warnings(action="error"):  # a zone name that could mean several offsets
        readings = {
            parser.parse(text, default=datetime(year, year % 100, year % 100), dayfirst=bool(numeric and day_first))
            for year in (2001, 2002)
        }
    return readings.pop() if len(readings) == 1 else None  # otherwise part of the date was missing
