"""The attempts of a load as compact frames, in which a test and a part are small numbers."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from ciintel_analytics.model.frames import MEASURES, STATUS, TESTS

OPTIONAL = pl.Schema(
    {
        "trial": pl.Int32(),
        "superseded": pl.Boolean(),
        "verdict": STATUS,
        "golden": pl.Boolean(),
        "cached": pl.Boolean(),
        **MEASURES,
    }
)
"""Beside `part`, `test` and `status`. A frame leaves out those that it has no use for."""

_EMPTY = pl.DataFrame(schema={"part": pl.UInt32, "test": pl.UInt32, "status": STATUS})
_CHUNK_ROWS = 1_000_000


class Records(Struct, frozen=True):
    tests: pl.DataFrame = field(default_factory=TESTS.to_frame)
    """A test's number is its row in here."""
    frames: tuple[pl.DataFrame, ...] = ()
    """Each is sorted `by_part`, and holds a part's attempts in the order of its report."""
    grades: tuple[pl.DataFrame, ...] = ()
    """These have `part`, `test` and the columns of `GRADES`."""
    tags: tuple[pl.DataFrame, ...] = ()
    """These have `test` and `tag`."""

    def chunks(self, runs: Sequence[Sequence[int]]) -> Iterator[tuple[range, pl.DataFrame]]:
        """The rows of the given runs, each a list of parts, a few whole runs at a time."""
        held = [dict(frame["part"].value_counts().iter_rows()) for frame in self.frames]
        sizes: Counter[int] = Counter()
        for counts in held:
            sizes.update(counts)
        first = rows = 0
        for index, parts in enumerate(runs):
            rows += sum(sizes[part] for part in parts)
            if rows >= _CHUNK_ROWS or index == len(runs) - 1:
                wanted = {part for parts in runs[first : index + 1] for part in parts}
                yield range(first, index + 1), self._rows_of(wanted, held)
                first, rows = index + 1, 0

    def tests_in(self, parts: Collection[int]) -> pl.Series:
        """For each test, whether one of these parts has it."""
        held = pl.repeat(False, len(self.tests), eager=True)
        for frame in self.frames:
            is_whole = frame["part"].unique().is_in(parts).all()
            held = held.scatter(
                (frame if is_whole else frame.filter(pl.col("part").is_in(parts)))["test"].unique().sort(), True
            )
        return held

    def endings(self, parts: Collection[int]) -> pl.DataFrame:
        """Each `part` and `test` of these parts, whether it `ran`, and whether it ended `red`."""
        rows = pl.concat([_EMPTY, *(f.filter(pl.col("part").is_in(parts)) for f in self.frames)], how="diagonal")
        rows = rows.with_columns(pl.lit(None, OPTIONAL[name]).alias(name) for name in OPTIONAL if name not in rows)
        ran = pl.col("status") != "skipped"
        last = pl.coalesce("verdict", "status").filter(ran & ~pl.col("superseded").fill_null(False)).last()
        trials = rows.group_by("part", "test", "trial").agg(ran=ran.any(), red=last > "passed")
        return trials.group_by("part", "test").agg(pl.col("ran", "red").any())

    def without(self, dropped: pl.DataFrame) -> Records:
        """Less the attempts of these pairs of `part` and `test`."""
        frames = (frame.join(dropped, on=["part", "test"], how="anti", maintain_order="left") for frame in self.frames)
        return replace(self, frames=tuple(frames))

    def _rows_of(self, parts: set[int], held: Sequence[Mapping[int, int]]) -> pl.DataFrame:
        frames = [_EMPTY]
        for frame, counts in zip(self.frames, held, strict=True):
            if here := counts.keys() & parts:
                start, stop = (frame["part"].search_sorted(part, "left") for part in (min(here), max(here) + 1))
                rows, is_exact = frame[start:stop], sum(counts[part] for part in here) == stop - start
                frames.append(rows if is_exact else rows.filter(pl.col("part").is_in(here)))
        return pl.concat(frames, how="diagonal", rechunk=True)


def by_part(frame: pl.DataFrame) -> pl.DataFrame:
    return frame if frame["part"].is_sorted() else frame.sort("part", maintain_order=True)


def trimmed(frame: pl.DataFrame) -> pl.DataFrame:
    """`part`, `test`, `status`, and those of the optional columns that say something."""
    used = [column for column in OPTIONAL if column in frame and _says_something(frame[column])]
    return frame.select(*_EMPTY.columns, *used)


def _says_something(values: pl.Series) -> bool:
    return bool(values.any()) if values.dtype == pl.Boolean else values.null_count() < values.len()
