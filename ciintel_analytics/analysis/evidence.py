"""What the past failures of one suite say: about each test, and about the suite's habits."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis import thresholds

_EXCEPTION = r"^assert\b|^panic\b|\b\w+?(Error|Exception|Warning)"
_SURROUNDINGS = (
    r"(?i)timed? ?out|deadline|connect|refused|reset by|broken pipe|network|socket|\bdns\b|unreachable|unavailable"
    r"|\bEOF\b|in use|too many|rate limit|no space|out of memory|crash|killed|deadlock|stale|detached|gateway"
)
_ASSERTION = r"(?i)assert|\bexpect|mismatch|comparison|!=|==|not equal|\bwant|did not raise"
_KIND = pl.col("kind").str
_IS_NOISE = (_KIND.contains(_EXCEPTION) | _KIND.contains(_SURROUNDINGS)) & ~_KIND.contains(_ASSERTION)
"""Only an exception, or a complaint about the surroundings, can say something about another test."""
_ONSETS = pl.col("onset").n_unique()
_SHOWN = pl.col("proven").any() | (_ONSETS >= 2)
"""Flakes are shown by a pass on the same commit, or by a second episode. One failure may be a reverted break."""


class Tally(Struct, frozen=True):
    """How far one past flake went beyond its first failure, over its attempts or over its build's variants."""

    failed: int
    tries: int


class Past(Struct, frozen=True):
    """One test's failures on all variants. An episode that began on several at once counts as one."""

    episodes: int
    shown: bool
    flake_kinds: Counter[str | None]
    shown_kinds: frozenset[str | None]
    breakage_kinds: Counter[str | None]
    attempts: Counter[Tally]
    variants: Counter[Tally]

    @property
    def odd_kinds(self) -> int:
        """Kinds of message that it has flaked with just once, beside others."""
        return sum(times == 1 for times in self.flake_kinds.values()) if self.episodes >= 2 else 0


class Habits(Struct, frozen=True):
    """Rates are per run of one variant."""

    runs: int
    flaky_tests: int
    flakes_per_run: float
    kinds: frozenset[str]
    """Every kind of message that a flake has had."""
    kind_strikes: dict[str, int]
    """For each kind that could be noise: the builds in which it hit a flaky test for the first time."""
    exception_strikes: dict[str, int]
    """Likewise for each exception, counting only flakes that a pass on the same commit proved."""
    breakage_kinds: Counter[str]
    odd_kinds: float
    """How many kinds of message a flaky test has had just once, on average."""
    odd_own_kinds: float
    """How many of those no other test has flaked with."""
    novelty: float
    """The share of flakes whose kind of message no other flake had."""
    first_failure_rate: float
    """Of failures that neither their test's record nor their kind speaks for."""
    by_exception_rate: float
    """Of those among them that their exception speaks for."""
    second_failure_rate: float
    attempts_bond: float
    """From 0, where a further attempt fails only as often as the first, to 1, where it always fails too."""
    variants_bond: float


def exception_in(kind: str | None) -> str | None:
    """The exception that a kind of message names first."""
    found = re.search(_EXCEPTION, kind or "")
    return found and ("AssertionError" if found[0] == "assert" else found[0])


NO_PAST = Past(0, False, Counter(), frozenset(), Counter(), Counter(), Counter())


def pasts(failures: pl.DataFrame, test_ids: Collection[str]) -> dict[str, Past]:
    """From the rows of answers/past_failures.sql."""
    own = failures.filter(pl.col("test_id").is_in(test_ids))
    flakes = own.filter(role="flake")
    kinds = flakes.group_by("test_id", "kind").agg(count=_ONSETS, shown=_SHOWN)
    flake_kinds, shown_kinds = _counters(kinds, "kind"), _counters(kinds.filter("shown"), "kind")
    broken = _counters(own.filter(role="breakage").group_by("test_id", "kind").agg(count=_ONSETS), "kind")
    attempts, variants = (_tallies(spread) for spread in _spreads(flakes))
    totals = {row["test_id"]: row for row in flakes.group_by("test_id").agg(episodes=_ONSETS, shown=_SHOWN).to_dicts()}
    return {
        test_id: Past(
            totals[test_id]["episodes"] if test_id in totals else 0,
            test_id in totals and totals[test_id]["shown"],
            flake_kinds[test_id],
            frozenset(shown_kinds[test_id]),
            broken[test_id],
            attempts[test_id],
            variants[test_id],
        )
        for test_id in {*totals, *broken}
    }


