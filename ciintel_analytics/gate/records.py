"""Set each result of a build beside what its base knows of that test."""

from collections.abc import Mapping
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import renames, thresholds
from ciintel_analytics.analysis.kinds import kinds_of
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.gate import change, planned
from ciintel_analytics.gate.base import Base
from ciintel_analytics.gate.completeness import COMES_AND_GOES, FAMILY, IS_PARTIAL
from ciintel_analytics.gate.judged import HAD_RUN, IS_MADE_UP, RAN, RED
from ciintel_analytics.gate.policy import Finding
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.runs import ChangedFile, Run

_KEY = ["variant", "test_id"]
_NAMES = ("classname", "name", "title", "file")
_TRIES = pl.Schema(texts(*_KEY, "passed_in") | {"failed_elsewhere": pl.Int32()})
_IS_RECENT = (pl.col("runs_since") < thresholds.RECENT_RUNS).fill_null(False)


class Recorded(NamedTuple):
    tests: pl.DataFrame
    """Each that ran or is `expected`, by the id that the base knows it by."""
    diff: change.Diff | None
    """Given where any test is missing."""
    findings: list[Finding]


def less_loaded(records: pl.DataFrame) -> pl.DataFrame:
    """Less pytest's tests for modules that did not load, where those have loaded since."""
    made_up = records.filter(IS_MADE_UP)
    if made_up.is_empty():
        return records
    running = records.filter(runs_since=0).select("variant", module=pl.col("classname") + ".").unique()
    loaded = made_up.join(running, on="variant").filter(pl.col("module").str.starts_with(pl.col("name") + "."))
    over = pl.concat([loaded.select(_KEY), made_up.filter(pl.col("runs_since") > 0).select(_KEY)])
    return records.join(over, on=_KEY, how="anti", maintain_order="left")


def with_records(
    session: Session, build: Side, base: Base, variants: Mapping[str, str], records: pl.DataFrame, checkout: Checkout
) -> Recorded:
    """`variants` gives the base's variant for each judged one."""
    judged = pl.DataFrame({"variant": list(variants), "base_variant": list(variants.values())})
    records = records.rename({"variant": "base_variant"}).join(judged, on="base_variant").drop("base_variant")
    results, diff = build.results.with_columns(own_id="test_id"), None
    unmet = records.filter(HAD_RUN | _IS_RECENT).join(results.filter(RAN), on=_KEY, how="anti")
    if len(unmet):
        diff = change.since_base(session, checkout, build.runs, base.fork_point, base.runs["commit_sha"][-1])
        results = _under_known_ids(session, base.scope, results, records, diff)

    tests = results.join(records, on=_KEY, how="full", coalesce=True).with_columns(
        *(pl.coalesce(column, f"{column}_right") for column in _NAMES),
        golden=pl.col("golden").fill_null(False) | pl.col("golden_right").fill_null(False),
        suite=pl.lit(build.runs[0].suite),
        base_variant=pl.col("variant").replace_strict(dict(variants)),
        is_new=pl.col("baseline_status").is_null() & pl.col("runs").is_null(),
        expected=(HAD_RUN | _IS_RECENT) & ~pl.col("lost").fill_null(False),
        unsure=False,
        selected=False,
        planned=False,
        left_out=0,
    )
    tests, findings = planned.under_plans(session, build, tests)
    if len(unmet):
        tests = _less_irregular(session, base.scope, _less_unselected(session, build.runs[0], tests))
    is_skipped_there = pl.col("baseline_status") == "skipped"
    kept = tests.filter(
        pl.col("status").is_not_null()
        | pl.col("expected")
        | pl.col("unsure")
        | pl.col("lost")
        | (is_skipped_there & pl.col("golden") & (build.one_shard is None))
    )
    return Recorded(kept, diff, findings)


