"""A run that is written in two formats counts once. Formats spell names differently, so tests are matched by words."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, pairwise
from typing import NamedTuple

import polars as pl

from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.ingest.records import Records
from ciintel_analytics.model.runs import Run
from ciintel_analytics.readers.formats import FORMATS

_RANKS = {format.name: rank for rank, format in enumerate(FORMATS)}
_WORD = re.compile(r"[^\W_]+")
_ARGUMENTS = re.compile(r"(?:[(\[].*[)\]])?(?: #\d+)?$", re.DOTALL)
_GROUPS = re.compile(" [>›] ")
_SAYS_NOTHING = {"test", "tests", "spec", "js", "jsx", "ts", "tsx", "mjs", "cjs", "py", "rb", "dart", "feature"}


class _Spelling(NamedTuple):
    titles: frozenset[tuple[str, str | None]]
    """Its name as another format might give it, with or without its class, groups and arguments. Each has a home: the
    last telling word of the class, or None where the title says all that the class does."""
    words: frozenset[str | None]
    """Those of its class, file and groups, and None."""


class _Ending(NamedTuple):
    test: int
    ran: bool
    red: bool


def counted_once(runs: Sequence[Run], records: Records, parts: Sequence[LoosePart]) -> Records:
    """Drop a file's tests that a preferred format has too, if that is most of them. A failure goes only for another."""
    ranks = {one.part.code: _RANKS[one.format] for one in parts if one.format and not one.standalone}
    if len(set(ranks.values())) < 2:
        return records
    groups: defaultdict[object, defaultdict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, run in enumerate(runs):
        for part in (part for part in run.parts if part.code in ranks):
            groups[number, part.attempt][ranks[part.code]].append(part.code)
    mixed = [[group[rank] for rank in sorted(group)] for group in groups.values() if len(group) > 1]
    endings = records.endings([code for formats in mixed for codes in formats for code in codes])
    held = {part: rows for (part,), rows in endings.partition_by("part", as_dict=True, include_key=False).items()}
    names = records.tests.select("classname", "name", "file").rows()
    spelled = cache(lambda test: _spelled(*names[test]))

    def endings_of(codes: Sequence[int]) -> dict[int, list[_Ending]]:
        return {code: list(map(_Ending._make, held[code].iter_rows())) for code in codes if code in held}

    dropped = [pair for formats in mixed for pair in _repeats(list(map(endings_of, formats)), spelled)]
    return records.without(pl.DataFrame(dropped, {"part": pl.UInt32, "test": pl.UInt32}, orient="row"))


class _Index:
    """Finds a test that shares a title with another, where the home of either is among the other's words."""

    def __init__(self) -> None:
        self._by_home: set[tuple[str, str | None]] = set()
        self._by_word: set[tuple[str, str | None]] = set()

    def add(self, test: _Spelling) -> None:
        self._by_home.update(test.titles)
        self._by_word.update((title, word) for title, _ in test.titles for word in test.words)

    def __contains__(self, test: _Spelling) -> bool:
        with_own_words = ((title, word) for title, _ in test.titles for word in test.words)
        return not (self._by_word.isdisjoint(test.titles) and self._by_home.isdisjoint(with_own_words))


def _repeats(
    formats: Sequence[dict[int, list[_Ending]]], spelled: Callable[[int], _Spelling]
) -> Iterator[tuple[int, int]]:
    """The parts and tests to drop. Each format has its parts' endings, and the preferred ones come first."""
    known, known_red = _Index(), _Index()
    for better, parts in pairwise(formats):
        for ending in chain.from_iterable(better.values()):
            for index in (known, known_red) if ending.red else (known,):
                index.add(spelled(ending.test))
        for code, endings in parts.items():
            matched = [one.test for one in endings if spelled(one.test) in (known_red if one.red else known)]
            yield from ((code, test) for test in matched if len(matched) * 2 > len(endings))


def _spelled(classname: str, name: str, file: str | None) -> _Spelling:
    telling = [word for word in _words(classname) if word not in _SAYS_NOTHING]
    home = telling[-1] if telling and classname.strip() not in name else None
    *groups, _ = _GROUPS.split(name)
    titles: set[tuple[str, str | None]] = set()
    for one in {name, _ARGUMENTS.sub("", name, count=1) or name}:
        titles |= {(one, home), (_GROUPS.split(one)[-1], home), (f"{classname} {one}", None)}
    words = frozenset([None, *_words(" ".join([classname, file or "", *groups]))])
    return _Spelling(frozenset(("".join(_words(title)) or title, where) for title, where in titles), words)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.lower())
