"""A table of `run` and `path`: the files that the change which each run tested touched."""

import polars as pl

from ciintel_analytics.model.frames import CHANGED_FILE, texts
from ciintel_analytics.readers.table_cells import as_text

COLUMNS = pl.Schema({**texts("run", "suite", "variant"), **CHANGED_FILE})
HEADERS = {
    "path": "path paths filepath changedfile changedfiles changedpath file filename",
    "old_path": "oldpath previouspath",
    "added": "added additions",
    "deleted": "deleted deletions",
}
"""Beside the columns that name a run, which are spelled as in a table of results."""


def clean(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that name a path, with `COLUMNS`."""
    rows = rows.with_columns(
        as_text(rows[name]) if name in rows else pl.lit(None, pl.String).alias(name) for name in COLUMNS
    )
    if len(lacking := rows.filter(pl.col("run").is_null(), pl.col("path").is_not_null())):
        raise ValueError(f"row {lacking['row'][0]} has a path and no run")
    paths = pl.col("path", "old_path").str.replace_all(r"\\", "/").str.strip_prefix("./")
    return rows.drop_nulls("path").with_columns(paths).select(COLUMNS.names()).cast(COLUMNS, strict=False)
