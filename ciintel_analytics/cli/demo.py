"""The `demo` command."""

import os
import shutil
import sys
from typing import Annotated

from typer import Argument

import ciintel_analytics
lazy from ciintel_analytics.cli.output import say, show
lazy from ciintel_analytics.render.gate import human
lazy from ciintel_analytics.render.terminal import paint, width

_NEXT = ("regressions --all", "test refund_partial", "failures", "reliability", "gate --current pr-214 -f markdown")


def demo(folder: Annotated[str, Argument(help="Where the demo keeps its store and report.")] = "ciintel-demo") -> None:
    """Everything at once, on a synthetic history."""

    def heading(text: str) -> None:
        print("\n" + paint(f"── {text} ".ljust(min(width(), 80), "─"), "bold"))

    history = ciintel_analytics.demo(folder)
    runs = history.runs()
    say(f"A synthetic project: {len(runs):,} runs with {runs['tests'].sum():,} results, from pytest and evals.")
    heading("May pull request 214 merge? (gate)")
    print(human(history.gate(current="pr-214")))
    for title, name, rows in (
        ("How is main doing? (trend)", "trend", history.trend(by="week", suite="api", variant="linux", limit=5)),
        ("Which tests are flaky now? (flaky)", "flaky", history.flaky(suite="api")),
        (
            "Which commits broke tests? (regressions)",
            "regressions_by_commit",
            history.regressions(all=True, by="commit"),
        ),
        ("What got slower? (slowdowns)", "slowdowns", history.slowdowns()),
        ("Which golden tasks fail? (golden)", "golden", history.golden(suite="support-agent")),
    ):
        heading(title)
        show(rows, name, "table", 0)
    report = history.report(os.path.join(folder, "report.html"), since="14d")

    on_path = shutil.which("ciintel-analytics") or not os.access(sys.argv[0], os.X_OK)
    program = "ciintel-analytics" if on_path else os.path.relpath(sys.argv[0], folder)
    heading("What to try next")
    say(f"Open {report} in a browser, or ask more:")
    print("".join(f"\n  {line}" for line in (f"cd {folder}", *(f"{program} {command}" for command in _NEXT))))
    print("\nIn your own project: ciintel-analytics ingest path/to/reports")
    print("In a notebook: import ciintel_analytics as ci; history = ci.demo()")
