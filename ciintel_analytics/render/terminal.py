"""Text and tables for a terminal. rich measures and lays out; this file chooses what to leave out for lack of room."""

import os
import shutil
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

import polars as pl
from rich.cells import cell_len, set_cell_size, split_graphemes
lazy from rich.console import Console
lazy from rich.style import Style
lazy from rich.table import Column, Table
lazy from rich.text import Text

from ciintel_analytics.render import cells
from ciintel_analytics.render.text import one_line

_WORD_STYLES = {"failed": "red", "error": "red", "open": "red", "newly failing": "red", "missing": "red"}
_WORD_STYLES |= {"passed": "green", "fixed": "green", "worse": "yellow", "skipped": "dim"}
_NARROWEST = {"test": 26, "signature": 40, "example": 20}
_USUAL_NARROWEST = 14
_NAMES = ("test", "name", "classname", "example", "file", "path", "variant", "run")
_GAP = 2


class Fitted(NamedTuple):
    text: str
    hidden: list[str]
    """The columns on the right that did not fit."""


def width() -> int:
    return max(40, shutil.get_terminal_size((80, 24)).columns)


def _has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def paint(text: str, style: str) -> str:
    if not _has_colour():
        return text
    return Style.parse(style).render(text)


def cut(text: str, size: int, keep_end: bool = False) -> str:
    """Cut text to so many columns of a terminal. Test names differ at their end, and messages at their start."""
    if cell_len(text) <= size:
        return text
    if not keep_end:
        return set_cell_size(text, size - 1) + "…"
    graphemes, left = split_graphemes(text)
    for start, _, columns in graphemes:
        if left < size:
            return "…" + text[start:]
        left -= columns
    return "…"


def as_table(
    frame: pl.DataFrame, headings: Mapping[str, str] = {}, cell: Callable[[str, object], str] = cells.cell
) -> Fitted:
    texts = {
        column: [
            one_line(headings.get(column, column)),
            *(one_line(cell(column, value)[:2000]) for value in frame[column].to_list()),
        ]
        for column in frame.columns
    }
    sizes = _sizes(frame.schema, texts)
    fitted = [[cut(text, size, column in _NAMES) for text in texts[column]] for column, size in sizes.items()]
    heads, *rows = zip(*fitted, strict=True)
    columns = [
        Column(Text(head), width=size, no_wrap=True, justify="right" if frame.schema[column].is_numeric() else "left")
        for head, (column, size) in zip(heads, sizes.items(), strict=True)
    ]
    table = Table(*columns, box=None, padding=(0, _GAP // 2), pad_edge=False)
    for row in rows:
        table.add_row(*(Text(text, _WORD_STYLES.get(text, "")) for text in row))
    console = Console(width=width(), color_system="standard" if _has_colour() else None, force_jupyter=False)
    with console.capture() as capture:
        console.print(table)
    return Fitted("\n".join(map(str.rstrip, capture.get().splitlines())), frame.columns[len(sizes) :])


def _sizes(schema: pl.Schema, texts: Mapping[str, list[str]]) -> dict[str, int]:
    """The columns that fit from the left, and their widths. Only text is ever cut, and never below its heading."""
    wide = {column: max(1, *map(cell_len, values)) for column, values in texts.items()}
    least = {column: _NARROWEST.get(column, _USUAL_NARROWEST) for column in texts}
    sizes: dict[str, int] = {}
    room = width() + _GAP
    for column, (heading, *_) in texts.items():
        can_be_cut = schema[column] in (pl.String, pl.List(pl.String)) and column != "recent"
        size = min(wide[column], max(cell_len(heading), least[column])) if can_be_cut else wide[column]
        if sizes and size + _GAP > room:
            break
        sizes[column] = min(size, width())
        room -= sizes[column] + _GAP
    for _ in range(room):
        if short := [column for column, size in sizes.items() if size < wide[column]]:
            sizes[min(short, key=lambda column: sizes[column] / least[column])] += 1
    return sizes
