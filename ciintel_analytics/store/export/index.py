"""A large segment's index: its store's keys and summaries, with which queries run as fast as on that store."""

import polars as pl

from ciintel_analytics.store.export.manifests import INDEX
from ciintel_analytics.store.export.survey import Survey
from ciintel_analytics.store.migrations import FORMAT
from ciintel_analytics.store.tables import KEYED, SUMMARIES, Columns, id_of

FEWEST_RESULTS = 200_000
"""Fewer are summarised in no time, and an index would only add files."""
KEYS = f"{INDEX}/keys"
TABLES: dict[str, Columns] = {
    KEYS: {"id": pl.String(), "key": pl.Int32()},
    **{f"{INDEX}/{table.name}": table.columns for table in SUMMARIES},
}


def selects(runs: str) -> dict[str, str]:
    """Each table of the index, for the rows of the relation `runs`."""
    of_runs = f"SEMI JOIN {runs} USING (run_key)"
    keys = [
        f"SELECT {id_of(key)} AS id, {key} AS key FROM {table.name} {of_runs if 'run_key' in table.columns else ''}"
        for key, table in KEYED.items()
    ]
    return {KEYS: " UNION ALL ".join(keys), **{f"{INDEX}/{t.name}": f"FROM {t.name} {of_runs}" for t in SUMMARIES}}


def indexed_files(survey: Survey) -> frozenset[str]:
    """Those of the largest segment that has an index. Keys hold within one segment, so only one index can be used."""
    indexed = [manifest.files for manifest in survey.whole.values() if manifest.index_format == FORMAT]
    return frozenset(max(indexed, key=lambda files: sum(files.values()), default=()))
