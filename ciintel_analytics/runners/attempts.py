"""Run a job's tests, and then again those that failed."""

import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis import thresholds
from ciintel_analytics.analysis.side import Side
from ciintel_analytics.gate.judged import RAN, RED
from ciintel_analytics.gate.verdict import BROKEN, FLAKY, QUARANTINED
from ciintel_analytics.ingest.exit_codes import unexplained
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.frames import texts
from ciintel_analytics.model.identity import identify
from ciintel_analytics.model.patterns import LABEL
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.runs import FAILED_RUNNER, RunError
from ciintel_analytics.model.secrets import masked, masked_names
from ciintel_analytics.readers import formats
from ciintel_analytics.readers.report import unnumbered
from ciintel_analytics.runners.folder import NO_TESTS, UNFINISHED, Folder
from ciintel_analytics.runners.process import InterruptedRunError
from ciintel_analytics.runners.runner import Ending, Job, Named, Runner

_NAMES = ["classname", "name"]
_RESULTS = pl.Schema(
    texts(*_NAMES, "file", "status")
    | {"flaky": pl.Boolean(), "attempts": pl.Int64(), "duration_ms": pl.Float64(), "message": pl.String()}
)


class Sources(NamedTuple):
    read: Callable[[], Side]
    """What the folder's reports add up to."""
    labelled: Callable[[], pl.DataFrame | None]
    """The gate's `failures` for those reports. None where there is no history to judge them by."""


class Attempts(NamedTuple):
    results: pl.DataFrame
    """With the columns of `_RESULTS`."""
    errors: Sequence[RunError]
    retried: int
    """How many tests ran again."""
    exit_code: int
    wall_ms: int


class _State(NamedTuple):
    """After an attempt."""

    ending: Ending
    side: Side | None
    fault: str | None
    """What went wrong that the reports do not show."""


def attempt(runner: Runner, job: Job, folder: Folder, retries: int, sources: Sources) -> Attempts:
    """The folder's run.json says that the job is unfinished until the last attempt has ended."""
    started, driver, retried = time.monotonic(), runner.driver(job), set[str]()

    def elapsed() -> int:
        return round((time.monotonic() - started) * 1000)

    try:
        if (ending := driver.first()).had_nothing:
            (folder.path / NO_TESTS).write_text('<testsuite name="no test fell to this job" tests="0"/>\n')
        state = _checked(runner, ending, folder, sources, [])
        if state.side and not state.fault:
            state = state._replace(fault=_about_emptiness(state.side, job))
        failed = _worth_retrying(state.side, sources) if state.side and retries and not state.fault else pl.DataFrame()
        for number in range(1, retries + 1):
            if (before := state.side) is None or state.fault or failed.is_empty():
                break
            log.warning("Retry %d of %d: %s.", number, retries, count(len(failed), "failed test"))
            names = _as_reported(failed, folder)
            if not names or (again := driver.again(names, folder.retry(number))) is None:
                break
            spared = before.results.filter(RED).join(failed, on="test_id", how="anti")["test_id"].to_list()
            state = _checked(runner, again, folder, sources, spared)
            ran = _run_since(before, state.side or before, failed)
            retried.update(ran["test_id"])
            failed = ran.filter(RED, ~pl.col("test_id").is_in(spared))
    except InterruptedRunError as stop:
        folder.describe(run_error=str(stop), exit_code=stop.runner_code, wall_ms=elapsed())
        raise
    ending, side, fault = state
    code = 0 if ending.had_nothing else ending.exit_code
    folder.describe(run_error=fault or "", exit_code=code, wall_ms=(wall_ms := elapsed()))
    errors = [*_own_errors(side), *[RunError(FAILED_RUNNER, fault or "")] * bool(fault)]
    results = side.results.select(_RESULTS.names()).sort(_NAMES) if side else _RESULTS.to_frame()
    return Attempts(results, errors, len(retried), code, wall_ms)


