"""Planning which tests to run, and running them."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.filters import Filters
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.ci import variables
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.history.keeping import Keeping, reading_flags
from ciintel_analytics.ingest.inputs import Flags
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.phrases import listed
from ciintel_analytics.model.plans import LEFT_OUT_KEY, PLAN_KEY, Allowance, Budget, Followed, Sharding
from ciintel_analytics.model.runs import DEFAULT_SUITE, FAILED_RUNNER, content_id

if TYPE_CHECKING:
    from ciintel_analytics.analysis.side import Side
    from ciintel_analytics.analysis.sides import Sides
    from ciintel_analytics.planning.plan import Plan, Wanted
    from ciintel_analytics.render.gate_report import GateReport
    from ciintel_analytics.render.running import Ran
    from ciintel_analytics.runners.folder import Folder

Paths = Sequence[str | os.PathLike[str]] | str | Path
_MOST_RETRIES = 100


class Running(Keeping):
    """The methods of `History` that plan and run tests."""

    def plan(
        self,
        *,
        changed: Paths | None = None,
        budget: Allowance | None = None,
        shards: int | None = None,
        shard: int | None = None,
        by: Literal["file", "test"] = "file",
        base: str | None = None,
        record: bool = False,
        suite: str | None = None,
        variant: str | None = None,
    ) -> pl.DataFrame:
        """Which tests is this change likeliest to break, for their time? They come best first.

        The columns are classname, name, file, chance, expected_ms, selected, shard and reason. `changed` replaces
        the files that git gives. `budget` is a share such as "25%" or a time such as "10m". With `shard`, only that
        one's tests are given. `record` stores the plan, so that the gate expects only its tests.
        """
        from ciintel_analytics.ingest.load import Load, Rows
        from ciintel_analytics.planning.plan import COLUMNS, Wanted
        from ciintel_analytics.store.ingest import ingest

        wanted = Wanted(
            suite or "", variant, None if budget is None else Budget.of(budget), Sharding.of(shards, by, shard)
        )
        with self._place.open(checkout := self._place.checkout()) as session:
            filters.scope_of(session, Filters(suite))
            plan = self._plan(session, wanted._replace(suite=suite or _only_suite(session)), changed, base, checkout)
        if record:
            if plan.change.head is None:
                raise CiintelError("--record keeps a plan under its commit, and there is none here. Give --repo.")
            load = Load(rows=(Rows("selections", plan.as_selection()),))
            self._place.add(lambda store: ingest(store, load, checkout))
        return (plan.tests.filter(shard=shard) if shard else plan.tests).select(COLUMNS)

    def run(
        self,
        command: Sequence[str],
        *,
        budget: Allowance | None = None,
        shards: int | None = None,
        shard: int | None = None,
        by: Literal["file", "test"] = "file",
        retries: int = 0,
        reports: str | Path | None = None,
        gate: bool = False,
        gate_later: bool = False,
        runner: str | None = None,
        changed: Paths | None = None,
        base: str | None = None,
        suite: str | None = None,
        variant: str | None = None,
        metadata: Mapping[str, str] | None = None,
    ) -> "Ran":
        """Run the tests of a plan with a command such as ["pytest", "tests"], and then again those that failed.

        The answer's `exit_code` is 0 if every test ended up passing, and else 1. With `gate` it is the verdict's, and
        with `gate_later` failed tests are left for a later gate. A run error is never 0. Nothing is stored.
        """
        import tempfile

        from ciintel_analytics.planning.plan import Wanted
        from ciintel_analytics.render.running import RESULTS, Ran
        from ciintel_analytics.runners import attempts, template
        from ciintel_analytics.runners.detection import runner_of
        from ciintel_analytics.runners.runner import Job

        _check(command, shards, shard, retries, gate and gate_later)
        chosen, words = runner_of(list(map(os.fspath, command)), runner)
        checkout, by_files = self._place.checkout(), chosen is template.RUNNER
        sharding = Sharding.of(shards, "file" if by_files else by, shard)
        wanted = Wanted(
            suite or DEFAULT_SUITE, variant or "", None if budget is None else Budget.of(budget), sharding, by_files
        )
        plan = None
        if wanted.budget or sharding.shards > 1:
            with self._place.open_or_empty(checkout) as session:
                plan = self._plan(session, wanted, changed, base, checkout)
        folder = self._folder(
            reports,
            wanted,
            plan,
            chosen.name,
            base,
            metadata or {},
            words if gate_later or variables.detect() else None,
        )
        is_shared = plan is not None and (plan.left_out > 0 or sharding.shards > 1)
        own_tests = plan.tests.filter(shard=shard)["test_id"].drop_nulls() if plan and sharding.shards > 1 else None
        judge = partial(self._judge, folder, wanted, base, own_tests)
        sources = attempts.Sources(partial(_read, self._sides(folder), folder), partial(_labelled, judge))
        with tempfile.TemporaryDirectory(prefix="ciintel-") as scratch:
            share = plan.share if plan and is_shared else None
            job = Job(words, folder.path, Path(scratch), share, bool(retries or gate or gate_later))
            done = attempts.attempt(chosen, chosen.driver(job), folder, retries, is_shared, sources)

        results = (
            RESULTS.to_frame()
            if done.results is None
            else done.results.select(RESULTS.names()).sort("classname", "name")
        )
        errors = [f"{scope}: {text}" if scope and scope != FAILED_RUNNER else text for scope, text in done.errors]
        is_red, executed = results["status"].is_in(["failed", "error"]).any(), (results["status"] != "skipped").any()
        code = int(bool(errors) or (is_red and not gate_later))
        verdict = None
        if gate and (executed or not (errors or sharding.shards > 1)):
            verdict = judge()
            code = verdict.exit_code
        return Ran(
            code,
            folder.label,
            results,
            errors,
            done.retried,
            plan.left_out if plan else 0,
            done.exit_code,
            done.wall_ms,
            verdict,
        )

    def _plan(
        self, session: Session, wanted: "Wanted", changed: Paths | None, base: str | None, checkout: Checkout
    ) -> "Plan":
        from ciintel_analytics.planning.change import change_in
        from ciintel_analytics.planning.plan import make_plan

        change = change_in(checkout, [changed] if isinstance(changed, str | Path) else changed, base)
        if changed is None and checkout.repo is None and wanted.budget:
            log.warning("There is no git repository here, so the plan knows no changed file. See --changed.")
        plan = make_plan(session, wanted, change, checkout)
        if not plan.tests["test_id"].count():
            log.warning("The history knows no test of the suite %s, so every test counts as new.", wanted.suite)
        return plan

    def _folder(
        self,
        reports: str | Path | None,
        wanted: "Wanted",
        plan: "Plan | None",
        runner: str,
        base: str | None,
        own: Mapping[str, str],
        command: Sequence[str] | None,
    ) -> "Folder":
        """Where a later gate will read the folder, each `command` is a job of its own, and keeps its reports."""
        from ciintel_analytics.ci.metadata import metadata
        from ciintel_analytics.readers import plan_file
        from ciintel_analytics.runners.folder import Folder, Owner

        shards, _, shard = wanted.sharding
        pairs = {"base_branch": base or "", "suite": wanted.suite, "variant": wanted.variant or ""}
        pairs |= {"shard": str(shard), "shards": str(shards)} if shard else {}
        if plan:
            pairs[PLAN_KEY] = str(Followed(runner, shard or 1, shards, plan.plan_id))
            pairs[LEFT_OUT_KEY] = str(plan.left_out or "")
        with _quietly():  # what git does not know matters to the plan and the gate, which say so
            fields = metadata(repo=self._place.repo, skip_diffs=True, metadata={**pairs, **own})
        build = content_id(*map(fields.get, ("commit_sha", "run", "attempt")), command is None and shards)
        job = content_id(*map(fields.get, ("suite", "variant", "shard")), shard, runner, command)
        folder = Folder(reports, Owner(build[:8], job[:8]), fields)
        if plan and plan.left_out:
            (folder.path / plan_file.PLAN_FILE).write_bytes(plan_file.written(plan.as_selection()))
        return folder

    def _sides(self, folder: "Folder") -> "Sides":
        from ciintel_analytics.analysis.sides import Sides

        checkout = self._place.checkout()
        flags = Flags.given(**reading_flags(checkout.settings, [folder.of_others], None, None))
        return Sides(partial(self._place.open, checkout), checkout, flags)

    def _judge(self, folder: "Folder", wanted: "Wanted", base: str | None, own_tests: pl.Series | None) -> "GateReport":
        """The gate on history, for this job's variant and shard."""
        from ciintel_analytics.gate import on_history
        from ciintel_analytics.gate.build import Request
        from ciintel_analytics.gate.rules import Rules
        from ciintel_analytics.render.gate_report import GateReport

        sides = self._sides(folder)
        request = Request(Rules(sides.checkout.settings), sides.checkout, wanted.variant, suite=wanted.suite)
        with sides.with_history(Path(folder.label)) as (session, side):
            return GateReport(
                **vars(on_history.judge(session, replace(side, one_shard=own_tests, missing_shards=()), request, base))
            )


