"""From a caller's arguments to a verdict, or to a comparison."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.gate import sides, two_runs
from ciintel_analytics.gate.sides import Opener
from ciintel_analytics.gate.verdict import GateReport, Rules
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.inputs import Flags, Input
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.store.known import under_stored_names
from ciintel_analytics.store.scratch import Scratch

_PER_RUN = {"statuses": "status", "scores": "score", "durations_ms": "duration_ms"}


def gate_on_runs(
    baseline: Input, current: Input, flags: Flags, rules: Rules, checkout: Checkout, opener: Opener
) -> GateReport:
    with Scratch() as scratch:
        before, after = (sides.read_side(given, flags, checkout, opener, scratch) for given in (baseline, current))
        return two_runs.judge(Session(scratch, set()), before, after, rules)


def gate_on_history(
    current: Input,
    flags: Flags,
    rules: Rules,
    checkout: Checkout,
    opener: Opener,
    base: str | None,
    base_variant: str | None,
) -> GateReport:
    from ciintel_analytics.gate import on_history

    if sides.is_stored_reference(current):
        with sides.opened_for(current, opener) as session:
            side = sides.stored_side(session, str(current), flags, checkout)
            return on_history.judge(session, side, rules, checkout, base, base_variant)
    loads = sides.read_files(current, flags, checkout)
    with opener() as session, Scratch() as scratch:
        loads = [replace(load, runs=under_stored_names(session.database, load.runs, any_name=True)) for load in loads]
        stored = sides.stored_shards(session, [run for load in loads for run in load.runs])
        return on_history.judge(
            session, sides.side_of(current, loads, scratch, stored), rules, checkout, base, base_variant
        )


def comparison(runs: Sequence[Input], flags: Flags, checkout: Checkout, opener: Opener, summary: bool) -> pl.DataFrame:
    if len(runs) < 2:
        raise CiintelError("compare needs two runs or more: files, folders or stored runs.")
    frames, labels = [], {}
    with Scratch() as scratch:
        for number, given in enumerate(runs, 1):
            side = sides.read_side(given, flags, checkout, opener, scratch)
            if len(side.runs) > 1:
                choices = listed(f"{run.run_id} ({run.suite} {run.variant})" for run in side.runs)
                raise CiintelError(f"{side.label} means several runs: {choices}. Name one, or give --variant.")
            frames.append(side.results.with_columns(side=number))
            labels[number] = side.label
        scratch.put("sides", pl.concat(frames))
        answer = Session(scratch, set()).ask("compare_summary" if summary else "compare", sides=len(runs))
    if summary:
        return answer.with_columns(pl.col("side").replace_strict(labels, return_dtype=pl.String)).rename(
            {"side": "run"}
        )
    spread = (pl.col(many).list.get(n - 1).alias(f"{one}_{n}") for many, one in _PER_RUN.items() for n in labels)
    return answer.select("classname", "name", "change", *spread, pl.exclude("classname", "name", "change", *_PER_RUN))
