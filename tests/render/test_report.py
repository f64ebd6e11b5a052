import json
import shutil
from pathlib import Path

import altair as alt
import polars as pl
import pytest
import vl_convert
from stories import crowd, story

import ciintel_analytics as ci

HOSTILE = "</script><img src=x onerror=alert(1)>"
NOTEBOOKS = sorted((Path(__file__).parents[2] / "notebooks").glob("*.ipynb"))


@pytest.mark.parametrize(
    ("name", "arguments", "shows"),
    [
        ("trend", [], "Score: support-agent"),
        ("pass_rate", [], "incident"),
        ("score", [], "tests broke"),
        ("flaky_trend", [], "Flake rate"),
        ("top_flaky", [], "test_index_refresh"),
        ("grid", [], "test_round_totals"),
        ("golden", [], "never-reveals-card-number"),
        ("timeline", ["monthly_summary"], "Duration (s)"),
        ("compare", ["eval-105", "eval-117"], "newly failing"),
    ],
)
def test_charts_draw_and_compose(demo, name, arguments, shows):
    chart = getattr(demo.charts, name)(*arguments)
    assert shows in vl_convert.vegalite_to_svg(alt.vconcat(chart, chart).to_dict())


def test_charts_aggregate_a_long_history(history):
    history.ingest(story("PPPPPF" * 1000))
    for chart in (history.charts.trend(), history.charts.grid(), history.charts.timeline("test_a")):
        assert 0 < max(map(len, chart.to_dict()["datasets"].values())) <= 1000


def test_the_report_leads_with_what_changed(history):
    tests = {
        "breaks": "P" * 57 + "FFF",
        "new_flake": "P" * 54 + "~P~P~P",
        "cured": "PF" * 20 + "P" * 20,
        "old": "PP" + "F" * 58,
    }
    history.ingest(story(tests))
    history.quarantine.add("expiring", reason="soon", expires="3d")
    changed = history.report("r.md", since="14d").read_text().partition("## Trends")[0]
    sections = {part.partition(" (")[0]: part for part in changed.split("### ")[1:]}
    assert [
        name in part for name, part in zip(["breaks", "new_flake", "cured", "expiring"], sections.values(), strict=True)
    ] == [True] * 4
    assert "old" not in changed.replace("golden", "")


def test_commits_link_to_the_forge_without_credentials(history, repo):
    repo.git("remote", "add", "origin", "https://bot:hunter22@forge.test/org/shop.git")
    commits = [repo.commit({"a": str(n)}) for n in range(4)]
    history.ingest(story("PPFF").with_columns(commit_sha=pl.Series(commits)))
    for output in ("r.md", "r.html"):
        page = history.report(output).read_text()
        assert f"https://forge.test/org/shop/commit/{commits[2]}" in page
        assert "hunter22" not in page


@pytest.mark.parametrize(
    ("letters", "since", "says"), [("P", "7d", "1 run"), ("PF", "2030-01-01", "No runs since 2030")]
)
def test_a_lone_run_or_an_empty_period_gives_a_page(history, letters, since, says):
    history.ingest(story(letters))
    for output in ("r.md", "r.html"):
        page = history.report(output, since=since).read_text()
        assert (says in page, "Nothing that needs attention" in page) == (True, True)


def test_the_report_stays_small(history):
    long = "<&>" * 300
    history.ingest(
        story(crowd("P~" * 30, 300, "f" + long) | crowd("P" * 57 + "FFF", 300, long), golden=True, message=long)
    )
    assert history.report("r.html").stat().st_size < 5_000_000
    assert len(history.report("r.md").read_text()) < 65_536


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not on the PATH")
def test_the_report_works_in_a_browser_with_no_network():
    from playwright.sync_api import sync_playwright

    history = ci.demo("demo")
    history.ingest(story({HOSTILE: "P~P~P~"}, suite=HOSTILE, message=HOSTILE, first=240))
    address = history.report("r.html").resolve().as_uri()
    trouble, requests = [], []
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda problem: trouble.append(problem))
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        page.wait_for_selector(".chart.wide svg")
        charts = page.locator(".chart").all()
        assert len(charts) >= 5
        assert all(chart.locator("svg .role-mark path").count() for chart in charts)

        flaky = page.locator("section", has=page.locator("h3", has_text="Flaky now"))
        flaky.get_by_role("button", name="rate").click()
        column = flaky.locator("th").all_inner_texts().index("rate") + 1
        rates = [float(text.rstrip("%")) for text in flaky.locator(f"td:nth-child({column})").all_inner_texts()]
        assert len(rates) > 5
        assert rates == sorted(rates)
        flaky.get_by_role("searchbox").fill("onerror")
        assert flaky.locator("tbody tr:visible td:first-child").all_inner_texts() == [HOSTILE]
    assert (trouble, requests) == ([], [address])


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_notebooks_run_in_a_real_kernel(path):
    import nbclient
    import nbformat

    executed = nbclient.NotebookClient(nbformat.read(path, 4), timeout=120).execute()
    assert "vega" in json.dumps(executed)
