"""Terminal-Bench's results.json for a whole run, with the run_metadata.json beside it.

The file of that name in each trial's folder only repeats it, and is no report.
"""

import re
from collections import Counter

from msgspec import Struct

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.phrases import count, natural
from ciintel_analytics.model.runs import UNFINISHED_EVAL, RunError
from ciintel_analytics.readers.report import Format, Outcome, Report
from ciintel_analytics.readers.source import Source, has_keys
from ciintel_analytics.readers.trials import Mark, add_trial, token_count

_METADATA = "run_metadata.json"


class _Trial(Struct):
    task_id: str
    trial_name: str = ""
    is_resolved: bool | None = None
    failure_mode: str | None = None
    parser_results: dict[str, str] | None = None
    total_input_tokens: int | None = None
    total_output_tokens: int | None = None
    trial_started_at: str | None = None
    trial_ended_at: str | None = None


class _Results(Struct):
    results: list[_Trial]


class _Metadata(Struct):
    dataset_name: str | None = None
    agent_name: str | None = None
    model_name: str | None = None
    start_time: str | None = None
    commit_hash: str | None = None
    task_ids: list[str] | None = None
    n_attempts: int = 1


def read(source: Source) -> list[Report]:
    trials, about = source.json(_Results).results, _metadata(source)
    started = min(filter(None, (moment(trial.trial_started_at) for trial in trials)), default=None)
    report = Report(
        moment(about.start_time) or started,
        about.dataset_name or "terminal-bench",
        " / ".join(filter(None, (about.agent_name, about.model_name))),
        None if about.commit_hash == "unknown" else about.commit_hash,
    )
    if not about.model_name:
        report.note = f"no {_METADATA} names its model, so runs of several would be one variant. See --variant"
    numbers: Counter[str] = Counter()
    for trial in sorted(trials, key=lambda trial: natural(trial.trial_name)):
        numbers[trial.task_id] += 1
        _add(report, trial, numbers[trial.task_id])
    # The file is written anew after each trial, so that of a run which was killed looks whole.
    if missing := sum(max(0, about.n_attempts - numbers[task]) for task in about.task_ids or ()):
        report.errors.append(
            RunError(UNFINISHED_EVAL, f"the run did not finish: {_METADATA} plans {count(missing, 'more trial')}")
        )
    return [report]


def _metadata(source: Source) -> _Metadata:
    try:
        return found.json(_Metadata) if (found := source.beside(_METADATA)) else _Metadata()
    except ValueError as error:
        raise ValueError(f"the {_METADATA} beside it is damaged ({error})") from None


def _add(report: Report, trial: _Trial, number: int) -> None:
    checks = (trial.parser_results or {}).items()
    marks = [Mark(name, float(result == "passed"), result == "passed") for name, result in checks]
    outcome = Outcome(
        "passed" if trial.is_resolved else "error" if trial.is_resolved is None else "failed",
        None if trial.failure_mode in ("unset", "none") else trial.failure_mode,
        number,
        tokens=token_count(trial.total_input_tokens, trial.total_output_tokens),
    )
    start, end = moment(trial.trial_started_at), moment(trial.trial_ended_at)
    add_trial(report, trial.task_id, (end - start).total_seconds() * 1000 if start and end else None, outcome, marks)


def _claims(head: str) -> bool:
    return has_keys(head, "task_id", "is_resolved") and bool(re.search(r'"results"\s*:\s*\[', head))


FORMAT = Format("Terminal-Bench results", _claims, read, standalone=True)
