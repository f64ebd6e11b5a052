"""One call of `run`, from its folder to its exit code."""

import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis.side import Side
from ciintel_analytics.analysis.sides import Sides
from ciintel_analytics.ci import variables
from ciintel_analytics.ci.metadata import metadata
from ciintel_analytics.gate import on_history
from ciintel_analytics.gate.build import Request
from ciintel_analytics.gate.judged import RAN, RED
from ciintel_analytics.gate.rules import Rules
from ciintel_analytics.gate.verdict import Verdict
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.plans import LEFT_OUT_KEY, PLAN_KEY, Followed
from ciintel_analytics.model.runs import content_id
from ciintel_analytics.planning.plan import Plan, Wanted
from ciintel_analytics.readers import plan_file
from ciintel_analytics.runners.attempts import Attempts, Sources, attempt
from ciintel_analytics.runners.folder import Folder, Owner
from ciintel_analytics.runners.runner import Job, Runner


class Order(NamedTuple):
    runner: Runner
    command: Sequence[str]
    wanted: Wanted
    plan: Plan | None
    retries: int
    reports: str | Path | None
    gate: bool
    gate_later: bool
    base: str | None
    metadata: Mapping[str, str]

    @property
    def is_shard(self) -> bool:
        return self.wanted.sharding.shards > 1

    @property
    def left_out(self) -> int:
        return self.plan.left_out if self.plan else 0


class Done(NamedTuple):
    exit_code: int
    folder: str
    attempts: Attempts
    left_out: int
    verdict: Verdict | None


def carry_out(order: Order, sides: Sides) -> Done:
    folder = _folder(order, sides.checkout.path)
    sides = replace(sides, flags=replace(sides.flags, ignore=(*sides.flags.ignore, folder.of_others)))
    sources = Sources(partial(_read, sides, folder), partial(_labelled, order, sides, folder))
    share = order.plan.share if order.plan and (order.is_shard or order.left_out) else None
    with tempfile.TemporaryDirectory(prefix="ciintel-") as scratch:
        job = Job(
            order.command, folder.path, Path(scratch), share, bool(order.retries or order.gate or order.gate_later)
        )
        done = attempt(order.runner, job, folder, order.retries, sources)
    is_red, has_run = done.results.select(red=RED.any(), ran=RAN.any()).row(0)
    if order.gate and (has_run or not (done.errors or order.is_shard)):
        verdict = _judged(order, sides, folder)
        return Done(verdict.exit_code, folder.label, done, order.left_out, verdict)
    return Done(int(bool(done.errors) or (is_red and not order.gate_later)), folder.label, done, order.left_out, None)


def _folder(order: Order, repo: Path) -> Folder:
    """Where a later gate is to read the folder, each command is a job of its own, and keeps its reports."""
    (shards, _, shard), plan, in_ci = order.wanted.sharding, order.plan, variables.detect() is not None
    pairs = {"base_branch": order.base or "", "suite": order.wanted.suite, "variant": order.wanted.variant or ""}
    pairs |= {"shard": str(shard), "shards": str(shards)} if shard else {}
    if plan:
        pairs[PLAN_KEY] = str(Followed(order.runner.name, shard or 1, shards, plan.plan_id))
        pairs[LEFT_OUT_KEY] = str(plan.left_out or "")
    with _quietly():  # what git does not know matters to the plan and the gate, which say so
        fields = metadata(repo=repo, skip_diffs=True, metadata={**pairs, **order.metadata})
    adds_up = in_ci or order.gate_later
    build = content_id(*map(fields.get, ("commit_sha", "run", "attempt")), adds_up or shards)
    job = content_id(
        *map(fields.get, ("suite", "variant", "shard")),
        shard,
        os.getcwd(),
        order.command if adds_up else order.runner.name,
    )
    folder = Folder(order.reports, Owner(build[:8], job[:8], order.gate_later), fields, in_ci)
    if plan and plan.left_out:
        (folder.path / plan_file.PLAN_FILE).write_bytes(plan_file.written(plan.as_selection()))
    return folder


def _read(sides: Sides, folder: Folder) -> Side:
    with sides.alone(Path(folder.label)) as (_, (side,)):
        return side


def _judged(order: Order, sides: Sides, folder: Folder) -> Verdict:
    """By the gate on history, for this job's variant and shard."""
    wanted, plan = order.wanted, order.plan
    own = plan.tests.filter(shard=wanted.sharding.shard)["test_id"].drop_nulls() if plan and order.is_shard else None
    request = Request(Rules(sides.checkout.settings), sides.checkout, wanted.variant, suite=wanted.suite)
    with sides.with_history(Path(folder.label)) as (session, side):
        return on_history.judge(session, replace(side, one_shard=own, missing_shards=()), request, order.base)


def _labelled(order: Order, sides: Sides, folder: Folder) -> pl.DataFrame | None:
    with suppress(CiintelError), _quietly():
        return _judged(order, sides, folder).failures
    return None


@contextmanager
def _quietly() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
