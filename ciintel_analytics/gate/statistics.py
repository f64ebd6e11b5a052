"""The probabilities behind the gate on history. docs/gate.md explains how they are used."""

from collections.abc import Sequence
from math import comb, exp, lgamma, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

_NORMAL = NormalDist()
_EXACT_STEPS = 2_000_000


class Trials(NamedTuple):
    """One test's trials, in this run and before it."""

    failed: int
    trials: int
    past_failed: int
    past_trials: int


def z_for(tail: float) -> float:
    return -_NORMAL.inv_cdf(min(max(tail, 1e-300), 1 - 1e-12))


def at_least(failed: int, attempts: int, past_failed: float, past_attempts: float) -> float:
    """The chance of so many failed attempts or more, allowing for how little is known of the rate (beta-binomial)."""
    alpha, beta = past_failed + 0.5, past_attempts - past_failed + 0.5
    whole = lgamma(alpha + beta) - lgamma(alpha) - lgamma(beta) - lgamma(alpha + beta + attempts)
    return sum(
        exp(log(comb(attempts, k)) + lgamma(alpha + k) + lgamma(beta + attempts - k) + whole)
        for k in range(failed, attempts + 1)
    )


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
