"""The probabilities that the failure model and the gate rest on. docs/failure-model.md says how they are used."""

from collections.abc import Sequence
from functools import lru_cache
from math import atan, comb, cos, exp, lgamma, log, pi, sqrt
from statistics import NormalDist
from typing import NamedTuple

_NORMAL = NormalDist()
_EXACT_STEPS = 2_000_000
_PANELS = 64


class Trials(NamedTuple):
    """One test's trials, in this run and before it."""

    failed: int
    trials: int
    past_failed: int
    past_trials: int


def z_for(tail: float) -> float:
    return -_NORMAL.inv_cdf(min(max(tail, 1e-300), 1 - 1e-12))


def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def t_tail(t: float, freedom: float) -> float:
    """The chance of more than `t` under Student's distribution, by Simpson's rule with t as a tangent."""
    if t < 0:
        return 1 - t_tail(-t, freedom)
    start = atan(t / sqrt(freedom))
    step = min(pi / 2 - start, 8 / sqrt(freedom)) / _PANELS
    weights = (1, *(4, 2) * (_PANELS // 2 - 1), 4, 1)
    area = sum(weight * abs(cos(start + k * step)) ** (freedom - 1) for k, weight in enumerate(weights)) * step / 3
    return float(area / exp(_log_beta(0.5, freedom / 2)))


@lru_cache
def t_for(tail: float, freedom: float) -> float:
    low, high = 0.0, 1 / tail
    for _ in range(30):
        middle = (low + high) / 2
        low, high = (middle, high) if t_tail(middle, freedom) > tail else (low, middle)
    return high


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def at_least(count: int, tries: int, alpha: float, beta: float) -> float:
    """The chance of `count` or more in so many tries, at a rate known only to be Beta(alpha, beta)."""
    if count <= 0:
        return 1.0
    terms = (_log_choose(tries, k) + _log_beta(alpha + k, beta + tries - k) for k in range(count, tries + 1))
    return min(1.0, sum(exp(term - _log_beta(alpha, beta)) for term in terms))


@lru_cache(maxsize=1 << 14)
def overlap_at_least(shared: int, first: int, second: int, total: int) -> float:
    """The chance that two sets of these sizes, drawn at random from `total` things, share so many (hypergeometric)."""
    possible = range(max(shared, first + second - total, 0), min(first, second) + 1)
    terms = (_log_choose(first, k) + _log_choose(total - first, second - k) for k in possible)
    return min(1.0, sum(exp(term - _log_choose(total, second)) for term in terms))


def rates_differ(failed: int, runs: int, other_failed: int, other_runs: int) -> float:
    """The one-sided chance of two records as unlike as these, in the direction seen, if they share a rate."""
    if failed * other_runs < other_failed * runs:
        failed, runs, other_failed, other_runs = other_failed, other_runs, failed, runs
    return overlap_at_least(failed, runs, failed + other_failed, runs + other_runs)


def together(chances: Sequence[float]) -> float:
    """The chance that independent events are as unlikely as these, taken together (Fisher's method)."""
    surprise = -sum(log(max(chance, 1e-300)) for chance in chances)
    count = sum(chance < 1 for chance in chances)
    return min(1.0, sum(exp(k * log(surprise) - lgamma(k + 1) - surprise) for k in range(count))) if count else 1.0


def run_is_worse(tests: Sequence[Trials], dispersion: float) -> float:
    """The chance of so many failures in this run, if its trials were no different from the earlier ones.

    Given a test's total failures, the number that fall in this run is hypergeometric. The sum is exact, unless it is
    large enough to be normal.
    """
    tests = [test for test in tests if 0 < test.failed + test.past_failed < test.trials + test.past_trials]
    observed = sum(test.failed for test in tests)
    if not observed:
        return 1.0
    if observed * sum(test.trials + 1 for test in tests) <= _EXACT_STEPS:
        below = [1.0] + [0.0] * (observed - 1)
        for now, trials, failed, past in tests:
            total, ways = now + failed, comb(trials + past, trials)
            chances = [comb(total, k) * comb(trials + past - total, trials - k) / ways for k in range(trials + 1)]
            summed = [0.0] * observed
            for k, chance in enumerate(chances[:observed]):
                summed[k:] = [old + chance * part for old, part in zip(summed[k:], below, strict=False)]
            below = summed
        z = z_for(max(1 - sum(below), 1e-15))
    else:
        mean = variance = 0.0
        for now, trials, failed, past in tests:
            rate = (now + failed) / (trials + past)
            mean += trials * rate
            variance += trials * rate * (1 - rate) * past / (trials + past - 1)
        z = (observed - 0.5 - mean) / sqrt(variance)
    return _NORMAL.cdf(-z / sqrt(dispersion))
