"""Values as people read them: short commits, percentages and durations."""

import re
from datetime import datetime

from ciintel_analytics.model.phrases import amount

_PERCENT = re.compile(r"_rate$|^rate_|_share$|^pass_a|^(drop|chance)$")


def duration(milliseconds: float) -> str:
    size = abs(milliseconds)
    for unit, factor, limit in (("ms", 1, 1000), ("s", 1000, 120_000), ("min", 60_000, 7_200_000)):
        if size < limit:
            return (
                f"{milliseconds / factor:.3g} {unit}" if size / factor < 100 else f"{milliseconds / factor:.0f} {unit}"
            )
    return f"{milliseconds / 3_600_000:,.1f} h"


def percent(share: float) -> str:
    """Never rounded to all or nothing, where it is neither."""
    text = f"{share:.1%}"
    return {"100.0%": "100%" if share == 1 else ">99.9%", "0.0%": "0%" if share == 0 else "<0.1%"}.get(text, text)


def is_commit(column: str) -> bool:
    return column.endswith(("_sha", "commit")) or column == "period"


def cell(column: str, value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, list):
        return ", ".join(cell(column, item) for item in value)
    if isinstance(value, dict):
        return f"{value['commit_sha'][:8]} {value['subject'] or ''}".strip() if "commit_sha" in value else str(value)
    if isinstance(value, int | float):
        if re.search(r"_ms(_\d+)?$", column):
            return duration(value)
        if _PERCENT.search(column):
            return percent(value)
        if column == "ratio":
            return f"{value:.2f}×"
        return f"{value:,}" if isinstance(value, int) else amount(value)
    text = str(value)
    return text[:8] if is_commit(column) and re.fullmatch(r"[0-9a-f]{40,64}", text) else text


def exact(column: str, value: object) -> str:
    """For users' own SQL, whose columns mean nothing to us."""
    if isinstance(value, float):
        return f"{value:.10g}"
    return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
