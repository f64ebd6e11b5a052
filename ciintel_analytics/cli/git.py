"""The commands that need a repository and no store: `metadata` and `select`."""

import json
import logging
import re
from typing import Annotated

from typer import Option

import ciintel_analytics
from ciintel_analytics.cli.options import pair
from ciintel_analytics.model.errors import log
lazy from ciintel_analytics.ci.metadata import metadata as collect
lazy from ciintel_analytics.planning import edited
lazy from ciintel_analytics.render.selection import publish

_Verbose = Annotated[bool, Option("--verbose", "-v", help="Say how the base was resolved.")]


def metadata(
    repo: Annotated[str, Option(metavar="PATH", help="A path inside the checkout.")] = ".",
    remote: Annotated[
        str | None, Option(help="The remote of the base branch. Else BUILDKITE_TEST_ENGINE_REMOTE, else origin.")
    ] = None,
    skip_diffs: Annotated[bool, Option("--skip-diffs", help="Leave out git_diff and git_diff_raw.")] = False,
    pairs: Annotated[
        list[str] | None, Option("--metadata", metavar="KEY=VALUE", help="Set a field. Repeatable, and always wins.")
    ] = None,
    suite: Annotated[str | None, Option(help="The suite of the run that this describes.")] = None,
    variant: Annotated[str | None, Option(help="The run's variant, such as an OS or a model.")] = None,
    run: Annotated[str | None, Option(help="The run's name. Else the CI build.")] = None,
    verbose: _Verbose = False,
) -> None:
    """What commit, diff and build is this?

    Prints one JSON object, which can be saved as run.json.
    """
    if verbose:
        log.setLevel(logging.INFO)
    own = dict(map(pair, pairs or []))
    fields = collect(
        repo=repo, remote=remote, skip_diffs=skip_diffs, metadata=own, suite=suite, variant=variant, run=run
    )
    # A CI runner obeys `##[` anywhere in a line, and a commit message may hold one. Escaped, it is the same JSON.
    print(re.sub(r"##(?=\w*\[)", r"#\\u0023", json.dumps(fields, indent=2, sort_keys=True)))


def select(
    repo_root: Annotated[str, Option("--repo-root", "--repo", metavar="PATH", help="A path in the checkout.")] = ".",
    base_sha: Annotated[str | None, Option(metavar="REV", help="The base. Else the base branch.")] = None,
    head_sha: Annotated[str, Option(metavar="REV", help="The head.")] = "HEAD",
    out_matrix: Annotated[str | None, Option(metavar="FILE", help="Write the Go matrix. - is stdout.")] = None,
    out_pytest: Annotated[str | None, Option(metavar="FILE", help="Write pytest node ids, one a line.")] = None,
    out_summary: Annotated[str | None, Option(metavar="FILE", help="Write the Markdown summary.")] = None,
    github_actions: Annotated[
        bool, Option("--github-actions", help="Take the range from the event, and write the step's outputs.")
    ] = False,
    coalesce: Annotated[bool, Option("--coalesce", help="Put all Go packages in one row of the matrix.")] = False,
    max_selected_tests: Annotated[
        int | None, Option(metavar="N", help="Run none of a language's tests where more are selected. 0 is no limit.")
    ] = None,
    count: Annotated[int, Option(metavar="N", help="How often each test is to be repeated.")] = 10,
    language: Annotated[str | None, Option(metavar="go|pytest", help="Look at only one language.")] = None,
    record: Annotated[bool, Option("--record", help="Store the selection in the history.")] = False,
    db: Annotated[str | None, Option(metavar="PATH", help="The store for --record. Else CIINTEL_DB.")] = None,
    verbose: _Verbose = False,
) -> None:
    """Which tests did this change edit?

    With no output flag, prints the summary.
    """
    if verbose:
        log.setLevel(logging.INFO)
    selection = edited.select(
        repo_root=repo_root,
        base_sha=base_sha,
        head_sha=head_sha,
        count=count,
        coalesce=coalesce,
        max_selected_tests=max_selected_tests,
        github_actions=github_actions,
        language=language,
    )
    if record:
        ciintel_analytics.open(db).record_selection(selection)
    if not (out_matrix or out_pytest or out_summary or github_actions):
        out_summary = "-"
    publish(
        selection, out_matrix=out_matrix, out_pytest=out_pytest, out_summary=out_summary, github_actions=github_actions
    )
