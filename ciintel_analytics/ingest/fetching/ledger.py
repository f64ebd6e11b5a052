"""What has been fetched from a project, and what was decided about it: the rows of the table `downloads`."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

import polars as pl

from ciintel_analytics.model.frames import DOWNLOADS

Outcome = Literal["loaded", "no report", "expired", "damaged", "done", "named", "always"]
"""The first four are an artifact's. A build is `done`, and a workflow has been `named` as a suite. A kind of artifact
is uploaded `always` if a build that passed had one."""
_TRIES = 3


class Entry(NamedTuple):
    artifact: str
    outcome: Outcome
    workflow: str | None = None
    label: str | None = None
    suite: str | None = None
    variant: str | None = None
    build: str | None = None
    pull_request: str | None = None
    digest: str | None = None
    """A sample of its tests."""


class Ledger:
    def __init__(self, project_url: str, downloads: pl.DataFrame) -> None:
        self._project_url = project_url
        self._entries = [*map(Entry._make, downloads.filter(project_url=project_url).select(Entry._fields).iter_rows())]

    def add(self, entries: Collection[Entry]) -> pl.DataFrame:
        """Note entries, and return them as rows to store."""
        self._entries += entries
        rows = [{"project_url": self._project_url, **entry._asdict()} for entry in entries]
        return pl.DataFrame(rows, DOWNLOADS)

    def ids(self, outcomes: Iterable[Outcome] | None = None) -> set[str]:
        wanted = None if outcomes is None else set(outcomes)
        return {entry.artifact for entry in self._entries if wanted is None or entry.outcome in wanted}

    def labels(self) -> set[str]:
        return {entry.label for entry in self._entries if entry.label}

    def suites(self) -> dict[str, str]:
        """By workflow."""
        named = sorted((e.workflow or "", e.suite or "") for e in self._entries if e.outcome == "named")
        return dict(named)

    def filed(self) -> list[Entry]:
        """The pieces whose variants were ours to decide."""
        return [entry for entry in self._entries if entry.variant is not None]

    def useless(self) -> set[tuple[str | None, str | None]]:
        """The workflows and labels of artifacts that have held no report, time and again."""
        empty = Counter((e.workflow, e.label) for e in set(self._entries) if e.outcome == "no report")
        useful = {(e.workflow, e.label) for e in self._entries if e.outcome in ("loaded", "damaged")}
        return {named for named, times in empty.items() if times >= _TRIES} - useful
