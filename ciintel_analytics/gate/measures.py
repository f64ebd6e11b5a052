"""Judge an eval's score, tokens and cost against the other side, paired by task."""

from collections.abc import Iterator, Sequence
from math import inf, isfinite
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.paired import Move
from ciintel_analytics.gate.judged import RAN, RED
from ciintel_analytics.gate.limits import IS_WHOLE, KEYS, Limit, limit_on
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.gate.verdict import Measure, MeasureChange
from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.grading import in_words
from ciintel_analytics.model.phrases import amount, count
from ciintel_analytics.model.runs import Series

VALUES = pl.Schema(texts("test_id", "measure", "grader") | {"value": pl.Float64()})
_MOVED = {"score": "The mean score fell", "tokens": "Tokens per trial rose", "cost": "The cost per trial rose"}
_MOST_GRADERS = 12
_NAMED_GRADERS = 3
_LIKELY_PERCENT = 5


class Measured(NamedTuple):
    changes: list[MeasureChange]
    findings: list[Finding]


class Compared(NamedTuple):
    """One series on both sides."""

    series: Series
    tests: pl.DataFrame
    """As the gate has marked them."""
    now: pl.DataFrame
    """Rows of `VALUES`."""
    past: pl.DataFrame
    """Those of the other side, with their `run` and `plateau`."""
    on_history: bool
    is_named: bool
    """Other series are judged too."""

    @property
    def on(self) -> str:
        return f" on {' '.join(self.series).strip()}" if self.is_named else ""


def any_in(*results: pl.DataFrame) -> bool:
    return any(rows[measure].count() for rows in results for measure in KEYS)


def values_of(results: pl.DataFrame, grades: pl.DataFrame | None, own_id: str = "test_id") -> pl.DataFrame:
    """One series' results, and its graders' scores, as `VALUES`. The grades know a test by its `own_id`."""
    ran = results.filter(RAN)
    values = [ran.unpivot(list(KEYS), index="test_id", variable_name="measure")]
    if grades is not None:
        keys = ran.select("suite", "variant", "test_id", own=own_id)
        graded = keys.join(grades.rename({"test_id": "own"}), on=["suite", "variant", "own"])
        values.append(graded.select("test_id", "grader", measure=pl.lit("score"), value="score"))
    return pl.concat([VALUES.to_frame(), *values], how="diagonal_relaxed").drop_nulls("value")


def judged(compared: Compared, rules: Rules, level: float) -> Measured:
    """`level` is the chance under which a change is beyond noise."""
    tests = compared.tests.filter(RAN & pl.col("muted").is_null()).select("test_id", "id", red=RED)
    now, past = compared.now.join(tests, on="test_id"), compared.past.join(tests.drop("red"), on="test_id")
    whole = Measured([], [])
    for measure in KEYS:
        limit = limit_on(measure, rules.settings.gate, compared.on_history, level)
        found = _of_measure(compared, limit, past.filter(measure=measure), now.filter(measure=measure), rules)
        whole.changes.extend(found.changes)
        whole.findings.extend(found.findings)
    return whole


def graded_alike(series: Series, now: str | None, before: str | None) -> Iterator[Finding]:
    if now != before:
        yield Finding(
            "doubt",
            f"This run of {series.suite} was read with {in_words(now)}, and what it is compared with was read with "
            f"{in_words(before)}.",
            "Give the gate the options that `ingest` had, or load a run of the base with the new ones.",
        )


