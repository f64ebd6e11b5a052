"""Charts that compare an eval's variants. Each has a panel for a suite, since suites share no tasks."""

from collections.abc import Callable

import altair as alt
import polars as pl

from ciintel_analytics.render.plots.parts import (
    BLUE,
    MOST_PANELS,
    MOST_ROWS,
    SERIES,
    SKY,
    VARIANT_NAME,
    WIDTH,
    Chart,
    chart_of,
    heading,
    labels,
    names_axis,
    nothing,
    stacked,
    variant_colour,
)

_VARIANTS = 50
_PERCENT = alt.Axis(format="~%", tickCount=6)
_VARIANT = alt.Tooltip("variant:N", title="Variant")


def leaderboard(variants: pl.DataFrame) -> Chart:
    def panel(rows: pl.DataFrame, title: str, note: str) -> Chart:
        shown = rows.head(_VARIANTS)
        base = chart_of(shown, "pass_rate", "rate_low", "rate_high", "tasks", "trials", VARIANT_NAME).encode(
            y=alt.Y("variant:N", sort=None, title=None, axis=alt.Axis(labelLimit=320, ticks=False, domain=False)),
            tooltip=[
                _VARIANT,
                alt.Tooltip("pass_rate:Q", title="Pass rate", format=".1%"),
                alt.Tooltip("rate_low:Q", title="95% from", format=".1%"),
                alt.Tooltip("rate_high:Q", title="to", format=".1%"),
                alt.Tooltip("tasks:Q", title="Tasks"),
                alt.Tooltip("trials:Q", title="Trials"),
            ],
        )
        rate = base.mark_circle(color=BLUE, size=90, opacity=1).encode(
            x=alt.X("pass_rate:Q", title="Pass rate", axis=_PERCENT)
        )
        bars = base.mark_rule(color=SKY, strokeWidth=3).encode(
            x=alt.X("rate_low:Q", title="Pass rate"), x2="rate_high:Q"
        )
        subtitle = f"Passed trials, with the 95% interval over tasks{_of(len(shown), len(rows), 'variants')}{note}"
        chart: Chart = alt.layer(bars, rate).properties(
            title=heading(title, subtitle), width=WIDTH - 200, height=alt.Step(24)
        )
        return chart

    return _by_suite(variants, "Leaderboard", panel)


