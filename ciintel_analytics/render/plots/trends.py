"""Charts of whole suites over time."""

import altair as alt
import polars as pl

from ciintel_analytics.render.plots.parts import (
    COMMIT,
    MOST_PANELS,
    RED,
    SERIES,
    TIME,
    VARIANT_NAME,
    WIDTH,
    Chart,
    chart_of,
    heading,
    nothing,
    run_axis,
    variant_colour,
)

_MARKS = 15


def over_time(trend: pl.DataFrame, measure: str, title: str) -> list[Chart]:
    """A panel for each of the suites with the most runs, since suites differ too much to share an axis."""
    suites = trend.drop_nulls(measure).partition_by("suite")
    if not suites:
        return [nothing(title, "The runs have no such figures.")]
    suites.sort(key=lambda rows: -int(rows["runs"].sum()))
    named = trend["suite"].n_unique() > 1
    return [_panel(rows, measure, f"{title}: {rows['suite'][0]}" if named else title) for rows in suites[:MOST_PANELS]]


def _panel(trend: pl.DataFrame, measure: str, title: str) -> Chart:
    """A line for each variant. Pass rate and score also mark incidents and the largest regressions."""
    largest = pl.col("regressions").rank("ordinal", descending=True) <= _MARKS
    trend = trend.with_columns(series=VARIANT_NAME, marked=largest & (pl.col("regressions") > 0))
    variants = (
        trend.group_by("series").agg(pl.col("runs").sum()).sort("runs", "series", descending=[True, False])["series"]
    )
    trend = trend.filter(pl.col("series").is_in(variants.head(len(SERIES)).implode()))
    number = ".2f" if measure == "score" else ".1%"
    name = measure.replace("_", " ").capitalize()
    base = chart_of(
        trend,
        "series",
        "position",
        "started_at",
        "runs",
        "regressions",
        "marked",
        "incident",
        pl.col(measure).round(6),
        commit=pl.col("commit_sha").str.head(8),
    ).encode(
        x=run_axis(trend),
        y=alt.Y(
            f"{measure}:Q",
            title=name,
            scale=alt.Scale(zero=measure == "flake_rate"),
            axis=alt.Axis(format=".2f" if measure == "score" else "~%", tickCount=5),
        ),
        tooltip=[
            alt.Tooltip("series:N", title="Variant"),
            alt.Tooltip(f"{measure}:Q", title=name, format=number),
            COMMIT,
            TIME,
            alt.Tooltip("runs:Q", title="Runs"),
            alt.Tooltip("regressions:Q", title="Tests that broke"),
        ],
    )
    colour = variant_colour("series", with_legend=len(variants) > 1)
    few = trend["position"].n_unique() <= 40
    layers = [
        base.mark_line(strokeWidth=1.6).encode(color=colour),
        base.mark_circle(size=30, opacity=int(few)).encode(color=colour),
    ]
    notes = [f"the {len(SERIES)} most run of {len(variants)} variants"] if len(variants) > len(SERIES) else []
    if measure == "flake_rate":
        notes.insert(0, "Share of results, or of trials, that flaked")
    else:
        if trend["regressions"].sum():
            size = alt.Size(
                "regressions:Q",
                scale=alt.Scale(
                    type="sqrt", domainMin=1, range=[30, 160] if trend["regressions"].max() != 1 else [70, 70]
                ),
                legend=None,
            )
            layers.append(
                base.mark_point(shape="triangle-down", color=RED, filled=True, opacity=0.9)
                .encode(size=size)
                .transform_filter("datum.marked")
            )
            notes.append("▼ tests broke" + (" (the most)" if (trend["regressions"] > 0).sum() > _MARKS else ""))
        if trend["incident"].any():
            layers.append(base.mark_point(color="#333333", size=50, strokeWidth=1).transform_filter("datum.incident"))
            notes.append("○ incident")
    chart: Chart = alt.layer(*layers).properties(title=heading(title, " · ".join(notes)), width=WIDTH, height=220)
    return chart
