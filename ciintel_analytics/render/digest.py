"""The scheduled report's sections, the same for HTML and for Markdown."""

import re
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from ciintel_analytics.analysis.digest import Digest
from ciintel_analytics.model.phrases import count
from ciintel_analytics.render import cells
from ciintel_analytics.render.listings import LISTINGS, listing
from ciintel_analytics.render.tables import for_reading
from ciintel_analytics.render.text import markdown, one_line, shorten

_EXPIRING_DAYS = 14
_CELL_CHARS = 140
_FORGE = re.compile(r"https://[\w.-]+(:\d+)?/[\w./~%-]+")
_PERIOD = listing(
    "No runs.",
    "suite, variant, runs, pass_rate, previous_pass_rate=rate before, all_pass_rate=pass every trial, score, "
    "previous_score=score before, red_runs=runs turned red by flakes, time_lost_ms=time lost, "
    "previous_time_lost_ms=lost before",
)
_CURED = listing(
    "",
    "test, variant, flake_rate=rate before, last_failure_at=last flake before the period",
)


class Cell(NamedTuple):
    text: str
    order: object
    link: str | None


@dataclass
class Table:
    title: str
    total: int
    nothing: str
    columns: list[str]
    headings: list[str]
    numeric: list[bool]
    rows: list[list[Cell]]


class Tile(NamedTuple):
    figure: str
    caption: str
    mood: str


class Sections:
    def __init__(self, digest: Digest, quarantine: pl.DataFrame) -> None:
        self._digest = digest
        failing = digest.frames["golden"].filter(pl.col("status") != "passed")
        expiring = quarantine.filter(pl.col("days_left") <= _EXPIRING_DAYS)
        self._frames = digest.frames | {"failing": failing, "expiring": expiring, "quarantine": quarantine}

    @property
    def period(self) -> str:
        start, end = self._digest.start, self._digest.end
        runs = count(int(self._frames["period"]["runs"].sum()), "run")
        if start is None or end is None:
            return f"The whole history, {runs}"
        return f"{start:%Y-%m-%d} to {end:%Y-%m-%d}, {runs}" if start <= end else f"No runs since {start:%Y-%m-%d}"

    def tiles(self) -> list[Tile]:
        frames = self._frames
        counts = (
            (len(frames["regressions"]), "breaking commit{s}", "bad"),
            (len(frames["failing"]), "golden failure{s}", "bad"),
            (len(frames["newly_flaky"]), "newly flaky", "warn"),
            (len(frames["cured"]), "no longer flaky", "good"),
            (len(frames["slowdowns"]), "slowdown{s}", "warn"),
        )
        lost = cells.duration(float(frames["period"]["time_lost_ms"].sum()))
        return [
            *(
                Tile(f"{n:,}", caption.format(s="" if n == 1 else "s"), mood if n else "")
                for n, caption, mood in counts
            ),
            Tile(lost, "lost to flakes", ""),
        ]

    def changes(self, rows: int) -> list[Table]:
        tables = [
            self._table("New regressions", "regressions", "regressions_by_commit", rows),
            self._table("Golden failures", "failing", "golden", rows),
            self._table("Newly flaky", "newly_flaky", "flaky", rows),
            self._table("No longer flaky", "cured", None, rows),
            self._table("Slowdowns", "slowdowns", "slowdowns", rows),
            self._table("Incidents", "incidents", "incidents", rows),
            self._table("Quarantine that expires soon, or has", "expiring", "quarantine", rows),
        ]
        return [table for table in tables if table.total]

    def suites(self, rows: int) -> Table:
        return self._table("Against the period before", "period", None, rows)

    def standing(self, rows: int) -> list[Table]:
        return [
            self._table("Flaky now", "flaky", "flaky", rows),
            self._table("Still broken", "broken", "regressions", rows),
            self._table("Golden tasks", "golden", "golden", rows),
            self._table("Failures in the period, by cause", "failures", "failures", rows),
            self._table("Quarantine", "quarantine", "quarantine", rows),
        ]

    def _table(self, title: str, frame: str, name: str | None, rows: int) -> Table:
        layout = LISTINGS[name] if name else _PERIOD if frame == "period" else _CURED
        whole = self._frames[frame]
        shown = for_reading(whole.head(rows), layout.headings, always=("suite", "runs") if frame == "period" else ())
        shown = (
            shown.drop("first_bad_run", "first_slow_run", "first_run", strict=False)
            if self._has_commits(shown)
            else shown
        )
        body = [[self._cell(column, value) for column, value in row.items()] for row in shown.iter_rows(named=True)]
        headings = [layout.headings[column] for column in shown.columns]
        return Table(
            title,
            len(whole),
            layout.nothing,
            shown.columns,
            headings,
            [kind.is_numeric() for kind in shown.dtypes],
            body,
        )

    @staticmethod
    def _has_commits(frame: pl.DataFrame) -> bool:
        return any(column.endswith("commit") for column in frame.columns)

    def _cell(self, column: str, value: object) -> Cell:
        text = shorten(one_line(cells.cell(column, value)), _CELL_CHARS, keep_end=column in ("test", "example"))
        url, link = self._digest.repository_url or "", None
        if cells.is_commit(column) and _FORGE.fullmatch(url[:300]) and re.fullmatch(r"[0-9a-f]{7,64}", str(value)):
            link = f"{url[:300]}/{'commits' if '//bitbucket.org/' in url else 'commit'}/{value}"
        return Cell(text, value if isinstance(value, int | float) and not isinstance(value, bool) else None, link)


def as_markdown(sections: Sections) -> str:
    """Short enough for an issue, which holds 65,536 characters."""
    lines = ["# Test report", "", f"{sections.period}.", ""]
    lines += [" · ".join(f"**{tile.figure}** {tile.caption}" for tile in sections.tiles()), "", "## What changed"]
    changes = sections.changes(8)
    lines += (
        [line for table in changes for line in _markdown(table)] if changes else ["", "Nothing that needs attention."]
    )
    lines += ["", "## Trends", *_markdown(sections.suites(20)), "", "## Where things stand"]
    lines += [line for table in sections.standing(8) for line in _markdown(table)]
    return "\n".join(lines) + "\n"


def _markdown(table: Table) -> list[str]:
    if not table.total:
        return ["", f"### {table.title}", "", table.nothing]
    rule = ["---:" if numeric else "---" for numeric in table.numeric]
    rows = [
        [_markdown_cell(column, cell) for column, cell in zip(table.columns, row, strict=True)] for row in table.rows
    ]
    more = ["", f"And {table.total - len(rows):,} more."] if table.total > len(rows) else []
    return [
        "",
        f"### {table.title} ({table.total:,})",
        "",
        *(f"| {' | '.join(row)} |" for row in (table.headings, rule, *rows)),
        *more,
    ]


def _markdown_cell(column: str, cell: Cell) -> str:
    if cell.link:
        return f"[{cell.text}]({cell.link})"
    return f"`{cell.text}`" if column == "recent" else markdown(shorten(cell.text, 90, keep_end=column == "test"))
