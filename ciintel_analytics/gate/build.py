"""Judge the runs of one suite on one commit, all variants at once, against their base."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis import evidence, thresholds
from ciintel_analytics.analysis.failure_model import FailureModel
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import SeriesError, Side, errors_in
from ciintel_analytics.gate import change, completeness, evals_on_history, labels, records, thinned
from ciintel_analytics.gate.base import Base
from ciintel_analytics.gate.judged import by_quota, marked, with_golden
from ciintel_analytics.gate.policy import Finding, new_errors
from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.gate.verdict import BaseUsed, MeasureChange, SeriesHistory
from ciintel_analytics.gate.whole_run import whole_run
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.runs import RunError, Series


class Request(Struct, frozen=True):
    """What the caller asks of the gate on history."""

    rules: Rules
    checkout: Checkout
    variant: str | None = None
    base_variant: str | None = None
    suite: str | None = None

    def base_variants(self, build: Side) -> list[str]:
        return [run.variant if self.base_variant is None else self.base_variant for run in build.runs]


class Judged(NamedTuple):
    tests: pl.DataFrame
    history: list[SeriesHistory]
    changes: list[MeasureChange]
    new_errors: list[RunError]
    findings: list[Finding]


def judge_build(session: Session, build: Side, base: Base, request: Request, current: Side) -> Judged:
    """`current` is the whole side, which may hold other builds too."""
    settings, run = request.rules.settings, build.runs[0]
    variants = dict(zip((run.variant for run in build.runs), request.base_variants(build), strict=True))
    series = session.ask("base_summary", base.scope)
    if series.filter(pl.col("variant").is_in(variants.values()))["reference_key"].has_nulls():
        raise CiintelError(
            f"No usable history for {run.suite}: no run of the base executed a test. Ingest one that did."
        )
    past = with_golden(session.ask("test_records", base.scope), request.rules)
    whole_base, past = thinned.heeded(session, base, records.less_loaded(past))
    tests, diff, about_plans = records.with_records(session, build, whole_base, variants, past, request.checkout)
    tests = marked(tests, request.rules, len(current.runs) > 1)
    tests, failures = records.with_evidence(session, tests, base.scope, build, request.checkout)

    rate = settings.gate.false_alarm_rate * len(build.runs) / len(current.runs)
    noise = labels.noise_in(past, series.filter(pl.col("variant").is_in(variants.values())))
    habits = evidence.habits(failures, past, int(series["runs"].sum()))
    model = FailureModel(habits, noise, past["test_id"].n_unique(), len(variants), rate)
    tests = by_quota(labels.labelled(tests, past, failures, model))

    level = model.whole_run_rate / len(variants)
    tests, standings, changes, findings = evals_on_history.judged(
        session, build, base, request.rules, tests, variants, level * thresholds.SCORE_SHARE
    )
    level *= 1 - thresholds.SCORE_SHARE * any(one["limit"] is not None for one in changes)
    history: list[SeriesHistory] = []
    by_variant, flakes = tests.partition_by("variant", as_dict=True), failures.filter(role="flake")
    findings += [one for one in about_plans if one.effect != "doubt" or settings.gate.on_removed_tasks != "allow"]
    findings += completeness.broken_base(tests)
    for variant, base_variant in variants.items():
        if base_variant not in series["variant"]:
            findings.append(Finding("warn", f"The variant {variant} has no history, so any failure on it blocks."))
            continue
        summary = series.row(by_predicate=pl.col("variant") == base_variant, named=True)
        noisy, own_flakes, runs = base_variant in noise, flakes.filter(variant=base_variant), summary["runs"]
        if standing := standings.get(variant):
            own_flakes, runs = own_flakes.filter(pl.col("build") >= standing.first_build), standing.runs
        whole = whole_run(
            by_variant.get((variant,), tests.clear()), own_flakes, runs, noisy, summary["dispersion"], level
        )
        history.append({**_used(base, base_variant, summary["incident_runs"], noisy, rate, model), **whole})

    errors = _new_errors(session, build, base, series, variants)
    if not tests["selected"].any():
        findings += completeness.missing_variants(series, _present(session, build, current), _expected(request))
    if request.suite is None:
        findings += completeness.missing_suites(session, base.runs, {one.suite for one in current.runs})
    # A new run error blocks anyway, and is the likely reason for whatever is missing.
    if settings.gate.on_removed_tasks != "allow" and diff is not None and not errors:
        older, newest = _recent_commits(whole_base)
        base_diff = change.between(session, request.checkout, older, newest)
        findings += completeness.missing_tests(
            tests, completeness.Explanations(diff, base_diff, request.checkout, run.commit_sha)
        )
    return Judged(tests, history, changes, errors, findings)


def _expected(request: Request) -> Sequence[str] | None:
    if request.variant is not None or request.base_variant is not None:
        return ()
    return request.rules.settings.gate.variants


def _present(session: Session, build: Side, current: Side) -> set[str]:
    """The variants that are not missing: those judged, and the others of a stored build of which one run was named."""
    run = build.runs[0]
    present = {one.variant for one in current.runs if one.suite == run.suite}
    if build.is_stored:
        same = "suite = $suite AND commit_sha IS NOT DISTINCT FROM $commit AND (run = $run OR $commit IS NOT NULL)"
        where = {"suite": run.suite, "commit": run.commit_sha, "run": run.run}
        present.update(session.database.column(f"SELECT variant FROM run_facts WHERE {same}", where))
    return present


def _recent_commits(base: Base) -> tuple[str | None, str | None]:
    """The oldest commit among each variant's last few runs, and the newest of all."""
    recent = base.runs.filter(pl.int_range(pl.len(), 0, -1).over("variant") <= 2 * thresholds.RECENT_RUNS)
    running = recent.filter(
        pl.col("variant").is_in(base.runs["variant"].tail(base.runs["variant"].n_unique()).implode())
    )
    return running["commit_sha"][0], running["commit_sha"][-1]


def _new_errors(
    session: Session, build: Side, base: Base, series: pl.DataFrame, variants: dict[str, str]
) -> list[RunError]:
    if not build.errors:
        return []
    newest = pl.col("run_order") == pl.col("run_order").max().over("variant")
    standing = base.runs.filter(newest | pl.col("run_key").is_in(series["reference_key"].implode()))
    own = [SeriesError(Series(one.suite, variants[one.variant]), error) for one, error in build.errors]
    return new_errors(own, errors_in(session, Scope(wanted_runs=standing)))


def _used(base: Base, variant: str, incident_runs: int, noisy: bool, rate: float, model: FailureModel) -> BaseUsed:
    runs = base.runs.filter(variant=variant)
    first, last = runs.row(0, named=True), runs.row(-1, named=True)
    return BaseUsed(
        suite=last["suite"],
        variant=variant,
        base=base.branch or last["branch"],
        fork_point=base.fork_point,
        runs=len(runs),
        incident_runs=incident_runs,
        first_run=first["run"],
        last_run=last["run"],
        first_commit=first["commit_sha"],
        last_commit=last["commit_sha"],
        ordered_by="time" if (runs["ordered_by"] == "time").any() and len(runs) > 1 else "ancestry",
        noisy=noisy,
        false_alarm_rate=rate,
        rate_is_promised=model.unexcused_rate <= rate and (noisy or len(runs) * rate >= 0.5),
        first_failure_rate=round(model.unexcused_rate, 9),
    )
