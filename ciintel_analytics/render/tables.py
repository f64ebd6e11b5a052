"""A frame as a terminal table, JSON, CSV or Markdown."""

import json
import os
import re
import shutil
import sys
import unicodedata
from collections.abc import Callable, Container, Mapping

import polars as pl

from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.render import cells
from ciintel_analytics.render.text import markdown, one_line, printable, shorten

_COLOURS = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33"}
_WORD_COLOURS = {"failed": "red", "error": "red", "open": "red", "newly failing": "red", "missing": "red"}
_WORD_COLOURS |= {"passed": "green", "fixed": "green", "worse": "yellow", "skipped": "dim"}
_UNSAFE_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]|#(?=#\\w*\\[)")
_NARROWEST = {"test": 26, "signature": 40, "example": 20}
_ONLY_IF_ANY = ("flaky", "run_errors", "incident", "score_drop", "too_noisy", "ongoing", "expired")
_NAMES = ("test", "name", "classname", "example", "file", "path", "variant", "run")


def width() -> int:
    return max(40, shutil.get_terminal_size((80, 24)).columns)


def paint(text: str, colour: str | None) -> str:
    if colour and sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb":
        return f"\x1b[{_COLOURS[colour]}m{text}\x1b[0m"
    return text


def safe_json(text: str) -> str:
    """The same JSON, with what a terminal or a CI runner would act on written as escapes."""
    return _UNSAFE_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def as_json(frame: pl.DataFrame) -> str:
    return safe_json(_hex_blobs(frame).write_json())


def as_csv(frame: pl.DataFrame) -> str:
    """Lists become JSON. Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    columns = []
    for values in _hex_blobs(frame).iter_columns():
        if values.dtype.is_nested() or values.dtype == pl.Duration:
            texts = [None if value is None else json.dumps(value, default=str) for value in values.to_list()]
            values = pl.Series(values.name, texts, pl.String)
        columns.append(
            (_inert(values) if values.dtype == pl.String else values).alias(_inert(pl.Series([values.name]))[0])
        )
    return pl.DataFrame(columns).write_csv(datetime_format="%Y-%m-%dT%H:%M:%S%.fZ").removesuffix("\n")


def _inert(texts: pl.Series) -> pl.Series:
    odd = texts.filter(texts.str.contains(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]|##|^\s*::")).unique()
    if len(odd):
        texts = texts.replace(odd, [printable(text.replace("\r\n", "\n")) for text in odd])
    return texts.str.replace(r"^(\s*[=+\-@]|\t)", "'${1}")


def _hex_blobs(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(pl.Binary).bin.encode("hex"))


def as_markdown(frame: pl.DataFrame, cell: Callable[[str, object], str] = cells.cell) -> str:
    rule = ["---:" if kind.is_numeric() else "---" for kind in frame.dtypes]
    rows = [[markdown(cell(column, value)) for column, value in row.items()] for row in frame.iter_rows(named=True)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (list(map(markdown, frame.columns)), rule, *rows))


def for_reading(frame: pl.DataFrame, headings: Mapping[str, str], always: Container[str] = ()) -> pl.DataFrame:
    """The columns worth a glance: those of `headings`, less the empty ones and those that never vary."""
    if "classname" in frame:
        frame = frame.with_columns(test=LABEL)
    telling = []
    for column in (column for column in headings if column in frame):
        values = frame[column]
        blank = values.null_count() == len(values) or (column in _ONLY_IF_ANY and not values.cast(pl.Boolean).any())
        blank = blank or (values.dtype == pl.List and not values.list.len().sum())
        constant = column in ("suite", "variant", "runs") and values.n_unique() == 1
        if column in always or not (blank or constant):
            telling.append(column)
    return frame.select(telling)


def as_table(
    frame: pl.DataFrame, headings: Mapping[str, str] = {}, cell: Callable[[str, object], str] = cells.cell
) -> tuple[str, list[str]]:
    """The table, fitted to the terminal, and the columns on its right that did not fit."""
    texts = {
        column: [one_line(cell(column, value)[:2000]) for value in frame[column].to_list()] for column in frame.columns
    }
    heads = {column: one_line(headings.get(column, column)) for column in texts}
    wide = {column: max(map(_columns, [heads[column], *values])) for column, values in texts.items()}
    narrow = {
        column: min(size, max(len(heads[column]), _NARROWEST.get(column, 14)))
        if frame.schema[column] == pl.String and column != "recent"
        else size
        for column, size in wide.items()
    }
    shown = list(texts)
    while len(shown) > 1 and sum(narrow[column] + 2 for column in shown) - 2 > width():
        shown.pop()
    sizes = {column: min(narrow[column], width()) for column in shown}
    for _ in range(width() + 2 - sum(size + 2 for size in sizes.values())):
        if cut := [column for column in shown if sizes[column] < wide[column]]:
            sizes[min(cut, key=lambda column: sizes[column] / _NARROWEST.get(column, 14))] += 1

    def line(values: Mapping[str, str], colour: str | None) -> str:
        fitted = []
        for column, size in sizes.items():
            text = _fit(values[column], size, keep_end=column in _NAMES)
            padding = " " * (size - _columns(text))
            text = paint(text, colour or _WORD_COLOURS.get(text))
            fitted.append(padding + text if frame.schema[column].is_numeric() else text + padding)
        return "  ".join(fitted).rstrip()

    rows = [line({column: texts[column][row] for column in shown}, None) for row in range(len(frame))]
    return "\n".join([line(heads, "bold"), *rows]), list(texts)[len(shown) :]


def _columns(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _fit(text: str, size: int, keep_end: bool) -> str:
    characters = size
    while _columns(fitted := shorten(text, characters, keep_end)) > size and characters > 1:
        characters -= 1
    return fitted