def with_evidence(
    session: Session, tests: pl.DataFrame, scope: Scope, build: Side, checkout: Checkout
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tests with the `kind` of their message and their other runs on this commit, and the base's past failures."""
    red, commit = tests.filter(RED | pl.col("flaky")), build.runs[0].commit_sha
    past_messages = session.query("SELECT DISTINCT message FROM event_results", scope)["message"]
    kinds = kinds_of(session, pl.concat([past_messages, red["message"]]))
    # A stored run is judged by the history before it, but a later run of its own commit still settles a failure.
    ever = replace(scope, evidence_until=None) if build.is_stored else scope
    tries = _TRIES.to_frame()
    was_tried = len(red) and len(session.query("FROM witness_runs WHERE commit_sha = $commit", ever, commit=commit))
    # Results from a work tree with edits are not those of its commit.
    if commit and was_tried and (build.is_stored or not checkout.is_edited(commit)):
        tries = session.ask("tries_on_commit", replace(ever, test_ids=tuple(red["own_id"])), commit=commit)
    again = pl.col("failed_elsewhere").fill_null(0)
    tests = (
        tests.join(kinds, on="message", how="left", maintain_order="left")
        .join(tries.rename({"test_id": "own_id"}), on=["variant", "own_id"], how="left", maintain_order="left")
        .with_columns(pl.col("attempts", "failed_attempts") + again)
    )
    return tests, session.ask("past_failures", scope, kinds=kinds)


def _under_known_ids(
    session: Session, scope: Scope, results: pl.DataFrame, records: pl.DataFrame, diff: change.Diff
) -> pl.DataFrame:
    """A test that the change, or the base, has renamed keeps its record."""
    known = pl.col("test_id").is_in(records["test_id"].implode())
    if (come := results.filter(~known).unique("test_id")).is_empty():
        return results
    gone = (
        records.join(results, on="test_id", how="anti")
        .sort("runs_since", nulls_last=True)
        .unique("test_id", keep="first", maintain_order=True)
    )
    moves = [*diff, *(ChangedFile(*row) for row in session.ask("file_moves").iter_rows())]
    found = gone.select(old_test_id="test_id").join(
        renames.pairs(gone, come, moves), on="old_test_id", maintain_order="left"
    )
    formerly = session.ask("former_names", scope).select(old_test_id="test_id", new_test_id="former_id")
    found = pl.concat([found, formerly.join(gone, left_on="old_test_id", right_on="test_id", how="semi")])
    found = found.unique("new_test_id", keep="first", maintain_order=True).unique("old_test_id", keep="first")
    return results.with_columns(pl.col("test_id").replace(found["new_test_id"], found["old_test_id"]))


def _less_unselected(session: Session, run: Run, tests: pl.DataFrame) -> pl.DataFrame:
    """A recorded selection narrows what is expected of a run that mostly holds it, and not of a full run."""
    heads = (run.commit_sha or "", run.head_sha or "")
    edited = "SELECT count(name) FROM selection_facts WHERE head_sha IN $heads AND suite IS NULL"
    if not session.database.value(edited, {"heads": heads}):
        return tests
    known = tests.select("test_id", "classname", "name")
    chosen = session.query(
        "FROM selected_tests WHERE head_sha IN $heads AND NOT planned", heads=heads, known_tests=known
    )
    is_chosen = pl.col("test_id").is_in(chosen["test_id"].drop_nulls().implode())
    if not tests.filter(RAN).select(is_chosen.mean() >= 0.5).item():
        return tests
    # The change edited these tests, so it may well have renamed their subtests and parameters.
    family_ran = RAN.any().over("variant", "classname", FAMILY)
    return tests.with_columns(expected=pl.col("expected") & is_chosen & (~family_ran | pl.col("golden")), selected=True)


def _less_irregular(session: Session, scope: Scope, tests: pl.DataFrame) -> pl.DataFrame:
    """A test that comes and goes is not expected, unless it is golden. Where runs are whole, it is still `unsure`."""
    habits = session.ask("absences", scope).select(
        "test_id", base_variant="variant", irregular=COMES_AND_GOES | IS_PARTIAL, partial=IS_PARTIAL
    )
    excused = pl.col("irregular").fill_null(False) & ~pl.col("golden")
    return (
        tests.join(habits, on=["base_variant", "test_id"], how="left", maintain_order="left")
        .with_columns(expected=pl.col("expected") & ~excused, unsure=pl.col("expected") & excused & ~pl.col("partial"))
        .drop("irregular", "partial")
    )
