"""Which stored runs a name such as `latest`, a branch or a commit means."""

import re

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.analysis.side import SERIES
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.model.branches import EVERY_BRANCH
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.phrases import count, listed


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


def pooled(session: Session, among: Scope, variant: str) -> pl.DataFrame:
    """The rows of wanted_runs that `reliability` would pool for a variant. A note says which they are."""
    scope = replace(among, variant=variant, branch=None if among.branch == EVERY_BRANCH else among.branch)
    runs = session.query("FROM wanted_runs", scope)
    if runs.is_empty() and among.branch == EVERY_BRANCH:
        scope = replace(scope, branch=EVERY_BRANCH)
        runs = session.query("FROM wanted_runs", scope)
    chosen = runs.join(session.query("FROM pooled_runs", scope), on="run_key", how="semi")
    if len(runs) > 1 and len(chosen) == len(runs):
        log.warning("%s: pooled all %s.", variant, count(len(runs), "run"))
    elif len(runs) > 1:
        commit = chosen["commit_sha"][0]
        which = f"those of its newest commit, {commit[:8]}" if commit else "those with no commit"
        log.warning(
            "%s: pooled %d of %d runs, %s that were graded alike. See --since.", variant, len(chosen), len(runs), which
        )
    return chosen
