"""The chance that a change breaks each test.

A break falls on a test for one of a few causes. For each cause there is a clue, which spreads one vote over the tests,
and a test's chance is in proportion to its votes. The clues count equally: learning their weights from each history
gained next to nothing. A clue with little evidence casts only part of its vote.
"""

from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.planning import words
from ciintel_analytics.planning.past import Past


class _Clue(NamedTuple):
    evidence: float
    """With less than this in all, the clue casts that share of its vote."""
    reason: pl.Expr


_NAMED_LIKE = pl.format("is named like {}", pl.col("path").str.replace(r".*/", "").fill_null("the changed files"))
_CLUES = {
    "edited": _Clue(1, pl.lit("edited")),
    "each": _Clue(0.01, _NAMED_LIKE),
    "whole": _Clue(0.01, _NAMED_LIKE),
    "failed_alike": _Clue(0.5, pl.lit("failed after similar changes")),
    "failed_lately": _Clue(0.5, pl.lit("failed lately")),
    "failed": _Clue(3, pl.lit("has failed before")),
    "beside": _Clue(3, pl.lit("tests beside it have failed")),
    "edited_alike": _Clue(0.5, pl.lit("was edited with similar changes")),
    "often_edited": _Clue(3, pl.lit("has been edited before")),
    "young": _Clue(3, pl.lit("was added lately")),
    "any": _Clue(0, pl.lit("nothing points to it")),
}
_ANY_VOTE = 0.3
_PRIOR_BUILDS = 5
"""A rate is taken over so many more builds than there were, so that a short history claims little."""


class Lessons(NamedTuple):
    """The past, with what is worked out once for any number of changes."""

    past: Past
    test_words: pl.DataFrame
    change_words: pl.DataFrame
    edits: pl.DataFrame
    """A row for each build and test_key whose file it changed."""


def with_chances(tests: pl.DataFrame, lessons: Lessons, paths: pl.Series) -> pl.DataFrame:
    """Add `chance`, its main `reason`, and whether a test is `broken` already. `tests` has `edited`."""
    past = lessons.past
    builds = past.runs.select(pl.col("build").unique().sort()).with_columns(age=pl.int_range(pl.len(), 0, -1))
    alike = words.likeness_to_changes(lessons.change_words.join(builds, on="build", how="semi"), paths)
    builds = builds.join(alike, on="build", how="left").with_columns(pl.col("alike").fill_null(0))
    failed = _from_failures(past.failures, builds)
    edits = lessons.edits.join(builds, on="build").with_columns(weight=_part_of_build())
    edits = edits.group_by("test_key").agg(often_edited=pl.sum("weight"), edited_alike=_weighed("alike"))
    young = past.arrivals.join(builds, on="build").select("lasting_key", young=_fading(thresholds.YOUNG_BUILDS))
    named = words.likeness_to_names(lessons.test_words.join(tests, on="test_key", how="semi"), len(tests), paths)
    for clues in (failed, edits, young, named):
        tests = tests.join(clues, on=clues.columns[0], how="left", maintain_order="left")

    still_broken = past.failures.filter(pl.col("broken_in").is_not_null(), pl.col("fixed_in").is_null())
    neighbours = pl.col("failed").sum() / pl.len() ** thresholds.CROWDING
    tests = tests.with_columns(
        beside=neighbours.over(pl.coalesce("file", "classname")),
        any=1.0,
        broken=pl.col("lasting_key").is_in(still_broken["lasting_key"].implode()),
    )
    can_break = ~pl.col("broken") & (~pl.col("skipped") | pl.col("edited"))
    signs = {name: pl.col(name).cast(pl.Float64).fill_null(0) * can_break for name in _CLUES}
    votes = {name: sign / sign.sum().clip(_CLUES[name].evidence or 1) for name, sign in signs.items()}
    voted = tests.select(**votes | {"any": votes["any"] * _ANY_VOTE})
    total, most = voted.sum_horizontal(), voted.max_horizontal()
    breaks = (float(failed["weight"].sum()) + 1) / (len(builds) + _PRIOR_BUILDS)
    reason = pl.coalesce(
        pl.when("broken").then(pl.lit("already broken")),
        pl.when(~can_break).then(pl.lit("skipped")),
        pl.when(pl.col("is_noisy") & (voted["any"] * 3 > most)).then(pl.lit("fails only as a flake does")),
        *(pl.when(voted[name] == most).then(clue.reason) for name, clue in _CLUES.items()),
    )
    chance = 1 - (-breaks * total / (total.sum() or 1)).exp()
    # Sums differ in their last digits from call to call, and every job must come to the same order.
    return tests.with_columns(chance=chance.round_sig_figs(5), reason=reason).drop(
        *(_CLUES.keys() - {"edited"}), "path", "weight", "is_noisy"
    )


def _from_failures(failures: pl.DataFrame, builds: pl.DataFrame) -> pl.DataFrame:
    """A failure that lasted counts in full. A brief one counts less, the more its test fails whatever is changed."""
    events = (
        failures.filter("began")
        .group_by("build", "lasting_key")
        .agg(pl.col("flake").all(), lasted=(pl.col("streak") >= thresholds.LASTING_RUNS).any())
        .join(builds, on="build")
    )
    unlike = float(((1 - builds["alike"]) ** 2).sum())
    noise = (((1 - pl.col("alike")) ** 2).filter(~pl.col("lasted")).sum() - 1).clip(0) / (unlike + _PRIOR_BUILDS)
    # Credit falls steeply, or a test that flakes in a third of all builds would still add up to many breaks.
    credit = 1 / (1 + (noise / thresholds.NOISE_RATE) ** 4) / (1 + pl.col("flake").sum())
    events = events.with_columns(credit=credit.over("lasting_key"))
    breaks = events.with_columns(
        weight=pl.when("flake").then(0).when("lasted").then(1).otherwise("credit") * _part_of_build()
    )
    return breaks.group_by("lasting_key").agg(
        pl.sum("weight"),
        failed=_weighed(_fading(thresholds.MEMORY_BUILDS)),
        failed_lately=_weighed(0.5 ** (pl.col("age") / thresholds.LATELY_BUILDS)),
        failed_alike=_weighed("alike"),
        is_noisy=(pl.col("credit") <= 0.5).all() & ~pl.col("lasted").any(),
    )


def _part_of_build() -> pl.Expr:
    """A hundred tests that fail, or are edited, at once say little about each."""
    return pl.len().over("build").cast(pl.Float64) ** -thresholds.CROWDING


def _weighed(by: str | pl.Expr) -> pl.Expr:
    return (pl.col("weight") * (pl.col(by) if isinstance(by, str) else by)).sum()


def _fading(builds: int) -> pl.Expr:
    return 1 / (1 + pl.col("age") / builds)
