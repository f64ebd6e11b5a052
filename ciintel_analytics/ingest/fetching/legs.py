"""Tell the legs of a matrix from shards, by their artifacts' names.

Legs run the same tests, so each is a variant. Shards run different tests, and make one run together. The words in which
legs' names differ are the variant, which then also holds for a build in which only one leg ran.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from itertools import combinations
from typing import NamedTuple

Pair = tuple[str, str]
_WORD = re.compile(r"[^\W_]+(?:\.[0-9]+)*\+*")
_NUMBERED = re.compile(r"([a-z]*)([0-9]{1,3})(?:of[0-9]+)?", re.IGNORECASE)
_OF_ONE_BUILD = re.compile(
    r"(?<![^\W_])(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{6,}|[0-9a-f]{40})(?![^\W_])"
)


class _Word(NamedTuple):
    text: str
    place: tuple[str, int] | None
    """For a number: its letters, and how many such follow. That tells shard 8 from Java 8."""
    number: int | None = None


def label_of(name: str, build: str, commit: str | None) -> str:
    """An artifact's name without what changes from build to build."""

    def kept(word: re.Match[str]) -> str:
        is_own = (word[0] == build and len(build) > 3) or (len(word[0]) >= 7 and (commit or "").startswith(word[0]))
        return "" if is_own else word[0]

    return _WORD.sub(kept, _OF_ONE_BUILD.sub("", name)).strip(" -_") or "artifact"


def variants_of(labels: Collection[str], repeating: Collection[Pair], known: Mapping[str, str]) -> dict[str, str]:
    """Each label's variant. The `repeating` pairs ran the same tests in one build. What is `known` stays, if it can."""
    refuted = {label for pair in repeating if len({known.get(one, one) for one in pair}) == 1 for label in pair}
    known = {label: variant for label, variant in known.items() if label not in refuted}
    if known.keys() >= set(labels):
        return {label: known[label] for label in labels}
    apart = [*repeating, *(pair for pair in combinations(known, 2) if known[pair[0]] != known[pair[1]])]
    words = _without_counters({label: _words(label) for label in {*labels, *known}}, apart)
    telling = _telling(words, apart)
    keys = {label: tuple(word.text for word in own if word in telling) for label, own in words.items()}
    names = {keys[label]: variant for label, variant in sorted(known.items())}
    for label in sorted(set(labels) - known.keys()):
        name = "-".join(keys[label])
        names.setdefault(keys[label], label if name in names.values() else name)
    return {label: known.get(label, names[keys[label]]) for label in labels}


def _words(label: str) -> list[_Word]:
    words, seen = [], Counter[str]()
    for text in reversed(_WORD.findall(re.sub(r"\.(xml|json|trx|zip)\b", "", label))):
        if found := _NUMBERED.fullmatch(text):
            words.append(_Word(text, (found[1], seen[found[1]]), int(found[2])))
            seen[found[1]] += 1
        else:
            words.append(_Word(text, None))
    return words[::-1]


def _without_counters(words: Mapping[str, list[_Word]], apart: Collection[Pair]) -> Mapping[str, list[_Word]]:
    """Numbers that count up from 0 or 1 are those of shards, unless legs differ in nothing else.

    Legs may split their tests differently, so the shards that share tests need not share their number.
    """
    numbers = defaultdict(set)
    for word in (word for own in words.values() for word in own if word.place):
        numbers[word.place or ("", 0)].add(word.number)
    for place in sorted(place for place, values in numbers.items() if 1 in values and values & {0, 2}):
        fewer = {label: [word for word in own if word.place != place] for label, own in words.items()}
        if all(set(fewer[one]) != set(fewer[other]) for one, other in apart if set(words[one]) != set(words[other])):
            words = fewer
    return words


def _telling(words: Mapping[str, list[_Word]], apart: Collection[Pair]) -> set[_Word]:
    """The words of the least differences between labels that must be told apart."""
    least: list[frozenset[_Word]] = []
    for difference in sorted({frozenset(words[one]) ^ frozenset(words[other]) for one, other in apart}, key=len):
        if difference and not any(smaller < difference for smaller in least):
            least.append(difference)
    return set().union(*least)
