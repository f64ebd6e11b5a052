"""Run the reducing queries on Spark, translated from the same SQL files. Only their small results come back."""

import os
import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from ciintel_analytics.analysis.catalog import tables_in
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.secrets import MASK, SECRET_KEY, SIGNS, holds_names, rules
from ciintel_analytics.store.database import Database, first_line, sql_text, used
from ciintel_analytics.store.export import manifests, reading
from ciintel_analytics.store.export.checksums import checksum_in
from ciintel_analytics.store.export.survey import survey
from ciintel_analytics.store.masking import KEYED_TEXT
from ciintel_analytics.store.schema import DERIVED_VIEWS, sql_types
from ciintel_analytics.store.tables import BIG, EXPORTED, SMALL, SUMMARIES

try:
    import pyarrow
    import sqlglot
    from py4j.protocol import Py4JError
    from pyspark.errors import AnalysisException, PySparkException
    from pyspark.sql import SparkSession, functions
except ImportError as missing:
    raise CiintelError(
        f"Spark needs {missing.name}, which is not installed. Install the extra (`pip install '.[spark]'` in a "
        "checkout of ciintel-analytics) and Java 17 or newer."
    ) from None


_INSIDE = re.compile(
    rf"/((?:{manifests.INDEX}/(?:keys|{'|'.join(t.name for t in SUMMARIES)})|\w+(?:/month=[^/]+)?)/[^/]+)$"
)
"""A file's path from the root of its export."""


def _session(spark: Any) -> Any:
    if spark is not True:
        return spark
    if not (shutil.which("java") or os.environ.get("JAVA_HOME") or os.environ.get("SPARK_REMOTE")):
        raise CiintelError("Spark needs Java, which was not found. Install Java 17 or newer, or set JAVA_HOME.")
    return (
        SparkSession.builder.appName("ciintel-analytics").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    )


def _masked(column: str) -> Any:
    text = clean = functions.col(column)
    for rule in rules(holds_names(column)):
        clean = functions.regexp_replace(clean, rule.pattern, f"$1{rule.replacement}$2")
    clean = functions.when(text.rlike(SIGNS), clean).otherwise(text)
    return (
        functions.when(functions.col("key").rlike(SECRET_KEY), MASK).otherwise(clean) if column == KEYED_TEXT else clean
    )


