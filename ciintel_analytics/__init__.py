"""Test history in DuckDB: a CI gate, flaky tests, regressions and golden tasks.

import ciintel_analytics as ci

history = ci.open()        # or ci.demo()
history.ingest("artifacts/")
history.flaky()
"""

from pathlib import Path
from typing import Any

from ciintel_analytics.model.errors import CiintelError
lazy from ciintel_analytics.ci.metadata import metadata
lazy from ciintel_analytics.history.core import History
lazy from ciintel_analytics.history.sample import demo
lazy from ciintel_analytics.planning.edited import select
lazy from ciintel_analytics.render.gate_report import GateReport
lazy from ciintel_analytics.render.running import Ran
lazy from ciintel_analytics.store.summary import LoadSummary

__all__ = ["CiintelError", "GateReport", "History", "LoadSummary", "Ran", "demo", "metadata", "open", "select"]


def open(db: str | Path | None = None, *, repo: str | Path = ".", spark: Any = None) -> History:
    """The history in a store, or in an export's folder or bucket: `db`, else CIINTEL_DB, else .ciintel/history.duckdb.

    `repo` is the checkout, where git, ciintel.toml and CODEOWNERS are read. With a Spark session as `spark`, or
    True, an export's big tables are reduced on the cluster. Nothing is opened or created until a method needs it.
    """
    return History(db, repo=repo, spark=spark)