def tasks_by_variant(tasks: pl.DataFrame, most: int) -> Chart:
    """The tasks on which the variants differ most, with the best variant on the left."""

    def panel(rows: pl.DataFrame, title: str, note: str) -> Chart:
        rate = pl.col("pass_rate")
        best = rows.group_by("variant").agg(rate.mean()).sort("pass_rate", "variant", descending=[True, False])
        ranked = rows.group_by("test_id").agg(spread=rate.std().round(9), mean=rate.mean().round(9))
        chosen = ranked.sort("spread", "mean", "test_id", descending=[True, False, False], nulls_last=True)
        chosen = chosen.head(min(most, MOST_ROWS // min(len(best), _VARIANTS)))
        cells = (
            rows.with_columns(VARIANT_NAME, place=pl.col("variant").replace_strict(best["variant"], range(len(best))))
            .filter(pl.col("place") < _VARIANTS)
            .join(chosen, on="test_id")
            .sort("mean", "test_id", "place", descending=[True, False, False])
        )
        subtitle = f"Share of trials passed{_of(len(chosen), len(ranked), 'tasks, those that differ most')}{note}"
        chart: Chart = (
            chart_of(cells, "variant", "place", "pass_rate", "passes", "trials", test=labels(cells.drop("variant")))
            .mark_rect(stroke="white", strokeWidth=1)
            .encode(
                x=alt.X(
                    "variant:N",
                    sort=alt.EncodingSortField("place", op="min"),
                    title=None,
                    axis=alt.Axis(labelAngle=-40, labelLimit=280, ticks=False, domain=False),
                ),
                y=names_axis(),
                color=alt.Color(
                    "pass_rate:Q",
                    title="Passed",
                    scale=alt.Scale(domain=[0, 1], range=["#F0F0F0", BLUE], interpolate="rgb"),
                    legend=alt.Legend(format="~%"),
                ),
                tooltip=[
                    alt.Tooltip("test:N", title="Task"),
                    _VARIANT,
                    alt.Tooltip("passes:Q", title="Passes"),
                    alt.Tooltip("trials:Q", title="Trials"),
                ],
            )
            .properties(title=heading(title, subtitle), width=alt.Step(36), height=alt.Step(16))
        )
        return chart

    return _by_suite(tasks, "Tasks by variant", panel)


def pass_k(reliability: pl.DataFrame) -> Chart:
    def panel(rows: pl.DataFrame, title: str, note: str) -> Chart:
        best = rows.filter(k=1).sort("pass_all_k", "variant", descending=[True, False])["variant"]
        shown = rows.filter(pl.col("variant").is_in(best.head(len(SERIES)).implode()))
        rate, margin = pl.col("pass_all_k"), 1.96 * pl.col("pass_all_k_se")
        base = chart_of(
            shown,
            "k",
            "pass_all_k",
            "pass_any_k",
            VARIANT_NAME,
            low=(rate - margin).clip(0),
            high=(rate + margin).clip(None, 1),
        ).encode(
            x=alt.X("k:O", title="Trials (k)", axis=alt.Axis(labelAngle=0, labelOverlap=True)),
            color=variant_colour("variant"),
            tooltip=[
                _VARIANT,
                alt.Tooltip("k:Q"),
                alt.Tooltip("pass_all_k:Q", title="pass^k", format=".1%"),
                alt.Tooltip("low:Q", title="95% from", format=".1%"),
                alt.Tooltip("high:Q", title="to", format=".1%"),
                alt.Tooltip("pass_any_k:Q", title="pass@k", format=".1%"),
            ],
        )
        y = alt.Y("pass_all_k:Q", title="pass^k", axis=_PERCENT)
        layers = [base.mark_line(strokeWidth=1.8).encode(y=y), base.mark_circle(size=45, opacity=1).encode(y=y)]
        if len(best) <= 2:  # more bands than that hide the lines
            layers.insert(0, base.mark_area(opacity=0.15).encode(y=alt.Y("low:Q", title="pass^k"), y2="high:Q"))
        cut = _of(min(len(best), len(SERIES)), len(best), "variants")
        chart: Chart = alt.layer(*layers).properties(
            title=heading(title, f"The chance that a task passes k trials in a row{cut}{note}"),
            width=WIDTH - 100,
            height=260,
        )
        return chart

    return _by_suite(reliability, "pass^k", panel)


def score_by_cost(variants: pl.DataFrame) -> Chart:
    """The pass rate stands in where there are no scores, and tokens where there are no costs."""

    def panel(rows: pl.DataFrame, title: str, note: str) -> Chart:
        price = "cost" if rows["cost"].count() >= max(1, rows["tokens"].count()) else "tokens"
        scored = rows["score"].count() == len(rows)
        worth, low, high = ("score", "score_low", "score_high") if scored else ("pass_rate", "rate_low", "rate_high")
        if (shown := rows.drop_nulls(price).head(_VARIANTS)).is_empty():
            return nothing(title, "The runs have neither costs nor tokens.")
        x_title, y_title = f"{price.capitalize()} per trial", "Score" if scored else "Pass rate"
        base = chart_of(
            shown, VARIANT_NAME, price=pl.col(price), worth=pl.col(worth), low=pl.col(low), high=pl.col(high)
        ).encode(
            x=alt.X("price:Q", title=x_title, axis=alt.Axis(tickCount=6)),
            tooltip=[
                _VARIANT,
                alt.Tooltip("worth:Q", title=y_title, format=".3~f" if scored else ".1%"),
                alt.Tooltip("price:Q", title=x_title, format=",.4~r"),
            ],
        )
        y = alt.Y("worth:Q", title=y_title, scale=alt.Scale(zero=False), axis=alt.Axis() if scored else _PERCENT)
        layers = [
            base.mark_rule(color=SKY, strokeWidth=2).encode(y=alt.Y("low:Q", title=y_title), y2="high:Q"),
            base.mark_circle(color=BLUE, size=90, opacity=1).encode(y=y),
            base.mark_text(align="left", dx=8, fontSize=10, limit=220).encode(y=y, text="variant:N"),
        ]
        cut = _of(len(shown), len(rows), f"variants, those with {price}")
        chart: Chart = alt.layer(*layers).properties(
            title=heading(title, f"Higher and further left is better; bars are 95% intervals{cut}{note}"),
            width=WIDTH - 100,
            height=300,
        )
        return chart

    return _by_suite(variants, "Score against cost", panel)


def _by_suite(rows: pl.DataFrame, title: str, panel: Callable[[pl.DataFrame, str, str], Chart]) -> Chart:
    """The suites with the most variants come first."""
    suites = sorted(rows.partition_by("suite"), key=lambda suite: -suite["variant"].n_unique())
    if not suites:
        return nothing(title, "There are no trials.")
    note = _of(min(len(suites), MOST_PANELS), len(suites), "suites")
    return stacked(
        [panel(one, f"{title}: {one['suite'][0]}" if len(suites) > 1 else title, note) for one in suites[:MOST_PANELS]]
    )


def _of(shown: int, total: int, what: str) -> str:
    return f" · {shown} of {total} {what}" if shown < total else ""
