"""Altair charts of the queries' frames, in colours that colour-blind readers can tell apart (Okabe and Ito's).

No chart sets a top-level `config`, which would stop users from combining it with others.
"""

from typing import Any

import altair as alt
import polars as pl

from ciintel_analytics.queries.patterns import LABEL

Chart = alt.Chart | alt.LayerChart | alt.VConcatChart | alt.FacetChart

_BLUE, _SKY, _GREEN, _ORANGE, _RED, _PINK, _GREY = (
    "#0072B2",
    "#56B4E9",
    "#009E73",
    "#E69F00",
    "#D55E00",
    "#CC79A7",
    "#999999",
)
_SERIES = [_BLUE, _ORANGE, _GREEN, _PINK, _SKY, "#000000", _GREY, "#F0E442"]
_OUTCOMES = {
    "passed": "#BFDDF0",
    "flaky": _ORANGE,
    "failed": "#A83A00",
    "incident": "#777777",
    "did not run": "#F3F3F3",
}
_CHANGES = {"newly failing": _RED, "score drop": _ORANGE, "fixed": _BLUE}
_WIDTH = 620
_PANELS = 4
_MARKS = 15
_LEG = (
    pl.when(pl.col("suite").n_unique() > 1)
    .then(pl.concat_str("suite", "variant", separator=" "))
    .otherwise(pl.when(pl.col("variant") == "").then("suite").otherwise("variant"))
)
_TIME = alt.Tooltip("started_at:T", title="Started", format="%Y-%m-%d %H:%M")
_COMMIT = alt.Tooltip("commit:N", title="Commit")


def _data(frame: pl.DataFrame, *columns: str | pl.Expr, **named: pl.Expr) -> alt.Chart:
    """Altair writes data into a <script> as it is, so a zero-width space follows every `<` in it."""
    text = pl.col(pl.String).str.slice(0, 200).str.replace_all("<", "<\u200b", literal=True)
    return alt.Chart(frame.select(*columns, **named).with_columns(text))


def _title(text: str, subtitle: str = "") -> alt.Title:
    text, subtitle = (part.replace("<", "<\u200b") for part in (text, subtitle))
    return alt.Title(
        text, subtitle=subtitle or alt.Undefined, anchor="start", fontSize=15, subtitleColor="#555555", limit=800
    )


def _nothing(title: str, why: str) -> Chart:
    note = alt.Chart(pl.DataFrame({"text": [why]})).mark_text(color="#555555", fontSize=13).encode(text="text:N")
    chart: Chart = note.properties(title=_title(title), width=_WIDTH, height=40)
    return chart


def _labels(frame: pl.DataFrame) -> pl.Expr:
    """A label for each row that keeps the end of the name, and tells variants and namesakes apart."""
    label = pl.when(pl.col("classname").n_unique().over("name") > 1).then(LABEL).otherwise("name")
    if "variant" in frame and frame["variant"].n_unique() > 1:
        label = pl.when(pl.col("variant") == "").then(label).otherwise(label + " · " + pl.col("variant"))
    return pl.when(label.str.len_chars() > 150).then("…" + label.str.tail(150)).otherwise(label)


def _names_axis() -> alt.Y:
    name, variant = "split(datum.label, ' · ')[0]", "split(datum.label, ' · ')[1]"
    cut = f"truncate({name}, 44, 'left') + ({variant} ? ' · ' + truncate({variant}, 24, 'center') : '')"
    return alt.Y(
        "test:N",
        sort=None,
        title=None,
        axis=alt.Axis(labelExpr=cut, labelLimit=400, ticks=False, domain=False, labelPadding=6),
    )


def _x(frame: pl.DataFrame) -> alt.X:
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


def over_time(trend: pl.DataFrame, measure: str, title: str) -> list[Chart]:
    """A panel for each of the suites with the most runs, since suites differ too much to share an axis."""
    suites = trend.drop_nulls(measure).partition_by("suite")
    if not suites:
        return [_nothing(title, "The runs have no such figures.")]
    suites.sort(key=lambda rows: -int(rows["runs"].sum()))
    named = trend["suite"].n_unique() > 1
    return [_panel(rows, measure, f"{title}: {rows['suite'][0]}" if named else title) for rows in suites[:_PANELS]]


