"""Cells as people type them, turned into our types. A cell that could mean two things is refused with its row."""

from collections.abc import Mapping
from typing import NoReturn

import polars as pl

from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.model.grading import score_in
from ciintel_analytics.model.moments import day_comes_first, moment

RUN_COLUMNS = ("suite", "variant", "run", "commit_sha", "branch", "pull_request", "started_at")

_STATUS_WORDS = {
    "passed": "passed pass passing ok success successful succeeded green xpass xpassed true ✓ ✔ ✅",
    "failed": "failed fail failing failure notok ko red timeout timedout false ✗ ✘ ❌",
    "error": "error errored err broken crash crashed",
    "skipped": "skipped skip pending ignored disabled notrun notexecuted todo xfail xfailed",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_NOTHING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "\\n"]
_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "x", "✓", "golden"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", *_NOTHING), False),
}


def clean(batch: pl.DataFrame, decimal_comma_likely: bool) -> pl.DataFrame:
    """Type the columns that describe a result. Those that describe its run stay as they are, for `clean_runs`."""
    batch = batch.with_columns(as_text(batch[column]) for column in ("name", "classname", "file") if column in batch)
    if batch["name"].has_nulls():
        nameless = batch.filter(pl.col("name").is_null())
        filled = pl.any_horizontal(pl.exclude("row", "tags").cast(pl.String).str.strip_chars() != "").fill_null(False)
        if (rows := nameless.filter(filled)["row"]).len():
            raise ValueError(f"row {rows[0]} has no name")
        batch = batch.filter(pl.col("name").is_not_null())

    typed = []
    if "status" in batch:
        typed.append(_looked_up(batch, "status", _STATUSES, STATUS, "use passed, failed, error or skipped"))
    if "tags" in batch:
        typed.append(_tags(batch["tags"]))
    if "golden" in batch:
        typed.append(_looked_up(batch, "golden", _BOOLEANS, pl.Boolean(), "use true or false"))
    if "message" in batch:
        typed.append(as_text(batch["message"]))
    for column in ("duration_ms", "duration_s", "score", "tokens", "cost", "trial"):
        if column in batch:
            typed.append(_numbers(batch, column, decimal_comma_likely))
    batch = batch.with_columns(typed)
    if "duration_s" in batch and "duration_ms" not in batch:
        batch = batch.with_columns(duration_ms=pl.col("duration_s") * 1000)
    return batch.drop("duration_s", strict=False)


def clean_runs(runs: pl.DataFrame) -> pl.DataFrame:
    """Type the distinct combinations of a table's run columns, each given with its first row."""
    runs = runs.with_columns(
        (as_text(runs[column]) if column in runs else pl.lit(None, pl.String)).alias(column) for column in RUN_COLUMNS
    )
    runs = runs.with_columns(_one_spelling("suite"), _one_spelling("variant"))
    dates = runs["started_at"].drop_nulls().unique(maintain_order=True).to_list()
    day_first = day_comes_first(dates)
    moments = {text: moment(text, day_first) for text in dates}
    for text, found in moments.items():
        if found is None and text.lower() not in _NOTHING:
            advice = "is ambiguous or no date; write it as 2026-03-04 10:00"
            _refuse(runs, runs["started_at"] == text, "started_at", advice)
    no_request = pl.col("pull_request").str.to_lowercase().is_in(["false", "no", "0", *_NOTHING])
    return runs.with_columns(
        pl.col("started_at").replace_strict(moments, default=None, return_dtype=pl.Datetime("us", "UTC")),
        pl.when(~no_request).then("pull_request"),
    )


def _one_spelling(column: str) -> pl.Expr:
    """Names that differ only as typing does, such as API and api, become their commonest spelling."""
    typed = pl.col(column)
    plain = typed.str.normalize("NFKC").str.to_lowercase().str.strip_suffix(".")
    return typed.mode().max().over(plain)


