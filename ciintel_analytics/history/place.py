"""Where a history is, and the checkout that goes with it."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any
lazy import tempfile
lazy from dataclasses import replace

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis.question import Question
from ciintel_analytics.analysis.session import Session, empty, opened
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import Run
lazy from ciintel_analytics.store import access, writer
lazy from ciintel_analytics.store.export.merging import held_of
lazy from ciintel_analytics.store.export.survey import NoExportError
lazy from ciintel_analytics.store.export.writing import write_export
lazy from ciintel_analytics.store.summary import LoadSummary

DEFAULT_STORE = os.path.join(".ciintel", "history.duckdb")


class Place(Struct, frozen=True):
    location: str
    repo: str
    spark: Any

    @classmethod
    def given(cls, db: str | Path | None, repo: str | Path, spark: Any) -> Place:
        location = os.path.expanduser(db or os.environ.get("CIINTEL_DB") or DEFAULT_STORE)
        is_new_folder = location.endswith(("/", os.sep)) and not os.path.exists(location.rstrip(f"/{os.sep}"))
        location = location if "://" in location else os.path.abspath(location) + os.sep * is_new_folder
        return cls(location, os.path.abspath(repo), spark)

    @property
    def exists(self) -> bool:
        return "://" in self.location or os.path.exists(self.location)

    @property
    def is_export(self) -> bool:
        return "://" in self.location or self.location.endswith(os.sep) or os.path.isdir(self.location)

    @property
    def store(self) -> Path:
        if self.is_export:
            raise CiintelError(
                f"{self.location} is an export or another folder, and this needs a store. Give --db FILE. "
                "To drop an export's old runs, use `compact --before`."
            )
        return Path(self.location)

    def add(
        self, load: Callable[[Path], LoadSummary], runs: Sequence[Run] = (), progress: Progress = silent
    ) -> LoadSummary:
        """Load into the store. For an export, load into a store of what it has of these `runs`, and export that."""
        if not self.is_export:
            return load(self.store)
        with tempfile.TemporaryDirectory(prefix="ciintel-") as folder:
            store = Path(folder, "new.duckdb")
            if runs and (held := held_of(self.location, runs)):
                with access.writing(store) as database:
                    writer.write(database, held)
            summary = load(store)
            if write_export(store, self.location, progress).files:
                return replace(summary, store=self.location)
        return type(summary)(self.location, summary.runs, unchanged_runs=len(summary.runs), skipped=summary.skipped)

    def checkout(self, repo: str | Path | None = None) -> Checkout:
        """A new one for each call, since the repository and its settings change between calls."""
        return Checkout(repo or self.repo)

    def open(self, checkout: Checkout) -> AbstractContextManager[Session]:
        return opened(self.location, checkout.settings.default_branch, self.spark)

    @contextmanager
    def open_or_empty(self, checkout: Checkout) -> Iterator[Session]:
        """A project's first build has no history. One that is there and cannot be read is still an error."""
        with ExitStack() as stack:
            try:
                session = stack.enter_context(self.open(checkout))
            except access.NoStoreError, NoExportError:
                session = stack.enter_context(empty())
            yield session

    def answer(self, question: Question) -> pl.DataFrame:
        with self.open(checkout := self.checkout()) as session:
            return question.answer(session, checkout)

    def script(self, question: Question) -> str:
        with self.open(checkout := self.checkout()) as session:
            return question.script(session, checkout)
