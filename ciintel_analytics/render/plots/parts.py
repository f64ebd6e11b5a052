"""What the charts share: safe data, axes, and colours that colour-blind readers tell apart (Okabe and Ito's)."""

import altair as alt
import polars as pl

from ciintel_analytics.model.patterns import LABEL

Chart = alt.Chart | alt.LayerChart | alt.VConcatChart | alt.FacetChart

BLUE, SKY, GREEN, ORANGE, RED, PINK, GREY = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
    "#999999",
)
SERIES = [BLUE, ORANGE, GREEN, PINK, SKY, "#000000", GREY, "#F0E442"]
WIDTH = 620
MOST_PANELS = 4
MOST_ROWS = 5000  # Altair's limit
VARIANT_NAME = pl.col("variant").replace("", "(none)")
TIME = alt.Tooltip("started_at:T", title="Started", format="%Y-%m-%d %H:%M")
COMMIT = alt.Tooltip("commit:N", title="Commit")


def chart_of(frame: pl.DataFrame, *columns: str | pl.Expr, **named: pl.Expr) -> alt.Chart:
    """Altair writes data into a <script> as it is, so a zero-width space follows every `<` in it."""
    text = pl.col(pl.String).str.slice(0, 200).str.replace_all("<", "<\u200b", literal=True)
    return alt.Chart(frame.select(*columns, **named).with_columns(text))


def heading(text: str, subtitle: str = "") -> alt.Title:
    text, subtitle = (part.replace("<", "<\u200b") for part in (text, subtitle))
    return alt.Title(
        text, subtitle=subtitle or alt.Undefined, anchor="start", fontSize=15, subtitleColor="#555555", limit=800
    )


def nothing(title: str, why: str) -> Chart:
    note = alt.Chart(pl.DataFrame({"text": [why]})).mark_text(color="#555555", fontSize=13).encode(text="text:N")
    chart: Chart = note.properties(title=heading(title), width=WIDTH, height=40)
    return chart


def labels(frame: pl.DataFrame) -> pl.Expr:
    """A label for each row that keeps the end of the name, and tells variants and namesakes apart."""
    label = pl.when(pl.col("classname").n_unique().over("name") > 1).then(LABEL).otherwise("name")
    if "variant" in frame and frame["variant"].n_unique() > 1:
        label = pl.when(pl.col("variant") == "").then(label).otherwise(label + " · " + pl.col("variant"))
    return pl.when(label.str.len_chars() > 150).then("…" + label.str.tail(150)).otherwise(label)


def names_axis() -> alt.Y:
    name, variant = "split(datum.label, ' · ')[0]", "split(datum.label, ' · ')[1]"
    cut = f"truncate({name}, 44, 'left') + ({variant} ? ' · ' + truncate({variant}, 24, 'center') : '')"
    return alt.Y(
        "test:N",
        sort=None,
        title=None,
        axis=alt.Axis(labelExpr=cut, labelLimit=400, ticks=False, domain=False, labelPadding=6),
    )


def variant_colour(field: str, with_legend: bool = True) -> alt.Color:
    legend = alt.Legend(orient="bottom", labelLimit=300, columns=2, symbolType="stroke", symbolOpacity=1)
    return alt.Color(f"{field}:N", title=None, scale=alt.Scale(range=SERIES), legend=legend if with_legend else None)


def run_axis(frame: pl.DataFrame) -> alt.X:
    """Time where it agrees with git order, and otherwise the run's number."""
    steps = frame.select((pl.col("started_at").diff() > pl.duration()).over("suite", "variant").all()).item()
    if steps and not frame["started_at"].has_nulls() and frame["started_at"].n_unique() > 1:
        return alt.X("started_at:T", title=None, scale=alt.Scale(type="utc"), axis=alt.Axis(tickCount=8, grid=False))
    axis = alt.Axis(tickMinStep=1, format="d", tickCount=min(8, frame["position"].n_unique()), grid=False)
    return alt.X("position:Q", title="Run, in git order", scale=alt.Scale(zero=False, nice=False, padding=8), axis=axis)


def stacked(panels: list[Chart]) -> Chart:
    if len(panels) == 1:
        return panels[0]
    chart: Chart = alt.vconcat(*panels).resolve_scale(color="independent", size="independent")
    return chart
