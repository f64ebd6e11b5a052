"""A selection as a matrix, node ids, a Markdown summary and GitHub Actions outputs."""

import json
import os
import sys
from itertools import groupby
from pathlib import Path
from typing import get_args

from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.model.selection import LanguageName, Selection
from ciintel_analytics.render.text import markdown

_TITLES = {"go": "Go", "pytest": "pytest"}
_MAX_JOBS = 256
_MAX_OUTPUT_BYTES = 1_000_000  # of a job's outputs, counted as UTF-16
_MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a step summary over 1 MiB whole


def matrix_json(selection: Selection) -> str:
    """The Go matrix on one line."""
    return json.dumps(selection.matrix, separators=(",", ":"))


def summary(selection: Selection) -> str:
    """Markdown that lists the selected tests by package, and the test files that changed."""
    span = f"between `{selection.base_sha[:12]}` and `{selection.head_sha[:12]}`"
    if selection.tests:
        outcome = f"Selected {count(len(selection.tests), 'test')} edited {span}, to run {selection.count}× each."
    elif selection.files:
        outcome = f"Test files changed {span}, but no test in them was edited."
    else:
        outcome = f"No test {'was selected' if selection.unread_files else 'file changed'} {span}."
    blocks = ["## Test selection", outcome, *([markdown(_unread(selection))] if selection.unread_files else [])]
    for language in get_args(LanguageName):
        if selection.over_limit(language):
            blocks.append(_over_limit(selection, language))
    for (language, package), tests in groupby(selection.tests, lambda test: (test.language, test.package)):
        # Selected packages and names hold only characters that are safe in a code span.
        blocks += [f"### `{package}` ({_TITLES[language]})", "\n".join(f"- `{test.name}`" for test in tests)]
    if selection.files:
        blocks += ["### Changed test files", "\n".join(f"- {markdown(path)}" for path in selection.files)]
    return "\n\n".join(blocks) + "\n"


def publish(
    selection: Selection,
    *,
    out_matrix: str | Path | None = None,
    out_pytest: str | Path | None = None,
    out_summary: str | Path | None = None,
    github_actions: bool = False,
) -> None:
    """Write each output that is asked for. The path `-` is stdout."""
    for language in get_args(LanguageName):
        if selection.over_limit(language):
            log.warning("%s", _over_limit(selection, language))
    if selection.unread_files:
        log.warning("%s", _unread(selection))
    if github_actions:
        _publish_to_github(selection)
    if out_matrix:
        _write(out_matrix, matrix_json(selection) + "\n")
    if out_pytest:
        _write(out_pytest, "".join(f"{node_id}\n" for node_id in selection.node_ids))
    if out_summary:
        _write(out_summary, summary(selection))


def _publish_to_github(selection: Selection) -> None:
    if not (output_file := os.environ.get("GITHUB_OUTPUT")):
        raise CiintelError("--github-actions writes to GITHUB_OUTPUT, which is not set. Run it in a workflow step.")
    outputs = f"matrix={matrix_json(selection)}\n"
    if node_ids := selection.node_ids:
        outputs += f"pytest={' '.join(node_ids)}\n"
    if len(outputs.encode("utf-16-le")) > _MAX_OUTPUT_BYTES:
        raise CiintelError("The selection is over the 1 MB that a job's outputs hold. Set --max-selected-tests.")
    if (jobs := len(selection.matrix["include"])) > _MAX_JOBS:
        log.warning("The matrix has %d rows, and GitHub runs at most %d jobs. Pass --coalesce.", jobs, _MAX_JOBS)
    _write(output_file, outputs, "a")
    if summary_file := os.environ.get("GITHUB_STEP_SUMMARY"):
        text = summary(selection).encode()
        if len(text) > _MAX_SUMMARY_BYTES:
            text = text[:_MAX_SUMMARY_BYTES].rpartition(b"\n")[0] + b"\n\nCut short. `--out-summary` has it all.\n"
        _write(summary_file, text.decode(), "a")


def _unread(selection: Selection) -> str:
    files = selection.unread_files
    return f"{count(len(files), 'test file')} changed in a language that select did not read: {listed(files, 3)}."


def _over_limit(selection: Selection, language: LanguageName) -> str:
    selected, limit = len(selection.of(language)), selection.max_selected_tests
    return f"No {_TITLES[language]} test will run: {selected} were selected, which exceeds the limit of {limit}."


def _write(path: str | Path, text: str, mode: str = "w") -> None:
    if path == "-":
        sys.stdout.write(text)
        return
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, mode, encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise CiintelError(f"Cannot write {path}: {error.strerror}. Choose a path that can be written.") from None
