"""Put the red tests of one build to the failure model, and label them."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, partial

import polars as pl

from ciintel_analytics.analysis import evidence, thresholds
from ciintel_analytics.analysis.failure_model import Failure, FailureModel, Noise, Record, Suspect
from ciintel_analytics.gate.judged import MOSTLY_REPEATED, RAN, RED
from ciintel_analytics.gate.verdict import BROKEN, FLAKY, LIKELY, NEW, QUARANTINED

_KEY = ["base_variant", "test_id"]
_ASSESSED = pl.Schema({"test_id": pl.String, "chance": pl.Float64, "excused": pl.Boolean, "reason": pl.String})
_LASTING = pl.col("broken") & (pl.col("streak") >= thresholds.LASTING_RUNS)


def noise_in(records: pl.DataFrame, series: pl.DataFrame) -> dict[str, Noise]:
    """The noisy series in which even a clean record says little. By Good and Turing, lone flakes tell how little."""
    passing = records.filter(pl.col("passes") > 0, ~pl.col("broken").fill_null(False))
    counts = passing.group_by("variant").agg(
        clean=(pl.col("flakes") == 0).sum(),
        lone=(pl.col("flakes") == 1).sum(),
        has_trials=MOSTLY_REPEATED,
    )
    rates = counts.join(series.filter("noisy"), on="variant").with_columns(
        chance=(pl.col("lone") + 0.5) / pl.col("runs").clip(1) / pl.col("clean").clip(1)
    )
    enough = rates.filter((pl.col("chance") >= thresholds.NOISY_FIRST_FAILURE) | pl.col("has_trials")).select(
        "variant", "clean", "chance"
    )
    return {variant: Noise(max(clean, 1), min(chance, 0.5)) for variant, clean, chance in enough.iter_rows()}


def labelled(tests: pl.DataFrame, records: pl.DataFrame, failures: pl.DataFrame, model: FailureModel) -> pl.DataFrame:
    """Add `label`, `evidence`, `chance`, `blocks` and `already_broken`. They are null for a test that is not red."""
    latest = failures.sort("build", pl.col("role") == "ongoing").unique(["variant", "test_id"], keep="last")
    latest = latest.select("test_id", base_variant="variant", base_kind="kind")
    tests = tests.join(latest, on=_KEY, how="left", maintain_order="left")
    same_way = pl.col("kind").eq_missing(pl.col("base_kind")) | pl.col("base_kind").is_null() | pl.col("kind").is_null()
    fails_there = pl.col("streak").is_not_null() & same_way
    is_broken = (_LASTING | (pl.col("broken") & same_way)).fill_null(False)
    is_muted, passed_there = pl.col("muted").is_not_null(), pl.col("passed_in").is_not_null()
    open_to_judge = tests.filter(RAN & ~is_broken & ~is_muted).with_columns(suspect=RED & ~passed_there)
    tests = tests.join(
        _assessed(open_to_judge, records, failures, model), on="test_id", how="left", maintain_order="left"
    )

    already_broken = is_broken | (fails_there & ~pl.col("excused").fill_null(True) & (pl.col("chance") == 0))
    label = (
        pl.when(is_muted).then(pl.lit(QUARANTINED))
        .when(already_broken).then(pl.lit(BROKEN))
        .when(~(passed_there | pl.col("excused"))).then(pl.lit(NEW))
        .when(pl.col("listed")).then(pl.lit(FLAKY))
        .otherwise(pl.lit(LIKELY))
    )  # fmt: skip
    words = (
        pl.when(is_muted).then("muted")
        .when(already_broken).then(_streak_in_words())
        .when(passed_there).then(pl.format("passed on this same commit in the run {}", "passed_in"))
        .otherwise("reason")
    )  # fmt: skip
    is_passed = pl.col("status") == "passed"
    flaked_now = ((is_passed & pl.col("flaky")) | (RED & passed_there)).fill_null(False)
    have_flaked = records.filter(pl.col("flakes") > 0)["test_id"]
    return tests.with_columns(
        label=pl.when(RED).then(label),
        evidence=pl.when(RED).then(words),
        chance=pl.when(RED & ~is_muted & ~passed_there).then(pl.when(already_broken).then(1.0).otherwise("chance")),
        broken_commit=pl.when(already_broken).then("broken_commit"),
        blocks=RED & (label == NEW),
        already_broken=already_broken & ~is_muted,
        is_new_flake=flaked_now & ~pl.col("test_id").is_in(have_flaked.implode()),
        is_fixed=(is_passed & pl.col("broken") & (pl.col("streak") >= 2)).fill_null(False),
    ).drop("excused", "reason", "base_kind")


def _streak_in_words() -> pl.Expr:
    runs = pl.when(pl.col("streak") == 1).then(pl.lit("run")).otherwise(pl.format("{} runs", "streak"))
    since = pl.format(" since {}", pl.col("broken_commit").str.head(8)).fill_null("")
    never = pl.format(
        "has never passed in {} run{}", "streak", pl.when(pl.col("streak") == 1).then(pl.lit("")).otherwise(pl.lit("s"))
    )
    return pl.when(pl.col("passes") == 0).then(never).otherwise("failed the last " + runs) + since


def _assessed(tests: pl.DataFrame, records: pl.DataFrame, failures: pl.DataFrame, model: FailureModel) -> pl.DataFrame:
    """A row for each test that is a `suspect` on some variant."""
    tests = tests.filter(pl.col("suspect").any().over("test_id"))
    ids = tests["test_id"].unique().to_list()
    pasts, known = evidence.pasts(failures, ids), _records(records.filter(pl.col("test_id").is_in(ids)))
    variants = defaultdict(list)
    red: defaultdict[str, list[Failure]] = defaultdict(list)
    for test_id, variant, is_suspect, *how in tests.select(
        "test_id", "base_variant", "suspect", "attempts", "failed_attempts", "kind"
    ).iter_rows():
        variants[test_id].append(variant)
        red[test_id] += [Failure(variant, *how)] if is_suspect else []
    flaky = cache(partial(_flaky_tests, records, failures))
    bar_for = cache(lambda attempts: model.bar_for(attempts, flaky()) if attempts > 1 else 0.0)
    rows = []
    for test_id, ran in variants.items():
        suspect = Suspect(red[test_id], ran, known.get(test_id, {}), pasts.get(test_id, evidence.NO_PAST))
        in_a_row = max((one.attempts for one in red[test_id] if one.failed_attempts == one.attempts), default=1)
        rows.append((test_id, *model.assess(suspect, bar_for(in_a_row if suspect.past.episodes else 1))))
    return pl.DataFrame(rows, _ASSESSED, orient="row")


def _flaky_tests(records: pl.DataFrame, failures: pl.DataFrame) -> list[tuple[float, evidence.Past]]:
    rates = records.group_by("test_id").agg(rate=pl.sum("flakes") / pl.sum("runs").clip(1)).filter(pl.col("rate") > 0)
    pasts = evidence.pasts(failures, rates["test_id"].to_list())
    return [(rate, pasts[test_id]) for test_id, rate in rates.iter_rows() if test_id in pasts]


def _records(records: pl.DataFrame) -> Mapping[str, Mapping[str, Record]]:
    known: defaultdict[str, dict[str, Record]] = defaultdict(dict)
    for test_id, variant, *record in (
        records.drop_nulls("runs").select("test_id", "variant", *Record.__struct_fields__).iter_rows()
    ):
        known[test_id][variant] = Record(*record)
    return known
