"""Gather reports and tables into `Records`, naming each test once and cleaning the values."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from ciintel_analytics.ingest.messages import storable
from ciintel_analytics.ingest.records import OPTIONAL, Records, by_part, trimmed
from ciintel_analytics.model.frames import GRADES, STATUS, TESTS, texts
from ciintel_analytics.model.identity import Test, identify
from ciintel_analytics.model.secrets import masked, masked_names
from ciintel_analytics.readers.report import Outcome, Report, numbered

_NAMES = ("classname", "name", "file")
_BATCH_ROWS = 200_000
_TAG_CHARS = 200


class Interner:
    """Numbers the distinct rows of a series of frames, in order of first appearance."""

    def __init__(self) -> None:
        self._hashes = pl.Series("hash", [], pl.UInt64)

    def number(self, frame: pl.DataFrame, columns: Sequence[str]) -> tuple[pl.Series, pl.DataFrame]:
        """Each row's number, and the rows that were new."""
        hashes = frame.select(columns).hash_rows() if columns else pl.zeros(len(frame), pl.UInt64, eager=True)
        codes = self._look_up(hashes)
        if not codes.has_nulls():
            return codes, frame.clear()
        first = codes.is_null() & hashes.is_first_distinct()
        self._hashes = pl.concat([self._hashes, hashes.filter(first)], rechunk=True)
        return self._look_up(hashes), frame.filter(first)

    def _look_up(self, hashes: pl.Series) -> pl.Series:
        numbers = pl.Series(range(len(self._hashes)), dtype=pl.UInt32)
        return hashes.replace_strict(self._hashes, numbers, default=None, return_dtype=pl.UInt32)


