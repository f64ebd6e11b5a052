"""Label one run's red tests by their history, spending no more than the false-alarm rate on clean runs."""

from math import sqrt
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.gate.judged import RAN, RED
from ciintel_analytics.gate.statistics import Trials, at_least, run_is_worse, z_for
from ciintel_analytics.gate.verdict import BROKEN, FLAKY, NEW, QUARANTINED, Label, WholeRun
from ciintel_analytics.model.phrases import count

_FEWEST_NOISY = 5
_TELLING_RUNS = 8
_STEADY_CHANCE = 0.005
_RARE_RATE = 0.01
_RARE_ELSEWHERE = 0.05
_LUCK = 0.005
_FEWEST_EXCESS = 2.5

_KNOWN = pl.col("past_runs").fill_null(0) > 0
_IS_BROKEN = pl.col("broken_runs").is_not_null()
_JUDGED = RAN & pl.col("muted").is_null()


class _Red(Struct, frozen=True):
    """A red test, with its record on the base. The counts of a test with no record are None."""

    muted: str | None
    attempts: int
    failed_attempts: int
    past_runs: int
    past_attempts: int
    past_failed_attempts: int
    past_flaky: bool
    flakes: int
    repeated_runs: int
    cured: bool
    elsewhere: str | None
    broken_runs: int | None
    broken_commit: str | None
    never_passed: bool


class _Labelled(NamedTuple):
    label: Label
    evidence: str
    blocks: bool


class Budget(Struct, frozen=True):
    """How the false-alarm rate is shared out."""

    steady_blocks: bool
    steady_rate: float
    """How often a clean run holds the first failure of a test with a steady record."""
    rare_blocks: bool
    attempts: float
    whole_run: float


def with_flakes_elsewhere(tests: pl.DataFrame, flakes: pl.DataFrame) -> pl.DataFrame:
    """Note the rare flakes of other variants, where a clean record on this one could well be luck."""
    joined = tests.select("test_id", "past_runs").join(flakes, on="test_id", how="left", maintain_order="left")
    all_there = (pl.col("runs_elsewhere") / (pl.col("runs_elsewhere") + pl.col("past_runs"))) ** pl.col(
        "flakes_elsewhere"
    )
    rare = pl.col("flakes_elsewhere") <= _RARE_ELSEWHERE * pl.col("runs_elsewhere")
    return tests.with_columns(joined.select(pl.when(rare & (all_there >= _LUCK)).then("elsewhere")))


def share_out(tests: pl.DataFrame, runs: int, rate: float) -> Budget:
    """By Good and Turing, tests seen failing once tell how often one never seen failing will, and so on."""
    known = tests.filter(_KNOWN & ~_IS_BROKEN & pl.col("muted").is_null())
    noisy = known.filter(pl.col("flakes") > 0)
    red = noisy.filter(pl.col("red_runs") > 0)
    once, twice = len(red.filter(pl.col("elsewhere").is_null(), flakes=1)), len(red.filter(flakes=2))
    steady, steady_rate = len(known) - len(noisy), (once + 0.5) / max(runs, 1)
    each_is_sure = steady_rate <= _STEADY_CHANCE * steady and (len(noisy) < steady or steady_rate <= 3 * rate)
    mostly_steady = len(noisy) < max(_FEWEST_NOISY, len(known) / (3 if runs >= _TELLING_RUNS else 20))
    steady_blocks = mostly_steady or steady_rate <= rate or each_is_sure

    left = max(rate - steady_rate, rate / 10) if steady_blocks else rate
    rare_rate = (2 * twice + 0.5) / max(runs, 1)
    rare_blocks = steady_blocks and rare_rate <= left / 2
    left -= rare_rate if rare_blocks else 0
    attempts = left / (2 if steady_blocks else 5) if (tests["attempts"] > 1).any() else 0.0
    # Where steady tests block, their rate is only estimated, so most of what is left stays in reserve.
    return Budget(steady_blocks, steady_rate, rare_blocks, attempts, (left - attempts) / (5 if steady_blocks else 1))


def labelled(tests: pl.DataFrame, budget: Budget) -> pl.DataFrame:
    """Add `label`, `evidence` and `blocks` to the red tests."""
    flakes = tests.filter(_JUDGED & ~_IS_BROKEN & (pl.col("flakes") > 0))
    rates = (flakes["past_failed_attempts"] + 0.5) / (flakes["past_attempts"] + 1)
    rows = [_label(_Red(*row), budget, rates) for row in tests.filter(RED).select(_Red.__struct_fields__).iter_rows()]
    labels = pl.DataFrame(rows, {"label": pl.String, "evidence": pl.String, "blocks": pl.Boolean}, orient="row")
    return pl.concat([tests.filter(RED).hstack(labels), tests.filter(~RED)], how="diagonal").sort("id", "test_id")


