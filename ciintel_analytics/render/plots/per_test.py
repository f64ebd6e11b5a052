"""Charts with a row or a panel for each test."""

from typing import Any

import altair as alt
import polars as pl

from ciintel_analytics.render.plots.parts import (
    BLUE,
    COMMIT,
    GREY,
    ORANGE,
    RED,
    SERIES,
    SKY,
    TIME,
    WIDTH,
    Chart,
    chart_of,
    heading,
    labels,
    names_axis,
    nothing,
    run_axis,
)

_OUTCOMES = {
    "passed": "#BFDDF0",
    "flaky": ORANGE,
    "failed": "#A83A00",
    "incident": "#777777",
    "did not run": "#F3F3F3",
}
_CHANGES = {"newly failing": RED, "passes less": ORANGE, "score drop": ORANGE, "fixed": BLUE, "passes more": SKY}
_SERIES_NAME = (
    pl.when(pl.col("suite").n_unique() > 1)
    .then(pl.concat_str("suite", "variant", separator=" "))
    .otherwise(pl.when(pl.col("variant") == "").then("suite").otherwise("variant"))
)


def top_flaky(flaky: pl.DataFrame) -> Chart:
    title = "The most harmful flaky tests"
    if flaky.is_empty():
        return nothing(title, "No test is flaky now.")
    base = chart_of(
        flaky,
        "flake_rate",
        "rate_low",
        "rate_high",
        "flaky_trials",
        "trials",
        "red_runs",
        "evidence",
        test=labels(flaky),
    ).encode(
        y=names_axis(),
        tooltip=[
            alt.Tooltip("test:N", title="Test"),
            alt.Tooltip("flake_rate:Q", title="Flake rate", format=".1%"),
            alt.Tooltip("flaky_trials:Q", title="Flakes"),
            alt.Tooltip("trials:Q", title="Trials"),
            alt.Tooltip("red_runs:Q", title="Runs turned red"),
            alt.Tooltip("evidence:N", title="Evidence"),
        ],
    )
    axis = alt.Axis(format="~%", tickCount=6)
    interval = base.mark_rule(color=SKY, strokeWidth=3).encode(
        x=alt.X("rate_low:Q", title="Flake rate", axis=axis), x2="rate_high:Q"
    )
    rate = base.mark_circle(color=BLUE, size=80, opacity=1).encode(x="flake_rate:Q")
    chart: Chart = alt.layer(interval, rate).properties(
        title=heading(title, "Flake rate with its 95% interval, by runs turned red"),
        width=WIDTH - 200,
        height=alt.Step(22),
    )
    return chart


def _outcome_colour(outcomes: pl.Series) -> alt.Color:
    shown = {name: colour for name, colour in _OUTCOMES.items() if name in outcomes}
    scale = alt.Scale(domain=list(shown), range=list(shown.values()))
    return alt.Color("outcome:N", title=None, scale=scale, legend=alt.Legend(orient="bottom", symbolType="square"))


