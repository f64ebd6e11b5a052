import csv
import io
import json
import os
import pty
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import polars as pl
import pytest
from stories import story, write

from ciintel_analytics import CiintelError
from ciintel_analytics.analysis import catalog
from ciintel_analytics.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
QUESTIONS = [
    *((name, [], {}) for name in ("runs", "trend", "golden", "flaky", "incidents", "slowdowns", "failures")),
    *((name, [], {"suite": "api", "limit": 2}) for name in ("reliability", "selection", "regressions")),
    ("regressions", [], {"all": True, "by": "commit"}),
    ("trend", [], {"by": "week", "test": "index_refresh", "since": "30d"}),
    ("trend", [], {"by_grader": True}),
    *(("reliability", [], {"by": by, "drop": 0.1}) for by in ("test", "variant")),
    ("flaky", [], {"owner": "@example/search", "variant": "linux"}),
    ("test", ["refund"], {"branch": "main"}),
    ("compare", ["eval-0", "eval-3", "eval-117"], {}),
    ("compare", ["eval-0", "eval-117"], {"summary": True}),
    ("sql", ["SELECT * FROM results WHERE golden AND status <> 'passed' ORDER BY ALL"], {}),
]


@pytest.fixture
def in_demo(demo, monkeypatch):
    monkeypatch.chdir(Path(demo.location).parents[1])
    return demo


def spelled(keywords):
    return [f"--{key.replace('_', '-')}" + ("" if value is True else f"={value}") for key, value in keywords.items()]


@pytest.mark.parametrize(("name", "arguments", "keywords"), QUESTIONS)
def test_the_cli_and_the_api_give_the_same_rows(in_demo, cli, name, arguments, keywords):
    rows = getattr(in_demo, name)(*arguments, **keywords)
    command = [name, *arguments, *spelled(keywords)]
    assert cli(*command, "--format", "json").json == json.loads(rows.write_json())
    assert len(list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out)))) == len(rows)
    assert max(map(len, cli(*command).out.splitlines())) <= 80
    assert cli(*command, "--format", "markdown").code == 0
    assert len(rows) or name == "selection"


@pytest.mark.parametrize(("name", "arguments", "keywords"), [q for q in QUESTIONS if q[0] not in ("sql", "compare")])
def test_the_shown_sql_runs_and_documents_its_columns(in_demo, cli, name, arguments, keywords):
    keywords = {key: value for key, value in keywords.items() if key not in ("limit", "owner")}
    script = cli(name, *arguments, *spelled(keywords), "--show-sql").out
    rows = getattr(in_demo, name)(*arguments, **keywords).drop("owner", strict=False)
    assert in_demo.sql(script).equals(rows)
    documented = re.findall(r"-- Columns: (.*\n(?:--  .*\n)*)", script)[-1]
    assert re.findall(r"\w+", re.sub(r"\(.*?\)", "", documented, flags=re.DOTALL)) == rows.columns


def test_showing_sql_changes_nothing(history):
    history.ingest(story("PF"))
    before = {path: path.read_bytes() for path in Path().rglob("*.*") if path.is_file()}
    for command, arguments, keywords in (
        ("prune", [], {"run": "run-1", "yes": True}),
        ("ingest", [story("P", first=9)], {}),
        ("report", ["report.md"], {}),
        ("export", ["out"], {}),
    ):
        with pytest.raises(CiintelError, match=r"not a listing.*flaky"):
            history.show_sql(command, *arguments, **keywords)
    assert {path: path.read_bytes() for path in Path().rglob("*.*") if path.is_file()} == before


@pytest.mark.parametrize(("name", "arguments", "keywords"), [q for q in QUESTIONS if q[0] != "sql"])
def test_a_negative_limit_is_refused(demo, name, arguments, keywords):
    with pytest.raises(CiintelError, match="--limit cannot be negative"):
        getattr(demo, name)(*arguments, **keywords | {"limit": -1})


def test_every_query_states_its_question_grain_and_columns():
    for query in catalog.queries("answers", "steps", "reduce").values():
        assert re.match(r"(-- .*\n)*-- One row.*\n(-- .*\n)*-- Columns: ", query.sql), query.name


def test_every_command_is_documented_and_has_help_and_a_method(cli, history):
    manual = (ROOT / "docs" / "commands.md").read_text()
    for name in COMMANDS:
        assert f"`{name}" in manual
        assert cli(name, "--help").code == 0
        assert name == "demo" or getattr(type(history), name).__doc__


def test_only_the_table_is_cut_short_and_it_says_so(in_demo, cli):
    assert "Showing 25 of 256 rows" in cli("runs").out
    assert len(cli("runs", "--limit", "0").out.splitlines()) == 257


