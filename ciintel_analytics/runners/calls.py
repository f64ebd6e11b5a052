"""A runner's pattern for names holds in every package or file of a call, so an exact choice may take a few calls."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ciintel_analytics.runners.runner import LONGEST_PATTERN


class Call(NamedTuple):
    places: list[str]
    names: set[str]
    unwanted: set[str]
    """The other names of its places."""


def calls_for(chosen: Mapping[str, set[str]], known: Mapping[str, set[str]]) -> list[Call]:
    """Places share a call for as long as its names mean no test of theirs that is not to run."""
    calls: list[Call] = []
    for place, own in chosen.items():
        for names in _batches(own):
            others = known.get(place, set()) - names
            for call in calls:
                is_exact = call.names.isdisjoint(others) and call.unwanted.isdisjoint(names)
                if is_exact and sum(map(len, call.names | names)) <= LONGEST_PATTERN:
                    call.places.append(place)
                    call.names.update(names)
                    call.unwanted.update(others)
                    break
            else:
                calls.append(Call([place], names, others))
    return calls


def _batches(names: Iterable[str]) -> Iterator[set[str]]:
    batch: set[str] = set()
    size = 0
    for name in sorted(names):
        if (size := size + len(name)) > LONGEST_PATTERN and batch:
            yield batch
            batch, size = set(), len(name)
        batch.add(name)
    yield from [batch] * bool(batch)
