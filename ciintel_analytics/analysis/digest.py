"""Everything that the scheduled report shows, asked in one session."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from ciintel_analytics.analysis import filters
from ciintel_analytics.analysis.session import Session
from ciintel_analytics.ci.job import Job
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.git.owners import with_owner

_TEST = ["suite", "variant", "test_id"]


@dataclass
class Digest:
    start: datetime | None
    """None where the runs have no times, so that the period is the whole history."""
    end: datetime | None
    repository_url: str | None
    frames: dict[str, pl.DataFrame]


def gather(session: Session, since: filters.When, checkout: Checkout, tolerance: float) -> Digest:
    filters.check_line(session, widen=True)
    end, url = session.database.rows("SELECT epoch_us(max(started_at)), mode(repository_url) FROM wanted_runs")[0]
    end = pl.Series([end], dtype=pl.Int64).cast(pl.Datetime("us", "UTC")).item()
    start = filters.start_of(since, end) if end else None

    frames = {
        "flaky": session.ask("flaky"),
        "golden": session.ask("golden", tolerance=tolerance),
        "broken": session.ask("regressions", all=False),
        "trend": session.ask("trend", by="points", points=150),
        "flaky_trend": session.ask("trend", points=20),
        "grid": session.ask("grid", runs=50, tests=20, golden=False),
    }
    session.forget("regression_ranges")
    before = start - max(end - start, timedelta(0)) if start else None
    frames["period"] = session.ask("period", since=start, before=before)
    frames["regressions"] = session.ask("regressions_by_commit", all=True)
    frames["slowdowns"] = session.ask("slowdowns", min_ratio=1.3)
    frames["incidents"] = session.ask("incidents")

    # The state before the period: as many runs back in git order as started in it, since clocks can be wrong.
    orders = session.database.frame("SELECT run_order FROM wanted_runs ORDER BY ALL DESC")["run_order"]
    recent = int(frames["period"]["runs"].sum())
    was_flaky = frames["flaky"].clear()
    if recent < len(orders):
        session.restart(last_order=orders[recent])
        was_flaky = session.ask("flaky")
    frames["newly_flaky"] = frames["flaky"].join(was_flaky, on=_TEST, how="anti", maintain_order="left")
    frames["cured"] = was_flaky.join(frames["flaky"], on=_TEST, how="anti", maintain_order="left")
    session.restart(last_order=None, evidence_since=start)
    frames["failures"] = session.ask("failures")

    for name in ("flaky", "golden", "broken", "slowdowns", "newly_flaky"):
        frames[name] = with_owner(frames[name], checkout, None)
    shas = session.database.frame("SELECT commit_sha FROM run_facts ORDER BY started_at DESC LIMIT 20")["commit_sha"]
    is_this_project = any(checkout.resolve(sha) for sha in shas.drop_nulls())
    return Digest(start, end, url or (Job(checkout).fields.get("repository_url") if is_this_project else None), frames)