def _check(command: Sequence[str], shards: int | None, shard: int | None, retries: int, gates_twice: bool) -> None:
    if isinstance(command, str):
        raise CiintelError('Give the command as a list of words, such as ["pytest", "tests"]. No shell reads it.')
    if (shards or 1) > 1 and shard is None:
        raise CiintelError(f"--shards {shards} needs --shard, the one from 1 to {shards} that this job runs.")
    if not 0 <= retries <= _MOST_RETRIES:
        raise CiintelError(f"--retries cannot be {retries}. Give a number from 0 to {_MOST_RETRIES}.")
    if gates_twice:
        raise CiintelError("--gate judges now, and --gate-later leaves that to another job. Give one or the other.")


def _only_suite(session: Session) -> str:
    suites = session.database.column("SELECT DISTINCT suite FROM run_facts") or [DEFAULT_SUITE]
    if len(suites) > 1 and DEFAULT_SUITE not in suites:
        raise CiintelError(f"A plan is for one suite. Give --suite, as one of {listed(suites)}.")
    return str(suites[0]) if len(suites) == 1 else DEFAULT_SUITE


def _read(sides: "Sides", folder: "Folder") -> "Side":
    with sides.alone(Path(folder.label)) as (_, (side,)):
        return side


def _labelled(judge: "Callable[[], GateReport]") -> pl.DataFrame | None:
    with suppress(CiintelError), _quietly():
        return judge().failures
    return None


@contextmanager
def _quietly() -> Iterator[None]:
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
