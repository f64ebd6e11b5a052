"""The `gate` and `quarantine` commands."""

import os
from functools import partial
from typing import Annotated, Literal

from typer import Argument, Context, Exit, Option

from ciintel_analytics.cli.feedback import ProgressLine
from ciintel_analytics.cli.options import (
    Branch,
    Db,
    Engine,
    Format,
    Golden,
    Ignore,
    PassScore,
    Repo,
    Scorer,
    Since,
    Suite,
    Variant,
    VerdictFormat,
    open_history,
)
from ciintel_analytics.model.errors import CiintelError, log
lazy from ciintel_analytics.cli.output import say, show, show_backtest, show_replayed_plans
lazy from ciintel_analytics.gate.verdict import Verdict
lazy from ciintel_analytics.render import gate as render

_SIDE = "A file, a folder or a stored run."
_ACTIONS = "allow|warn|fail"
_Rate = Annotated[
    float | None,
    Option(metavar="RATE", help="The share of clean builds that luck may block. Default 0.05."),
]


def gate(
    current: Annotated[list[str], Option(metavar="RUN", help=f"What to judge. {_SIDE}")],
    baseline: Annotated[
        list[str] | None, Option(metavar="RUN", help="What to compare it with. Else the history.")
    ] = None,
    base: Annotated[
        str | None, Option(metavar="REF", help="The history's base. Else CI's, else the default branch.")
    ] = None,
    base_variant: Annotated[str | None, Option(metavar="NAME", help="The history's variant, if it differs.")] = None,
    max_regression_pct: Annotated[
        float | None, Option(metavar="POINTS", help="The tolerated drop in pass rate. With --baseline, default 0.")
    ] = None,
    golden_must_pass: Annotated[
        bool | None, Option("--golden-must-pass/--no-golden-must-pass", help="Default true. Also =true and =false.")
    ] = None,
    golden: Golden = None,
    on_new_tasks: Annotated[str | None, Option(metavar=_ACTIONS, help="Default allow.")] = None,
    on_removed_tasks: Annotated[str | None, Option(metavar=_ACTIONS, help="Default warn.")] = None,
    on_new_failures: Annotated[str | None, Option(metavar=_ACTIONS, help="Default warn.")] = None,
    on_new_flakes: Annotated[
        str | None, Option(metavar=_ACTIONS, help="For a new or steady test that passed on a retry. Default warn.")
    ] = None,
    false_alarm_rate: _Rate = None,
    max_score_drop: Annotated[
        float | None, Option(metavar="SCORE", help="The tolerated fall in mean score. On history, default 0.05.")
    ] = None,
    max_token_growth: Annotated[
        str | None, Option(metavar="SHARE", help="The tolerated rise in tokens per trial, such as 0.2 or 20%.")
    ] = None,
    max_cost_growth: Annotated[str | None, Option(metavar="SHARE", help="The same for the cost of a trial.")] = None,
    ignore: Ignore = None,
    scorer: Scorer = None,
    pass_score: PassScore = None,
    format: VerdictFormat = "human",
    suite: Suite = None,
    variant: Annotated[str | None, Option(metavar="NAME", help="Judge one variant, and expect no other.")] = None,
    commit: Annotated[str | None, Option(metavar="REV", help="The commit that was tested, if not HEAD.")] = None,
    comment: Annotated[bool, Option("--comment", help="In CI, keep the verdict in a comment on the request.")] = False,
    db: Db = None,
    repo: Repo = ".",
    engine: Engine = "duckdb",
) -> None:
    """May this change merge?

    Exit 0 if so, 1 for a regression, 2 for a golden failure, and 3 if the gate cannot tell.
    """
    if len(current) > 1 or len(baseline or ()) > 1:
        raise CiintelError(
            "Give --current and --baseline once each. For several reports, name their folder or a quoted glob."
        )
    report = open_history(db, repo, engine).gate(
        current=current[0],
        baseline=baseline[0] if baseline else None,
        base=base,
        base_variant=base_variant,
        max_regression_pct=max_regression_pct,
        golden_must_pass=golden_must_pass,
        golden=golden or (),
        on_new_tasks=on_new_tasks,
        on_removed_tasks=on_removed_tasks,
        on_new_failures=on_new_failures,
        on_new_flakes=on_new_flakes,
        false_alarm_rate=false_alarm_rate,
        max_score_drop=max_score_drop,
        max_token_growth=max_token_growth,
        max_cost_growth=max_cost_growth,
        ignore=ignore or (),
        scorer=scorer,
        pass_score=pass_score,
        suite=suite,
        variant=variant,
        commit=commit,
        comment=comment,
    )
    show_verdict(report, format)
    raise Exit(report.exit_code)


