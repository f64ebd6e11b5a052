"""DeepEval's test run, as it is saved to a results folder or to .deepeval/.latest_test_run.json."""

from msgspec import Struct

from ciintel_analytics.readers.report import Format, Outcome, Report
from ciintel_analytics.readers.source import Source, has_keys
from ciintel_analytics.readers.trials import Labels, Mark, add_trial, mean_score, token_count


class _Metric(Struct):
    name: str
    success: bool | None = None
    score: float | None = None
    threshold: float | None = None
    reason: str | None = None
    error: str | None = None


class _Case(Struct, rename="camel"):
    name: str
    success: bool | None = None
    metrics_data: list[_Metric] | None = None
    run_duration: float | None = None
    token_cost: float | None = None
    input_token_count: int | None = None
    output_token_count: int | None = None
    tags: list[str] | None = None
    metadata: Labels | None = None


class _Run(Struct, rename="camel"):
    test_cases: list[_Case] = []
    conversational_test_cases: list[_Case] = []
    test_failed: int | None = None
    test_run_data: _Run | None = None


def read(source: Source) -> list[Report]:
    run = source.json(_Run)
    run = run.test_run_data or run
    report = Report(suite="deepeval")
    cases = (*run.test_cases, *run.conversational_test_cases)
    inverted = {metric.name for case in cases for metric in case.metrics_data or () if _wants_less(metric)}
    for case in cases:
        name, metrics, labels = report.distinct("", case.name), case.metrics_data or [], case.metadata or Labels()
        marks = [Mark(one.name, _score(one, inverted), one.success, one.error or one.reason) for one in metrics]
        is_error = any(metric.error for metric in metrics)
        outcome = Outcome(
            "passed" if case.success else "error" if is_error else "skipped" if case.success is None else "failed",
            score=mean_score(marks),
            tokens=token_count(case.input_token_count, case.output_token_count),
            cost=case.token_cost,
            golden=labels.is_golden,
        )
        duration_ms = case.run_duration * 1000 if case.run_duration else None
        add_trial(report, name, duration_ms, outcome, marks, [*(case.tags or ()), *labels.all_tags])
    report.check_summary(run.test_failed or 0)
    return [report]


def _wants_less(metric: _Metric) -> bool:
    """Some metrics, such as a share of toxic sentences, pass below their threshold."""
    if metric.score is None or metric.threshold is None or metric.success is None or metric.error:
        return False
    return metric.score < metric.threshold if metric.success else metric.score > metric.threshold


def _score(metric: _Metric, inverted: set[str]) -> float | None:
    return 1 - metric.score if metric.score is not None and metric.name in inverted else metric.score


def _claims(head: str) -> bool:
    signs = ("actualOutput", "metricsData", "conversationalTestCases")
    return any(has_keys(head, "testCases", sign) for sign in signs)


FORMAT = Format("DeepEval results", _claims, read, standalone=True)
