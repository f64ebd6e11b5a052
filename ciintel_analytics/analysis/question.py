"""A question as a value, and how it is answered. Making one reads and changes nothing."""

from collections.abc import Mapping, Sequence
from typing import Literal

import polars as pl
from msgspec import Struct, field
from msgspec.structs import replace

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.filters import Filters
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.owners import with_owner
from ciintel_analytics.model.branches import EVERY_BRANCH


class Question(Struct, frozen=True):
    name: str
    """That of its file in `answers`."""
    filters: Filters = field(default_factory=Filters)
    limit: int | None = None
    values: Mapping[str, object] = field(default_factory=dict)
    """The file's own parameters."""
    branches: Literal["every", "default", "default, else every"] = "default"
    """What it covers where no branch is named."""
    fewest_runs: int = 0
    """Under so many runs, the answer comes with a warning."""
    since_limits_evidence: bool = False
    test: str | None = None
    golden: Sequence[str] | None = None
    """For a question about golden tests: patterns, or none for those of ciintel.toml."""
    owner: str | None = None
    rows_are_tests: bool = False
    """Each row then gets its `owner`."""

    def __post_init__(self) -> None:
        filters.checked_limit(self.limit)

    def answer(self, session: Session, checkout: Checkout) -> pl.DataFrame:
        rows = session.ask(self.name, self._scope(session, checkout), **self._values(checkout))
        if self.rows_are_tests:
            rows = with_owner(rows, checkout, self.owner)
        return filters.newest(rows, self.limit) if self.name.startswith("trend") else filters.first(rows, self.limit)

    def script(self, session: Session, checkout: Checkout) -> str:
        return session.script(self.name, self._scope(session, checkout), **self._values(checkout))

    def _values(self, checkout: Checkout) -> dict[str, object]:
        return {"false_alarm_rate": checkout.settings.gate.false_alarm_rate, **self.values}

    def _scope(self, session: Session, checkout: Checkout) -> Scope:
        scope = filters.scope_of(session, self.filters)
        if self.since_limits_evidence:
            scope = replace(scope, evidence_since=scope.since)
        if self.branches == "every":
            scope = replace(scope, branch=scope.branch or EVERY_BRANCH)
        else:
            scope = filters.checked_order(session, scope, self.fewest_runs, widen=self.branches != "default")
        if self.golden is not None:
            scope = filters.with_golden(session, scope, self.golden or checkout.settings.golden)
        if self.test is not None:
            scope = filters.with_name(session, scope, self.test)
        if self.owner is not None and not self.rows_are_tests:
            owned = with_owner(session.database.frame("FROM test_facts"), checkout, self.owner)
            scope = replace(scope, test_ids=tuple(owned["test_id"]))
        return scope
