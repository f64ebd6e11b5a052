"""The limit on one measure, and whether a run is past it by more than noise."""

from collections.abc import Callable, Iterator
from math import inf, isfinite
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis import paired, thresholds
from ciintel_analytics.analysis.paired import ON_NEWEST_PLATEAU, Move
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.gate.verdict import Measure, MeasureChange
from ciintel_analytics.model.runs import Series
from ciintel_analytics.model.settings import Policy

KEYS: dict[Measure, str] = {"score": "max_score_drop", "tokens": "max_token_growth", "cost": "max_cost_growth"}
IS_WHOLE = pl.col("grader").is_null()
"""A task's own value, and not a grader's."""
_SLACK = 1e-9


class Limit(NamedTuple):
    """Its methods take one measure's values as `paired.move` does."""

    measure: Measure
    most: float
    """The tolerated fall of a score, or growth of tokens or cost. Infinite where there is no limit."""
    is_given: bool
    blocks: bool
    level: float
    """The chance under which a change is beyond noise."""

    @property
    def flag(self) -> str:
        return f"--{KEYS[self.measure].replace('_', '-')}"

    @property
    def in_words(self) -> str:
        return f"a drop of {self.most:g}" if self.measure == "score" else f"{self.most * 100:,g}% more"

    def move(self, past: pl.DataFrame, now: pl.DataFrame) -> Move | None:
        """The default limit stands beside the failure model, so it leaves failures to that."""
        if past.is_empty() or now.is_empty():
            return None
        return paired.move(past, now, self.measure == "score", failures_are_luck=self.blocks and not self.is_given)

    def is_passed_by(self, moved: Move) -> bool:
        if self.measure == "score":
            return moved.before - moved.now > self.most + _SLACK
        return isfinite(self.most) and moved.now > moved.before * (1 + self.most) * (1 + _SLACK)

    def is_broken_by(self, moved: Move | None) -> bool:
        return moved is not None and self.is_passed_by(moved) and moved.chance <= self.level

    def settled(self, past: pl.DataFrame, now: pl.DataFrame) -> tuple[pl.DataFrame, Move | None]:
        """`past` with a new plateau where its last few runs would themselves have broken the limit, and the move since.

        Rows of graders in `past` have no say, and follow.
        """
        whole = past.filter(IS_WHOLE)
        runs = whole.filter(ON_NEWEST_PLATEAU)["run"].unique().sort()
        if not self.is_broken_by(moved := self.move(whole, now)):
            return past, moved
        for first in runs.slice(thresholds.LASTING_RUNS).tail(thresholds.LASTING_RUNS):
            is_recent = pl.col("run") >= first
            recent = whole.filter(is_recent).group_by("id").agg(pl.col("value").mean(), red=False)
            own = whole.filter(run=first).with_columns(red=False)
            if all(self.is_broken_by(self.move(whole.filter(~is_recent), some)) for some in (own, recent)):
                past = past.with_columns(plateau=pl.when(is_recent).then(first).otherwise("plateau"))
                return past, self.move(past.filter(IS_WHOLE), now)
        return past, moved

    def inherited(
        self, past: pl.DataFrame, now: pl.DataFrame, since: Move | None, words: Callable[[Move], str]
    ) -> Iterator[Finding]:
        """A plateau too young to trust may hide a broken limit. If this run is clearly better, it was an outage.

        `since` is the move that `settled` gave.
        """
        if past.filter(ON_NEWEST_PLATEAU)["run"].n_unique() >= thresholds.LASTING_RUNS:
            return
        fall = self.move(past.filter(~ON_NEWEST_PLATEAU), now)
        if fall and since and self.is_broken_by(fall) and not self.is_broken_by(since):
            way_back = since._replace(before=since.now, now=since.before, chance=1 - since.chance)
            if self.blocks and self.is_broken_by(way_back):
                message = f"{words(fall)}. The base's last run was worse still, so the cause is unknown."
                yield Finding("doubt", message, "Run the eval on the base again, and load that run.")
            else:
                yield Finding("warn", f"{words(fall)}, as it had in the base's last run.")

    def change(self, series: Series, grader: str | None, moved: Move) -> MeasureChange:
        difference, worse = moved.now - moved.before, self.is_broken_by(moved)
        low, high = (None if moved.margin is None else round(difference + side * moved.margin, 12) for side in (-1, 1))
        return MeasureChange(
            suite=series.suite,
            variant=series.variant,
            measure=self.measure,
            grader=grader,
            tests=moved.tests,
            baseline=round(moved.before, 12),
            current=round(moved.now, 12),
            difference=round(difference, 12),
            low=low,
            high=high,
            p_value=round(moved.chance, 9),
            limit=self.most if isfinite(self.most) else None,
            worse=worse,
            blocks=worse and self.blocks and grader is None,
        )


def limit_on(measure: Measure, policy: Policy, on_history: bool, level: float) -> Limit:
    if (given := getattr(policy, KEYS[measure])) is not None:
        return Limit(measure, given, True, True, level)
    return Limit(measure, thresholds.SCORE_DROP if measure == "score" else inf, False, on_history, level)
