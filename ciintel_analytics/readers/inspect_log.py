"""Inspect's logs: one JSON file, or a zip (`.eval`) of which only the header and the samples' summaries are read."""

import math
import re
import zipfile
from collections.abc import Iterator, Sequence
from compression.zstd import ZstdError
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.model import limits
from ciintel_analytics.model.grading import score_in
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.phrases import natural
from ciintel_analytics.model.runs import UNFINISHED_EVAL, RunError, content_id
from ciintel_analytics.readers.report import Format, Outcome, Report
from ciintel_analytics.readers.source import Source, has_keys
from ciintel_analytics.readers.trials import Labels, Mark, add_trial, token_count

_QUOTING = re.compile(r"(inspect_ai/)?(includes|match|pattern|answer|choice|math)\d*")
"""Inspect's own scorers whose explanation is the model's whole reply."""
_START = "_journal/start.json"
_INDEX_OF_LOGS = re.compile(r'\{\s*"[^"]*\.(eval|json)"\s*:')


class _Score(Struct):
    value: Any = None
    answer: str | None = None
    explanation: str | None = None


class _Usage(Struct):
    total_tokens: int = 0
    total_cost: float | None = None


class _Error(Struct):
    message: str = ""


class _Sample(Struct):
    """A summary has `retries`, and its error as text. A whole sample has `error_retries`."""

    id: str | int
    epoch: int = 1
    scores: dict[str, _Score] | None = None
    metadata: Labels | None = None
    model_usage: dict[str, _Usage] | None = None
    total_time: float | None = None
    error: _Error | str | None = None
    error_retries: list[_Error] | None = None
    retries: int | None = None


class _Revision(Struct):
    commit: str | None = None


class _Scorer(Struct):
    name: str


class _Eval(Struct):
    task: str
    task_id: str | None = None
    scorers: list[_Scorer] | None = None
    model: str | None = None
    created: str | None = None
    revision: _Revision | None = None


class _Headline(Struct):
    scorer: str | None = None
    score: str | None = None


class _Results(Struct):
    headline: _Headline | None = None


class _Log(Struct):
    eval: _Eval
    status: str = "started"
    error: _Error | None = None
    results: _Results | None = None
    samples: list[_Sample] | None = None


def read(source: Source) -> list[Report]:
    log = _unzipped(source) if source.head.startswith(b"PK") else source.json(_Log)
    about, finished = log.eval, log.status == "success"
    report = Report(moment(about.created), about.task, about.model, (about.revision or _Revision()).commit)
    if not finished:
        why = f": {log.error.message}" if log.error else ""
        report.errors.append(RunError(UNFINISHED_EVAL, f"its status is {log.status}{why}"))
    elif not log.samples:
        raise ValueError("it holds no samples, so run the eval without --no-log-samples")
    # A sample that was run again is logged again, and Inspect keeps the last.
    for sample in {(sample.id, sample.epoch): sample for sample in log.samples or ()}.values():
        _add(report, sample)
    graders = list(dict.fromkeys(grade.grader for grade in report.grades))
    first = _Headline(about.scorers[0].name.rpartition("/")[2] if about.scorers else None)
    report.main_grader = _main(graders, (log.results and log.results.headline) or first)
    report.execution, report.digest = about.task_id, _digest(log, report)
    if not graders and any(not outcome.is_red for outcome in report.outcomes.values()):
        raise ValueError("no sample has a score, so give the task a scorer or run `inspect score`")
    return [report]


def _unzipped(source: Source) -> _Log:
    try:
        with source.open() as stream, zipfile.ZipFile(stream) as archive:
            members = {
                info.filename: Source(info.filename, partial(archive.open, info), info.file_size, 0)
                for info in archive.infolist()
            }
            header = members.get("header.json") or members.get(_START)
            if header is None:
                raise ValueError("the zip holds no header.json")
            journal = sorted((name for name in members if name.startswith("_journal/summaries/")), key=natural)
            summaries = [members[name] for name in (["summaries.json"] if "summaries.json" in members else journal)]
            if sum(member.size for member in (header, *summaries)) > limits.REPORT_BYTES:
                raise ValueError(f"its summaries unpack to more than {limits.REPORT_BYTES // limits.GIB} GiB")
            return replace(header.json(_Log), samples=[one for part in summaries for one in part.json(list[_Sample])])
    except (zipfile.BadZipFile, ZstdError, RuntimeError) as error:
        raise ValueError(error) from None


def _add(report: Report, sample: _Sample) -> None:
    name, labels = str(sample.id), sample.metadata or Labels()
    usage = (sample.model_usage or {}).values()
    costs = [one.total_cost for one in usage if one.total_cost is not None]
    outcome = Outcome(
        "passed" if sample.error is None else "error",
        sample.error.message if isinstance(sample.error, _Error) else sample.error,
        sample.epoch,
        tokens=token_count(*(one.total_tokens for one in usage)),
        cost=sum(costs) if costs else None,
        golden=labels.is_golden,
    )
    report.add_retries("", name, None, sample.retries or len(sample.error_retries or ()))
    marks = [mark for scorer, score in (sample.scores or {}).items() for mark in _marks(scorer, score)]
    add_trial(report, name, sample.total_time and sample.total_time * 1000, outcome, marks, labels.all_tags)


def _marks(scorer: str, score: _Score) -> Iterator[Mark]:
    """A scorer that gives a mapping counts as a grader for each key."""
    quotes = _QUOTING.fullmatch(scorer) or (score.explanation or "").casefold() == (score.answer or "").casefold()
    values = {f"{scorer}.{key}": one for key, one in score.value.items()} if isinstance(score.value, dict) else {}
    for grader, value in (values or {scorer: score.value}).items():
        said = score_in(str(value))
        passed = None if said is None else said == 1
        yield Mark(grader, _number(value) if said is None else said, passed, None if quotes else score.explanation)


def _number(value: Any) -> float | None:
    with suppress(TypeError, ValueError, OverflowError):
        if math.isfinite(number := float(value)):
            return number
    return None


def _main(graders: Sequence[str], headline: _Headline) -> str | None:
    own = [grader for grader in graders if headline.scorer in (grader, grader.partition(".")[0])]
    named = [grader for grader in own if grader == f"{headline.scorer}.{headline.score}"]
    return next(iter([*named, *own]), None) or headline.scorer or next(iter(graders), None)


def _digest(log: _Log, report: Report) -> str:
    """The same for a log and for its copy in the other format, whose samples come in another order."""
    trials = {
        row: f"{report.names[row]} {one.trial} {one.status} {one.tokens} {one.cost}"
        for row, one in report.outcomes.items()
    }
    grades = (f"{trials[grade.row]} {grade.grader} {grade.score}" for grade in report.grades)
    return content_id(
        log.eval.task_id,
        report.suite,
        report.variant,
        report.commit_sha,
        log.status,
        report.started_at,
        *sorted([*trials.values(), *grades]),
    )


def _claims(head: str) -> bool:
    if head.startswith("PK"):
        return _START in head[:100]
    is_log = has_keys(head, "eval", "created", "task", "task_id") or has_keys(head, "samples", "epoch", "model_usage")
    return (is_log or has_keys(head, "reductions", "scorer", "sample_id")) and not _INDEX_OF_LOGS.match(head)


FORMAT = Format("Inspect log", _claims, read, standalone=True, suffix=".eval")
