"""Remove runs. DuckDB does not shrink a file, so the rest is copied to a new store that then replaces it."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from ciintel_analytics.store import access
from ciintel_analytics.store.database import literal

_OF_KEPT_RUNS = "WHERE run_key IN (SELECT run_key FROM run_facts)"
_KEPT = {
    "run_facts": "ANTI JOIN doomed USING (run_id)",
    **dict.fromkeys(
        ("parts", "result_facts", "attempt_facts", "metadata_facts", "outcome_words", "run_totals"), _OF_KEPT_RUNS
    ),
    "error_facts": "WHERE part_key IN (SELECT part_key FROM parts)",
    "test_facts": "WHERE test_key IN (SELECT test_key FROM result_facts)",
    **dict.fromkeys(("commits", "commit_files", "selection_facts"), ""),
}


def remove_runs(path: Path, run_ids: Sequence[str]) -> None:
    with access.exclusive(path):
        access.flush(path)
        with access.building(path) as database:
            database.put("doomed", pl.DataFrame({"run_id": run_ids}, {"run_id": pl.String}))
            database.run(f"ATTACH {literal(str(path.resolve()))} AS ciintel_before (READ_ONLY)")
            for table, kept in _KEPT.items():
                ordered = "ORDER BY run_key, test_key" if table == "result_facts" else ""
                database.run(f"INSERT INTO {table} FROM ciintel_before.{table} {kept} {ordered}")
            database.run("DETACH ciintel_before")
