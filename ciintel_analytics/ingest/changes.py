"""Give a table's changed files to the runs that it names, whether they are loaded with it or were before."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import CHANGED_FILE
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.runs import RunFacts


class Changes(NamedTuple):
    source: str
    rows: pl.DataFrame
    """With the columns of `readers.changes`."""


def of_runs(tables: Sequence[Changes], runs: pl.DataFrame, flags: RunFacts) -> pl.DataFrame:
    """Rows of run_changes. A name means its runs on every suite and variant, unless a column or a flag says which."""
    found = []
    for source, rows in tables:
        wanted = {key: pl.coalesce(pl.lit(getattr(flags, key), pl.String), key) for key in ("suite", "variant")}
        fits = (pl.col(key).is_null() | (pl.col(key) == pl.col(f"{key}_right")) for key in wanted)
        matched = rows.with_columns(**wanted).join(runs, on="run").filter(fits)
        where = " in that suite and variant" * bool(
            flags.suite or flags.variant or rows["suite"].count() or rows["variant"].count()
        )
        if unknown := set(rows["run"].unique()) - set(matched["run"].unique()):
            lacking = f"{source} has the changed files of {count(len(unknown), 'run')} with no results{where}"
            lacking += f": {listed(unknown, 3)}."
            if matched.is_empty():
                raise CiintelError(f"{lacking} Load the results first, or together with it.")
            log.warning("%s Load it again once they are stored.", lacking)
        found.append(matched.select("run_id", *CHANGED_FILE))
    return pl.concat(found)
