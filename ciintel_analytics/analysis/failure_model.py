"""The chance that a test fails as it did on an unchanged base, and whether that excuses the failure.

The chance is that of the test flaking at all, times that of a flake having such a message, times that of a flake
reaching so many variants and attempts. A failure that nothing in the history speaks for has the chance 0. What is
left of the false-alarm rate is shared between the tests that could flake, and a failure is excused if its chance is
at least its test's share. docs/failure-model.md has the reasoning.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.evidence import Habits, Past, Tally, exception_in
from ciintel_analytics.analysis.statistics import at_least, rates_differ, together
from ciintel_analytics.model.phrases import count, one_in


class Record(Struct, frozen=True):
    """A test's current period on one variant of the base."""

    runs: int
    flakes: int
    passes: int
    cured: bool
    spotless: bool


class Failure(Struct, frozen=True):
    """A test's red result on one variant."""

    variant: str
    attempts: int
    failed_attempts: int
    kind: str | None


class Suspect(Struct, frozen=True):
    """A red test in the build that is judged."""

    failures: Sequence[Failure]
    variants: Sequence[str]
    """Those on which it ran and was not broken already."""
    records: Mapping[str, Record]
    past: Past


class Noise(Struct, frozen=True):
    """How the tests with a clean record fare in a series whose tests come and go, as an eval's tasks do."""

    clean_tests: int
    first_failure: float
    """The chance that one of them fails in a run."""

    def explains(self, failure: Failure) -> bool:
        """Where clean tests are steady, only a test that passed some of its trials is put down to luck."""
        return self.first_failure >= thresholds.NOISY_FIRST_FAILURE or failure.failed_attempts < failure.attempts


class Assessment(NamedTuple):
    chance: float
    excused: bool
    reason: str


class _Ground(NamedTuple):
    """The evidence that a failure could be a flake."""

    rate: float
    """The chance of such a first failure on one variant."""
    rivals: float
    """How many tests have the same kind of evidence, and so share the spare rate."""
    words: str
    usual: bool = False
    """The test itself has flaked in just this way."""
    weak: bool = False
    """Nothing speaks for its message, so it is excused only where blocking the like would cost too much."""


