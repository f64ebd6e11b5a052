"""The columns of the frames that pass between folders. The store builds its tables from these."""

import polars as pl

from ciintel_analytics.model.status import STATUSES

STATUS = pl.Enum(STATUSES)
TIME = pl.Datetime("us", "UTC")


def texts(*names: str) -> dict[str, pl.DataType]:
    return dict.fromkeys(names, pl.String())


COMMITS = pl.Schema(
    {
        "commit_sha": pl.String(),
        "parent_shas": pl.List(pl.String),
        **texts("author_name", "author_email"),
        "author_date": TIME,
        **texts("committer_name", "committer_email"),
        "committer_date": TIME,
        "message": pl.String(),
    }
)
CHANGED_FILE = pl.Schema({**texts("path", "old_path"), "added": pl.Int32(), "deleted": pl.Int32()})
COMMIT_FILES = pl.Schema({"commit_sha": pl.String(), **CHANGED_FILE})
