"""Which of a build's reports ran the same tests. A piece is an artifact's reports, or those of one leg within it."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import reduce
from itertools import combinations
from operator import and_

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.ci.apis.builds import Artifact
from ciintel_analytics.ingest.records import Records
from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.model.runs import Part, Run

_WORD_BITS = 62
_MOST_LEGS = 100
_NO_ROWS = pl.DataFrame(schema={"part": pl.UInt32, "test": pl.UInt32, "status": STATUS, "duration_ms": pl.Float64})


class Piece(Struct, frozen=True, eq=False):
    artifact: Artifact
    label: str
    run: Run
    """With the piece's own parts, which are of one attempt."""

    @property
    def company(self) -> tuple[object, ...]:
        """Pieces that agree in this are shards, unless their tests say otherwise."""
        return self.artifact.build.name, self.run.parts[0].attempt, self.run.series


def split(
    pieces: Sequence[Piece], records: Records, path_of: Callable[[Part], str], known: Collection[str]
) -> list[Piece]:
    """By attempt. Then a piece whose files repeat each other is split by folder, and failing that by file.

    So is one whose label has been split before, as the `known` labels show, for a build may run just one of its legs.
    """

    def parted(piece: Piece, key: Callable[[Part], object], is_named: bool = True) -> Iterator[Piece]:
        groups = defaultdict(list)
        for part in piece.run.parts:
            groups[key(part)].append(part)
        for name, parts in groups.items():
            label = f"{piece.label}/{name}".rstrip("/") if is_named else piece.label
            yield Piece(piece.artifact, label, replace(piece.run, parts=tuple(parts)))

    keys: list[Callable[[Part], str]] = [
        lambda part: posixpath.dirname(path_of(part)),
        lambda part: posixpath.basename(path_of(part)),
    ]
    pieces = [one for piece in pieces for one in parted(piece, lambda part: part.attempt, is_named=False)]
    above = {label[:at] for label in known for at, letter in enumerate(label) if letter == "/"}
    for key in keys:
        labels = above | {piece.label for piece in _repeating_themselves(pieces, records)}
        parts = {piece: list(parted(piece, key)) for piece in pieces if piece.label in labels}
        parts = {piece: some for piece, some in parts.items() if len(some) <= _MOST_LEGS}
        pieces = [one for piece in pieces for one in parts.get(piece, [piece])]
    return pieces


def without_copies(pieces: Sequence[Piece], records: Records) -> list[Piece]:
    """Less one that only gathers smaller ones: their very files, or their results with the same durations."""
    rows = _executed(pieces, records, "status", "duration_ms")
    builds = pl.Series([f"{piece.artifact.build.name} {piece.artifact.attempt}" for piece in pieces], dtype=pl.String)
    files = {part.code: part.digest for piece in pieces for part in piece.run.parts}
    is_timed = pl.col("duration_ms").n_unique().over("piece") > 1
    file = pl.col("part").replace_strict(files, return_dtype=pl.String).hash()
    result = pl.struct("test", "status", pl.when(is_timed).then(pl.col("duration_ms").hash()).otherwise(file))
    rows = rows.select(
        "piece", build=builds.hash().gather(rows["piece"]), result=result.hash(), size=pl.len().over("piece")
    )
    rows = rows.with_columns(is_copied=pl.col("size") > pl.col("size").min().over("build", "result"))
    copies = set(rows.group_by("piece").agg(pl.col("is_copied").all()).filter("is_copied")["piece"])
    return [piece for index, piece in enumerate(pieces) if index not in copies]


def samples(pieces: Sequence[Piece], records: Records, size: int) -> dict[Piece, frozenset[str]]:
    """The least ids of the tests that each ran, shortened. Empty where none passed, as after a broken import."""
    rows = _executed(pieces, records, "status").filter((pl.col("status") == "passed").any().over("piece"))
    ids = records.tests["test_id"].str.head(6)
    order = ids.rank("ordinal")
    least = (
        rows.select("piece", rank=order.gather(rows["test"]))
        .unique()
        .group_by("piece")
        .agg(pl.col("rank").bottom_k(size))
    )
    ranked = ids.sort().to_list()
    found = {pieces[index]: frozenset(ranked[rank - 1] for rank in ranks) for index, ranks in least.iter_rows()}
    return {piece: found.get(piece, frozenset()) for piece in pieces}


def repeating(pieces: Sequence[Piece], records: Records) -> list[tuple[Piece, Piece]]:
    """The pairs that cannot be shards of one run. A piece whose own files cannot is paired with itself."""
    tests = dict.fromkeys(pieces, 0)
    words = _executed(pieces, records).select("piece", "test").unique()
    words = words.group_by("piece", word=pl.col("test") // _WORD_BITS).agg(
        bits=pl.lit(2, pl.Int64).pow(pl.col("test") % _WORD_BITS).sum()
    )
    for index, word, bits in words.iter_rows():
        tests[pieces[index]] |= bits << (word * _WORD_BITS)
    companies: defaultdict[object, dict[Piece, int]] = defaultdict(dict)
    for piece, own in tests.items():
        companies[piece.company][piece] = own
    pairs = [pair for company in companies.values() for pair in _repeating_in(company)]
    return pairs + [(piece, piece) for piece in _repeating_themselves(pieces, records)]


def _repeating_in(tests: dict[Piece, int]) -> Iterator[tuple[Piece, Piece]]:
    """Two that share half the tests of the smaller. Where legs split their tests differently, each shard shares only
    a little with each of another leg's, but most of its tests with them all. Tests that every job runs show nothing.
    """
    once = twice = 0
    for own in tests.values():
        once, twice = once | own, twice | (once & own)
    everywhere = reduce(and_, tests.values())
    is_repeated = {piece: (own & twice).bit_count() * 2 >= own.bit_count() for piece, own in tests.items()}
    for one, other in combinations(tests, 2):
        if shared := tests[one] & tests[other]:
            smaller = min(tests[one].bit_count(), tests[other].bit_count())
            is_its_share = (shared & ~everywhere).bit_count() * 2 * len(tests) >= smaller
            if shared.bit_count() * 2 >= smaller or (is_its_share and is_repeated[one] and is_repeated[other]):
                yield one, other


def _repeating_themselves(pieces: Sequence[Piece], records: Records) -> set[Piece]:
    if not (pieces := [piece for piece in pieces if len(piece.run.parts) > 1]):
        return set()
    rows = _executed(pieces, records).unique().with_columns(shared=pl.len().over("piece", "test") > 1)
    parts = rows.group_by("piece", "part").agg(pl.col("shared").mean()).filter(pl.col("shared") >= 0.5)
    return {pieces[index] for index in parts["piece"]}


def _executed(pieces: Sequence[Piece], records: Records, *more: str) -> pl.DataFrame:
    """Rows of `part`, `test`, these columns and `piece`, which is a place in `pieces`."""
    owners = [(part.code, index) for index, piece in enumerate(pieces) for part in piece.run.parts]
    owned = pl.DataFrame(owners, {"part": pl.UInt32, "piece": pl.UInt32}, orient="row")
    rows = pl.concat([_NO_ROWS, *records.frames], how="diagonal").filter(pl.col("status") != "skipped")
    return rows.select("part", "test", *more).join(owned, on="part")