def habits(failures: pl.DataFrame, records: pl.DataFrame, runs: int) -> Habits:
    """`records` are the rows of answers/test_records.sql, and `runs` counts those of all variants."""
    flakes = failures.filter(role="flake").with_columns(episodes=_ONSETS.over("test_id"), shown=_SHOWN.over("test_id"))
    exceptions = {kind: exception_in(kind) for kind in flakes["kind"].drop_nulls().unique()}
    flakes = flakes.with_columns(
        exception=pl.col("kind").replace_strict(exceptions, default=None, return_dtype=pl.String)
    )
    by_kind = _strikes(flakes.filter("shown", _IS_NOISE), "kind")
    by_exception = _strikes(flakes.filter("proven"), "exception")
    repeating = (
        flakes.with_columns(is_own=pl.col("test_id").n_unique().over("kind") == 1)
        .filter(pl.col("episodes") >= 2)
        .group_by("test_id", "kind")
        .agg(_ONSETS, is_own=pl.col("is_own").first())
    )
    odd, repeaters = repeating.filter(onset=1), max(1, repeating["test_id"].n_unique())
    per_kind = flakes.group_by("kind").agg(episodes=pl.struct("test_id", "onset").n_unique())["episodes"]
    broken = failures.filter(role="breakage").drop_nulls("kind").group_by("kind").agg(_ONSETS)

    # By Good and Turing, what has happened once tells how often something happens for the first time.
    rare = flakes.filter(
        pl.col("episodes") <= 2, ~(_other_strikes(by_kind, "kind", "shown") >= thresholds.FIRST_STRIKES)
    )
    once, twice = rare.filter(episodes=1), rare.filter(~pl.col("proven").any().over("test_id"), episodes=2)
    rates = records.group_by("test_id").agg(rate=pl.col("flakes").sum() / pl.col("runs").sum().clip(1))
    attempts, variants = (_bond(spread.join(rates, on="test_id")) for spread in _spreads(flakes))

    def rate_of(some: pl.DataFrame) -> float:
        return len(some.unique(["variant", "onset"])) / max(runs, 1)

    return Habits(
        runs=runs,
        flaky_tests=flakes.filter("shown")["test_id"].n_unique(),
        flakes_per_run=len(flakes) / max(runs, 1),
        kinds=frozenset(exceptions),
        kind_strikes=by_kind,
        exception_strikes=by_exception,
        breakage_kinds=Counter(dict(broken.iter_rows())),
        odd_kinds=len(odd) / repeaters,
        odd_own_kinds=len(odd.filter("is_own")) / repeaters,
        novelty=int((per_kind == 1).sum()) / max(1, int(per_kind.sum())),
        first_failure_rate=rate_of(once),
        by_exception_rate=rate_of(once.filter(_other_strikes(by_exception, "exception", "proven") > 0)),
        second_failure_rate=rate_of(twice),
        attempts_bond=attempts,
        variants_bond=variants,
    )


def _strikes(flakes: pl.DataFrame, column: str) -> dict[str, int]:
    firsts = flakes.drop_nulls(column).group_by("test_id", column).agg(pl.col("onset").min())
    return dict(firsts.group_by(column).agg(_ONSETS).iter_rows())


def _other_strikes(strikes: dict[str, int], column: str, counted: str) -> pl.Expr:
    """The strikes that a flake's kind or exception would have without that flake."""
    all_of_them = pl.col(column).replace_strict(strikes, default=0, return_dtype=pl.Int64)
    return all_of_them - pl.col(counted).cast(pl.Int64)


def _spreads(flakes: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each flake's `failed` and `tries`, over its attempts and over its build's variants."""
    attempts = flakes.select("test_id", failed="failed_attempts", tries="attempts")
    variants = flakes.group_by("test_id", "build").agg(failed=pl.len().cast(pl.Int64), tries=pl.col("variants").max())
    return attempts, variants


def _bond(spread: pl.DataFrame) -> float:
    further = pl.col("tries") - 1
    failed, expected, tries = spread.select(
        failed=(pl.col("failed") - 1).sum(), expected=(further * pl.col("rate")).sum(), tries=further.sum()
    ).row(0)
    return max(0.0, float((failed - expected) / (tries - expected + thresholds.PRIOR_TRIES)))


def _counters(counts: pl.DataFrame, column: str) -> defaultdict[str, Counter[str | None]]:
    counters: defaultdict[str, Counter[str | None]] = defaultdict(Counter)
    for test_id, value, count in counts.select("test_id", column, "count").iter_rows():
        counters[test_id][value] = count
    return counters


def _tallies(spread: pl.DataFrame) -> defaultdict[str, Counter[Tally]]:
    tallies: defaultdict[str, Counter[Tally]] = defaultdict(Counter)
    for test_id, failed, tries, count in spread.group_by("test_id", "failed", "tries").len().iter_rows():
        tallies[test_id][Tally(failed, tries)] = count
    return tallies