def _checked(runner: Runner, ending: Ending, folder: Folder, sources: Sources, spared: Sequence[str]) -> _State:
    """`spared` are the ids of tests that failed before this attempt, and were no part of it."""
    code = ending.exit_code
    ended = f"the test runner was killed by signal {-code}" if code < 0 else f"the test runner exited with {code}"
    if next(folder.reports(), None) is None:
        return _State(
            ending, None, ending.fault or f"{ended}, and wrote no report to {folder.label}. {runner.advice}".strip()
        )
    try:
        side = sources.read()
    except CiintelError as error:
        return _State(ending, None, f"{ended}, and its reports cannot be read: {error}")
    if ending.fault or ending.had_nothing or not code:
        return _State(ending, side, ending.fault)
    if code not in runner.failing_codes:
        return _State(ending, side, ended)
    is_shown = _own_errors(side) or len(side.results.filter(RED, ~pl.col("test_id").is_in(spared)))
    return _State(ending, side, None if is_shown else unexplained(code))


def _about_emptiness(side: Side, job: Job) -> str | None:
    """Only one shard of several may have nothing to run."""
    if len(side.results) or _own_errors(side) or (job.share and job.share.shards > 1):
        return None
    if job.share:
        return "the test runner found none of the plan's tests. If it runs only part of the suite, give it a --suite"
    return "the test runner found no test"


def _run_since(before: Side, after: Side, asked: pl.DataFrame) -> pl.DataFrame:
    """The results that a retry added to."""
    ran = after.results.join(before.results, on=["test_id", "attempts"], how="anti")
    if len(missed := asked.join(ran, on="test_id", how="anti")):
        names = listed(missed.select(LABEL).to_series(), 3)
        log.warning("The retry did not run %s. Does the runner know it by that name, each time?", names)
    return ran


def _own_errors(side: Side | None) -> list[RunError]:
    return [error for _, error in (side.errors if side else ()) if error.message != UNFINISHED]


def _worth_retrying(side: Side, sources: Sources) -> pl.DataFrame:
    failed = side.results.filter(RED)
    if failed.is_empty():
        return failed
    labelled = sources.labelled()
    new = failed if labelled is None else failed.join(labelled.filter(label=BROKEN), on=_NAMES, how="anti")
    if len(new) < len(failed):
        log.warning("Not retried, as already broken on the base: %s.", count(len(failed) - len(new), "test"))
    executed = len(side.results.filter(RAN))
    fewest = thresholds.MASS_TESTS * (2 if labelled is None else 1)
    unforeseen = (
        len(new) if labelled is None else len(labelled.filter(~pl.col("label").is_in([BROKEN, FLAKY, QUARANTINED])))
    )
    if unforeseen >= min(thresholds.MASS_ANYWAY, max(fewest, thresholds.MASS_SHARE * executed)):
        log.warning(
            "Nothing is retried, since %s of %s failed: too many for flakes.", len(new), count(executed, "test")
        )
        return new.clear()
    return new


def _as_reported(failed: pl.DataFrame, folder: Folder) -> list[Named]:
    """The runner's own names for some stored tests, which have lost their secrets, addresses and checkout's path."""
    reported: dict[Named, None] = {}
    for source in folder.reports():
        format = formats.report_format(source)
        for report in formats.parse(source, format).reports if format else ():
            red = (row for row, outcome in report.outcomes.items() if outcome.is_red)
            reported |= dict.fromkeys(
                Named(report.classnames[row], report.names[row], report.files[row]) for row in red
            )
    if not reported:
        return [Named(*row) for row in failed.select(Named._fields).iter_rows()]
    wanted = {(classname, unnumbered(name)) for classname, name in failed.select(_NAMES).iter_rows()}
    wanted |= set(failed.select(_NAMES).iter_rows())
    classnames, names, _ = (pl.Series(column, dtype=pl.String) for column in zip(*reported, strict=True))
    stored = (identify(*test, None)[1:3] for test in zip(masked(classnames), masked_names(names), strict=True))
    return [test for test, known_as in zip(reported, stored, strict=True) if known_as in wanted]