def as_text(cells: pl.Series) -> pl.Series:
    """Trimmed text, and null for an empty cell."""
    text = pl.col(cells.name).cast(pl.String).str.strip_chars()
    if cells.dtype.is_float():
        text = text.str.strip_suffix(".0")
    return cells.to_frame().lazy().select(pl.when(text != "").then(text)).collect().to_series()


def _tags(cells: pl.Series) -> pl.Series:
    """A list, or text such as `billing, slow` or `["billing", "slow"]`."""
    if cells.dtype == pl.List:
        return cells.cast(pl.List(pl.String))
    return as_text(cells).str.extract_all(r"""[^,;|"'\[\]]+""")


def _looked_up(
    batch: pl.DataFrame, column: str, words: Mapping[str, object], kind: pl.DataType, advice: str
) -> pl.Series:
    cells = batch[column].cast(pl.String).fill_null("")
    meanings = {}
    for cell in cells.unique(maintain_order=True):
        word = "".join(cell.lower().replace("_", "").split())
        meanings[cell] = words.get(word, words.get(word.replace("-", "")))
        if meanings[cell] is None:
            _refuse(batch, cells == cell, column, f"is not known; {advice}")
    return cells.replace_strict(meanings, return_dtype=kind) if meanings else cells.cast(pl.Null).cast(kind)


def _numbers(batch: pl.DataFrame, column: str, decimal_comma_likely: bool) -> pl.Series:
    cells = batch[column]
    if isinstance(cells.dtype, pl.Duration):
        return cells.dt.total_microseconds() / (1e3 if column == "duration_ms" else 1e6)
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64)
    text = as_text(cells)
    if column == "score":
        words = text.filter(text.str.contains("^[A-Za-z]+$")).unique()
        text = text.replace({word: f"{score:g}" for word in words if (score := score_in(word)) is not None})
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count() and not decimal_comma_likely:
        return plain

    unit = {"duration_ms": "ms", "duration_s": "s", "score": "%"}.get(column, "")
    text = text.str.to_lowercase().str.replace_all(r"[\s'’$€£]|usd" if column == "cost" else r"[\s'’]", "")
    text = text.set(text.is_in(_NOTHING).fill_null(False), None)
    percent = text.str.ends_with("%").fill_null(False)
    text = text.str.strip_suffix(unit)
    comma_is_decimal = _comma_is_decimal(batch, text, decimal_comma_likely)
    group, point = (r"\.", ",") if comma_is_decimal else (",", r"\.")
    well_formed = text.str.contains(
        rf"^[+-]?(\d*|\d{{1,3}}({group}\d{{2,3}})*{group}\d{{3}})({point}\d*)?(e[+-]?\d+)?$"
    )
    numbers = text.str.replace_all(group, "").str.replace(point, ".").cast(pl.Float64, strict=False)
    bad = text.is_not_null() & (numbers.is_null() | ~well_formed)
    if bad.any():
        _refuse(batch, bad, column, "is not a number like the others in its column")
    return (numbers / 100).zip_with(percent, numbers)


def _comma_is_decimal(batch: pl.DataFrame, text: pl.Series, likely: bool) -> bool:
    """Settle 1,234 and 1.234 by the column's other values."""
    decimal = r"{0}(\d{{0,2}}|\d{{4,}})(e.*)?$|^[+-]?(0|\d{{4,}})?{0}|{1}.*{0}|{1}.*{1}"
    if text.str.contains(decimal.format(",", r"\.")).any():
        return True
    if text.str.contains(decimal.format(r"\.", ",")).any():
        return False
    unsettled = text.str.contains("[,.]" if likely else ",")
    if text.name == "score":  # scores are small, so their mark is no thousands mark
        return bool(text.str.contains(",").any())
    if unsettled.any():
        _refuse(
            batch, unsettled, text.name, "could hold a decimal or a thousands mark; write it with no thousands mark"
        )
    return False


def _refuse(batch: pl.DataFrame, bad: pl.Series, column: str, why: str) -> NoReturn:
    first = batch.filter(bad).row(0, named=True)
    raise ValueError(f"row {first['row']}: {column} {str(first[column] or '')[:80]!r} {why}")
