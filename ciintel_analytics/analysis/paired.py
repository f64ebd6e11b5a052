"""How far did a measure move, task by task, and could noise have done that? docs/evals.md has the reasoning.

A task's value in a run is taken to be its mean on the current plateau, plus noise of its own, plus noise that the whole
run shares.
"""

from math import sqrt
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis.statistics import t_for, t_tail

ON_NEWEST_PLATEAU = pl.col("plateau") == pl.col("plateau").max()
_VALUE, _CHANGE = pl.col("value"), pl.col("now") - pl.col("usual")


class Move(NamedTuple):
    tests: int
    before: float
    now: float
    margin: float | None
    """Half of the difference's 95% interval."""
    chance: float
    """That noise alone moves it so far for the worse."""
    worst: list[str]
    """The tasks that got worse, worst first."""


class _Noise(NamedTuple):
    variance: float
    freedom: float


def move(past: pl.DataFrame, now: pl.DataFrame, more_is_better: bool, failures_are_luck: bool) -> Move | None:
    """`past` has `id`, `run`, `plateau` and `value`. `now` has `id`, `value` and `red`.

    A plateau is a stretch of runs between two lasting steps, and later ones have higher numbers. With
    `failures_are_luck`, what a task lost by failing counts as noise, since failures are judged by themselves.
    """
    past = past.join(now, on="id", how="semi").sort("id", "run")
    past = past.with_columns(off=_VALUE - _VALUE.mean().over("id", "plateau"))
    tasks = past.group_by("id", maintain_order=True).agg(
        usual=_VALUE.filter(ON_NEWEST_PLATEAU).mean(),
        runs=ON_NEWEST_PLATEAU.sum(),
        freedom=pl.len() - pl.col("plateau").n_unique(),
        squares=(pl.col("off") ** 2).sum(),
        fourths=(pl.col("off") ** 4).sum(),
    )
    tasks = tasks.join(now.select("id", "red", now="value"), on="id", maintain_order="left")
    if tasks.is_empty():
        return None
    tasks = tasks.with_columns(loss=(-_CHANGE if more_is_better else _CHANGE).round(12))
    before, after, loss, spread, runs, repeated = tasks.select(
        pl.col("usual", "now", "loss").mean(),
        _CHANGE.std().alias("sd"),
        pl.col("runs").mean(),
        (pl.col("freedom") > 0).any(),
    ).row(0)
    noise = _with_shared(_of_tasks(tasks, failures_are_luck), past, runs)
    chance = t_tail(loss / sqrt(noise.variance), noise.freedom) if noise.variance else float(loss <= 0)
    if not repeated:  # two runs: the interval is that of `compare`
        noise = _Noise((spread or 0) ** 2 / len(tasks), len(tasks) - 1)
    margin = t_for(0.025, round(noise.freedom, 1)) * sqrt(noise.variance) if noise.freedom else None
    worst = tasks.filter(pl.col("loss") > 0).sort("loss", descending=True, maintain_order=True)["id"]
    return Move(len(tasks), before, after, margin, chance, worst.head(3).to_list())


def _of_tasks(tasks: pl.DataFrame, failures_are_luck: bool) -> _Noise:
    """Only what has been seen counts as noise: a task's spread on the base or, with one run there, its gains.

    The degrees of freedom are few where the variance rests on a few large jumps, as a pass or fail score's does.
    """
    loss, freedom = pl.col("loss"), pl.col("freedom")
    weight = (1 + 1 / pl.col("runs")) / freedom.clip(1)
    lost_by_luck = pl.when(pl.col("red") & failures_are_luck).then(loss.clip(0) ** 2 / (freedom + 1)).otherwise(0)
    gained = pl.when(freedom == 0).then(2 * (-loss).clip(0) ** 2).otherwise(0)
    kept = pl.when(lost_by_luck > 0).then(freedom / (freedom + 1)).otherwise(1) * weight
    squares, fourths, most = tasks.select(
        squares=(kept * pl.col("squares") + lost_by_luck + gained).sum(),
        fourths=(kept**2 * pl.col("fourths") + lost_by_luck**2 + gained**2).sum(),
        most=freedom.clip(1).sum(),
    ).row(0)
    return _Noise(squares / len(tasks) ** 2, max(1, min(most, 2 * squares**2 / fourths if fourths else most)))


def _with_shared(own: _Noise, past: pl.DataFrame, runs: float) -> _Noise:
    """Add what the base's runs vary beyond their tasks' own noise, with Satterthwaite's degrees of freedom."""
    means = past.group_by("run", "plateau", maintain_order=True).agg(pl.col("off").mean())
    freedom = len(means) - means["plateau"].n_unique()
    variance = float((means["off"] ** 2).sum()) / max(freedom, 1) * (1 + 1 / runs)
    if not freedom or variance <= max(own.variance, 1e-24):
        return own
    shared = variance - own.variance
    return _Noise(variance, max(1, variance**2 / (own.variance**2 / own.freedom + shared**2 / freedom)))
