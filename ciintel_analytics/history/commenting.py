"""Keep a gate's answer in a comment, also where that answer is an error."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from ciintel_analytics.model.errors import CiintelError
lazy from ciintel_analytics.ci.commenting import comment
lazy from ciintel_analytics.render.gate import as_markdown, error_as_markdown
lazy from ciintel_analytics.render.gate_report import GateReport


def commenting[**Arguments](gate: Callable[Arguments, GateReport]) -> Callable[Arguments, GateReport]:
    """Acts on the keyword `comment`. An error must replace the last verdict, or that would still say pass."""

    @wraps(gate)
    def commented(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> GateReport:
        given: dict[str, Any] = keywords
        if not given.get("comment"):
            return gate(*arguments, **keywords)
        try:
            report = gate(*arguments, **keywords)
        except Exception as error:
            cause = str(error) if isinstance(error, CiintelError) else "The gate crashed. See the job's log."
            comment(error_as_markdown(cause), given.get("suite"), given.get("variant"))
            raise
        comment(as_markdown(report), given.get("suite"), given.get("variant"))
        return report

    return commented
