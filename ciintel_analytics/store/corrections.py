"""Take what a table says differently about runs that are stored already."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

import polars as pl

from ciintel_analytics.ingest.load import Load
from ciintel_analytics.model.frames import DETAILS, frame_of
from ciintel_analytics.model.grading import METADATA_KEY, in_words
from ciintel_analytics.model.runs import Details, Run, content_id
from ciintel_analytics.store import folding, results, rows
from ciintel_analytics.store.database import Database, sql_text
from ciintel_analytics.store.tables import PARTS, RUNS, Table

_RESULT = ["part_key", "test_key"]
_KEYS = dict.fromkeys(("part", "part_key", "run_key", "build_attempt"), pl.Int32)
_VERSION = "part_id = n.part_id, details = n.details, loaded_at = n.loaded_at"


class _StoredPart(NamedTuple):
    part_key: int
    part_id: str
    run_key: int
    run_id: str
    build_attempt: int
    digest: str
    details: str | None
    loaded_at: datetime | None


class _Version(NamedTuple):
    """A stored part that a load has in another version."""

    part: int
    held: _StoredPart
    columns: frozenset[str]
    """Those to take from the load."""
    part_id: str
    """This and `details` are as they will be once the part is corrected."""
    details: Details


class Differing(NamedTuple):
    filled: tuple[Run, ...]
    """Stored runs that have been given the branch or pull request that they lacked."""
    refused: dict[str, str]
    """By run id: why a run that is stored with another is left out."""


def correct_runs(database: Database, runs: Sequence[Run]) -> Differing:
    if not (told := [run for run in runs if run.branch_from_table]):
        return Differing((), {})
    database.put("told", frame_of(told).with_columns(digest=pl.Series([run.parts[0].digest for run in told])))
    differing = database.frame(sql_text("differing_runs"))
    refused = {
        run_id: f"Run {run} is stored with the {column} {was!r}, and is now given {now!r}. "
        f"To correct that, remove it with `prune --run {run_id} --yes` and load it again."
        for run_id, run, column, was, now in differing.drop_nulls("was").iter_rows()
    }
    ids = set(differing["run_id"]) - refused.keys()
    filled = tuple(run for run in told if run.run_id in ids)
    rows.merge(database, RUNS, frame_of(filled))
    return Differing(filled, refused)


def graded_otherwise(database: Database, runs: Sequence[Run]) -> dict[str, str]:
    """By run id: why a run that is stored under other rules for passing is left out."""
    if not (evals := {run.run_id: run for run in runs if run.is_eval}):
        return {}
    stored = "run_facts AS r LEFT JOIN metadata_facts AS m ON m.run_key = r.run_key AND key = $key"
    rows = database.rows(
        f"SELECT run_id, value FROM {stored} WHERE run_id IN $ids", {"key": METADATA_KEY, "ids": list(evals)}
    )
    return {
        run_id: f"{run.parts[0].source} is stored with {in_words(was)}, and is now given {in_words(run.grading)}. "
        f"To change that, remove it with `prune --run {run_id} --yes` and load it again."
        for run_id, was in rows
        if was != (run := evals[run_id]).grading
    }


def correct_details(
    database: Database, load: Load, tables: Sequence[Table], test_keys: Callable[[], pl.Series]
) -> set[str]:
    """Give stored parts a later load's tokens, cost and messages, and return the ids of the runs that changed."""
    versions = list(_other_versions(database, load))
    corrected: set[str] = set()
    for span, records in load.records.chunks([[version.part] for version in versions]) if versions else ():
        some = versions[span.start : span.stop]
        keys = pl.DataFrame(
            [(v.part, v.held.part_key, v.held.run_key, v.held.build_attempt) for v in some], _KEYS, orient="row"
        )
        incoming = folding.keyed(records, keys, test_keys())
        stored = results.stored_attempts(database, incoming)
        overlaid = _overlaid(stored, incoming, some)
        differs = pl.DataFrame([overlaid[column].ne_missing(stored[column]) for column in DETAILS]).max_horizontal()
        changed_parts = set(stored.filter(differs)["part_key"].unique())
        changed = [version for version in some if version.held.part_key in changed_parts]
        if run_keys := sorted({version.held.run_key for version in changed}):
            alone, attempts = folding.split(overlaid.filter(pl.col("run_key").is_in(run_keys)))
            results.write(database, folding.fold(database, alone, attempts), attempts, run_keys)
            results.summarise(database, tables, run_keys, run_keys)
        _note_versions(database, some if load.merging else changed)
        corrected.update(version.held.run_id for version in changed)
    return corrected


def _other_versions(database: Database, load: Load) -> Iterator[_Version]:
    detailed = [(run.run_id, part, part.details) for run in load.runs for part in run.parts if part.details]
    if not detailed:
        return
    database.put("run_ids", pl.DataFrame({"run_id": [run_id for run_id, _, _ in detailed]}))
    found = database.frame("FROM parts JOIN run_facts USING (run_key) SEMI JOIN run_ids USING (run_id)")
    parts = [_StoredPart(*row) for row in found.sort("build_attempt").select(_StoredPart._fields).iter_rows()]
    of_attempt = {(held.run_id, held.digest, held.build_attempt): held for held in parts}
    of_any_attempt = {(held.run_id, held.digest): held for held in parts}
    for run_id, part, details in detailed:
        held = of_attempt.get((run_id, part.digest, part.attempt)) or of_any_attempt.get((run_id, part.digest))
        if held is None:  # its run was refused
            continue
        was = Details(held.details, held.loaded_at) if held.details and held.loaded_at else None
        had = was.columns if was else set()
        if was and was.version == details.version and not load.merging:
            continue
        is_newer = was is None or was.loaded_at < details.loaded_at or not load.merging
        if columns := details.columns if is_newer else details.columns - had:
            is_whole = is_newer and had <= columns
            merged = details if is_whole else Details.of(had | columns, held.details, details.version)
            part_id = (is_whole and part.part_id) or content_id(held.part_id, merged.version)
            yield _Version(part.code, held, frozenset(columns), part_id, merged)


def _overlaid(stored: pl.DataFrame, incoming: pl.DataFrame, versions: Sequence[_Version]) -> pl.DataFrame:
    """The stored attempts, with the details that their tables have a column for. Equal digests mean equal attempts."""
    incoming = folding.widened(incoming)
    alike = pl.struct("trial", "status", "duration_ms", "score")
    nth = alike.rank("ordinal").over(_RESULT)
    new = incoming.select(*_RESULT, *DETAILS, nth=nth)
    both = stored.with_columns(nth=nth).join(new, on=[*_RESULT, "nth"], how="left", maintain_order="left")
    given = {column: [v.held.part_key for v in versions if column in v.columns] for column in DETAILS}
    return both.with_columns(
        pl.when(pl.col("part_key").is_in(keys)).then(f"{column}_right").otherwise(column).alias(column)
        for column, keys in given.items()
    ).select(stored.columns)


def _note_versions(database: Database, versions: Sequence[_Version]) -> None:
    if versions:
        noted = [(one.held.part_key, one.part_id, one.details.version, one.details.loaded_at) for one in versions]
        kinds = {column: PARTS.columns[column] for column in ("part_key", "part_id", "details", "loaded_at")}
        database.put("versions", pl.DataFrame(noted, kinds, orient="row"))
        database.run(f"UPDATE parts AS p SET {_VERSION} FROM versions AS n WHERE n.part_key = p.part_key")
