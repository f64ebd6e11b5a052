"""Make failure text fit to store: no colour codes, no credentials, and a capped length."""

import polars as pl

from ciintel_analytics.model import limits
from ciintel_analytics.model.secrets import masked
from ciintel_analytics.readers.report import RAW_MESSAGE_CHARS
from ciintel_analytics.readers.xml import ESCAPE

_COLOUR = rf"(?:\x1b|{ESCAPE}|#x1B)\[[0-9;?]*[ -/]*[@-~]|{ESCAPE}|\x00"


def storable(texts: pl.Series) -> pl.Series:
    if texts.null_count() == texts.len():
        return texts
    return masked(texts.str.slice(0, RAW_MESSAGE_CHARS).str.replace_all(_COLOUR, "")).str.slice(0, limits.MESSAGE_CHARS)