def grid(cells: pl.DataFrame, title: str, subtitle: str = "", width: int = 720) -> Chart:
    """Tests by run, with the newest run on the right. Columns are named by commit where all rows agree on it."""
    if cells.is_empty():
        return nothing(title, "There are no such tests.")
    cells = cells.with_columns(age=pl.col("position").max().over("suite", "variant") - pl.col("position"))
    name = pl.coalesce(pl.col("commit_sha").str.head(7), pl.col("run").str.tail(12)).str.replace_all(r"[^\w.-]", "_")
    names = cells.select("age", name=name).unique().sort("age")
    by_commit = names["age"].is_unique().all()
    axis: dict[str, Any] = (
        {"labelExpr": f"{names['name'].to_list()}[datum.value]", "labelAngle": -60} if by_commit else {"labelAngle": 0}
    )
    step = min(24, max(6, width // cells["age"].n_unique()))
    ages = sorted(set(cells["age"]))[:: 1 if step >= 14 else 2 if by_commit else 5]
    chart: Chart = (
        chart_of(
            cells, "age", "outcome", "run", "started_at", test=labels(cells), commit=pl.col("commit_sha").str.head(8)
        )
        .mark_rect(stroke="white", strokeWidth=1)
        .encode(
            x=alt.X(
                "age:O",
                sort="descending",
                title=None if by_commit else "Runs ago",
                axis=alt.Axis(values=ages, ticks=False, domain=False, labelFontSize=9, **axis),
            ),
            y=names_axis(),
            color=_outcome_colour(cells["outcome"]),
            tooltip=[
                alt.Tooltip("test:N", title="Test"),
                alt.Tooltip("outcome:N", title="Outcome"),
                COMMIT,
                alt.Tooltip("run:N", title="Run"),
                TIME,
            ],
        )
        .properties(title=heading(title, subtitle), width=alt.Step(step), height=alt.Step(16))
    )
    return chart


def timeline(results: pl.DataFrame) -> Chart:
    """One test's results, which come newest first, and their durations."""
    outcome = (
        pl.when("flaky")
        .then(pl.lit("flaky"))
        .otherwise(pl.col("status").replace({"error": "failed", "skipped": "did not run"}))
    )
    results = results.reverse().with_columns(
        position=pl.int_range(1, pl.len() + 1).over("suite", "variant"), outcome=outcome
    )
    if results.is_empty():
        return nothing("Timeline", "The test has no results on this branch.")
    base = chart_of(
        results,
        "position",
        "started_at",
        "outcome",
        "message",
        series=_SERIES_NAME,
        seconds=pl.col("duration_ms") / 1000,
        commit=pl.col("commit_sha").str.head(8),
    ).encode(
        x=run_axis(results),
        tooltip=[
            alt.Tooltip("outcome:N", title="Outcome"),
            alt.Tooltip("seconds:Q", title="Seconds", format=".3~f"),
            COMMIT,
            TIME,
            alt.Tooltip("message:N", title="Message"),
        ],
    )
    strip = base.mark_tick(
        thickness=max(1, min(10, 0.7 * WIDTH / results["position"].n_unique())), size=16, opacity=1
    ).encode(
        y=alt.Y("series:N", title=None, axis=alt.Axis(labelLimit=260, ticks=False, domain=False, labelPadding=10)),
        color=_outcome_colour(results["outcome"]),
    )
    panels = [strip.properties(width=WIDTH, height=alt.Step(22))]
    if results["duration_ms"].count():
        legend = (
            alt.Legend(orient="bottom", labelLimit=300, columns=2)
            if results.select(_SERIES_NAME.n_unique()).item() > 1
            else None
        )
        durations = base.mark_circle(size=26, opacity=0.8).encode(
            y=alt.Y("seconds:Q", title="Duration (s)"),
            color=alt.Color("series:N", title=None, scale=alt.Scale(range=SERIES), legend=legend),
        )
        panels.append(durations.properties(width=WIDTH, height=180))
    title = heading(results["name"][0], results["classname"][0])
    chart: Chart = alt.vconcat(*panels, title=title).resolve_scale(color="independent", x="shared")
    return chart


def comparison(tests: pl.DataFrame, sides: tuple[str, str]) -> Chart:
    """How many tests changed in which way, and the largest moves in score or else in duration."""
    counts = tests.group_by("change", maintain_order=True).len("tests")
    same = int(counts.filter(change="same")["tests"].sum())
    counts = counts.filter(pl.col("change") != "same")
    title = heading(f"{sides[0]} → {sides[1]}", f"{same:,} of {len(tests):,} tests did not change")
    panels = []
    if len(counts):
        colours = alt.Scale(
            domain=counts["change"].to_list(), range=[_CHANGES.get(change, GREY) for change in counts["change"]]
        )
        bars = chart_of(counts, "change", "tests").encode(
            x=alt.X(
                "tests:Q",
                title="Tests",
                axis=alt.Axis(tickMinStep=1, format="d", tickCount=min(5, max(counts["tests"]))),
            ),
            y=alt.Y("change:N", sort=None, title=None),
            tooltip=["change:N", "tests:Q"],
        )
        panels.append(
            bars.mark_bar()
            .encode(color=alt.Color("change:N", scale=colours, legend=None))
            .properties(width=WIDTH - 200, height=alt.Step(22))
        )
    scored = tests["score_change"].count() > 0
    measure, change, unit = ("score", "score_change", 1) if scored else ("duration_ms", "duration_change_ms", 1000)
    moved = (
        tests.filter(pl.col(change) != 0)
        .top_k(15, by=[pl.col(change).abs(), "test_id"])
        .sort(change, "test_id", descending=not scored)
    )
    if len(moved):
        base = chart_of(
            moved, test=labels(moved), first=pl.col(f"{measure}_1") / unit, second=pl.col(f"{measure}_2") / unit
        ).encode(y=names_axis())
        x_title = "Score" if scored else "Duration (s)"
        names = [f"{number}: {label}".replace("<", "<\u200b") for number, label in enumerate(sides, 1)]
        points = (
            base.transform_fold(["first", "second"])
            .mark_circle(size=80, opacity=1)
            .encode(
                x="value:Q",
                color=alt.Color(
                    "key:N",
                    title=None,
                    scale=alt.Scale(range=[GREY, BLUE]),
                    legend=alt.Legend(
                        orient="bottom", labelLimit=300, labelExpr=f"{names}[datum.value == 'first' ? 0 : 1]"
                    ),
                ),
                tooltip=[alt.Tooltip("test:N", title="Test"), alt.Tooltip("value:Q", title=x_title, format=".3~f")],
            )
        )
        rules = base.mark_rule(color="#CCCCCC", strokeWidth=2).encode(
            x=alt.X("first:Q", title=x_title, axis=alt.Axis(tickCount=6)), x2="second:Q"
        )
        panels.append(alt.layer(rules, points).properties(width=WIDTH - 200, height=alt.Step(20)))
    if not panels:
        return nothing(f"{sides[0]} → {sides[1]}", "No test differs.")
    chart: Chart = alt.vconcat(*panels, title=title).resolve_scale(color="independent")
    return chart
