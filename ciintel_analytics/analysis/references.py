"""Which stored runs a name such as `latest`, a branch or a commit means."""

import re

import polars as pl

from ciintel_analytics.analysis.side import SERIES
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.phrases import listed


def meant_by(runs: pl.DataFrame, reference: str, checkout: Checkout) -> pl.DataFrame:
    """The newest matching run of each series, from rows of wanted_runs that stand newest first."""
    if latest := re.fullmatch(r"latest(?:~(\d{1,9}))?", reference):
        meanings = [pl.int_range(pl.len()).over(SERIES) == int(latest[1] or 0)]
    else:
        run, commit = pl.col("run"), pl.col("commit_sha")
        hex_prefix = pl.lit(bool(re.fullmatch(r"[0-9a-f]{6,}", reference)))
        meanings = [
            (pl.col("run_id") == reference) | (run == reference) | run.str.starts_with(f"{reference}@"),
            (commit == reference)
            | (hex_prefix & (commit.str.starts_with(reference) | pl.col("run_id").str.starts_with(reference))),
            (pl.col("branch") == reference) & pl.col("pull_request").is_null(),
            (pl.col("branch") == reference) & ~pl.col("branch").is_in(runs.filter("mainline")["branch"].implode()),
            commit == pl.lit(checkout.resolve(reference), pl.String),
            pl.col("variant") == reference,
        ]
    for meaning in meanings:
        if len(found := runs.filter(meaning)):
            return found.unique(SERIES, keep="first", maintain_order=True)
    raise CiintelError(
        f"{reference}: no such file, folder or stored run. Name a run, a commit, a branch or `latest`. "
        f"The newest runs: {listed(runs['run'].head(6))}."
    )
