import pytest
from msgspec.structs import replace
from stories import story

from ciintel_analytics.analysis import catalog
from ciintel_analytics.analysis.scope import Scope
from ciintel_analytics.analysis.session import opened


@pytest.fixture
def session(history):
    history.ingest(story({"in_a": "P~PP~P"}, suite="a"), story({"in_b": "PP~PFF"}, suite="b"))
    with opened(history.location, None) as session:
        yield session


def test_one_questions_scope_does_not_reach_the_next(session):
    scopes = [Scope("a"), Scope("b"), Scope(), Scope("a", last_order=1), Scope("a")]
    assert [sorted(session.ask("flaky", scope)["name"]) for scope in scopes] == [
        ["in_a"],
        ["in_b"],
        ["in_a", "in_b"],
        [],
        ["in_a"],
    ]


def test_a_frame_stands_in_for_a_step_only_where_it_is_given(session):
    runs = session.query("FROM wanted_runs")
    counts = [len(session.ask("runs", Scope(wanted_runs=some))) for some in (runs.head(2), runs.head(3), None)]
    assert counts == [2, 3, 12]


def test_a_step_is_built_again_only_for_a_parameter_that_it_uses(session, monkeypatch):
    scope = Scope("b")
    session.ask("regressions", scope, all=True)
    built, run = [], session.database.run
    monkeypatch.setattr(session.database, "run", lambda sql, *rest: (built.append(sql.split()[5]), run(sql, *rest)))
    since = session.query("SELECT max(started_at) FROM wanted_runs", scope).item()
    assert session.ask("regressions", replace(scope, since=since), all=False).is_empty()
    assert built == ["regression_ranges"]


@pytest.mark.parametrize(
    ("sql", "tables"),
    [
        ("SELECT 1 FROM a, b AS x, (from c)", ["a", "b", "c"]),
        ("WITH own AS (FROM a) SELECT 1 FROM own WHERE x IS DISTINCT FROM y AND z IN (FROM b)", ["a", "b"]),
        ("SELECT 'FROM a', extract(day FROM t) FROM range(3) -- JOIN b", []),
    ],
)
def test_a_querys_inputs_are_the_tables_that_it_reads(session, sql, tables):
    assert sorted(catalog.tables_in(sql, session.database)) == tables
