"""A DuckDB connection that takes and returns polars frames, without importing pyarrow."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import duckdb
import polars as pl

_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
}


SQL_FOLDER = Path(__file__).with_name("sql")


@cache
def sql_text(name: str) -> str:
    return (SQL_FOLDER / f"{name}.sql").read_text("utf-8")


def literal(text: str) -> str:
    """For the few statements, such as COPY, in which DuckDB binds no parameter."""
    return "'" + text.replace("'", "''") + "'"


def first_line(error: BaseException) -> str:
    return str(error).partition("\n")[0].rstrip(".")


FAULTS = (duckdb.Error, pl.exceptions.PolarsError)
"""An error that DuckDB meets while it streams rows arrives as one of polars'."""


def is_damage(error: BaseException) -> bool:
    """Whether a fault comes from what a file holds. DuckDB has no class for that, and often gives none at all."""
    signs = ("orrupt", "Could not read enough bytes", "Failed to read file", "Invalid Error:", "Invalid unicode")
    classes = (duckdb.Error, duckdb.SerializationException, duckdb.InternalException)
    return type(error) in classes or any(sign in first_line(error) for sign in signs)


class _Stream:
    """Shows DuckDB only a frame's Arrow stream. Given the frame itself, DuckDB would import pyarrow."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.frame = frame

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.frame.__arrow_c_stream__(requested_schema)


class Database:
    def __init__(self, path: Path | None = None, read_only: bool = False) -> None:
        self.connection = duckdb.connect(str(path) if path else ":memory:", read_only, _SETTINGS)
        self._streams: dict[str, _Stream] = {}
        self.connection.execute("SET TimeZone = 'UTC'")
        with suppress(duckdb.InvalidInputException):  # in Jupyter without ipywidgets it is off, and cannot be set
            self.connection.execute("SET enable_progress_bar = false")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self.connection.close()

    def put(self, name: str, frame: pl.DataFrame) -> None:
        """Let SQL read a frame under a name."""
        if replaced := self._streams.get(name):
            replaced.frame = replaced.frame.clear()  # an open transaction would hold it to the end
        self._streams[name] = _Stream(frame)
        self.connection.register(name, self._streams[name])

    def run(self, sql: str, parameters: Mapping[str, object] | None = None) -> None:
        self.connection.execute(sql, used(sql, parameters)).complete()

    def rows(self, sql: str, parameters: Mapping[str, object] | None = None) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql, used(sql, parameters)).fetchall()

    def value(self, sql: str, parameters: Mapping[str, object] | None = None) -> Any:
        return self.rows(sql, parameters)[0][0]

    def column(self, sql: str, parameters: Mapping[str, object] | None = None) -> list[Any]:
        return self.frame(sql, parameters).to_series().to_list()

    def frame(self, sql: str, parameters: Mapping[str, object] | None = None) -> pl.DataFrame:
        return plain(pl.DataFrame(self.connection.sql(sql, params=used(sql, parameters))))

    def insert(self, table: str, frame: pl.DataFrame) -> None:
        if len(frame):
            self.put("incoming", frame)
            self.run(f"INSERT INTO {table} BY NAME FROM incoming")


def used(sql: str, parameters: Mapping[str, object] | None) -> dict[str, object] | None:
    """The parameters that a statement names. DuckDB refuses any others."""
    if not parameters:
        return None
    return {name: parameters[name] for name in re.findall(r"\$([a-z_]+)", re.sub(r"--.*", "", sql))} or None


def plain(frame: pl.DataFrame) -> pl.DataFrame:
    """The types that charts and JSON take: integers and floats for decimals, text for enums, and plain UTC."""
    casts: dict[str, pl.DataType] = {}
    for name, kind in frame.schema.items():
        if isinstance(kind, pl.Decimal):
            fits = kind.scale == 0 and frame[name].cast(pl.Int64, strict=False).null_count() == frame[name].null_count()
            casts[name] = pl.Int64() if fits else pl.Float64()
        elif isinstance(kind, pl.Categorical | pl.Enum):
            casts[name] = pl.String()
        elif isinstance(kind, pl.Datetime) and kind.time_zone not in (None, "UTC"):
            casts[name] = pl.Datetime(kind.time_unit, "UTC")
    return frame.with_columns(frame[name].cast(kind) for name, kind in casts.items()) if casts else frame