@pytest.mark.parametrize(
    ("arguments", "exists"),
    [
        (["flaky", "--suite", "apl"], "api, support-agent"),
        (["runs", "--suite", "api", "--variant", "mac"], "linux, windows"),
        (["trend", "--branch", "dev"], "faster-tax, main"),
        (["runs", "--since", "2030-01-01"], "2026-10-31"),
        (["test", "test_refund_fuul"], "test_refund_full"),
        (["sql", "FROM result"], "run_errors"),
        (["flakey"], "flaky"),
    ],
)
def test_what_matches_nothing_says_what_exists(in_demo, cli, arguments, exists):
    ran = cli(*arguments)
    assert (ran.code, ran.out, exists in ran.err) == (3, "", True)


@pytest.mark.parametrize("text", ["<testsuites/>", '{"schema_version": 1, "commit_sha": "a", "parent_shas": []}'])
def test_a_store_with_no_results_answers_every_listing(history, cli, text):
    history.ingest(write("input", text))
    for name in ("runs", "trend", "golden", "flaky", "regressions", "incidents", "slowdowns", "failures", "report"):
        assert cli(name).code == 0
    assert cli("gate", "--current", "input").code == 3


def test_a_query_creates_no_store_and_the_environment_can_name_one(cli, monkeypatch):
    ran = cli("flaky")
    assert (ran.code, "ingest" in ran.err, os.listdir()) == (3, True, [])
    story("P").write_csv("t.csv")
    monkeypatch.setenv("CIINTEL_DB", "from-env.duckdb")
    cli("ingest", "t.csv")
    assert "from-env.duckdb" in cli("runs", "--db", "other.duckdb").err


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM run_facts",
        "SELECT 1; DROP VIEW runs",
        "COPY runs TO 'out.csv'",
        "EXPLAIN ANALYZE COPY runs TO 'out.csv'",
        "ATTACH 'out.csv' AS other",
        "FROM read_text('t.csv')",
    ],
)
def test_sql_only_reads_the_store(history, query):
    story("P").write_csv("t.csv")
    history.ingest("t.csv")
    with pytest.raises(CiintelError):
        history.sql(query)
    assert (len(history.runs()), Path("out.csv").exists()) == (1, False)


def test_sql_binds_values_and_joins_frames(history):
    history.ingest(story({"a": "PF", "b'; --": "FF"}))
    teams = pl.DataFrame({"name": ["a", "b'; --"], "team": ["x", "y"]})
    query = "SELECT team, sum(1) FROM results JOIN teams USING (name) WHERE name = $name GROUP BY ALL"
    assert history.sql(query, {"name": "b'; --"}, teams=teams).rows() == [("y", 2)]
    assert history.sql("PIVOT results ON status USING count(*) GROUP BY name ORDER BY name").rows() == [
        ("a", 1, 1),
        ("b'; --", 2, 0),
    ]


def test_sql_gives_repeated_names_and_intervals(history):
    history.ingest(story("PF"))
    rows = history.sql(
        "SELECT a.run, b.run, b.started_at - a.started_at AS gap FROM runs a JOIN runs b ON a.run < b.run"
    )
    assert rows.to_dicts() == [{"run": "run-1", "run_2": "run-2", "gap": "1 day"}]


def test_the_demo_tells_its_story_in_a_store_of_its_own(cli, monkeypatch):
    monkeypatch.setenv("CIINTEL_DB", "mine.duckdb")
    ran = cli("demo")
    assert (ran.code, ran.err, os.listdir()) == (0, "", ["ciintel-demo"])
    assert all(text in ran.out for text in ("Gate failed", "test_tax_by_region", "refuses-refund", "What to try next"))
    monkeypatch.delenv("CIINTEL_DB")
    monkeypatch.chdir("ciintel-demo")
    assert Path("report.html").exists()
    commands = re.findall(r"^  \S*ciintel-analytics (.*)", ran.out, re.MULTILINE)
    assert [cli(*command.split()).code for command in commands] == [0, 0, 0, 0, 1]


def test_the_demo_data_is_what_its_script_writes():
    subprocess.run([sys.executable, ROOT / "data" / "make_demo.py", "made.zip"], check=True)
    made, shipped = (
        {i.filename: i.CRC for i in zipfile.ZipFile(p).infolist()} for p in ("made.zip", ROOT / "data" / "demo.zip")
    )
    assert made == shipped


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_colour_unless_asked_not_to(in_demo, no_color, coloured):
    reader, terminal = pty.openpty()
    environment = os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    subprocess.run(
        [sys.executable, "-m", "ciintel_analytics", "runs", "--limit", "1"],
        stdout=terminal,
        env=environment,
        check=True,
    )
    assert (b"\x1b[" in os.read(reader, 4096)) == coloured


def test_help_imports_nothing_heavy():
    code = "import sys; from ciintel_analytics.cli.main import main; main(['--help']); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"polars", "duckdb", "pygit2", "altair"}.isdisjoint(imported)
