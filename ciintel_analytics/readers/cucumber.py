"""Cucumber's JSON formatter, which behave, godog and Karate write too."""

from collections.abc import Iterator

from msgspec import Struct

from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunError
from ciintel_analytics.model.status import Status
from ciintel_analytics.readers.report import Format, Outcome, Report, failure_text, status_from
from ciintel_analytics.readers.source import Source, lists_keys

_STATUSES: dict[str, Status] = {
    "passed": "passed",
    "failed": "failed",
    **dict.fromkeys(("ambiguous", "error", "hook_error", "cleanup_error"), "error"),
    **dict.fromkeys(("skipped", "pending", "undefined", "untested", "unused", "pending_warn"), "skipped"),
}


class _Result(Struct):
    status: str
    duration: float | None = None
    error_message: str | list[str] | None = None

    @property
    def message(self) -> str | None:
        return "\n".join(self.error_message) if isinstance(self.error_message, list) else self.error_message


class _Step(Struct):
    """A step or a hook."""

    name: str | None = None
    result: _Result | None = None
    before: list[_Step] | None = None
    after: list[_Step] | None = None


class _Scenario(_Step):
    type: str = "scenario"
    line: int | None = None
    status: str | None = None
    start_timestamp: str | None = None
    steps: list[_Step] | None = None


class _Feature(Struct):
    name: str | None = None
    uri: str | None = None
    location: str | None = None
    """behave's word for the file and line. It alone counts in seconds, and not in nanoseconds."""
    status: str | None = None
    elements: list[_Scenario] | None = None


def read(source: Source) -> list[Report]:
    features = source.json(list[_Feature])
    starts = (moment(one.start_timestamp) for feature in features for one in (feature.elements or [])[:2])
    report = Report(min(filter(None, starts), default=None))
    for feature in features:
        _add_feature(report, feature)
    return [report]


def _add_feature(report: Report, feature: _Feature) -> None:
    file = (feature.uri or (feature.location or "").rpartition(":")[0]).removeprefix("classpath:") or None
    classname, per_ms = feature.name or "", 1e-3 if feature.location else 1e6
    background: list[_Step] = []
    failed_as: dict[object, str] = {}
    is_explained = False
    for scenario in feature.elements or ():
        if scenario.type == "background":
            background = [step for step in _steps(scenario) if step.result]
            continue
        steps, background = [*background, *_steps(scenario)], []
        if scenario.type == "scenario_outline" and not any(step.result for step in steps):
            continue
        # With --retry, Ruby writes a failed scenario again.
        place = (scenario.name, scenario.line, *(step.name for step in scenario.steps or ()))
        name = failed_as.pop(place, None) or report.distinct(classname, scenario.name or "", file)
        outcome = _outcome(name, scenario, steps)
        is_explained |= outcome.is_red
        if outcome.is_red and scenario.line:
            failed_as[place] = name
        times = [step.result.duration for step in steps if step.result and step.result.duration is not None]
        report.add(classname, name, file, sum(times) / per_ms if times else None, outcome)
        stop = next((step for step in steps if step.result and step.result.status != "passed"), None)
        if stop and stop.result and stop.result.status == "undefined":
            report.errors.append(RunError(f"{classname}: {name}", f"no step definition matches {stop.name!r}"))
            is_explained = True
    if feature.status and not is_explained and Outcome(status_from(feature.status, _STATUSES, classname)).is_red:
        report.errors.append(
            RunError(classname, f"the feature has the status {feature.status}, and no scenario failed")
        )


def _steps(step: _Step) -> Iterator[_Step]:
    inner = [*(step.before or ()), *(step.steps or () if isinstance(step, _Scenario) else ()), *(step.after or ())]
    if not isinstance(step, _Scenario):
        yield step
    for one in inner:
        yield from _steps(one)


def _outcome(name: str, scenario: _Scenario, steps: list[_Step]) -> Outcome:
    results = [step.result or _Result("skipped") for step in steps]
    results += [_Result(scenario.status)] if scenario.status else []
    outcomes = [Outcome(status_from(result.status, _STATUSES, name), result.message) for result in results]
    if red := next((outcome for outcome in outcomes if outcome.is_red), None):
        return Outcome(red.status, failure_text(red.message))
    return Outcome("passed" if outcomes and all(one.status == "passed" for one in outcomes) else "skipped")


FORMAT = Format("Cucumber JSON", lambda head: lists_keys(head, "elements", "keyword"), read)