class FailureModel:
    def __init__(
        self, habits: Habits, noise: Mapping[str, Noise], tests: int, variants: int, false_alarm_rate: float
    ) -> None:
        """`noise` has the noisy series. `variants` is how many are judged, and `tests` how many the suite has."""
        self._habits, self._noise, self._tests = habits, noise, max(tests, 1)
        self._weak_rate = thresholds.WEAK_EVIDENCE * false_alarm_rate
        quiet = max(0, variants - len(noise))
        first, second = habits.first_failure_rate * quiet, habits.second_failure_rate * quiet
        # Weak evidence counts only in a restless suite, and only where the rate cannot be kept without it.
        beyond_one = first + second - quiet / max(habits.runs, 1)
        is_restless = habits.flaky_tests >= thresholds.RESTLESS_TESTS or habits.flakes_per_run >= 1
        is_needed = is_restless and beyond_one > self._weak_rate
        self._lone_counts = is_needed
        self._exception_counts = is_needed and variants >= thresholds.MANY_VARIANTS
        first -= habits.by_exception_rate * quiet if self._exception_counts else 0
        self.unexcused_rate = min(1.0, first + (0 if self._lone_counts else second))
        """How often a clean build holds a failure that no evidence speaks for."""
        spare = max(false_alarm_rate - self.unexcused_rate, thresholds.LEAST_SPARE * false_alarm_rate)
        crowding = habits.flakes_per_run / (habits.flakes_per_run + 1)
        self.whole_run_rate = spare * min(max(crowding, thresholds.WHOLE_RUN_LEAST), thresholds.WHOLE_RUN_MOST)
        """How often a clean build may be blocked for having too many failures."""
        self._single_rate = spare - self.whole_run_rate
        self._retried_rate = min(self._single_rate, thresholds.RETRIED_SHARE * false_alarm_rate)
        self._variants = variants

    def bar_for(self, attempts: int, flaky: Sequence[tuple[float, Past]]) -> float:
        """The chance below which failing all of so many attempts blocks. `flaky` has each flaky test's rate and past.

        An equal share is mostly wasted here, as few tests' chances lie near it. So the tests that are least likely to
        fail so often are taken first, for as long as their chances add up to less than the rate.
        """
        every, bond = Tally(attempts, attempts), self._habits.attempts_bond
        chances = sorted(self._variants * rate * _reach(every, past.attempts, rate, bond) for rate, past in flaky)
        fitting = sum(total <= self._retried_rate for total in accumulate(chances))
        return chances[fitting] if fitting < len(chances) else self._retried_rate

    def assess(self, test: Suspect, bar: float = 0) -> Assessment:
        """`bar` is that for its attempts, where it failed all of several."""
        grounds = [self._ground(test, failure) for failure in test.failures]
        weakest = min(grounds, key=lambda ground: (ground.usual, ground.rate * ground.rivals))
        if not weakest.rate:
            return Assessment(0.0, False, weakest.words)
        habits, failed_on = self._habits, len(test.failures)
        rate = max(ground.rate for ground in grounds)
        reach = [
            _reach(Tally(one.failed_attempts, one.attempts), test.past.attempts, rate, habits.attempts_bond)
            for one in test.failures
        ]
        width = _reach(Tally(failed_on, len(test.variants)), test.past.variants, rate, habits.variants_bond)
        chance = (1 - (1 - weakest.rate) ** len(test.variants)) * width * together(reach)
        # A break mostly fails every variant, so a failure that spares some gets less of the rate.
        pool = self._weak_rate if weakest.weak else self._single_rate
        share = pool / weakest.rivals * (failed_on / len(test.variants)) ** 2
        share = share if self._noise else max(share, min(bar, self._retried_rate))
        if chance >= share or (weakest.usual and width == 1 and min(reach) == 1):
            return Assessment(chance, True, weakest.words)
        worst = max(test.failures, key=lambda one: one.failed_attempts)
        how = [f"on {failed_on} of {len(test.variants)} variants at once"] if width < 1 else []
        how += [f"{worst.failed_attempts} of {worst.attempts} attempts"] if min(reach) < 1 else []
        now = f"; now it failed {' and '.join(how)}" if how else ""
        return Assessment(chance, False, f"{weakest.words}{now}, which a clean build does {one_in(chance)}")

    def _ground(self, test: Suspect, failure: Failure) -> _Ground:
        past, kind, noise = test.past, failure.kind, self._noise.get(failure.variant)
        own = test.records.get(failure.variant)
        if not any(record.passes for record in test.records.values()) or own is None:
            if noise and failure.failed_attempts < failure.attempts:
                return _Ground(1, 1, "is new, and passed some of its trials in a noisy suite", usual=True)
            return _Ground(0, 1, "has no history on the base" if own is None else "has never passed")
        if past.breakage_kinds[kind] > past.flake_kinds[kind] and (kind or not noise):
            return _Ground(0, 1, "has been broken with this message before" if kind else _record(own))
        own_ground = self._own_ground(test, failure, own, bool(noise))
        if own_ground.usual:
            return own_ground
        grounds = [own_ground, self._message_ground(test, kind, own)]
        if noise and noise.explains(failure) and not own_ground.rate:
            novelty = 1 if kind is None or kind in self._habits.kinds else self._habits.novelty
            words = f"{_record(own)}, but in this noisy suite such a test fails {one_in(noise.first_failure)}"
            grounds.append(_Ground(noise.first_failure * novelty, noise.clean_tests, words))
        return max(grounds, key=lambda ground: ground.rate * ground.rivals)

    def _own_ground(self, test: Suspect, failure: Failure, own: Record, noisy: bool) -> _Ground:
        """The test's own flakes, on this variant and on those that agree with it."""
        past, kind, habits = test.past, failure.kind, self._habits
        lone_counts = noisy or self._lone_counts
        if not past.shown and not (lone_counts and past.episodes):
            return _Ground(0, 1, _record(own))
        agreeing = [
            other
            for other in test.records.values()
            if other is own or rates_differ(own.flakes, own.runs, other.flakes, other.runs) >= thresholds.AGREEMENT
        ]
        flakes, runs = sum(other.flakes for other in agreeing), sum(other.runs for other in agreeing)
        rivals = max(1, habits.flaky_tests)
        is_known = kind in (past.shown_kinds if past.shown else past.flake_kinds)
        if not flakes:  # it has been cured, or flakes only on variants that differ from this one
            words = f"{_record(own)}, but has flaked with this message {'before' if own.cured else 'elsewhere'}"
            return _Ground(0.5 / (own.runs + 1), rivals, words) if kind and is_known else _Ground(0, 1, _record(own))
        words = f"flaked in {own.flakes:,} of the last {count(own.runs, 'run')}"
        if not own.flakes:
            words = f"flaked in {flakes:,} of the last {count(runs, 'run')} on this and other variants"
        if is_known or kind is None:
            return _Ground(
                flakes / runs,
                rivals,
                words + (" with this message" if kind and len(past.flake_kinds) == 1 else ""),
                True,
            )
        is_unheard_of = kind not in habits.kinds or kind in past.flake_kinds
        said_nothing = past.flake_kinds.keys() == {None}
        is_foreign = exception_in(kind) not in {None, *map(exception_in, past.flake_kinds)}
        is_too_few = past.episodes < thresholds.VARIED_FLAKES and not noisy
        if is_unheard_of and (is_foreign or is_too_few) and not self._lone_counts:
            novelty = 0.0
        else:
            odd = max(past.odd_kinds - 1, 0) + (habits.odd_own_kinds if is_unheard_of else habits.odd_kinds)
            novelty = 1 if said_nothing and noisy else min(1, odd / past.episodes)
        words += ", not with this message, though its messages could vary" if novelty else ", never with this message"
        return _Ground(flakes / runs * novelty, rivals, words, weak=is_unheard_of)

    def _message_ground(self, test: Suspect, kind: str | None, own: Record) -> _Ground:
        """Other tests' flakes with this kind of message. The more it has broken tests, the more it must show."""
        if kind is None:
            return _Ground(0, 1, _record(own))
        habits, exception = self._habits, exception_in(kind)
        is_alone = len(test.failures) == 1 and len(test.variants) >= thresholds.MANY_VARIANTS
        if (strikes := habits.kind_strikes.get(kind, 0)) >= thresholds.FIRST_STRIKES:
            words = f"{strikes:,} or more other tests have flaked with this message"
        elif is_alone and self._exception_counts and (strikes := habits.exception_strikes.get(exception or "", 0)):
            words = f"it passed on {len(test.variants) - 1} other variants, and others have flaked with {exception}"
        else:
            return _Ground(0, 1, _record(own))
        of_breakages = (habits.breakage_kinds[kind] + 0.5) / (habits.breakage_kinds.total() + 5)
        return _Ground(strikes / habits.runs / self._tests, self._tests / of_breakages, f"{_record(own)}, but {words}")


def _reach(now: Tally, before: Counter[Tally], rate: float, bond: float) -> float:
    """Given one failure, the chance of as many further ones, by the test's own flakes and the suite's habit."""
    if now.failed <= 1:
        return 1.0
    expected = min(rate + bond * (1 - rate), 0.99)
    failed = sum((tally.failed - 1) * times for tally, times in before.items())
    passed = sum((tally.tries - tally.failed) * times for tally, times in before.items())
    alpha, beta = failed + thresholds.PRIOR_TRIES * expected, passed + thresholds.PRIOR_TRIES * (1 - expected)
    as_many = sum(times for tally, times in before.items() if tally.failed >= now.failed)
    return max(at_least(now.failed - 1, now.tries - 1, alpha, beta), as_many / max(1, before.total()))


def _record(own: Record) -> str:
    """A record that is no evidence of flakiness, in words."""
    if own.flakes:
        return f"failed {own.flakes:,} of {count(own.runs, 'run')}, with no pass on that commit to show a flake"
    if own.cured or own.runs == 1:
        return f"passed the last {count(own.runs, 'run')}"
    return f"passed all {own.runs:,} runs" + ("" if own.spotless else " outside breakages and incidents")
