"""Pass rates, compared in fractions so that a drop of exactly the tolerated size passes."""

from fractions import Fraction
from typing import NamedTuple

import polars as pl


class Rates(NamedTuple):
    baseline: Fraction
    current: Fraction

    @property
    def drop(self) -> Fraction:
        """In points."""
        return max(Fraction(0), (self.baseline - self.current) * 100)

    def fell_beyond(self, tolerated: float | None) -> bool:
        """None tolerates any drop."""
        return tolerated is not None and self.drop > Fraction(str(tolerated))


class PassRates(NamedTuple):
    by_trial: Rates
    by_test: Rates
    """A test passes only if all its trials do."""
    judged: Rates
    """That of the two which the tolerance applies to."""
    tolerated: float | None

    @property
    def exceeded(self) -> bool:
        return self.judged.fell_beyond(self.tolerated)


def rate(tests: pl.DataFrame, passes: pl.Expr, tries: pl.Expr) -> Fraction:
    """The sum of one over the sum of the other."""
    passed, tried = tests.select(passed=passes.sum(), tried=tries.sum()).row(0)
    return Fraction(f"{passed:.9f}") / Fraction(f"{tried or 1:.9f}")
