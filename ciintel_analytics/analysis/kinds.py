"""What kind of failure a message tells of."""

import polars as pl

from ciintel_analytics.analysis.session import Session
from ciintel_analytics.model.frames import texts

_KINDS = pl.Schema(texts("message", "headline", "kind"))


def kinds_of(session: Session, messages: pl.Series) -> pl.DataFrame:
    """The rows of answers/message_kinds.sql."""
    distinct = messages.drop_nulls().unique().to_frame("message")
    return session.ask("message_kinds", failure_messages=distinct) if len(distinct) else _KINDS.to_frame()