def _panel(trend: pl.DataFrame, measure: str, title: str) -> Chart:
    """A line for each variant. Pass rate and score also mark incidents and the largest regressions."""
    largest = pl.col("regressions").rank("ordinal", descending=True) <= _MARKS
    trend = trend.with_columns(
        leg=pl.col("variant").replace("", "(none)"), marked=largest & (pl.col("regressions") > 0)
    )
    legs = trend.group_by("leg").agg(pl.col("runs").sum()).sort("runs", "leg", descending=[True, False])["leg"]
    trend = trend.filter(pl.col("leg").is_in(legs.head(len(_SERIES)).implode()))
    number = ".2f" if measure == "score" else ".1%"
    name = measure.replace("_", " ").capitalize()
    base = _data(
        trend,
        "leg",
        "position",
        "started_at",
        "runs",
        "regressions",
        "marked",
        "incident",
        pl.col(measure).round(6),
        commit=pl.col("commit_sha").str.head(8),
    ).encode(
        x=_x(trend),
        y=alt.Y(
            f"{measure}:Q",
            title=name,
            scale=alt.Scale(zero=measure == "flake_rate"),
            axis=alt.Axis(format=".2f" if measure == "score" else "~%", tickCount=5),
        ),
        tooltip=[
            alt.Tooltip("leg:N", title="Variant"),
            alt.Tooltip(f"{measure}:Q", title=name, format=number),
            _COMMIT,
            _TIME,
            alt.Tooltip("runs:Q", title="Runs"),
            alt.Tooltip("regressions:Q", title="Tests that broke"),
        ],
    )
    legend = (
        alt.Legend(orient="bottom", labelLimit=300, columns=2, symbolType="stroke", symbolOpacity=1)
        if len(legs) > 1
        else None
    )
    colour = alt.Color("leg:N", title=None, scale=alt.Scale(range=_SERIES), legend=legend)
    few = trend["position"].n_unique() <= 40
    layers = [
        base.mark_line(strokeWidth=1.6).encode(color=colour),
        base.mark_circle(size=30, opacity=int(few)).encode(color=colour),
    ]
    notes = [f"the {len(_SERIES)} most run of {len(legs)} variants"] if len(legs) > len(_SERIES) else []
    if measure == "flake_rate":
        notes.insert(0, "Share of results that flaked")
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
                base.mark_point(shape="triangle-down", color=_RED, filled=True, opacity=0.9)
                .encode(size=size)
                .transform_filter("datum.marked")
            )
            notes.append("▼ tests broke" + (" (the most)" if (trend["regressions"] > 0).sum() > _MARKS else ""))
        if trend["incident"].any():
            layers.append(base.mark_point(color="#333333", size=50, strokeWidth=1).transform_filter("datum.incident"))
            notes.append("○ incident")
    chart: Chart = alt.layer(*layers).properties(title=_title(title, " · ".join(notes)), width=_WIDTH, height=220)
    return chart


