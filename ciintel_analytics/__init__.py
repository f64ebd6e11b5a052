"""Test history in DuckDB: a CI gate, flaky tests, regressions and golden tasks.

import ciintel_analytics as ci

history = ci.open()        # or ci.demo()
history.ingest("artifacts/")
history.flaky()
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ciintel_analytics.model.errors import CiintelError

if TYPE_CHECKING:
    from ciintel_analytics.ci.metadata import metadata
    from ciintel_analytics.history.core import History
    from ciintel_analytics.history.sample import demo
    from ciintel_analytics.planning.edited import select
    from ciintel_analytics.render.gate_report import GateReport
    from ciintel_analytics.render.running import Ran
    from ciintel_analytics.store.summary import LoadSummary

__all__ = ["CiintelError", "GateReport", "History", "LoadSummary", "Ran", "demo", "metadata", "open", "select"]

# polars, DuckDB and pygit2 are slow to import, and `--help` needs none of them.
_LATE = {
    "GateReport": "render.gate_report",
    "History": "history.core",
    "LoadSummary": "store.summary",
    "Ran": "render.running",
    "demo": "history.sample",
    "metadata": "ci.metadata",
    "select": "planning.edited",
}


def open(db: str | Path | None = None, *, repo: str | Path = ".", spark: Any = None) -> History:
    """The history in a store, or in an export's folder or bucket: `db`, else CIINTEL_DB, else .ciintel/history.duckdb.

    `repo` is the checkout, where git, ciintel.toml and CODEOWNERS are read. With a Spark session as `spark`, or
    True, an export's big tables are reduced on the cluster. Nothing is opened or created until a method needs it.
    """
    from ciintel_analytics.history.core import History

    return History(db, repo=repo, spark=spark)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LATE:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
