"""Everything that the scheduled report shows, asked in one session."""

from datetime import datetime, timedelta

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.owners import with_owner
from ciintel_analytics.model.periods import When, start_of

_TEST = ["suite", "variant", "test_id"]


class Digest(Struct, frozen=True):
    start: datetime | None
    """None where the runs have no times, so that the period is the whole history."""
    end: datetime | None
    repository_url: str | None
    frames: dict[str, pl.DataFrame]


def gather(session: Session, wanted: filters.Filters, since: When, checkout: Checkout) -> Digest:
    whole = filters.checked_order(session, filters.scope_of(session, wanted), widen=True)
    whole = filters.with_golden(session, whole, checkout.settings.golden)
    end, url = session.query("SELECT max(started_at), mode(repository_url) FROM wanted_runs", whole).row(0)
    start = start_of(since, end) if end else None
    period = replace(whole, since=start)

    frames = {
        "flaky": session.ask("flaky", whole),
        "golden": session.ask("golden", whole, false_alarm_rate=checkout.settings.gate.false_alarm_rate),
        "broken": session.ask("regressions", whole, all=False),
        "trend": session.ask("trend", whole, by="points", points=150),
        "flaky_trend": session.ask("trend", whole, by="points", points=20),
        "grid": session.ask("grid", whole, runs=50, tests=20, golden=False),
        "period": session.ask("period", period, before=start - max(end - start, timedelta(0)) if start else None),
        "regressions": session.ask("regressions_by_commit", period, all=True),
        "slowdowns": session.ask("slowdowns", period, min_ratio=1.3),
        "incidents": session.ask("incidents", period),
    }

    # The state before the period: as many runs back in git order as started in it, since clocks can be wrong.
    orders = session.query("SELECT run_order FROM wanted_runs ORDER BY ALL DESC", whole)["run_order"]
    recent = int(frames["period"]["runs"].sum())
    was_flaky = frames["flaky"].clear()
    if recent < len(orders):
        was_flaky = session.ask("flaky", replace(whole, last_order=orders[recent]))
    frames["newly_flaky"] = frames["flaky"].join(was_flaky, on=_TEST, how="anti", maintain_order="left")
    frames["cured"] = was_flaky.join(frames["flaky"], on=_TEST, how="anti", maintain_order="left")
    frames["failures"] = session.ask("failures", replace(period, evidence_since=start))

    for name in ("flaky", "golden", "broken", "slowdowns", "newly_flaky"):
        frames[name] = with_owner(frames[name], checkout, None)
    shas = session.database.column("SELECT commit_sha FROM run_facts ORDER BY started_at DESC LIMIT 20")
    if not url and any(checkout.resolve(sha) for sha in shas if sha):  # the checkout is of this project
        url = Job(checkout).fields.get("repository_url")
    return Digest(start, end, url, frames)