def show_verdict(report: Verdict, format: str) -> None:
    formats = {"human": render.human, "json": render.as_json, "markdown": render.as_markdown}
    print(formats.get(format, render.annotations)(report))
    if format == "github-actions" and (summary := os.environ.get("GITHUB_STEP_SUMMARY")):
        try:
            with open(summary, "a", encoding="utf-8") as file:
                file.write(render.as_markdown(report) + "\n\n")
        except OSError as error:
            log.warning("The step summary was not written to %s: %s.", summary, error.strerror)


def backtest(
    summary: Annotated[bool, Option("--summary", help="Only the counts.")] = False,
    plans: Annotated[bool, Option("--plans", help="Only what plans would have caught, for several budgets.")] = False,
    budget: Annotated[
        list[str] | None, Option(metavar="SHARE|TIME", help="The same for this budget. Repeatable.")
    ] = None,
    chart: Annotated[str | None, Option(metavar="FILE", help="Draw the plans' replay in an .html file.")] = None,
    false_alarm_rate: _Rate = None,
    suite: Suite = None,
    variant: Variant = None,
    branch: Branch = None,
    since: Since = None,
    limit: Annotated[int | None, Option(metavar="N", min=0, help="Replay only the newest N builds.")] = None,
    format: Format = "table",
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """What would the gate have said of each stored build, and what would a plan have caught?

    Each is judged only by the builds before it. Run this before you make the gate a required check, or set a budget.
    """
    if chart and not chart.lower().endswith((".html", ".htm")):
        raise CiintelError(f"{chart}: a chart is written as .html. Give it that ending.")
    replay = partial(
        open_history(db, repo).backtest, suite=suite, variant=variant, branch=branch, since=since, limit=limit
    )
    only_plans = bool(plans or budget or chart)
    if not only_plans:
        with ProgressLine() as progress:
            rows = replay(false_alarm_rate=false_alarm_rate, progress=progress)
        show_backtest(rows, summary, format)
    if only_plans or (format in ("table", "markdown") and not summary):
        with ProgressLine() as progress:
            rows = replay(plans=True, budget=budget or (), progress=progress)
        if only_plans or len(rows):
            print("\nWhat a plan would have caught:\n\n" * (not only_plans), end="")
            show_replayed_plans(rows, format, chart)


def quarantine(context: Context, format: Format = "table", db: Db = None, repo: Repo = ".") -> None:
    """Which tests are muted, why, and until when?"""
    if context.invoked_subcommand is None:
        entries(format, db, repo)


def entries(format: Format = "table", db: Db = None, repo: Repo = ".") -> None:
    """List the entries."""
    show(open_history(db, repo).quarantine.list(), "quarantine", format, 0)


def add(
    test: Annotated[str, Argument(help="A test's name, or a pattern with * and ?.")],
    reason: Annotated[str, Option(metavar="TEXT", help="Why, for the reviewer.")],
    expires: Annotated[str, Option("--expires", "--until", metavar="WHEN", help="The last day, or a span.")] = "30d",
    suite: Suite = None,
    variant: Variant = None,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Mute a test in ciintel.toml."""
    muted = open_history(db, repo).quarantine
    last_day = muted.add(test, reason=reason, expires=expires, suite=suite, variant=variant)
    say(f"Muted {test} until {last_day}. Commit {os.path.relpath(muted.path)} to share that.")


def remove(
    test: Annotated[str, Argument(help="The entry's test, as written.")],
    variant: Variant = None,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Release a test."""
    open_history(db, repo).quarantine.remove(test, variant=variant)
    say(f"Released {test}.")


def suggest(format: Format = "table", db: Db = None, repo: Repo = ".") -> None:
    """Which tests are worth muting, and which can be released?"""
    show(open_history(db, repo).quarantine.suggest(), "suggestions", format, 0)


def export(
    runner: Annotated[Literal["pytest", "go", "jest", "vitest"], Argument()],
    variant: Variant = None,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Print a skip list: an argument file for pytest, or a pattern for go test -skip, or for -t in Jest and Vitest."""
    print(open_history(db, repo).quarantine.export(runner, variant=variant), end="")