class Collector:
    def __init__(self) -> None:
        self.tests: list[Test] = []
        self._titles: dict[int, str] = {}
        self._frames: list[pl.DataFrame] = []
        self._grades: list[pl.DataFrame] = []
        self._tags: list[pl.DataFrame] = []
        self._numbers: dict[str, int] = {}
        self._spellings = Interner()
        self._test_of_spelling = pl.Series("test", [], pl.UInt32)
        self._waiting: list[tuple[int, Report]] = []
        self._waiting_rows = 0

    def add_report(self, part: int, report: Report) -> None:
        """Reports are gathered into batches, since a frame for each of many small files would be slow."""
        self._waiting.append((part, report))
        self._waiting_rows += len(report.names)
        if self._waiting_rows >= _BATCH_ROWS:
            self.flush()

    def finish(self) -> Records:
        self.flush()
        titles = masked(
            pl.Series("title", [self._titles.get(number) for number in range(len(self.tests))], dtype=pl.String)
        )
        columns = list(zip(*self.tests, strict=True)) or [()] * len(Test._fields)
        tests = pl.DataFrame(dict(zip(TESTS, [*columns, titles], strict=True)), TESTS)
        return Records(tests, tuple(self._frames), tuple(self._grades), tuple(self._tags))

    def keep(self, frame: pl.DataFrame) -> None:
        self._frames.append(by_part(frame))

    def add_tags(self, tags: pl.DataFrame) -> None:
        """Rows of `test` and `tag`."""
        tidy = pl.col("tag").str.strip_chars().str.head(_TAG_CHARS)
        self._tags.append(tags.with_columns(tidy).filter(pl.col("tag") != "").unique())

    def flush(self) -> None:
        if self._waiting_rows:
            frame = self.identified(_frame_of(self._waiting))
            self._frames.append(cleaned(frame))
            if any(report.grades for _, report in self._waiting):
                grades = _of_attempts([(report, report.grades) for _, report in self._waiting], GRADES, frame)
                self._grades.append(grades.with_columns(_cleaned(grades["score"])))
            if any(report.tags for _, report in self._waiting):
                tags = _of_attempts([(report, report.tags) for _, report in self._waiting], texts("tag"), frame)
                self.add_tags(tags.drop("part"))
        self._waiting, self._waiting_rows = [], 0

    def _number_of(self, test: Test) -> int:
        number = self._numbers.setdefault(test.test_id, len(self.tests))
        if number == len(self.tests):
            self.tests.append(test)
        return number

    def identified(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Replace the columns that name a test by its number."""
        frame = frame.with_columns(pl.lit(None, pl.String).alias(column) for column in _NAMES if column not in frame)
        spellings, new = self._spellings.number(frame, _NAMES)
        if len(new):
            clean = masked(new["classname"]), masked_names(new["name"]), masked(new["file"])
            names = zip(*(column.to_list() for column in clean), strict=True)
            numbers = [self._number_of(identify(classname or "", name, file)) for classname, name, file in names]
            self._test_of_spelling = pl.concat([self._test_of_spelling, pl.Series(numbers, dtype=pl.UInt32)])
        frame = frame.with_columns(test=self._test_of_spelling.gather(spellings))
        if len(self._test_of_spelling) > len(self.tests):
            frame = self._kept_apart(frame, spellings)
        if "title" in frame:
            self._titles.update(frame.select("test", "title").drop_nulls().unique(maintain_order=True).iter_rows())
        return frame.drop(*_NAMES, "title", strict=False)

    def _kept_apart(self, frame: pl.DataFrame, spellings: pl.Series) -> pl.DataFrame:
        """Names in one report that differ only in an address, a secret or a location are still different tests.

        They are numbered in file order, except by their secrets, which stay as they are when tests are shuffled.
        """
        shared = self._test_of_spelling.is_duplicated().gather(spellings)
        rows = frame.with_columns(spelling=spellings).with_row_index("index").filter(shared)
        rows = rows.with_columns(
            first=pl.col("index").min().over("part", "spelling"),
            secret=pl.when(pl.col("name") != masked(rows["name"])).then("name"),
        )
        rank = (
            pl.struct(pl.col("classname", "file", "secret").fill_null(""), "first").rank("dense").over("part", "test")
        )
        later = rows.select("index", "test", rank=rank).filter(pl.col("rank") > 1)
        numbers = []
        for number, occurrence in later.select("test", "rank").iter_rows():
            test = self.tests[number]
            numbers.append(self._number_of(identify(test.classname, numbered(test.name, occurrence), test.file)))
        return frame.with_columns(frame["test"].scatter(later["index"], numbers)) if numbers else frame


def cleaned(frame: pl.DataFrame) -> pl.DataFrame:
    """An identified frame as `Records` holds it."""
    frame = trimmed(frame)
    return frame.with_columns(_cleaned(frame[column]) for column in OPTIONAL if column in frame)


def _cleaned(values: pl.Series) -> pl.Series | pl.Expr:
    column = pl.col(values.name)
    if values.name == "message":
        return storable(values)
    if values.name == "duration_ms":
        return pl.when(column.is_between(0, 1e15)).then(column.round(3))
    if values.name in ("score", "cost"):
        return pl.when(column.abs() < 1e100).then(column)
    return values.cast(OPTIONAL[values.name], strict=False)


def _of_attempts(
    facts: Sequence[tuple[Report, Sequence[tuple[Any, ...]]]],
    columns: Mapping[str, pl.DataType],
    attempts: pl.DataFrame,
) -> pl.DataFrame:
    """Facts that start with an attempt's place in its report, as rows with its `part` and `test` and these columns."""
    firsts = accumulate((len(report.names) for report, _ in facts), initial=0)
    places = [first + fact[0] for first, (_, own) in zip(firsts, facts, strict=False) for fact in own]
    values = list(zip(*(fact for _, own in facts for fact in own), strict=True))[1:]
    return attempts.select("part", "test")[places].hstack(
        [pl.Series(name, some, kind) for (name, kind), some in zip(columns.items(), values, strict=False)]
    )


def _frame_of(reports: Sequence[tuple[int, Report]]) -> pl.DataFrame:
    classnames: list[str] = []
    names: list[str] = []
    files: list[str | None] = []
    durations: list[float | None] = []
    firsts: list[int] = []
    rows: list[int] = []
    outcomes: list[Outcome] = []
    parts = []
    for part, report in reports:
        if report.names:
            first = len(names)
            firsts.append(first)
            parts.append(part)
            rows += [first + row for row in report.outcomes]
            outcomes += report.outcomes.values()
            classnames += report.classnames
            names += report.names
            files += report.files
            durations += report.durations_ms

    def spread(name: str, values: Sequence[Any], at: list[int], kind: pl.DataType) -> pl.Series:
        """A full column from the few rows that have a value."""
        given = pl.Series(name, values, kind)
        return given.gather(pl.Series([], dtype=pl.UInt32).clear(len(names)).scatter(at, range(len(at))))

    sparse = zip(Outcome._fields, zip(*outcomes, strict=True), strict=True) if outcomes else ()
    kinds = {**OPTIONAL, "status": STATUS, "title": pl.String()}
    columns = {
        name: spread(name, values, rows, kinds[name])
        for name, values in sparse
        if values.count(False if kinds[name] == pl.Boolean else None) < len(values)
    }
    columns["status"] = columns.get("status", pl.Series([], dtype=STATUS).clear(len(names))).fill_null("passed")
    columns["part"] = spread("part", parts, firsts, pl.UInt32()).forward_fill()
    columns["classname"] = pl.Series(classnames, dtype=pl.String)
    columns["name"] = pl.Series(names, dtype=pl.String)
    columns["duration_ms"] = pl.Series(durations, dtype=pl.Float64)
    if any(files):
        columns["file"] = pl.Series(files, dtype=pl.String)
    return pl.DataFrame(columns)
