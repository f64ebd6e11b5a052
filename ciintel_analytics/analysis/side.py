"""One side of a gate or a comparison."""

from typing import NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.runs import ChangedFile, Run, RunError, Series, UnreadFiles

SERIES = list(Series._fields)


class SeriesError(NamedTuple):
    series: Series
    error: RunError


class Side(Struct, frozen=True):
    """At most one run of each series, unless a comparison has pooled several."""

    label: str
    runs: tuple[Run, ...]
    results: pl.DataFrame
    """The rows of answers/side.sql."""
    errors: tuple[SeriesError, ...]
    missing_shards: tuple[str, ...] = ()
    """The names or folders of those that left no report."""
    commits: pl.DataFrame | None = None
    """Those that its files describe."""
    is_stored: bool = False
    moves: tuple[ChangedFile, ...] = ()
    """Files that are known to have been moved, by which an earlier side's tests are matched with these."""
    unread: UnreadFiles = UnreadFiles()
    grades: pl.DataFrame | None = None
    """The rows of answers/side_grades.sql, where there may be any."""
    plans: pl.DataFrame | None = None
    """Rows of the table of selections that its files hold."""
    one_shard: pl.Series | None = None
    """Where a shard is judged by itself: the ids of its tests."""

    @property
    def is_eval(self) -> bool:
        scored_or_repeated = (pl.col("score").is_not_null() | (pl.col("trials") > 1)).any()
        return any(run.is_eval for run in self.runs) or bool(self.results.select(scored_or_repeated).item())

    def check_executed(self) -> None:
        if not (self.results["status"] != "skipped").any():
            why = f"It reports: {self.errors[0].error.message[:300]}" if self.errors else "Check that the tests ran."
            raise CiintelError(f"{self.label}: no test was executed, so there is nothing to judge. {why}")

    def only(self, *series: Series) -> Side:
        wanted = pl.any_horizontal(
            (pl.col("suite") == one.suite) & (pl.col("variant") == one.variant) for one in series
        )
        return replace(
            self,
            runs=tuple(run for run in self.runs if run.series in series),
            results=self.results if len(series) == len(self.runs) else self.results.filter(wanted),
            errors=tuple(error for error in self.errors if error.series in series),
        )


def errors_in(session: Session, scope: Scope) -> tuple[SeriesError, ...]:
    rows = session.ask("run_errors", scope).iter_rows()
    return tuple(SeriesError(Series(suite, variant), RunError(*error)) for suite, variant, *error in rows)
