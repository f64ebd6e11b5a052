import csv
import io

import pytest
from stories import one_run, story

NAMES = [
    "</script><img src=x onerror=alert(1)>",
    "a\n::error::injected ##[error]x",
    "::warning::x",
    "\x1b[2J\x9b31m[red]a",
    "a|b`c [link](http://x.test) @team",
    "=HYPERLINK(1)",
    "'); DROP TABLE runs; --",
]


@pytest.fixture
def hostile(history):
    history.ingest(
        story(
            {name: ("P" * (n + 1) + "~").ljust(10, "P") for n, name in enumerate(NAMES)},
            message=NAMES[0],
            golden=True,
            suite=NAMES[0],
        )
    )
    one_run(dict.fromkeys(NAMES, "F"), message=NAMES[1], suite=NAMES[0]).write_parquet("red.parquet")
    return history


@pytest.mark.parametrize(
    "command",
    [
        *(["test", "", "-f", format] for format in ("table", "json", "csv", "markdown")),
        *(["gate", "--current", "red.parquet", "-f", format] for format in ("human", "json", "markdown")),
        ["sql", "SELECT name FROM tests"],
        ["test", NAMES[1] + NAMES[3]],
    ],
)
def test_no_terminal_or_runner_acts_on_a_name(hostile, cli, command):
    ran = cli(*command)
    text = ran.out + ran.err
    assert "injected" in text
    assert not any(sign in text for sign in ("\x1b", "\x9b", "##["))
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())


@pytest.mark.parametrize("letters", ["e\u0301", "漢", "👩\u200d💻", "ก\u0e35"])
@pytest.mark.parametrize("count", [3, 90])
def test_a_tables_columns_line_up_whatever_the_script(history, cli, letters, count):
    history.ingest(story({letters * count: "P", "[b]plain[/b] :x:": "P"}))
    lines = cli("sql", "SELECT name, 1 AS n FROM tests").out.splitlines()
    columns = 2 if letters in ("漢", "👩\u200d💻") else 1
    widths = {len(line.replace(letters, "#" * columns)) for line in lines}
    assert (len(widths), max(widths) <= 80, any("[b]plain[/b] :x:" in line for line in lines)) == (1, True, True)


def test_annotations_are_only_our_own(hostile, cli):
    lines = cli("gate", "--current", "red.parquet", "-f", "github-actions").out.splitlines()
    assert all(line.split(" ")[0] in ("::error", "::warning", "::notice") and "##[" not in line for line in lines)
    assert any("%0A" in line for line in lines)


def test_markdown_keeps_its_cells_and_holds_no_markup(hostile, cli):
    table = cli("test", "", "-f", "markdown").out
    assert len({line.replace("\\|", "").count("|") for line in table.splitlines()}) == 1
    for text in (
        table,
        cli("gate", "--current", "red.parquet", "-f", "markdown").out,
        hostile.report("r.md").read_text(),
    ):
        assert "img" in text
        assert not any(markup in text for markup in ("<img", "</script", "[link]", "@team"))


def test_json_is_lossless_and_csv_holds_no_formula(hostile, cli):
    assert {row["name"] for row in cli("sql", "FROM tests", "-f", "json").json} == set(NAMES)
    assert ["'=HYPERLINK(1)"] in list(csv.reader(io.StringIO(cli("sql", "SELECT name FROM tests", "-f", "csv").out)))


def test_notebook_output_holds_no_markup(hostile):
    charts = hostile.charts
    pages = [
        hostile._repr_html_(),
        hostile.gate(current="red.parquet")._repr_html_(),
        hostile.report("r.html").read_text(),
    ]
    for chart in (charts.top_flaky(), charts.grid(), charts.timeline(NAMES[0]), charts.flaky_trend(test=NAMES[0])):
        pages.append(chart._repr_mimebundle_()["text/html"])
    for page in pages:
        assert "img src=x" in page
        assert "<img src=x" not in page
