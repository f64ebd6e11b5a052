"""Turn the inputs of one call into a `Load`."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import count

import polars as pl

from ciintel_analytics.ingest.checkout import Checkout
from ciintel_analytics.ingest.grouping import Flags, group
from ciintel_analytics.ingest.intake import Input, Intake
from ciintel_analytics.ingest.load import Load, selection_rows
from ciintel_analytics.ingest.merging import add_export
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.readers import commit_log

_SHORT_SHA = re.compile(r"[0-9a-fA-F]{7,39}")


def assemble(
    inputs: Sequence[Input],
    flags: Flags,
    checkout: Checkout | None,
    *,
    skip_bad: bool = False,
    progress: Progress = silent,
) -> Load:
    """Read the inputs and group them into runs. With no checkout, nothing is attached from git or CI."""
    intake = Intake(progress, skip_bad)
    intake.read(inputs)
    load = intake.load
    if checkout:
        flags = _with_full_shas(intake, flags, checkout)
    load.runs = group(load, intake.pieces, flags, {})
    if checkout:
        judged = [run for run in load.runs if not run.control]
        if len(judged) == 1 and not load.bad and (fields := checkout.attachable(load, intake.pieces, judged[0])):
            load.runs = group(load, intake.pieces, flags, fields)
            intake.commits += commit_log.described_by(fields)
        checkout.complete(load.runs)

    if intake.commits:
        commits, files = commit_log.frames(intake.commits)
        load.commits.append(commits)
        load.commit_files.append(files)
    _add_matrices(intake, flags, checkout)
    if intake.exports and flags != Flags():
        raise CiintelError(f"{intake.exports[0]} is an export, which names its own runs. Load it with no run flags.")
    load.part_codes = count(len(intake.pieces))
    for folder in intake.exports:
        add_export(load, folder, progress)
    load.empty_shards = _empty_shards(intake)
    if not (load.files or load.runs or intake.commits):
        names = ", ".join(str(path) for path in inputs if not isinstance(path, pl.DataFrame | pl.LazyFrame))
        found = (
            "\n".join(load.bad) or f"{names or 'Nothing was given'}: no test report ({load.passed_over} other files)."
        )
        raise CiintelError(f"{found} Check that the tests wrote their report there.")
    return load


def _with_full_shas(intake: Intake, flags: Flags, checkout: Checkout) -> Flags:
    resolve = cache(checkout.resolve)
    for facts in (*intake.run_files.values(), *(piece.own for piece in intake.pieces)):
        if _SHORT_SHA.fullmatch(sha := facts.get("commit_sha") or ""):
            facts["commit_sha"] = resolve(sha) or sha
    if not flags.commit:
        return flags
    commit = resolve(flags.commit)
    if commit is None and re.search(r"HEAD|[~^/ ]", flags.commit):
        raise CiintelError(f"--commit {flags.commit} does not resolve in {checkout.path}. Give the SHA, or --repo.")
    return replace(flags, commit=commit or flags.commit)


def _add_matrices(intake: Intake, flags: Flags, checkout: Checkout | None) -> None:
    if checkout is None:
        return
    for name, described, tests in intake.matrices:
        head = flags.commit or described.get("commit_sha") or checkout.fields.get("commit_sha")
        if not head:
            raise CiintelError(f"{name}: a test matrix does not name its commit. Give --commit.")
        facts = described or (checkout.fields if checkout.fields.get("commit_sha") == head else {})
        rows = [("go", package, test, None, repeats) for package, test, repeats in tests]
        intake.load.selections.append(selection_rows(facts.get("fork_point"), head, rows))


def _empty_shards(intake: Intake) -> list[str]:
    """Folders that describe a run and hold no report, unless a later attempt of that run made up for them."""
    used = {id(piece.run_file) for piece in intake.pieces} | {id(described) for _, described, _ in intake.matrices}

    def build(described: dict[str, str]) -> tuple[str | None, ...]:
        return tuple(described.get(key) for key in ("suite", "variant", "commit_sha", "run"))

    latest: dict[tuple[str | None, ...], int] = {}
    for described in intake.run_files.values():
        latest[build(described)] = max(latest.get(build(described), 1), int(described.get("attempt", 1)))
    return [
        os.path.dirname(name) or "."
        for name, described in intake.run_files.items()
        if id(described) not in used and int(described.get("attempt", 1)) >= latest[build(described)]
    ]
