"""Run a job's tests, and then again those that failed."""

import re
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
from ciintel_analytics.model.identity import identify
from ciintel_analytics.model.phrases import count
from ciintel_analytics.model.runs import FAILED_RUNNER, RunError
from ciintel_analytics.model.secrets import masked, masked_names
from ciintel_analytics.readers import formats
from ciintel_analytics.runners.folder import NO_TESTS, UNFINISHED, Folder
from ciintel_analytics.runners.process import InterruptedRunError
from ciintel_analytics.runners.runner import Driver, Ending, Named, Runner

_NAMES = ["classname", "name"]


class Sources(NamedTuple):
    read: Callable[[], Side]
    """What the folder's reports add up to."""
    labelled: Callable[[], pl.DataFrame | None]
    """The gate's `failures` for those reports. None where there is no history to judge them by."""


class Attempts(NamedTuple):
    results: pl.DataFrame | None
    """The rows of answers/side.sql, where the reports can be read."""
    errors: Sequence[RunError]
    retried: int
    """How many tests were asked for again."""
    exit_code: int
    wall_ms: int


def attempt(
    runner: Runner, driver: Driver, folder: Folder, retries: int, is_shared: bool, sources: Sources
) -> Attempts:
    """The folder's run.json says that the job is unfinished until the last attempt has ended."""
    started = time.monotonic()

    def elapsed() -> int:
        return round((time.monotonic() - started) * 1000)

    try:
        ending = driver.first()
        if ending.had_nothing:
            (folder.path / NO_TESTS).write_text('<testsuite name="no test fell to this job" tests="0"/>\n')
        side, fault = _checked(runner, ending, folder, sources, None, may_be_empty=is_shared)
        failed = _worth_retrying(side, sources) if side and retries and not fault else pl.DataFrame()
        retried = len(failed)
        for number in range(1, retries + 1):
            if side is None or fault or failed.is_empty():
                break
            spared = side.results.filter(RED).join(failed, on="test_id", how="anti")
            log.warning("Retry %d of %d: %s.", number, retries, count(len(failed), "failed test"))
            if (again := driver.again(_as_reported(failed, folder), folder.retry(number))) is None:
                log.warning("Nothing was retried: the command has no {name}, {pattern} or {files:…} that fits.")
                retried *= number > 1
                break
            ending = again
            side, fault = _checked(runner, ending, folder, sources, spared, may_be_empty=True)
            failed = side.results.filter(RED).join(spared, on="test_id", how="anti") if side else failed
    except InterruptedRunError as stop:
        folder.describe(run_error=str(stop), exit_code=stop.runner_code, wall_ms=elapsed())
        raise
    code = 0 if ending.had_nothing else ending.exit_code
    folder.describe(run_error=fault or "", exit_code=code, wall_ms=(wall_ms := elapsed()))
    errors = [*_own_errors(side), *[RunError(FAILED_RUNNER, fault or "")] * bool(fault)]
    return Attempts(side.results if side else None, errors, retried, code, wall_ms)


def _checked(
    runner: Runner, ending: Ending, folder: Folder, sources: Sources, spared: pl.DataFrame | None, may_be_empty: bool
) -> tuple[Side | None, str | None]:
    """The reports so far, and what went wrong that they do not show. `spared` tests failed before this attempt."""
    code = ending.exit_code
    ended = f"the test runner was killed by signal {-code}" if code < 0 else f"the test runner exited with {code}"
    if next(folder.reports(), None) is None:
        return None, ending.fault or f"{ended}, and wrote no report to {folder.label}"
    try:
        side = sources.read()
    except CiintelError as error:
        return None, f"{ended}, and its reports cannot be read: {error}"
    red = side.results.filter(RED)
    if ending.fault or ending.had_nothing:
        return side, ending.fault
    if code and code not in runner.failing_codes:
        return side, ended
    if (
        code
        and not _own_errors(side)
        and (red if spared is None else red.join(spared, on="test_id", how="anti")).is_empty()
    ):
        return side, unexplained(code)
    is_empty = side.results.is_empty() and not _own_errors(side)
    return side, "the test runner found no test" if is_empty and not may_be_empty else None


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
    wanted = {(classname, re.sub(r" #[0-9]+$", "", name)) for classname, name in failed.select(_NAMES).iter_rows()}
    wanted |= set(failed.select(_NAMES).iter_rows())
    classnames, names, _ = (pl.Series(column, dtype=pl.String) for column in zip(*reported, strict=True))
    stored = (identify(*test, None)[1:3] for test in zip(masked(classnames), masked_names(names), strict=True))
    return [test for test, known_as in zip(reported, stored, strict=True) if known_as in wanted]
