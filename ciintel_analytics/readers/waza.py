"""waza's results.json. Go writes null for an empty list, and transcripts are skipped unread."""

from msgspec import Struct

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, bounded, status_from
from ciintel_analytics.readers.source import Source, has_keys
from ciintel_analytics.readers.trials import Mark, add_trial, mean_score, token_count

_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    "error": "error",
    "skipped": "skipped",
    "n/a": "skipped",
}


class _Grader(Struct):
    score: float | None = None
    passed: bool | None = None
    feedback: str | None = None


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None


class _Session(Struct):
    usage: _Usage | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens_total: int | None = None


class _Trial(Struct):
    status: str
    attempts: int | None = None
    duration_ms: float | None = None
    error_msg: str | None = None
    validations: dict[str, _Grader] | None = None
    session_digest: _Session | None = None
    usage: _Usage | None = None


class _Task(Struct):
    test_id: str
    status: str
    display_name: str | None = None
    golden: bool | None = None
    group: str | None = None
    runs: list[_Trial] | None = None


class _Config(Struct):
    model_id: str | None = None


class _Results(Struct):
    tasks: list[_Task] | None
    eval_name: str | None = None
    timestamp: str | None = None
    config: _Config | None = None
    baseline_outcome: _Results | None = None


def read(source: Source) -> list[Report]:
    results = source.json(_Results)
    report = _report(results)
    if results.baseline_outcome is None:
        return [report]
    control = _report(results.baseline_outcome)
    control.control, control.suite, control.variant = True, report.suite, control.variant or report.variant
    control.started_at = control.started_at or report.started_at
    return [report, control]


def _report(results: _Results) -> Report:
    variant = results.config.model_id if results.config else None
    report = Report(moment(results.timestamp), results.eval_name, variant)
    for task in results.tasks or []:
        name = report.distinct("", task.test_id or task.display_name or "")
        verdict = status_from(task.status, _STATUSES, name)
        base = Outcome(verdict, verdict=verdict, golden=bool(task.golden), title=task.display_name)
        tags = [task.group] if task.group else []
        if not task.runs:
            add_trial(report, name, None, base, tags=tags)
        for number, trial in enumerate(task.runs or [], 1):
            for _ in range(bounded(trial.attempts or 1) - 1):
                report.add("", name, None, None, base._replace(status="failed", trial=number))
            graders = (trial.validations or {}).items()
            marks = [Mark(grader, grade.score, grade.passed, grade.feedback) for grader, grade in graders]
            outcome = base._replace(
                status=status_from(trial.status, _STATUSES, name),
                trial=number,
                message=trial.error_msg,
                score=mean_score(marks),
                tokens=_tokens(trial),
            )
            add_trial(report, name, trial.duration_ms, outcome, marks, tags)
    return report


def _tokens(trial: _Trial) -> int | None:
    session = trial.session_digest or _Session()
    usage = trial.usage or session.usage or _Usage(session.tokens_in, session.tokens_out)
    return token_count(usage.input_tokens, usage.output_tokens) or token_count(session.tokens_total)


def _claims(head: str) -> bool:
    named = (has_keys(head, "eval_id") or has_keys(head, "eval_name")) and not has_keys(head, "eval", "dataset")
    return (named and (has_keys(head, "tasks") or has_keys(head, "config"))) or has_keys(head, "tasks", "test_id")


FORMAT = Format("waza results", _claims, read, standalone=True)
