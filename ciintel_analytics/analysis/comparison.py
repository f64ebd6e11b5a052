"""Several runs side by side."""

from collections.abc import Mapping, Sequence

import polars as pl

from ciintel_analytics.analysis.renames import under_new_names
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.grading import in_words
from ciintel_analytics.model.phrases import listed

_PER_RUN = {"statuses": "status", "scores": "score", "durations_ms": "duration_ms"}
_TRIALS_PER_RUN = {"pass_rates": "pass_rate", "trial_counts": "trials"}
_COMPARED = ["test_id", "grader", "classname", "name", "golden", "status"]
_COMPARED += ["duration_ms", "score", "tokens", "cost", "trials", "failed_trials"]


def compare(session: Session, sides: Sequence[Side], summary: bool, by_grader: bool) -> pl.DataFrame:
    for side in sides:
        if len({run.series for run in side.runs}) > 1:
            choices = listed(f"{run.run_id} ({run.suite} {run.variant})" for run in side.runs)
            raise CiintelError(f"{side.label} means several runs: {choices}. Name one, or give --suite or --variant.")
    if len(gradings := {side.runs[0].grading for side in sides}) > 1:
        log.warning("These runs were graded differently: with %s.", ", and with ".join(sorted(map(in_words, gradings))))
    moves = [move for side in sides for move in side.moves]
    results = []
    for number, side in enumerate(sides, 1):
        rows = _graders_of(side) if by_grader else side.results.with_columns(grader=pl.lit(""))
        rows = under_new_names(rows, sides[-1].results, moves).select(_COMPARED)
        rows = session.ask("pooled_side", pooled=rows) if len(side.runs) > 1 else rows
        results.append(rows.with_columns(side=number))
    both = pl.concat(results, how="vertical_relaxed")
    answer = session.ask("compare_summary" if summary else "compare", sides=both, count=len(sides))
    answer = answer if by_grader else answer.drop("grader")
    return _labelled(answer, sides) if summary else _spread(answer, len(sides))


def _graders_of(side: Side) -> pl.DataFrame:
    """What each grader said, as if that were a result. One that only gives scores has the status `scored`."""
    if side.grades is None or side.grades.is_empty():
        raise CiintelError(
            f"{side.label} has no graders' scores. Leave out --by-grader, or load an eval tool's own file."
        )
    tests = side.results.select("run_key", "test_id", "classname", "name", "file", "golden")
    failed = pl.col("trials") - pl.col("passed_trials")
    status = pl.when(failed > 0).then(pl.lit("failed")).when(pl.col("trials") > 0).then(pl.lit("passed"))
    return side.grades.join(tests, on=["run_key", "test_id"]).with_columns(
        status=status.otherwise(pl.lit("scored")),
        failed_trials=failed,
        **dict.fromkeys(("duration_ms", "tokens", "cost"), pl.lit(None, pl.Float64)),
    )


def _labelled(summary: pl.DataFrame, sides: Sequence[Side]) -> pl.DataFrame:
    def of_side(values: Sequence[object], kind: type[pl.DataType]) -> pl.Expr:
        return pl.col("side").replace_strict(range(1, len(sides) + 1), values, return_dtype=kind)

    return summary.select(
        of_side([side.label for side in sides], pl.String).alias("run"),
        pl.exclude("side"),
        first_runs=pl.lit(len(sides[0].runs), pl.Int64),
        runs=of_side([len(side.runs) for side in sides], pl.Int64),
    )


def _spread(tests: pl.DataFrame, sides: int) -> pl.DataFrame:
    def spread(lists: Mapping[str, str]) -> list[pl.Expr]:
        return [pl.col(many).list.get(n).alias(f"{one}_{n + 1}") for many, one in lists.items() for n in range(sides)]

    first = [column for column in ("classname", "name", "grader", "change") if column in tests]
    return tests.select(
        *first, *spread(_PER_RUN), pl.exclude(*first, *_PER_RUN, *_TRIALS_PER_RUN), *spread(_TRIALS_PER_RUN)
    )