def top_flaky(flaky: pl.DataFrame) -> Chart:
    title = "The most harmful flaky tests"
    if flaky.is_empty():
        return _nothing(title, "No test is flaky now.")
    base = _data(
        flaky, "flake_rate", "rate_low", "rate_high", "flakes", "runs", "red_runs", "evidence", test=_labels(flaky)
    ).encode(
        y=_names_axis(),
        tooltip=[
            alt.Tooltip("test:N", title="Test"),
            alt.Tooltip("flake_rate:Q", title="Flake rate", format=".1%"),
            alt.Tooltip("flakes:Q", title="Flakes"),
            alt.Tooltip("runs:Q", title="Runs"),
            alt.Tooltip("red_runs:Q", title="Runs turned red"),
            alt.Tooltip("evidence:N", title="Evidence"),
        ],
    )
    axis = alt.Axis(format="~%", tickCount=6)
    interval = base.mark_rule(color=_SKY, strokeWidth=3).encode(
        x=alt.X("rate_low:Q", title="Flake rate", axis=axis), x2="rate_high:Q"
    )
    rate = base.mark_circle(color=_BLUE, size=80, opacity=1).encode(x="flake_rate:Q")
    chart: Chart = alt.layer(interval, rate).properties(
        title=_title(title, "Flake rate with its 95% interval, by runs turned red"),
        width=_WIDTH - 200,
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
        return _nothing(title, "There are no such tests.")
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
        _data(
            cells, "age", "outcome", "run", "started_at", test=_labels(cells), commit=pl.col("commit_sha").str.head(8)
        )
        .mark_rect(stroke="white", strokeWidth=1)
        .encode(
            x=alt.X(
                "age:O",
                sort="descending",
                title=None if by_commit else "Runs ago",
                axis=alt.Axis(values=ages, ticks=False, domain=False, labelFontSize=9, **axis),
            ),
            y=_names_axis(),
            color=_outcome_colour(cells["outcome"]),
            tooltip=[
                alt.Tooltip("test:N", title="Test"),
                alt.Tooltip("outcome:N", title="Outcome"),
                _COMMIT,
                alt.Tooltip("run:N", title="Run"),
                _TIME,
            ],
        )
        .properties(title=_title(title, subtitle), width=alt.Step(step), height=alt.Step(16))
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
        return _nothing("Timeline", "The test has no results on this branch.")
    base = _data(
        results,
        "position",
        "started_at",
        "outcome",
        "message",
        leg=_LEG,
        seconds=pl.col("duration_ms") / 1000,
        commit=pl.col("commit_sha").str.head(8),
    ).encode(
        x=_x(results),
        tooltip=[
            alt.Tooltip("outcome:N", title="Outcome"),
            alt.Tooltip("seconds:Q", title="Seconds", format=".3~f"),
            _COMMIT,
            _TIME,
            alt.Tooltip("message:N", title="Message"),
        ],
    )
    strip = base.mark_tick(
        thickness=max(1, min(10, 0.7 * _WIDTH / results["position"].n_unique())), size=16, opacity=1
    ).encode(
        y=alt.Y("leg:N", title=None, axis=alt.Axis(labelLimit=260, ticks=False, domain=False, labelPadding=10)),
        color=_outcome_colour(results["outcome"]),
    )
    panels = [strip.properties(width=_WIDTH, height=alt.Step(22))]
    if results["duration_ms"].count():
        legend = (
            alt.Legend(orient="bottom", labelLimit=300, columns=2)
            if results.select(_LEG.n_unique()).item() > 1
            else None
        )
        durations = base.mark_circle(size=26, opacity=0.8).encode(
            y=alt.Y("seconds:Q", title="Duration (s)"),
            color=alt.Color("leg:N", title=None, scale=alt.Scale(range=_SERIES), legend=legend),
        )
        panels.append(durations.properties(width=_WIDTH, height=180))
    title = _title(results["name"][0], results["classname"][0])
    chart: Chart = alt.vconcat(*panels, title=title).resolve_scale(color="independent", x="shared")
    return chart


def comparison(tests: pl.DataFrame, labels: tuple[str, str]) -> Chart:
    """How many tests changed in which way, and the largest moves in score or else in duration."""
    counts = tests.group_by("change", maintain_order=True).len("tests")
    same = int(counts.filter(change="same")["tests"].sum())
    counts = counts.filter(pl.col("change") != "same")
    title = _title(f"{labels[0]} → {labels[1]}", f"{same:,} of {len(tests):,} tests did not change")
    panels = []
    if len(counts):
        colours = alt.Scale(
            domain=counts["change"].to_list(), range=[_CHANGES.get(change, _GREY) for change in counts["change"]]
        )
        bars = _data(counts, "change", "tests").encode(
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
            .properties(width=_WIDTH - 200, height=alt.Step(22))
        )
    scored = tests["score_change"].count() > 0
    measure, change, unit = ("score", "score_change", 1) if scored else ("duration_ms", "duration_change_ms", 1000)
    moved = (
        tests.filter(pl.col(change) != 0)
        .top_k(15, by=[pl.col(change).abs(), "test_id"])
        .sort(change, "test_id", descending=not scored)
    )
    if len(moved):
        base = _data(
            moved, test=_labels(moved), first=pl.col(f"{measure}_1") / unit, second=pl.col(f"{measure}_2") / unit
        ).encode(y=_names_axis())
        x_title = "Score" if scored else "Duration (s)"
        names = [f"{number}: {label}".replace("<", "<\u200b") for number, label in enumerate(labels, 1)]
        points = (
            base.transform_fold(["first", "second"])
            .mark_circle(size=80, opacity=1)
            .encode(
                x="value:Q",
                color=alt.Color(
                    "key:N",
                    title=None,
                    scale=alt.Scale(range=[_GREY, _BLUE]),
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
        panels.append(alt.layer(rules, points).properties(width=_WIDTH - 200, height=alt.Step(20)))
    if not panels:
        return _nothing(f"{labels[0]} → {labels[1]}", "No test differs.")
    chart: Chart = alt.vconcat(*panels, title=title).resolve_scale(color="independent")
    return chart