def _label(test: _Red, budget: Budget, flake_rates: pl.Series) -> _Labelled:
    runs, flakes = test.past_runs, test.flakes
    if test.muted:
        return _Labelled(QUARANTINED, test.muted, False)
    if test.broken_runs:
        since = f" since {test.broken_commit[:8]}" if test.broken_commit else ""
        how = "has never passed in" if test.never_passed else "failed the last"
        return _Labelled(BROKEN, f"{how} {count(test.broken_runs, 'run')}{since}", False)
    if not runs:
        return _Labelled(NEW, "has no history on the base", budget.steady_blocks)
    if not flakes and test.elsewhere is not None and test.failed_attempts == 1:
        return _Labelled(
            FLAKY,
            f"passed all {count(runs, 'run')}, but flakes rarely on {test.elsewhere or 'another variant'}",
            False,
        )
    if not flakes:
        record = f"passed {'the last' if test.cured or runs == 1 else 'all'} {count(runs, 'run')}"
        return _Labelled(
            NEW, record + ("" if budget.steady_blocks else ", too few in so noisy a suite"), budget.steady_blocks
        )

    record = f"failed {flakes:,} of the last {count(runs, 'run')}"
    if _too_many_attempts(test, budget.attempts, flake_rates):
        past = test.past_failed_attempts / test.past_attempts
        return _Labelled(
            NEW, f"failed {test.failed_attempts} of {test.attempts} attempts, against {past:.1%} before", True
        )
    if budget.rare_blocks and flakes == 1 and not test.past_flaky and flakes <= _RARE_RATE * runs:
        return _Labelled(NEW, record.replace("failed", "failed only"), True)
    return _Labelled(FLAKY, record, False)


def _too_many_attempts(test: _Red, allowed: float, flake_rates: pl.Series) -> bool:
    failed, attempts = test.failed_attempts, test.attempts
    if failed < 2:
        return False
    chance = at_least(failed, attempts, test.past_failed_attempts, test.past_attempts)
    if repeated := test.repeated_runs:  # its attempts have failed together before, so they are not independent
        usual = max(2, test.past_attempts / test.past_runs, min(attempts, test.past_failed_attempts / test.flakes))
        chance = max(chance, (repeated / test.past_runs) ** max(1, failed / usual))
    # Tarone's correction: only the flakes that could reach so low a chance with as many attempts compete.
    return bool(chance <= allowed and chance * max(1, int((flake_rates**attempts <= chance).sum())) <= allowed)


def whole_run(tests: pl.DataFrame, budget: Budget, dispersion: float) -> WholeRun:
    """Whether the run as a whole is worse than history explains, by how much, and how much would show."""
    # In a noisy suite, tests that never passed must count too, or their lucky passes would not offset bad luck.
    counted = (_KNOWN & ~_IS_BROKEN) | (pl.col("never_passed").fill_null(False) & (not budget.steady_blocks))
    trials = tests.filter(_JUDGED & counted).select(
        "failed_trials",
        "trials",
        pl.coalesce("broken_runs", "past_failed_trials").alias("past_failed"),
        pl.coalesce("broken_runs", "past_trials").alias("past"),
    )
    pooled = (pl.col("failed_trials") + pl.col("past_failed")) / (pl.col("trials") + pl.col("past"))
    total, excess, variance = trials.select(
        pl.col("trials").sum().clip(1),
        (pl.col("failed_trials") - pl.col("trials") * pl.col("past_failed") / pl.col("past")).sum().alias("excess"),
        (pl.col("trials") * pooled * (1 - pooled) * (1 + pl.col("trials") / pl.col("past"))).sum().alias("variance"),
    ).row(0)
    p_value = run_is_worse(
        list(map(Trials._make, trials.filter(pooled.is_between(0, 1, closed="none")).rows())), dispersion
    )
    error = sqrt(variance * dispersion) / total
    detectable = max((z_for(budget.whole_run) + z_for(0.2)) * error, _FEWEST_EXCESS / total)
    return {
        "trials": total,
        "drop": round(excess / total, 9),
        "drop_low": round(excess / total - 1.96 * error, 9),
        "drop_high": round(excess / total + 1.96 * error, 9),
        "detectable_drop": round(min(detectable, 1), 9),
        "p_value": round(p_value, 9),
        "run_is_worse": p_value <= budget.whole_run and excess >= _FEWEST_EXCESS and tests.select(RED.any()).item(),
    }
