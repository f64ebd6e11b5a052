"""Run the SQL files against an open history, building each step that they need once."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import asdict

from ciintel_analytics.analysis import catalog, order, renames
from ciintel_analytics.analysis.scope import Scope, Unstored
from ciintel_analytics.model.branches import USUAL_DEFAULTS
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.identity import BROWSER
from ciintel_analytics.model.plans import LEFT_OUT_KEY, PLAN_KEY
from ciintel_analytics.model.runs import MERGED_UNNAMED, ChangedFile
from ciintel_analytics.model.secrets import MASK
from ciintel_analytics.store import access, schema
from ciintel_analytics.store.database import Database, used
from ciintel_analytics.store.tables import SUMMARIES
lazy from ciintel_analytics.analysis.spark import Cluster
lazy from ciintel_analytics.store.export.reading import reading

Parameters = Mapping[str, Any]
_ORDERED = ("run_order", "commit_line")
_RENAMES = "test_renames"
IN_PYTHON = (*_ORDERED, _RENAMES)
"""The steps that are not SQL."""
_EVERYTHING = Scope()
_SUMMARIES = frozenset(table.name for table in SUMMARIES)


class _Built(NamedTuple):
    key: frozenset[Hashable]
    parameters: Parameters
    """Held so that no frame in the key is freed, and its id used again."""


class Session:
    """It remembers nothing of one question for the next, except steps, which it keys by the parameters they use.

    A parameter whose value is a frame stands in for the table of that name.
    """

    def __init__(
        self,
        database: Database,
        stored: frozenset[str] = frozenset(),
        default_branch: str | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.database = database
        self.cluster = cluster
        self._stored = stored
        """The steps that the database has as tables."""
        self._constants = {"default_branch": default_branch or None, "usual_defaults": USUAL_DEFAULTS}
        self._constants["merged_key"], self._constants["merged_value"] = MERGED_UNNAMED
        self._constants |= {"plan_key": PLAN_KEY, "left_out_key": LEFT_OUT_KEY}
        self._built: dict[str, _Built] = {}

    def ask(self, question: str, scope: Scope = _EVERYTHING, **values: object) -> pl.DataFrame:
        """The rows of a file in `answers`."""
        return self.query(catalog.answer(question).sql, scope, **values)

    def query(self, sql: str, scope: Scope = _EVERYTHING, **values: object) -> pl.DataFrame:
        """The rows of a SELECT that may read steps."""
        parameters = self._parameters(scope, values)
        self._need(catalog.tables_in(sql, self.database), parameters)
        return self.database.frame(sql, parameters)

    def script(self, question: str, scope: Scope, **values: object) -> str:
        return catalog.script(catalog.answer(question), self._parameters(scope, values), self._stored, self.database)

    def build(self, step: str) -> None:
        """Make a step that needs no scope a table of the database."""
        self._need([step], self._parameters(_EVERYTHING, {}))

    def _parameters(self, scope: Scope, values: Parameters) -> Parameters:
        return {**self._constants, **asdict(scope), **values}

    def _need(self, names: list[str], parameters: Parameters) -> None:
        for name in names:
            self._build(name, parameters)
            if self.cluster:
                self.cluster.bring(name, self.database)

    def _build(self, name: str, parameters: Parameters) -> None:
        key = self._key(name, parameters, {})
        if name in self._stored or (name in self._built and self._built[name].key == key):
            return
        if isinstance(frame := parameters.get(name), pl.DataFrame):
            self._provide(name, frame)
        elif name in _ORDERED:
            for table, rows in zip(_ORDERED, self._place_runs(parameters["unstored"]), strict=True):
                self._provide(table, rows)
                self._built[table] = _Built(key, parameters)
        elif name == _RENAMES:
            self._provide(name, self._renames())
        elif step := catalog.step(name):
            inputs = catalog.tables_in(step.sql, self.database)
            if self.cluster and step.reduces:
                for table in inputs:
                    self._build(table, parameters)
                self.cluster.reduce(name, step.sql, parameters, self.database)
            else:
                self._need(inputs, parameters)
                self.database.run(f"CREATE OR REPLACE TEMP TABLE {name} AS {step.sql}", parameters)
        self._built[name] = _Built(key, parameters)

    def _key(self, name: str, parameters: Parameters, known: dict[str, frozenset[Hashable]]) -> frozenset[Hashable]:
        """The parameters that a table depends on, itself or through its inputs, with their values."""
        if name not in known:
            known[name] = frozenset()
            if isinstance(frame := parameters.get(name), pl.DataFrame):
                known[name] = frozenset([(name, id(frame))])
            elif name in _ORDERED:
                known[name] = frozenset([("unstored", parameters["unstored"])])
            elif name not in self._stored and (step := catalog.step(name)):
                inputs = (self._key(table, parameters, known) for table in catalog.tables_in(step.sql, self.database))
                known[name] = frozenset((used(step.sql, parameters) or {}).items()).union(*inputs)
        return known[name]

    def _provide(self, name: str, frame: pl.DataFrame) -> None:
        if name in IN_PYTHON or catalog.step(name):
            self.database.put("provided", frame)
            self.database.run(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM provided")
        else:
            self.database.put(name, frame)

    def _renames(self) -> pl.DataFrame:
        moves = [ChangedFile(*row) for row in self.ask("file_moves").iter_rows()]
        patterns = {"browser": BROWSER, "script": renames.SCRIPT, "mask": MASK}
        if not moves and not self.ask("respellings", _EVERYTHING, **patterns).item():
            return renames.PAIRS.to_frame()
        tests = self.database.frame("FROM test_facts")
        return renames.pairs(tests, tests, moves)

    def _place_runs(self, unstored: Unstored | None) -> order.Placed:
        runs = self.ask("runs_to_order")
        graph = self.database.frame("SELECT commit_sha, parent_shas, epoch_us(committer_date) AS time FROM commits")
        if unstored and unstored.commits is not None:
            more = unstored.commits.select("commit_sha", "parent_shas", time=pl.col("committer_date").dt.epoch("us"))
            graph = pl.concat([more, graph])
        return order.place(pl.concat([runs, unstored.run], how="diagonal_relaxed") if unstored else runs, graph)


@contextmanager
def opened(location: str, default_branch: str | None, spark: Any = None) -> Iterator[Session]:
    """A session on a store or an export. With `spark`, a session or True, the big tables stay on the cluster."""
    if spark:
        if Path(location).is_file():
            raise CiintelError(
                f"Spark reads an export, and {location} is a store. Run `export FOLDER`, then --db FOLDER."
            )
        with Database() as database, Cluster.on(location, spark, database) as cluster:
            yield Session(database, _SUMMARIES, default_branch, cluster)
        return
    opening = reading(location) if "://" in location or Path(location).is_dir() else access.reading(Path(location))
    with opening as database:
        yield Session(database, _SUMMARIES, default_branch)


@contextmanager
def empty() -> Iterator[Session]:
    """A session on a history that has no run."""
    with Database() as database:
        schema.create_tables(database)
        yield Session(database, _SUMMARIES)
