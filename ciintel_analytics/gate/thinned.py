"""Where the base itself runs under a budget, the tests that a run left out have neither gone nor been seen to fail."""

import polars as pl
from msgspec.structs import replace

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.gate.base import Base


def heeded(session: Session, base: Base, records: pl.DataFrame) -> tuple[Base, pl.DataFrame]:
    """The base less the runs that a plan thinned, and the records with `runs_since` counting only the others."""
    if not session.database.value("SELECT count(suite) FROM selection_facts"):
        return base, records
    thinned = session.query("FROM thinned_runs")["run_key"].implode()
    is_whole = (~pl.col("run_key").is_in(thinned)) | pl.col("run_key").is_in(thinned).all().over("variant")
    if len(whole := base.runs.filter(is_whole)) == len(base.runs):
        return base, records
    since = base.runs.with_columns(is_whole=is_whole).select(
        "variant",
        runs_since=pl.int_range(pl.len(), 0, -1).over("variant"),
        whole_since=pl.col("is_whole").cum_sum(reverse=True).over("variant"),
    )
    records = records.join(since, on=["variant", "runs_since"], how="left", maintain_order="left")
    may_be_mended = (pl.col("whole_since") < pl.col("runs_since")).fill_null(False)
    records = records.with_columns(
        pl.when(~may_be_mended).then(pl.col("streak", "broken")), runs_since=pl.coalesce("whole_since", "runs_since")
    )
    return replace(base, runs=whole, scope=replace(base.scope, wanted_runs=whole)), records.drop("whole_since")