def _of_measure(compared: Compared, limit: Limit, past: pl.DataFrame, now: pl.DataFrame, rules: Rules) -> Measured:
    own_now = now.filter(IS_WHOLE)
    had = past.filter(IS_WHOLE, pl.col("run").eq_missing(compared.past["run"].max()))["id"].n_unique()
    past, moved = limit.settled(past, own_now)
    findings = list(_unjudged(compared, limit, had, moved.tests if moved else 0, rules))
    if moved is None:
        return Measured([], findings)
    change = limit.change(compared.series, None, moved)
    graders = _by_grader(compared.series, limit, past.filter(~IS_WHOLE), now.filter(~IS_WHOLE))
    fallen = _fallen(graders, compared.on)

    def told(move: Move) -> str:
        return f"{_MOVED[limit.measure]} {_from_to(limit.change(compared.series, None, move))}{compared.on}"

    words = told(moved)
    if change["worse"]:
        details = " ".join([*fallen, f"Worst: {', '.join(moved.worst)}."])
        step = f"If the change is meant to do that, give {limit.flag} with a higher limit."
        blocking = Finding("fail", f"{words}, and {limit.in_words} is tolerated. {details}", step)
        findings.append(
            blocking if limit.blocks else Finding("warn", f"{words}. {details} {limit.flag} can block that.")
        )
    else:
        if limit.is_passed_by(moved):
            findings.append(Finding("warn", f"{words}, which is within this eval's noise."))
        findings += limit.inherited(past.filter(IS_WHOLE), own_now, moved, told)
        findings += [Finding("warn", " ".join(fallen))] if fallen else []
    return Measured([change, *graders], findings)


def _by_grader(series: Series, limit: Limit, past: pl.DataFrame, now: pl.DataFrame) -> list[MeasureChange]:
    """Of many graders, only those that fell most."""
    usual = past.group_by("grader", "id").agg(usual=pl.col("value").mean())
    falls = now.join(usual, on=["grader", "id"]).group_by("grader").agg(fall=(pl.col("value") - pl.col("usual")).mean())
    names = falls.sort(pl.col("fall").round(9), "grader")["grader"].head(_MOST_GRADERS).sort()
    each = limit._replace(level=limit.level / max(1, len(falls)))
    moves = {name: each.move(past.filter(grader=name), now.filter(grader=name)) for name in names}
    return [each.change(series, name, moved) for name, moved in moves.items() if moved]


def _fallen(graders: Sequence[MeasureChange], on: str) -> list[str]:
    fallen = sorted((one for one in graders if one["worse"]), key=lambda one: one["difference"])
    more = [f"So did {count(len(fallen) - _NAMED_GRADERS, 'more grader')}."] if len(fallen) > _NAMED_GRADERS else []
    return [f"The grader {one['grader']} fell {_from_to(one)}{on}." for one in fallen[:_NAMED_GRADERS]] + more


def _unjudged(compared: Compared, limit: Limit, had: int, paired: int, rules: Rules) -> Iterator[Finding]:
    """A limit cannot be kept by leaving the measure out. So many tasks `had` it, and so many have it on both sides."""
    what = _a(limit.measure)
    if isfinite(limit.most) and paired < thresholds.GRADED_SHARE * had:
        message = (
            f"Of {count(had, 'task')} that had {what}{compared.on}, {paired:,} still do, so that cannot be judged."
        )
        step = f"Mend the eval's report, or give {limit.flag} inf."
        yield Finding("doubt", message, step) if limit.blocks else Finding("warn", message)
    elif isfinite(limit.most) and paired < (1 - thresholds.MISSING_SHARE) * had:
        yield Finding("warn", f"{had - paired:,} of the {had:,} tasks that had {what}{compared.on} have none now.")
    elif isfinite(limit.most) and limit.is_given and not paired:
        message = f"No task has {what} on both sides{compared.on}, so {limit.flag} cannot be applied."
        is_demanded = KEYS[limit.measure] in rules.demanded
        yield Finding("doubt", message, f"Leave out {limit.flag}.") if is_demanded else Finding("warn", message)
    if limit.measure != "score" and _LIKELY_PERCENT <= limit.most < inf:
        times = f"{limit.most + 1:,g} times as much"
        yield Finding("warn", f"{limit.flag} allows {times}. For a percentage, write {limit.most:g}%.")


def _a(measure: Measure) -> str:
    return "a count of tokens" if measure == "tokens" else f"a {measure}"


def _from_to(change: MeasureChange) -> str:
    before, now = change["baseline"], change["current"]
    growth = f" ({now / before - 1:+,.0%})" if change["measure"] != "score" and before > 0 else ""
    return f"from {amount(before)} to {amount(now)}{growth}"
