"""Pass rates, compared in fractions so that a drop of exactly the tolerated size passes."""

from fractions import Fraction
from typing import NamedTuple

import polars as pl


class Rates(NamedTuple):
    baseline: Fraction
    current: Fraction
    tolerated: float | None
    """In points. None tolerates any drop."""

    @property
    def drop(self) -> Fraction:
        return max(Fraction(0), (self.baseline - self.current) * 100)

    @property
    def exceeded(self) -> bool:
        return self.tolerated is not None and self.drop > Fraction(str(self.tolerated))


def pass_rate(statuses: pl.Series) -> Fraction:
    return Fraction(int((statuses == "passed").sum()), max(1, int((statuses != "skipped").sum())))
