"""The `init` command."""

from typing import Annotated, Literal

from typer import Argument, Option

from ciintel_analytics.cli.options import Repo, open_history
from ciintel_analytics.model.errors import CiintelError
lazy from ciintel_analytics.cli.output import say


def init(
    system: Annotated[Literal["github", "gitlab"], Argument(case_sensitive=False)],
    db: Annotated[str | None, Option(metavar="URL", help="A bucket for the history. Else it needs none.")] = None,
    command: Annotated[
        str | None, Option(metavar="TEXT", help="Runs the tests, with reports in $REPORTS. Else it is detected.")
    ] = None,
    branch: Annotated[str | None, Option(metavar="NAME", help="The default branch. Else git says.")] = None,
    source: Annotated[
        str | None, Option(metavar="SPEC", help="Where pip finds this package. Else as it was installed here.")
    ] = None,
    changed_tests: Annotated[
        bool, Option("--changed-tests", help="On GitHub, also repeat the tests that a pull request edits.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the files that an earlier init wrote.")] = False,
    repo: Repo = ".",
) -> None:
    """Set up CI: run the tests, gate each change, and keep the history."""
    if db and "://" not in db:
        raise CiintelError(
            "For init, --db is a bucket that CI can reach, such as s3://BUCKET/history. Or leave it out."
        )
    history = open_history(db, repo)
    say(history.init(system, command=command, branch=branch, source=source, changed_tests=changed_tests, force=force))
