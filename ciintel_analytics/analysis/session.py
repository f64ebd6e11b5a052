"""Run queries against an open history, building each step that they need once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from ciintel_analytics.analysis import catalog, order
from ciintel_analytics.model.branches import USUAL_DEFAULTS
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store import access
from ciintel_analytics.store.database import Database
from ciintel_analytics.store.export import reading as folder

if TYPE_CHECKING:
    from ciintel_analytics.analysis.spark import Cluster

DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(("suite", "variant", "branch", "since", "evidence_since", "last_order", "test_ids", "name")),
    "golden_ids": [],
    "points": 1,
    "usual_defaults": list(USUAL_DEFAULTS),
}


class Session:
    def __init__(
        self, database: Database, stored: set[str], default_branch: str | None = None, cluster: "Cluster | None" = None
    ) -> None:
        self.database = database
        self.parameters: dict[str, Any] = DEFAULTS | {"default_branch": default_branch or None}
        self.stored = stored
        """The steps that the store keeps as tables."""
        self.cluster = cluster
        self._built: set[str] = set()

    def ask(self, question: str, **parameters: object) -> pl.DataFrame:
        self.parameters |= parameters
        sql = catalog.answer(question).sql
        self.need(*catalog.tables_in(sql))
        return self.database.frame(sql, self.parameters)

    def script(self, question: str, **parameters: object) -> str:
        return catalog.script(catalog.answer(question), self.parameters | parameters, self.stored)

    def provide(self, name: str, frame: pl.DataFrame) -> None:
        """Stand a frame in for a step."""
        self.database.put("provided", frame)
        self.database.run(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM provided")
        self._built.add(name)

    def restart(self, **parameters: object) -> None:
        """Forget the steps built so far, except the order of the runs, to ask again with other parameters."""
        self._built &= {"run_order", "commit_line"}
        self.parameters |= parameters

    def focus(self, runs: pl.DataFrame) -> None:
        """Start again, with these as the wanted runs."""
        self.restart()
        self.provide("wanted_runs", runs)

    def forget(self, name: str) -> None:
        """Build one step again when it is next needed."""
        self._built.discard(name)

    def need(self, *names: str) -> None:
        for name in names:
            self._build(name)
            if self.cluster:
                self.cluster.bring(name, self.database)

    def _build(self, name: str) -> None:
        if name in self._built or name in self.stored:
            return
        if name in ("run_order", "commit_line"):
            self.place_runs()
        elif step := catalog.step(name):
            inputs = catalog.tables_in(step.sql)
            if self.cluster and step.reduces:
                for table in inputs:
                    self._build(table)
                self.cluster.reduce(name, step.sql, self.parameters, self.database)
            else:
                self.need(*inputs)
                self.database.run(f"CREATE OR REPLACE TEMP TABLE {name} AS {step.sql}", self.parameters)
            self._built.add(name)

    def place_runs(self, judged: pl.DataFrame | None = None, commits: pl.DataFrame | None = None) -> None:
        """Put the runs in order, perhaps with a run and commits that are not stored."""
        runs = self.ask("runs_to_order")
        graph = self.database.frame("SELECT commit_sha, parent_shas, epoch_us(committer_date) AS time FROM commits")
        if commits is not None:
            more = commits.select("commit_sha", "parent_shas", time=pl.col("committer_date").dt.epoch("us"))
            graph = pl.concat([more, graph])
        placed, line = order.place(runs if judged is None else pl.concat([runs, judged], how="diagonal_relaxed"), graph)
        self.provide("run_order", placed)
        self.provide("commit_line", line)


@contextmanager
def opened(location: str, default_branch: str | None, spark: Any = None) -> Iterator[Session]:
    """A session on a store or an export. With `spark`, a session or True, the big tables stay on the cluster."""
    if spark:
        from ciintel_analytics.analysis.spark import Cluster

        if Path(location).is_file():
            raise CiintelError(
                f"Spark reads an export, and {location} is a store. Run `export FOLDER`, then --db FOLDER."
            )
        with Database() as database, Cluster.on(location, spark, database) as cluster:
            yield Session(database, set(), default_branch, cluster)
    elif "://" in location:
        raise CiintelError(f"{location}: only Spark reads a URL. Add --engine spark, or copy the folder here.")
    elif Path(location).is_dir():
        with folder.reading(Path(location)) as database:
            yield Session(database, set(), default_branch)
    else:
        with access.reading(Path(location)) as database:
            yield Session(database, {"outcome_words", "run_totals"}, default_branch)
