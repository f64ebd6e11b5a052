"""Make failure text fit to store: no colour codes, no credentials, and a capped length."""

import polars as pl

from ciintel_analytics.model import limits
from ciintel_analytics.readers.report import RAW_MESSAGE_CHARS
from ciintel_analytics.readers.xml import ESCAPE

_COLOUR = rf"(?:\x1b|{ESCAPE}|#x1B)\[[0-9;?]*[ -/]*[@-~]|{ESCAPE}|\x00"
_KEY = r"(?:passw(?:or)?d|pwd|secret|token|(?:api|access|account|private|secret)[_-]?key|credentials?)"
# Each is what stays in front of the secret, and the secret.
_SECRETS = (
    (r"://[^\s/:@]*:", r"[^\s/]+@"),
    (r"://", r"[A-Za-z0-9_-]{20,}@"),
    (r"(?i:authorization[\"']?[ :=]+[\"']?(?:basic|token|bearer) +)", r"[\w.~+/=-]+"),
    (r"(?i:\bbearer +)", r"[\w.~+/=-]{16,}"),
    (rf"(?i:{_KEY}[\"']? ?(?:=>|[:=]) ?[\"'])", r"[^\s\"']{4,}"),
    (rf"(?i:{_KEY}=|[?&](?:sig|key|x-amz-signature)=)", r"[^\s\"'&;,)=][^\s\"'&;,)]{3,}"),
    (r"(?i:(?:passw(?:or)?d|secret|[_-]token|(?:api|access)[_-]?key): )", r"[\w.~+/=-]*[0-9][\w.~+/=-]*"),
    (r"(?i:token: )", r"[\w.~+/=-]{16,}"),
    (r"-----BEGIN [A-Z ]*PRIVATE KEY-----", r"(?s:.*?)(?:-----END [A-Z ]*-----|$)"),
    (r"hooks\.slack\.com/services/", r"[\w/]+"),
    (
        r"\b",
        r"(?:gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|sk-|[sr]k_(?:live|test)_|npm_|pypi-|hf_|bk[a-z]{2}_|AIza)"
        r"[A-Za-z0-9_-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",
    ),
)
_HINT = r"(?i-u)://|bearer|authorization|passw|pwd|secret|token|key|cred|sig|gh[pousr]_|pat[_-]|xox|sk[_-]|rk_|npm_"
_HINT += r"|pypi-|hf_|bk[a-z]{2}_|AIza|AKIA|ASIA|eyJ|slack"


def storable(texts: pl.Series) -> pl.Series:
    if texts.null_count() == texts.len():
        return texts
    texts = texts.str.slice(0, RAW_MESSAGE_CHARS).str.replace_all(_COLOUR, "")
    suspects = texts.filter(texts.str.contains(_HINT)).unique()
    if suspects.len():
        masked = suspects
        for before, secret in _SECRETS:
            masked = masked.str.replace_all(f"({before})(?:{secret})", "${1}***@" if secret[-1] == "@" else "${1}***")
        texts = texts.replace(suspects, masked)
    return texts.str.slice(0, limits.MESSAGE_CHARS)
