"""Each probability against scipy's value for it."""

import random

import numpy as np
import pytest
from scipy import stats

from ciintel_analytics.analysis.statistics import (
    Trials,
    at_least,
    overlap_at_least,
    rates_differ,
    run_is_worse,
    together,
    z_for,
)


@pytest.fixture
def rng():
    return random.Random(1)


def test_at_least_is_the_beta_binomial_tail(rng):
    for _ in range(200):
        tries, alpha, beta = rng.randint(0, 60), rng.uniform(0.01, 30), rng.uniform(0.01, 300)
        count = rng.randint(0, tries + 1)
        tail = stats.betabinom.pmf(range(count, tries + 1), tries, alpha, beta).sum()
        assert at_least(count, tries, alpha, beta) == pytest.approx(tail, rel=1e-7, abs=1e-300)


def test_overlap_is_the_hypergeometric_tail(rng):
    for _ in range(200):
        total = rng.randint(1, 300)
        first, second = rng.randint(0, total), rng.randint(0, total)
        shared = rng.randint(0, min(first, second) + 1)
        tail = stats.hypergeom.sf(shared - 1, total, first, second)
        assert overlap_at_least(shared, first, second, total) == pytest.approx(tail, rel=1e-7, abs=1e-300)


def test_rates_differ_is_fishers_exact_test_in_the_direction_seen(rng):
    for _ in range(200):
        runs, other_runs = rng.randint(1, 80), rng.randint(1, 80)
        failed, other_failed = rng.randint(0, runs), rng.randint(0, other_runs)
        side = "less" if failed * other_runs < other_failed * runs else "greater"
        table = [[failed, runs - failed], [other_failed, other_runs - other_failed]]
        assert rates_differ(failed, runs, other_failed, other_runs) == pytest.approx(
            stats.fisher_exact(table, side).pvalue
        )


def test_together_is_fishers_method_over_the_chances_that_say_something(rng):
    for _ in range(50):
        chances = [rng.random() ** 3 for _ in range(rng.randint(1, 8))]
        assert together([1.0, *chances]) == pytest.approx(stats.combine_pvalues(chances).pvalue)
    assert (together([]), together([1.0, 1.0])) == (1, 1)
    assert together([0.0, 0.5]) < 1e-290


@pytest.mark.parametrize("tail", [1e-200, 1e-9, 0.025, 0.5, 0.8])
def test_z_is_the_normal_quantile(tail):
    assert z_for(tail) == pytest.approx(stats.norm.isf(tail), abs=1e-9)


def some_trials(rng, tests, trials, worse_by):
    def draw(rate, now, past):
        return Trials(sum(rng.random() < rate + worse_by for _ in range(now)), now, round(rate * past), past)

    return [draw(rng.random(), rng.randint(1, trials), rng.randint(1, 10 * trials)) for _ in range(tests)]


def exact_tail(tests):
    sums = np.ones(1)
    for failed, trials, past_failed, past in tests:
        sums = np.convolve(sums, stats.hypergeom.pmf(range(trials + 1), trials + past, failed + past_failed, trials))
    return sums[sum(test.failed for test in tests) :].sum()


def test_a_runs_chance_is_the_tail_of_a_sum_of_hypergeometrics(rng):
    for _ in range(30):
        tests = some_trials(rng, rng.randint(1, 20), 4, 0.1)
        assert run_is_worse(tests, 1) == pytest.approx(exact_tail(tests), rel=1e-6)


def test_a_large_runs_chance_is_close_to_the_exact_one(rng):
    tests = some_trials(rng, 900, 6, 0.015)
    assert 1e-4 < exact_tail(tests) < 0.2
    assert run_is_worse(tests, 1) == pytest.approx(exact_tail(tests), rel=0.02)


def test_dispersion_widens_the_spread_by_its_root(rng):
    tests = some_trials(rng, 20, 4, 0.3)
    assert run_is_worse(tests, 4) == pytest.approx(stats.norm.sf(stats.norm.isf(exact_tail(tests)) / 2), rel=1e-5)
