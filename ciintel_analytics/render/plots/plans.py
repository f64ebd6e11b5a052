"""The chart of what plans would have caught."""

import altair as alt
import polars as pl

from ciintel_analytics.render.plots.parts import (
    BLUE,
    GREY,
    MOST_PANELS,
    ORANGE,
    WIDTH,
    Chart,
    chart_of,
    heading,
    nothing,
    stacked,
)

_TITLE = "What a plan would have caught"
_LINES = {"build_rate": "Failing builds", "failure_rate": "Failures"}


def caught_by_budget(replayed: pl.DataFrame) -> Chart:
    """A panel for each suite, from the rows of answers/backtest_plans.sql."""
    suites = replayed.partition_by("suite")
    if not suites:
        return nothing(_TITLE, "No stored build broke a test, so there was nothing to catch.")
    return stacked(
        [_panel(rows, f"{_TITLE}: {rows['suite'][0]}" if len(suites) > 1 else _TITLE) for rows in suites[:MOST_PANELS]]
    )


def _panel(rows: pl.DataFrame, title: str) -> Chart:
    points = rows.rename(_LINES).unpivot(
        list(_LINES.values()), index=["budget", "time_share"], variable_name="line", value_name="caught"
    )
    scale, axis = alt.Scale(domain=[0, 1]), alt.Axis(format="%", tickCount=5)
    x = alt.X("time_share:Q", title="Share of the suite's time that ran", scale=scale, axis=axis)
    y = alt.Y("caught:Q", title="Caught", scale=scale, axis=axis)
    colour = alt.Color("line:N", title=None, scale=alt.Scale(range=[BLUE, ORANGE]), legend=alt.Legend(orient="bottom"))
    tooltip = [
        alt.Tooltip("budget:N", title="Budget"),
        alt.Tooltip("time_share:Q", title="Time that ran", format=".0%"),
        alt.Tooltip("caught:Q", title="Caught", format=".1%"),
    ]
    lines = chart_of(points, pl.all()).mark_line(point=True, clip=False).encode(x=x, y=y, color=colour, tooltip=tooltip)
    by_lot = alt.Chart(pl.DataFrame({"time_share": [0, 1], "caught": [0, 1]}))
    subtitle = f"In {rows['failing_builds'][0]:,} builds with {rows['failures'][0]:,} failures"
    subtitle += " · dashed: the failures that tests drawn at random would catch"
    chart: Chart = alt.layer(by_lot.mark_line(color=GREY, strokeDash=[4, 4]).encode(x=x, y=y), lines).properties(
        title=heading(title, subtitle), width=WIDTH, height=260
    )
    return chart
