"""What kind of failure a message tells of."""

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.model.frames import texts

_KINDS = pl.Schema(texts("message", "headline", "kind"))
_START = pl.col("signature").str.replace(r"^(\w+\.)+([A-Z])", "$2").str.head(80)
"""Less the module of an exception. What comes later in a long line tends to vary."""


def kinds_of(session: Session, messages: pl.Series) -> pl.DataFrame:
    """The `headline` and `kind` of each `message` that says something. A kind is its telling lines' signatures."""
    distinct = messages.drop_nulls().unique().to_frame("message")
    if distinct.is_empty():
        return _KINDS.to_frame()
    lines = session.ask("message_lines", failure_messages=distinct)
    signatures = session.query("FROM signatures", headlines=lines.select(headline="line")).rename({"headline": "line"})
    said = lines.join(signatures.filter(pl.col("signature") != "").with_columns(_START), on="line")
    in_order = said.sort(~pl.col("leads"), "signature").group_by("message", "headline")
    return in_order.agg(kind=pl.col("signature").unique(maintain_order=True).str.join("\n"))
