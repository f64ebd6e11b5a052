"""Several runs side by side."""

from collections.abc import Sequence

import polars as pl

from ciintel_analytics.analysis.renames import under_new_names
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed

_PER_RUN = {"statuses": "status", "scores": "score", "durations_ms": "duration_ms"}


def compare(session: Session, sides: Sequence[Side], summary: bool) -> pl.DataFrame:
    for side in sides:
        if len(side.runs) > 1:
            choices = listed(f"{run.run_id} ({run.suite} {run.variant})" for run in side.runs)
            raise CiintelError(f"{side.label} means several runs: {choices}. Name one, or give --variant.")
    labels = {number: side.label for number, side in enumerate(sides, 1)}
    moves = [move for side in sides for move in side.moves]
    results = pl.concat(
        under_new_names(side.results, sides[-1].results, moves).with_columns(side=number)
        for number, side in enumerate(sides, 1)
    )
    answer = session.ask("compare_summary" if summary else "compare", sides=results, count=len(sides))
    if summary:
        return answer.with_columns(pl.col("side").replace_strict(labels, return_dtype=pl.String)).rename(
            {"side": "run"}
        )
    spread = (pl.col(many).list.get(n - 1).alias(f"{one}_{n}") for many, one in _PER_RUN.items() for n in labels)
    return answer.select("classname", "name", "change", *spread, pl.exclude("classname", "name", "change", *_PER_RUN))
