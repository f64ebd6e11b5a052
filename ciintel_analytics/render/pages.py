"""HTML: the scheduled report, and what notebooks show. Jinja escapes every value."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import polars as pl
lazy import vl_convert

from ciintel_analytics.analysis.digest import Digest
from ciintel_analytics.gate.verdict import Verdict
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.render import cells
from ciintel_analytics.render import verdict_outline as outline
from ciintel_analytics.render.digest import Sections, as_markdown
lazy from ciintel_analytics.render.plots import per_test
lazy from ciintel_analytics.render.plots.trends import over_time


@cache
def _template(name: str) -> jinja2.Template:
    loader = jinja2.FileSystemLoader(Path(__file__).with_name("templates"))
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    return environment.get_template(name)


def gate_html(report: Verdict) -> str:
    return _template("gate.html").render(
        report=report,
        headline=outline.HEADLINES[report.outcome],
        facts=outline.facts(report),
        sections=outline.sections(report),
    )


def history_html(location: str, overview: pl.DataFrame | None, note: str = "") -> str:
    rows = [] if overview is None else overview.head(50).iter_rows(named=True)
    texts = [{column.replace("_", " "): cells.cell(column, value) for column, value in row.items()} for row in rows]
    return _template("history.html").render(location=location, rows=texts, note=note)


def check_output(output: Path) -> None:
    if output.suffix.lower() not in (".html", ".htm", ".md"):
        raise CiintelError(f"{output}: a report is written as .html or .md. Give it one of those endings.")


def write_report(output: Path, digest: Digest, quarantine: pl.DataFrame) -> Path:
    sections = Sections(digest, quarantine)
    text = as_markdown(sections) if output.suffix.lower() == ".md" else _report_html(sections, digest)
    return _written(output, text)


def write_chart(output: Path, chart: dict[str, Any]) -> Path:
    return _written(output, _template("chart.html").render(chart=chart, vega=_vega()))


def _written(output: Path, text: str) -> Path:
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        output.write_text(text, "utf-8")
    except OSError as error:
        raise CiintelError(f"{output} cannot be written: {error.strerror}. Choose another place.") from None
    return output


def _vega() -> str:
    return vl_convert.javascript_bundle()  # type: ignore[call-arg]  # its stub wrongly requires a snippet


def _report_html(sections: Sections, digest: Digest) -> str:
    frames = digest.frames
    charts = over_time(frames["trend"], "pass_rate", "Pass rate")
    if frames["trend"]["score"].count():
        charts += over_time(frames["trend"], "score", "Score")
    if frames["flaky_trend"]["flakes"].sum():
        charts += over_time(frames["flaky_trend"], "flake_rate", "Flaky trend")
    if len(frames["flaky"]):
        charts.append(per_test.top_flaky(frames["flaky"].head(12)))
    specs: list[dict[str, Any]] = [chart.to_dict(validate=False) for chart in charts]
    grid = per_test.grid(
        frames["grid"], "Tests by commit", "Those that started to fail most often; the newest run is on the right", 850
    )
    return _template("report.html").render(
        sections=sections,
        charts=specs,
        grid=grid.to_dict(validate=False),
        vega=_vega(),
    )
