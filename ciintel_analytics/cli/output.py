"""Print rows and summaries."""

import shlex
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from ciintel_analytics.analysis.filters import first, newest
from ciintel_analytics.model.runs import DEFAULT_SUITE
from ciintel_analytics.render import cells, tables, terminal
from ciintel_analytics.render.listings import LISTINGS
from ciintel_analytics.render.text import printable
lazy from ciintel_analytics.gate.backtest import summary
lazy from ciintel_analytics.ingest.fetching.tally import Fetched
lazy from ciintel_analytics.model.plans import Sharding
lazy from ciintel_analytics.render.pages import write_chart
lazy from ciintel_analytics.render.plans import about_plan
lazy from ciintel_analytics.render.plots.plans import caught_by_budget

_TABLE_ROWS, _FETCHED_ROWS, _BAR = 25, 10, 10


def say(text: object) -> None:
    for line in str(text).splitlines():
        print(printable(textwrap.fill(line, terminal.width(), break_long_words=False, break_on_hyphens=False)))


def show_listing(ask: Callable[..., pl.DataFrame], question: str, flags: dict[str, Any], format: str) -> None:
    rows = ask(**flags)
    name, is_for_people = _listing_name(question, flags), format in ("table", "markdown")
    if name == "compare" and is_for_people:
        show(ask(**flags | {"summary": True, "limit": None}), "compare_summary", format, 0)
        print()
    show(rows, name, format, flags["limit"])
    if name == "reliability" and is_for_people and len(rows):
        print()
        show(rows.filter(k=1).drop_nulls("trials_needed"), "trials_needed", format, 0)


def _listing_name(question: str, flags: dict[str, Any]) -> str:
    if flags.get("summary"):
        return f"{question}_summary"
    grouped = f"{question}_by_{'grader' if flags.get('by_grader') else flags.get('by')}"
    return grouped if grouped in LISTINGS else question


def show_fetched(fetched: Fetched) -> None:
    say(fetched)
    for name, title, rows in (
        ("flaky", "Flaky tests", fetched.flaky),
        ("regressions", "Regressions", fetched.regressions),
    ):
        if rows.width:
            print(f"\n{title}:")
            show(rows.head(_FETCHED_ROWS), name, "table", _FETCHED_ROWS)
            if len(rows) > _FETCHED_ROWS:
                say(f"Showing {_FETCHED_ROWS} of {len(rows):,}; `{name}` lists all.")
    if fetched.usual:
        suite, variant = min(fetched.usual, key=lambda one: (one.suite != DEFAULT_SUITE, -fetched.usual[one], one))
        flags = "" if suite == DEFAULT_SUITE else f" --suite {shlex.quote(suite)}"
        flags += f" --variant {shlex.quote(variant)}" if variant else ""
        where = ", with the variant that is most like your machine" * bool(variant)
        print(printable(f"\nTo judge a run of your own{where}:\n  ciintel-analytics gate --current REPORTS{flags}"))


def show_backtest(builds: pl.DataFrame, only_summary: bool, format: str) -> None:
    """People get the counts, and then the builds that did not simply pass."""
    if only_summary or format in ("json", "csv"):
        show(summary(builds) if only_summary else builds, "backtest_summary" if only_summary else "backtest", format, 0)
        return
    show(summary(builds), "backtest_summary", format, 0)
    if len(builds):
        print()
        order = pl.col("result").replace_strict(["missed", "false alarm"], [0, 1], default=2)
        show(builds.filter(pl.col("result") != "passed").sort(order, maintain_order=True), "backtest", format, 0)


def show_replayed_plans(rows: pl.DataFrame, format: str, chart: str | None) -> None:
    filled = (pl.col("build_rate") * _BAR).floor().cast(pl.Int32)
    bar = pl.lit("█").repeat_by(filled).list.join("").str.pad_end(_BAR, "·")
    show(rows.with_columns(bar=bar) if format == "table" else rows, "backtest_plans", format, 0)
    if format == "table" and len(rows):
        say("A plan can run more than its budget: edited tests always run, and all do where `run_all_on` matches.")
    if chart:
        write_chart(Path(chart), caught_by_budget(rows).to_dict())


def show_plan(plan: pl.DataFrame, sharding: Sharding, format: str, limit: int | None) -> None:
    """People get the selected tests, and then the totals. For programs, the totals go to stderr."""
    rows = plan.filter(shard=sharding.shard) if sharding.shard else plan
    totals = about_plan(plan, sharding.shards)
    if format in ("json", "csv"):
        show(first(rows, limit), "plan", format, limit)
        print(*totals, sep="\n", file=sys.stderr)
        return
    rows = rows.filter("selected").drop("shard" if sharding.shards == 1 else "selected")
    named = rows.with_columns(pl.col("classname").fill_null(""), pl.coalesce("name", "file"))
    show(first(named, limit), "plan", format, limit)
    print()
    say(("\n" if format == "table" else "\n\n").join(totals))


def show(rows: pl.DataFrame, name: str | None, format: str, limit: int | None) -> None:
    """`name` is that of a listing, or None for a user's own query. Only a table is cut short, and it says so."""
    listing = LISTINGS[name] if name else None
    if format == "json":
        print(tables.as_json(rows))
    elif format == "csv":
        print(tables.as_csv(rows))
    elif listing and rows.is_empty():
        say(listing.nothing)
    elif format == "markdown":
        print(
            tables.as_markdown(tables.for_reading(rows, listing.headings))
            if listing
            else tables.as_markdown(rows, cells.exact)
        )
    else:
        cut = newest if (name or "").startswith("trend") else pl.DataFrame.head
        shown = rows if limit is not None else cut(rows, _TABLE_ROWS)
        if listing:
            table, _ = terminal.as_table(tables.for_reading(shown, listing.headings), listing.headings)
            print(table)
        else:
            table, hidden = terminal.as_table(shown, cell=cells.exact)
            print(table)
            if hidden:
                say(f"No room for {', '.join(hidden)}; --format csv shows all.")
        if len(shown) < len(rows):
            say(f"Showing {len(shown)} of {len(rows):,} rows; --limit 0 shows all.")
    sys.stdout.flush()