class _OnCluster:
    """An export's files as the session sees them, which may be through any file system that Hadoop knows."""

    def __init__(self, spark: Any, location: str) -> None:
        self._spark, self.name = spark, location
        self.root = location.rstrip("/") if "://" in location else str(Path(location).resolve())
        self._manifests: dict[str, bytes] = {}

    def sizes(self, folder: str = "") -> dict[str, int]:
        if folder:
            self._manifests = self._each_file([f"{self.root}/{folder}"], "content")
            return {path: len(content) for path, content in self._manifests.items()}
        return self._each_file([self.root], "length")

    def sizes_of(self, paths: Collection[str]) -> dict[str, int]:
        return self.sizes()

    def read(self, path: str) -> bytes:
        return bytes(self._manifests[path])

    def each(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return list(map(work, items))

    def spoilt(self, paths: Collection[str]) -> set[str]:
        sums = self._each_file([f"{self.root}/{path}" for path in paths], "sha2(content, 256)") if paths else {}
        return {path for path in paths if not sums.get(path, "").startswith(checksum_in(path))}

    def _each_file(self, places: list[str], value: str) -> dict[str, Any]:
        try:
            files = self._spark.read.load(places, "binaryFile", recursiveFileLookup=True)
            rows = files.selectExpr("path", value).collect()
        except AnalysisException:
            return {}
        return {found[1]: one for path, one in rows if (found := _INSIDE.search(unquote(path)))}


class Cluster:
    def __init__(self, spark: Any) -> None:
        self._spark = spark
        self._prefix = f"ciintel_{uuid.uuid4().hex[:8]}_"  # the session's own views keep their names
        self._remote: dict[str, Any] = {}
        """The tables that were made on the cluster."""
        self._brought: set[str] = set()
        self._views: list[str] = []
        self._cached: list[Any] = []

    @classmethod
    @contextmanager
    def on(cls, location: str, spark: Any, database: Database) -> Iterator[Cluster]:
        """Load an export's small tables into `database`, and leave its big ones where Spark reads them."""
        try:
            cluster = cls(_session(spark))
            try:
                cluster._attach(location, database)
                yield cluster
            finally:
                cluster._release()
        except (PySparkException, Py4JError) as error:
            raise CiintelError(f"Spark failed on {location}: {first_line(error)}. See its log.") from None

    def _attach(self, location: str, database: Database) -> None:
        folder = _OnCluster(self._spark, location)
        root, found = folder.root, survey(folder)
        if spoilt := folder.spoilt([path for table in EXPORTED for path in found.files[table]]):
            found = survey(folder, spoilt=spoilt)
        found.check()
        files, is_masked = found.files, found.is_masked

        def read(table: str) -> Any:
            """With the columns named, so that one which a file lacks is NULL."""
            types = sql_types(EXPORTED[table].exported_columns).items()
            columns = [f"`{name}` {sqlglot.exp.DataType.build(kind, 'duckdb').sql('spark')}" for name, kind in types]
            rows = self._spark.read.schema(", ".join(columns)).parquet(*(f"{root}/{path}" for path in files[table]))
            return rows if is_masked else rows.withColumns({name: _masked(name) for name in EXPORTED[table].free_text})

        reading.name_views(database, reading.exported_rows(name for name in EXPORTED if not files[name]))
        for table in filter(files.get, SMALL):
            rows = read(table)
            if table == "tests" and not found.is_self_contained:
                named = read("results").select("test_id", "classname", "name").distinct()
                rows = rows.unionByName(named.join(rows, "test_id", "left_anti"), allowMissingColumns=True)
            database.put(f"exported_{table}", pl.DataFrame(rows.toArrow()))
        reading.create_small_tables(database, files)
        for table in filter(files.get, BIG):
            self._name(f"exported_{table}", read(table), made_here=True)
        for name, file in (reading.BIG_VIEWS | {name: name for name in DERIVED_VIEWS}).items():
            self._name(name, self._query(sql_text(file), {}, database), made_here=True)
        # As in a store, they cover every run, since a question about one branch reads the others' too.
        database.run("CREATE TEMP VIEW wanted_runs AS FROM run_facts")
        for summary in SUMMARIES:
            self.reduce(summary.name, sql_text(summary.name), {}, database)
        database.run("DROP VIEW wanted_runs")

    def reduce(self, name: str, sql: str, parameters: Mapping[str, object], database: Database) -> None:
        self._cached.append(self._query(sql, parameters, database).cache())
        self._name(name, self._cached[-1], made_here=True)
        self._brought.discard(name)

    def bring(self, name: str, database: Database) -> None:
        """Copy a table from the cluster, if that is where it is."""
        if name in self._remote and name not in self._brought:
            database.put("brought", pl.DataFrame(self._remote[name].toArrow()))
            database.run(f"CREATE OR REPLACE TEMP TABLE {name} AS FROM brought")
            self._brought.add(name)

    def _query(self, sql: str, parameters: Mapping[str, object], database: Database) -> Any:
        inputs = tables_in(sql, database)
        for name in inputs:
            if name not in self._remote:
                small = pyarrow.table(database.frame(f"FROM {name}").to_arrow(compat_level=pl.CompatLevel.oldest()))
                self._name(name, self._spark.createDataFrame(small).hint("broadcast"), made_here=False)
        tree = sqlglot.parse_one(sql, read="duckdb")
        for table in tree.find_all(sqlglot.exp.Table):
            if table.name in inputs:
                table.set("alias", sqlglot.exp.TableAlias(this=sqlglot.exp.to_identifier(table.alias_or_name)))
                table.set("this", sqlglot.exp.to_identifier(self._prefix + table.name))
        return self._spark.sql(tree.sql("spark", comments=False), args=used(sql, parameters))

    def _name(self, name: str, frame: Any, made_here: bool) -> None:
        frame.createOrReplaceTempView(self._prefix + name)
        self._views.append(self._prefix + name)
        if made_here:
            self._remote[name] = frame

    def _release(self) -> None:
        for frame in self._cached:
            frame.unpersist()
        for view in set(self._views):
            self._spark.catalog.dropTempView(view)
