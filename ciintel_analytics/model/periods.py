"""The start of a period, as flags such as --since give it."""

import re
from datetime import date, datetime, timedelta

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.moments import moment

When = str | date | datetime | timedelta
"""A date, or a span such as `30d` that counts back from the newest stored run."""

_UNITS = {"h": timedelta(hours=1), "d": timedelta(days=1), "w": timedelta(weeks=1)}


def start_of(since: When | None, newest: datetime | None, flag: str = "--since") -> datetime | None:
    if since is None:
        return None
    if isinstance(since, str) and (
        span := re.fullmatch(r"(\d{1,4}) *([hdw])(?:ours?|ays?|eeks?)?", since.strip().lower())
    ):
        since = int(span[1]) * _UNITS[span[2]]
    if isinstance(since, timedelta):
        if newest is None:
            raise CiintelError(f"No stored run has a start time to count back from. Leave out {flag}.")
        return newest - since
    if found := moment(str(since)):
        return found
    raise CiintelError(f"{flag} {since} is neither a span such as 30d or 2w nor a date such as 2026-03-04.")
