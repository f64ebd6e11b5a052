"""A frame as JSON, CSV or Markdown, and the columns of it that a person reads."""

import json
import re
from collections.abc import Callable, Container, Mapping

import polars as pl

from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.render import cells
from ciintel_analytics.render.text import markdown, printable

_UNSAFE_JSON = re.compile("[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]|#(?=#\\w*\\[)")
_ONLY_IF_ANY = ("flaky", "run_errors", "incident", "score_drop", "too_noisy", "ongoing", "expired")
_BESIDE = {"all_pass_rate": "pass_rate"}
"""Columns that are shown only where they differ from another, as they do where tests have several trials."""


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
        frame = frame.with_columns(test=LABEL.fill_null("(whole suite)"))
    frame = frame.with_columns(
        _status_or_passes(column[7:]) for column in frame.columns if column.startswith("status_")
    )
    telling = []
    for column in (column for column in headings if column in frame):
        values = frame[column]
        blank = values.null_count() == len(values) or (column in _ONLY_IF_ANY and not values.cast(pl.Boolean).any())
        blank = blank or (values.dtype == pl.List and not values.list.len().sum())
        blank = blank or (column in _BESIDE and (values == frame[_BESIDE[column]]).all())
        blank = blank or (column in ("min_pass_rate", "runs") and (values == 1).all())
        constant = column in ("suite", "variant") and values.n_unique() == 1
        if column in always or not (blank or constant):
            telling.append(column)
    return frame.select(telling)


def _status_or_passes(run: str) -> pl.Expr:
    """In a comparison, a task with trials shows how many passed."""
    trials = pl.col(f"trials_{run}")
    passes = (pl.col(f"pass_rate_{run}") * trials).round().cast(pl.Int64)
    return (
        pl.when(trials > 1)
        .then(pl.format("{} of {}", passes, trials))
        .otherwise(f"status_{run}")
        .alias(f"status_{run}")
    )
