"""Where a history is, and the checkout that goes with it."""

import os
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import polars as pl
from msgspec import Struct

from ciintel_analytics.analysis.question import Question
from ciintel_analytics.analysis.session import Session, opened
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError

DEFAULT_STORE = os.path.join(".ciintel", "history.duckdb")


class Place(Struct, frozen=True):
    location: str
    repo: str
    spark: Any

    @classmethod
    def given(cls, db: str | Path | None, repo: str | Path, spark: Any) -> "Place":
        location = os.path.expanduser(db or os.environ.get("CIINTEL_DB") or DEFAULT_STORE)
        return cls(location if "://" in location else os.path.abspath(location), os.path.abspath(repo), spark)

    @property
    def exists(self) -> bool:
        return "://" in self.location or os.path.exists(self.location)

    @property
    def store(self) -> Path:
        if "://" in self.location or os.path.isdir(self.location):
            raise CiintelError(
                f"{self.location} is an export or another folder, and this needs a store. Give --db FILE."
            )
        return Path(self.location)

    def checkout(self, repo: str | Path | None = None) -> Checkout:
        """A new one for each call, since the repository and its settings change between calls."""
        return Checkout(repo or self.repo)

    def open(self, checkout: Checkout) -> AbstractContextManager[Session]:
        return opened(self.location, checkout.settings.default_branch, self.spark)

    def answer(self, question: Question) -> pl.DataFrame:
        with self.open(checkout := self.checkout()) as session:
            return question.answer(session, checkout)

    def script(self, question: Question) -> str:
        with self.open(checkout := self.checkout()) as session:
            return question.script(session, checkout)
