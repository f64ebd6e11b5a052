"""The commands that move data in and out of a store."""

from typing import Annotated, Literal

from typer import Argument, Option

from ciintel_analytics.cli.feedback import ProgressLine, complain
from ciintel_analytics.cli.options import (
    Branch,
    Db,
    Engine,
    Format,
    Ignore,
    PassScore,
    Repo,
    Scorer,
    Suite,
    Variant,
    open_history,
    pair,
)
lazy from ciintel_analytics.cli.output import say, show, show_fetched

_Before = Annotated[
    str | None, Option(metavar="WHEN", help="Drop runs before a date, or older than a span such as 90d.")
]


def ingest(
    paths: Annotated[list[str], Argument(help="Files, folders, globs, archives or exports.")],
    suite: Suite = None,
    variant: Variant = None,
    commit: Annotated[str | None, Option(metavar="REV", help="The commit that was tested.")] = None,
    branch: Annotated[str | None, Option(metavar="NAME", help="Its branch.")] = None,
    run: Annotated[
        str | None, Option(metavar="NAME", help="The run's name. Else the CI build, else the content.")
    ] = None,
    attempt: Annotated[int | None, Option(metavar="N", help="The attempt of the build, for a re-run.")] = None,
    started_at: Annotated[str | None, Option(metavar="TIME", help="When the run started.")] = None,
    each: Annotated[bool, Option("--each", help="A run per path, or per child of a lone folder.")] = False,
    metadata: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="A key of your own. Repeatable.")] = None,
    skip_bad: Annotated[bool, Option("--skip-bad", help="Load the good runs, and list the others.")] = False,
    ignore: Ignore = None,
    scorer: Scorer = None,
    pass_score: PassScore = None,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Load test results. The content decides the format."""
    with ProgressLine() as progress:
        summary = open_history(db, repo).ingest(
            *paths,
            suite=suite,
            variant=variant,
            commit=commit,
            branch=branch,
            run=run,
            attempt=attempt,
            started_at=started_at,
            each=each,
            metadata=dict(map(pair, metadata or ())),
            skip_bad=skip_bad,
            ignore=ignore or (),
            scorer=scorer,
            pass_score=pass_score,
            progress=progress,
        )
    say(summary)


def fetch(
    system: Annotated[Literal["github", "gitlab", "jenkins"], Argument(case_sensitive=False)],
    project: Annotated[
        str | None, Argument(help="OWNER/REPO, GROUP/PROJECT or a job's URL. Else the checkout's remote.")
    ] = None,
    since: Annotated[str | None, Option(metavar="WHEN", help="A date, or a span such as 30d. Else all.")] = None,
    api_url: Annotated[str | None, Option(metavar="URL", help="The API of your own server.")] = None,
    workflow: Annotated[list[str] | None, Option(metavar="PATTERN", help="Only these workflows. Repeatable.")] = None,
    artifact: Annotated[list[str] | None, Option(metavar="PATTERN", help="Only these artifacts. Repeatable.")] = None,
    again: Annotated[bool, Option("--again", help="Try again the artifacts that were passed over.")] = False,
    suite: Suite = None,
    ignore: Ignore = None,
    scorer: Scorer = None,
    pass_score: PassScore = None,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Load past builds from GitHub, GitLab or Jenkins.

    It can be stopped and run again at any time, and downloads only what is new.
    """
    with ProgressLine() as progress:
        fetched = open_history(db, repo).fetch(
            system,
            project,
            since=since,
            api_url=api_url,
            workflow=workflow or (),
            artifact=artifact or (),
            again=again,
            suite=suite,
            ignore=ignore or (),
            scorer=scorer,
            pass_score=pass_score,
            progress=progress,
        )
    show_fetched(fetched)


def backfill(
    since: Annotated[
        str | None, Option(metavar="WHEN", help="Only commits from a date, or a span such as 90d.")
    ] = None,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Load a repository's commits and changed files."""
    with ProgressLine() as progress:
        summary = open_history(db, repo).backfill(since=since, progress=progress)
    say(summary)


def report(
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="An .html or .md file.")
    ] = "ciintel-report.html",
    since: Annotated[
        str, Option(metavar="WHEN", help="The period: a span back from the newest run, or a date.")
    ] = "7d",
    suite: Suite = None,
    variant: Variant = None,
    branch: Branch = None,
    db: Db = None,
    repo: Repo = ".",
    engine: Engine = "duckdb",
) -> None:
    """Write what changed, as one HTML or Markdown file."""
    written = open_history(db, repo, engine).report(output, since=since, suite=suite, variant=variant, branch=branch)
    say(f"Wrote {written}.")


def export(folder: Annotated[str, Argument(help="A folder, or an s3://, gs:// or az:// URL.")], db: Db = None) -> None:
    """Write the history as Parquet, which ingest reads back."""
    with ProgressLine() as progress:
        exported = open_history(db).export(folder, progress=progress)
    say(exported)


def compact(
    place: Annotated[str | None, Argument(help="An export's folder or URL. Else CIINTEL_DB.")] = None,
    before: _Before = None,
    drop_broken: Annotated[bool, Option("--drop-broken", help="Drop unfinished and damaged uploads.")] = False,
    yes: Annotated[bool, Option("--yes", help="Do drop them. Without it they are only counted.")] = False,
    db: Db = None,
    repo: Repo = ".",
) -> None:
    """Merge an export's small files, and drop its old runs.

    Other jobs can go on reading and writing meanwhile.
    """
    with ProgressLine() as progress:
        done = open_history(db, repo).compact(place, before=before, drop_broken=drop_broken, yes=yes, progress=progress)
    say(done)


def prune(
    before: _Before = None,
    run: Annotated[list[str] | None, Option(metavar="ID", help="A run's id or name. Repeatable.")] = None,
    suite: Suite = None,
    variant: Variant = None,
    yes: Annotated[bool, Option("--yes", help="Remove them. Without it they are only shown.")] = False,
    format: Format = "table",
    db: Db = None,
) -> None:
    """Drop old or mistaken runs, and give the space back."""
    runs = open_history(db).prune(before=before, run=run or (), suite=suite, variant=variant, yes=yes)
    if len(runs) or format != "table":
        show(runs, "runs", format, None)
    what = f"{len(runs):,} run(s) with {runs['tests'].sum():,} results"
    complain("note", f"Removed {what}." if yes or runs.is_empty() else f"This would remove {what}. Add --yes to do it.")
