"""The verdict that callers get: one that shows itself in a terminal and in a notebook."""

from typing import Any

from ciintel_analytics.gate.verdict import Verdict
from ciintel_analytics.render import gate
lazy from ciintel_analytics.render.pages import gate_html


class GateReport(Verdict):
    """A verdict. `exit_code` is 0 to pass, 1 for a regression, 2 for a golden failure and 3 if it cannot tell."""

    def to_dict(self) -> dict[str, Any]:
        """What --format json prints."""
        return gate.as_dict(self)

    def __repr__(self) -> str:
        return gate.human(self)

    def _repr_html_(self) -> str:
        return gate_html(self)
