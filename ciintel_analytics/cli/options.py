"""The flags that commands share, and how a command that lists rows is put together."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

from typer import Option

import ciintel_analytics
from ciintel_analytics.model.errors import CiintelError
lazy from ciintel_analytics.cli.output import show_listing
lazy from ciintel_analytics.history.core import History

Db = Annotated[
    str | None,
    Option(
        metavar="PATH", help="A store, or an export's folder or URL. Else CIINTEL_DB, else .ciintel/history.duckdb."
    ),
]
Repo = Annotated[str, Option(metavar="PATH", help="The checkout, with its ciintel.toml and CODEOWNERS.")]
Engine = Annotated[Literal["duckdb", "spark"], Option(help="Spark reduces an export's big tables on a cluster.")]
Format = Annotated[Literal["table", "json", "csv", "markdown"], Option("--format", "-f", case_sensitive=False)]
VerdictFormat = Annotated[
    Literal["human", "json", "markdown", "github-actions"], Option("--format", "-f", case_sensitive=False)
]
Suite = Annotated[str | None, Option(metavar="NAME", help="The suite.")]
Variant = Annotated[str | None, Option(metavar="NAME", help="The variant, such as an OS or a model.")]
Branch = Annotated[
    str | None, Option(metavar="NAME", help="A branch, or '*' for all. Verdicts use the default branch.")
]
Since = Annotated[str | None, Option(metavar="WHEN", help="A date, or a span such as 30d back from the newest run.")]
Limit = Annotated[int | None, Option(metavar="N", min=0, help="At most so many rows. 0 shows all.")]
Owner = Annotated[str | None, Option(metavar="NAME", help="Only the tests that CODEOWNERS gives to this owner.")]
Ignore = Annotated[list[str] | None, Option(metavar="GLOB", help="Files or folders to pass over unread. Repeatable.")]
Scorer = Annotated[str | None, Option(metavar="NAME", help="For evals: the grader that decides and gives the score.")]
PassScore = Annotated[float | None, Option(metavar="SCORE", help="For evals: the lowest score that passes.")]
Golden = Annotated[
    list[str] | None, Option(metavar="PATTERN", help="Mark tests as golden, instead of ciintel.toml. Repeatable.")
]


def open_history(db: str | None, repo: str = ".", engine: str = "duckdb") -> History:
    return ciintel_analytics.open(db, repo=repo, spark=engine == "spark")


def pair(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not (key.strip() and equals):
        raise CiintelError(f"--metadata takes KEY=VALUE, not {text!r}.")
    return key.strip(), value


def _shared(
    suite: Suite = None,
    variant: Variant = None,
    branch: Branch = None,
    since: Since = None,
    limit: Limit = None,
    format: Format = "table",
    show_sql: Annotated[bool, Option("--show-sql", help="Print the SQL instead of its rows.")] = False,
    db: Db = None,
    repo: Repo = ".",
    engine: Engine = "duckdb",
) -> None: ...


def listing(declaration: Callable[..., None]) -> Callable[..., None]:
    """Make a command of a function that declares only its own flags. It calls the History method of its name."""

    @functools.wraps(declaration)
    def command(*, format: str, show_sql: bool, db: str | None, repo: str, engine: str, **flags: Any) -> None:
        history, question = open_history(db, repo, engine), declaration.__name__
        arguments = flags.pop("runs", ())
        if show_sql:
            print(history.show_sql(question, *arguments, **flags))
        else:
            show_listing(functools.partial(getattr(history, question), *arguments), question, flags, format)

    parameters = [*inspect.signature(declaration).parameters.values(), *inspect.signature(_shared).parameters.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = declaration.__annotations__ | _shared.__annotations__
    return command
