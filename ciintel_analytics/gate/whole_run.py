"""Is a run as a whole worse than its history explains, although each of its failures could be a flake?"""

from math import sqrt

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.statistics import Trials, overlap_at_least, run_is_worse, z_for
from ciintel_analytics.gate.judged import RAN, RED
from ciintel_analytics.gate.verdict import WholeRun

_POWER = 0.8


def whole_run(
    tests: pl.DataFrame, flakes: pl.DataFrame, runs: int, noisy: bool, dispersion: float, level: float
) -> WholeRun:
    """For one variant. `flakes` are its past ones, and `level` is the chance under which the run is worse."""
    is_broken = pl.col("broken").fill_null(False)
    # In a noisy suite, tests that never passed must count too, or their lucky passes would not offset bad luck.
    counted = ((pl.col("own_runs") > 0) & ~is_broken) | (is_broken & (pl.col("passes") == 0) & noisy)
    trials = tests.filter(RAN & pl.col("muted").is_null() & counted).select(
        "test_id",
        failed="failed_trials",
        trials="trials",
        past_failed=pl.when(is_broken).then(pl.col("streak") * pl.col("trials")).otherwise("past_failed_trials"),
        past_trials=pl.when(is_broken).then(pl.col("streak") * pl.col("trials")).otherwise("past_trials"),
    )
    dispersion = max(1.0, dispersion) if runs >= thresholds.DISPERSION_RUNS else 1.0
    found = _judged(trials, dispersion, level)
    if found["run_is_worse"] and (followers := _followers(trials.filter(pl.col("failed") > 0), flakes, runs)):
        found = _judged(trials.filter(~pl.col("test_id").is_in(followers)), dispersion, level)
    if (trials["trials"] == 1).all():
        found["p_value"] = max(found["p_value"], _share_as_bad(flakes, int(trials["failed"].sum()), runs))
    found["run_is_worse"] &= found["p_value"] <= level and tests.select(RED.any()).item()
    return found


def _share_as_bad(flakes: pl.DataFrame, failed: int, runs: int) -> float:
    """The exact test takes flakes to be independent. Earlier runs that were as bad, less one, show them not to be."""
    counts = (
        flakes.filter(pl.col("build") >= 0, pl.col("failed_attempts") == pl.col("attempts")).group_by("build").len()
    )
    return round((len(counts.filter(pl.col("len") >= failed)) - 1) / max(runs, 1), 9)


def _judged(trials: pl.DataFrame, dispersion: float, level: float) -> WholeRun:
    failed, now, past_failed, past = map(pl.col, Trials._fields)
    pooled = (failed + past_failed) / (now + past)
    total, excess, variance = trials.select(
        total=now.sum().clip(1),
        excess=(failed - now * past_failed / past).sum(),
        variance=(now * pooled * (1 - pooled) * (1 + now / past)).sum(),
    ).row(0)
    telling = trials.filter(pooled.is_between(0, 1, closed="none")).select(Trials._fields)
    chance = run_is_worse(list(map(Trials._make, telling.iter_rows())), dispersion)
    drop, error = excess / total, sqrt(variance * dispersion) / total
    detectable = max((z_for(level) + z_for(1 - _POWER)) * error, thresholds.FEWEST_EXCESS / total)
    return WholeRun(
        trials=total,
        drop=round(drop, 9),
        drop_low=round(drop - 1.96 * error, 9),
        drop_high=round(drop + 1.96 * error, 9),
        detectable_drop=round(min(detectable, 1), 9),
        p_value=round(chance, 9),
        run_is_worse=chance <= level and excess >= thresholds.FEWEST_EXCESS,
    )


def _followers(failing: pl.DataFrame, flakes: pl.DataFrame, runs: int) -> list[str]:
    """Of failing tests that have failed together before, as those of one fixture do, all but one."""
    builds = flakes.join(failing, on="test_id", how="semi").group_by("test_id").agg("build").sort("test_id")
    leaders: list[frozenset[int]] = []
    followers = []
    for test_id, own in ((test_id, frozenset(own)) for test_id, own in builds.iter_rows() if len(own) < runs / 2):
        if any(_are_companions(own, leader, runs) for leader in leaders):
            followers.append(test_id)
        else:
            leaders.append(own)
    return followers


def _are_companions(one: frozenset[int], other: frozenset[int], runs: int) -> bool:
    shared, either = len(one & other), len(one | other)
    if shared < max(2, thresholds.COMPANIONS * either):
        return False
    return overlap_at_least(shared, len(one), len(other), max(runs, either)) < thresholds.AGREEMENT
