"""Decide from their scores which trials passed, in reports and in tables."""

from collections.abc import Iterable

import polars as pl

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.model.grading import FULL_MARKS, Grading
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.readers.report import Grade, Outcome, Report, failure_text
from ciintel_analytics.readers.trials import complaint

_SLACK = 1e-9
"""The mean of 0.7 and 0.1 falls short of 0.4 in binary."""


def grade_report(report: Report, grading: Grading, source: str) -> None:
    """Set each trial's status and score. An error and a skipped trial stay what they are."""
    if grading == Grading() and not report.main_grader:
        return
    scorer = _spelled_out(grading.scorer, report, source) if grading.scorer else report.main_grader
    grades = {grade.row: grade for grade in report.grades if grade.grader == scorer}
    ran = any(outcome.status in ("passed", "failed") and not outcome.superseded for outcome in report.outcomes.values())
    if report.main_grader and ran and all(grade.score is None for grade in grades.values()):
        raise CiintelError(
            f"{source}: the scorer {scorer} gave no sample a score. Mend it, or name another with --scorer."
        )
    if grading.pass_score is None:
        _check_scale((grade.score for grade in grades.values() if grade.passed is None), source)
    for row, outcome in report.outcomes.items():
        if outcome.superseded:
            continue
        grade = grades.get(row) or Grade(row, 0, scorer or "score", None if scorer else outcome.score, None)
        outcome = outcome._replace(score=grade.score)
        if outcome.status in ("passed", "failed"):
            outcome = _decided(outcome, grade, grading.pass_score, bool(report.main_grader))
        report.outcomes[row] = outcome


def _decided(outcome: Outcome, grade: Grade, pass_score: float | None, needs_score: bool) -> Outcome:
    if grade.passed is not None and (pass_score is None or grade.score is None):
        passed = grade.passed
    elif grade.score is not None:
        passed = grade.score >= _least_to_pass(pass_score)
    elif needs_score:
        return outcome._replace(status="error", message=complaint(grade.grader, "gave no score"))
    else:
        return outcome._replace(verdict=None)
    if passed:
        return outcome._replace(status="passed", verdict=None, message=None)
    message = outcome.message or failure_text(complaint(grade.grader, grade.feedback))
    return outcome._replace(status="failed", verdict=None, message=message)


def _least_to_pass(pass_score: float | None) -> float:
    return (FULL_MARKS if pass_score is None else pass_score) - _SLACK


def _spelled_out(scorer: str, report: Report, source: str) -> str:
    """The grader that `scorer` means, in any letter case. The key of a mapping will do for `scorer.key`."""
    graders = sorted({grade.grader for grade in report.grades})
    alike = [name for name in graders if scorer.lower() in (name.lower(), name.lower().partition(".")[2])]
    if scorer in graders or all(outcome.status in ("error", "skipped") for outcome in report.outcomes.values()):
        return scorer
    if len(alike) != 1:
        raise CiintelError(f"{source}: --scorer {scorer} is not one of its graders. Choose from: {listed(graders)}.")
    return alike[0]


def graded_rows(batch: pl.DataFrame, pass_score: float | None, source: str) -> pl.DataFrame:
    """A table's rows, with a status from their score if they have none or there is a `pass_score`."""
    if "score" not in batch or ("status" in batch and pass_score is None):
        return batch
    score = pl.when(pl.col("score").is_finite()).then("score")
    if pass_score is None:
        _check_scale(batch.select(score.drop_nulls().unique()).to_series(), source)
    enough = score >= _least_to_pass(pass_score)
    by_score = pl.when(enough).then(pl.lit("passed", STATUS)).when(~enough).then(pl.lit("failed", STATUS))
    own = pl.col("status") if "status" in batch else pl.lit("error", STATUS)
    stands = own.is_in(["error", "skipped"]) if "status" in batch else pl.lit(False)
    return batch.with_columns(status=pl.when(stands).then(own).otherwise(by_score.fill_null(own)))


def _check_scale(scores: Iterable[float | None], source: str) -> None:
    """Scores that decide by themselves must be out of 1, or any of them would count as full marks."""
    known = {score for score in scores if score is not None}
    if any(not 0 <= score <= FULL_MARKS + _SLACK for score in known):
        raise CiintelError(
            f"{source}: its scores run from {min(known):g} to {max(known):g}, and nothing says which of them pass. "
            "Give --pass-score."
        )
    if known - {0, FULL_MARKS}:
        log.warning("%s: only a score of 1 counts as a pass. Give --pass-score to accept less.", source)
