"""Choose runs, and remove them."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.periods import When, start_of
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.store import access


def chosen(runs: pl.DataFrame, before: When | None, names: Sequence[str]) -> pl.DataFrame:
    """Those rows of the listing `runs` that started before a time, and have one of these ids or names."""
    cutoff = start_of(before, runs.select(pl.col("started_at").max()).item(), "--before")
    if unknown := set(names).difference(runs["run_id"], runs["run"]):
        raise CiintelError(f"No stored run is called {listed(unknown)}. The newest: {listed(runs['run'].head(6))}.")
    if names:
        runs = runs.filter(pl.col("run_id").is_in(names) | pl.col("run").is_in(names))
    if cutoff:
        runs = runs.filter(pl.col("started_at") < cutoff)
    return runs


def remove_runs(path: Path, run_ids: Sequence[str]) -> None:
    with access.exclusive(path):
        access.rewrite(path, without_runs=run_ids)
