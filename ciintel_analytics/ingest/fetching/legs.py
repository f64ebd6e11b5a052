"""Tell the legs of a matrix from shards, by their artifacts' names.

Legs run the same tests, so each is a variant. Shards run different tests, and make one run together. The words in which
legs' names differ are the variant, which then also holds for a build in which only one leg ran.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ciintel_analytics.ingest.fetching.labels import WORD

Pair = tuple[str, str]
_NUMBERED = re.compile(r"([a-z]*)([0-9]{1,3})(?:of[0-9]+)?", re.IGNORECASE)


class Evidence(NamedTuple):
    """About pairs of labels."""

    repeating: Collection[Pair] = ()
    """They run the same tests in one build."""
    alike: Collection[Pair] = ()
    """They run the same tests, and never in one build."""
    beside: Mapping[str, Collection[str]] = {}
    """For each label, the others of its builds that run other tests."""
    apart: Collection[Pair] = ()
    """They are known to be of different variants."""


class _Word(NamedTuple):
    text: str
    place: tuple[str, int] | None
    """For a number: its letters, and how many such follow. That tells shard 8 from Java 8."""
    number: int | None = None


def variants_of(labels: Collection[str], evidence: Evidence, known: Mapping[str, str]) -> dict[str, str]:
    """Each label's variant. What is `known` stays, unless the evidence refutes it."""
    differing = [*evidence.repeating, *evidence.alike]
    refuted = {label for pair in differing if len({known.get(one, one) for one in pair}) == 1 for label in pair}
    known = {label: variant for label, variant in known.items() if label not in refuted}
    if known.keys() >= set(labels):
        return {label: known[label] for label in labels}
    everyone = {*labels, *known, *refuted, *(label for pair in (*differing, *evidence.apart) for label in pair)}
    words = _without_counters({label: _words(label) for label in everyone}, [*evidence.repeating, *evidence.apart])
    telling = _telling(words, [*differing, *evidence.apart])
    keys = {label: tuple(word.text for word in own if word in telling) for label, own in words.items()}
    # A shard whose name says nothing of a leg belongs to the only one that it runs with.
    in_legs = {label for pair in differing for label in pair}
    for label in sorted(label for label in everyone - in_legs if not keys[label]):
        companions = {keys[other] for other in evidence.beside.get(label, ()) if other in keys} - {()}
        keys[label] = companions.pop() if len(companions) == 1 else ()
    names = {keys[label]: variant for label, variant in sorted(known.items())}
    for label in sorted(set(labels) - known.keys()):
        name = "-".join(keys[label])
        names.setdefault(keys[label], "-".join(word.text for word in words[label]) if name in names.values() else name)
    return {label: known.get(label, names[keys[label]]) for label in labels}


def _words(label: str) -> list[_Word]:
    words, seen = [], Counter[str]()
    for text in reversed(WORD.findall(re.sub(r"\.(xml|json|trx|zip)\b", "", label))):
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
