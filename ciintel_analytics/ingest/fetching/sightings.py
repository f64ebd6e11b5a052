"""What the builds of one suite, new and fetched before, show about its labels."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ciintel_analytics.ingest.fetching.legs import Evidence, Pair, variants_of

SAMPLE = 32
"""So many of a piece's tests, those with the least ids, stand for all. Ids are hashes, so that is a fair draw."""
_REQUEST_WEIGHT = 0.001
"""A pull request can break its sharding, or lie, so it decides only what no branch's build shows."""


class Sighting(NamedTuple):
    """One label in one attempt of one build."""

    name: str
    """Its workflow and label."""
    workflow: str
    build: str
    is_request: bool
    sample: frozenset[str]
    variant: str | None = None
    """What an earlier fetch decided."""


def decide(new: Sequence[Sighting], old: Sequence[Sighting], repeats: Collection[tuple[str, Pair]]) -> dict[str, str]:
    """The variant for each of the `new` names. `repeats` has builds, with pairs that ran the same tests there."""
    seen = [*old, *new]
    on_branch = {one.name for one in seen if not one.is_request}
    trusted = [one for one in old if not (one.is_request and one.name in on_branch)]
    # A label that was first taken for a shard can have turned out to be a leg, and so have gained a variant.
    known = {
        one.name: one.variant or "" for one in sorted(trusted, key=lambda one: (len(one.variant or ""), one.variant))
    }
    builds: defaultdict[str, set[str]] = defaultdict(set)
    for one in seen:
        builds[one.name].add(one.build)
    weights = {one.build: _REQUEST_WEIGHT if one.is_request else 1.0 for one in seen}
    judged = {one.build for one in new}
    votes: defaultdict[Pair, float] = defaultdict(float)
    for build, pair in set(repeats):
        votes[pair] += weights[build]

    def is_outvoted(pair: Pair) -> bool:
        were_shards = known.get(pair[0], pair[0]) == known.get(pair[1], pair[1])
        together = (build for build in builds[pair[0]] & builds[pair[1]] if were_shards or build in judged)
        return 2 * votes[pair] <= sum(map(weights.__getitem__, together))

    repeating = {pair for pair in votes if not is_outvoted(pair)}
    names = {one.name for one in new}
    beside = _beside(new, old, repeating)
    workflows = {one.name: one.workflow for one in trusted}
    apart = [(a, b) for a, b in combinations(known, 2) if known[a] != known[b] and workflows[a] == workflows[b]]
    alike = [pair for pair in _alike(seen, names, builds) if pair[1] not in beside[pair[0]] and pair not in votes]
    return variants_of(names, Evidence(repeating, alike, beside, apart), known)


def _beside(
    new: Iterable[Sighting], old: Iterable[Sighting], repeating: Collection[Pair]
) -> defaultdict[str, set[str]]:
    companies = defaultdict(set)
    for one in (*new, *old):
        companies[one.build, one.variant].add(one.name)
    beside: defaultdict[str, set[str]] = defaultdict(set)
    for company in set(map(frozenset, companies.values())):
        for name in company:
            beside[name].update(other for other in company if (min(name, other), max(name, other)) not in repeating)
    return beside


def _alike(seen: Sequence[Sighting], names: Collection[str], builds: defaultdict[str, set[str]]) -> Iterator[Pair]:
    """Pairs with the same tests, of which one has just been seen.

    Where each has come only once, the names may simply change with every build. A workflow that runs only for pull
    requests repeats another on purpose.
    """
    newest = {one.name: one for one in sorted(seen, key=lambda one: not one.is_request)}
    on_branch = {one.workflow for one in seen if not one.is_request}
    lasting = [one for one in newest.values() if len(builds[one.name]) > 1]
    once = [one for one in newest.values() if len(builds[one.name]) == 1]
    for one, other in (*combinations(lasting, 2), *((one, other) for one in lasting for other in once)):
        are_peers = one.workflow == other.workflow or on_branch >= {one.workflow, other.workflow}
        if are_peers and (one.name in names or other.name in names):
            drawn = sorted(one.sample | other.sample)[:SAMPLE]
            if drawn and 2 * len(one.sample.intersection(other.sample, drawn)) > len(drawn):
                yield min(one.name, other.name), max(one.name, other.name)
