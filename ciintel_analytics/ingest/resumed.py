"""An eval that is resumed writes a second report, which holds the first one's finished trials again."""

from collections.abc import Sequence

from ciintel_analytics.ingest.intake import LoosePart
from ciintel_analytics.model.errors import log


def without_superseded(parts: Sequence[LoosePart]) -> list[LoosePart]:
    """Less each unfinished report of an execution that has a later one."""
    dated = sorted((one for one in parts if one.execution and one.facts.started_at), key=_when)
    last = {one.execution: one for one in dated}
    superseded = {one.part.code for one in dated if one.part.errors and _when(one) < _when(last[one.execution])}
    for one in (one for one in dated if one.part.code in superseded):
        log.warning("%s is left out, since %s resumed it.", one.part.source, last[one.execution].part.source)
    return [one for one in parts if one.part.code not in superseded]


def _when(loose: LoosePart) -> tuple[float, bool]:
    return loose.facts.started_at.timestamp() if loose.facts.started_at else 0, not loose.part.errors
