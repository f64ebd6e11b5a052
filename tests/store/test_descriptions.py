"""What the description of a table promises, for every table."""

import re
from pathlib import Path

import duckdb
import polars as pl
import pytest
from conftest import opened_once
from stories import graph, junit, sha, story, waza, write

import ciintel_analytics as ci
from ciintel_analytics.git.checkout import Checkout
from ciintel_analytics.ingest.load import Load, Rows
from ciintel_analytics.store import rows
from ciintel_analytics.store.ingest import ingest
from ciintel_analytics.store.schema import PUBLIC_VIEWS
from ciintel_analytics.store.tables import EXPORTED, TABLES


def fill(history, names):
    """Put a row into every table, for runs with these names."""
    for name in names:
        described = {"run": name, "shard": "unit", "wall_ms": 900, "files_changed": f"{name}.py"}
        write(f"{name}/run.json", described)
        write(f"{name}/broken.xml", "<testsuite><error message='oom'/></testsuite>")
        junit(f"{name}/r.xml", {name: "~"}, timestamp="2026-01-01T00:00:00Z")
        waza(f"{name}/eval.json", {"task": "PF"}, timestamp="2026-01-01T00:00:00Z")
        history.ingest(name)
    history.ingest(graph(2), write("matrix.json", {"include": []}), commit=sha(1))
    others = {
        "test_tags": history.sql("SELECT test_id, name AS tag FROM tests"),
        "downloads": pl.DataFrame({"project_url": "https://ci.test/shop", "artifact": "7"}),
    }
    ingest(Path(history.location), Load(rows=tuple(Rows(*pair) for pair in others.items())), Checkout())
    return history


def contents(history):
    """Each table's rows, with ids in place of keys."""
    with duckdb.connect(history.location, read_only=True) as connection:
        selects = {name: rows.exported(table, with_files(table)) for name, table in EXPORTED.items()}
        found = {
            name: pl.DataFrame(connection.sql(f"FROM ({select}) ORDER BY ALL")).rows()
            for name, select in selects.items()
        }
    return found | {"summaries": history.trend().rows()}


def with_files(table):
    return f"(SELECT *, NULL AS results_file, NULL AS attempts_file FROM {table.name})"


def test_pruning_leaves_every_table_as_if_the_run_had_never_come(history):
    fill(history, ["kept", "doomed"]).prune(run="doomed", yes=True)
    expected = contents(fill(ci.open("other.duckdb"), ["kept"]))
    assert all(expected.values())
    assert contents(history) == expected


def test_every_table_goes_through_an_export_and_back(history):
    fill(history, ["one"]).export("out")
    fill(history, ["two"]).export("out")
    assert "up to date" in str(history.export("out"))
    merged = ci.open("merged.duckdb")
    merged.ingest("out")
    assert contents(merged) == contents(history)
    assert "Nothing new" in str(merged.ingest("out"))
    with opened_once(ci.open("out")) as exported, opened_once(history):
        for view in PUBLIC_VIEWS:
            assert exported.sql(f"FROM {view} ORDER BY ALL").equals(history.sql(f"FROM {view} ORDER BY ALL"))


def test_a_table_comes_after_its_parent():
    names = [table.name for table in TABLES]
    assert all(names.index(table.parent.table) < names.index(table.name) for table in TABLES if table.parent)


@pytest.mark.parametrize("name", [*PUBLIC_VIEWS, "commits", "commit_files"])
def test_the_manual_lists_each_public_tables_columns(history, name):
    history.ingest(story("P"))
    manual = (Path(__file__).parents[2] / "docs" / "tables.md").read_text()
    (columns,) = re.findall(rf"^\| `{name}` \|.*\|(.*)\|$", manual, re.MULTILINE)
    assert re.findall(r"`(\w+)`", columns) == history.sql(f"FROM {name}").columns
