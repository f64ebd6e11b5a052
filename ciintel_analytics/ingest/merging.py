"""Read an export back, as the parts that it was made from."""

from itertools import islice
from pathlib import Path

import polars as pl

from ciintel_analytics.ingest.load import DESCRIPTION, Load, Part, Run
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.frames import STATUS
from ciintel_analytics.model.identity import Test
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.readers import export
from ciintel_analytics.readers.table import BATCH_ROWS


def add_export(load: Load, folder: Path, progress: Progress) -> None:
    files = export.local_files(folder)
    try:
        _add(load, folder, files, progress)
    except (pl.exceptions.PolarsError, KeyError) as error:
        cause = str(error).partition("\n")[0]
        raise CiintelError(f"{folder}: the export is damaged ({cause}). Copy it again.") from None
    load.files += sum(map(len, files.values()))
    load.merging = True


def _scan(folder: Path, paths: list[str]) -> pl.LazyFrame:
    return pl.scan_parquet([folder / path for path in paths], glob=False, hive_partitioning=False)


def _add(load: Load, folder: Path, files: dict[str, list[str]], progress: Progress) -> None:
    small = {table: _scan(folder, files[table]).collect() for table in export.SMALL_TABLES if files[table]}
    for table in ("commits", "commit_files", "selections"):
        if table in small:
            getattr(load, table).append(small[table].unique(maintain_order=True))
    if "parts" not in small:
        return

    described = small["runs"].group_by("run_id", maintain_order=True).min().select(DESCRIPTION.names())
    runs = {row.pop("run_id"): Run(**row) for row in described.iter_rows(named=True)}
    owners = small["parts"].unique("part_id", keep="first", maintain_order=True)
    owners = owners.with_columns(part=pl.Series(list(islice(load.part_codes, len(owners))), dtype=pl.UInt32))
    parts = {}
    for row in owners.iter_rows(named=True):
        parts[row["part_id"]] = Part(row["part"], str(folder), row["digest"], row["build_attempt"])
        runs[row["run_id"]].parts.append(parts[row["part_id"]])
    for row in small["run_errors"].unique(maintain_order=True).iter_rows(named=True) if "run_errors" in small else ():
        parts[row["part_id"]].errors.append((row["scope"], row["message"]))
    for row in small["run_metadata"].iter_rows(named=True) if "run_metadata" in small else ():
        runs[row["run_id"]].metadata.add((row["key"], row["value"]))
    load.runs += runs.values()
    if "tests" not in small:
        return

    tests = small["tests"].group_by("test_id", maintain_order=True).min()
    numbers = [load.records.number_of(Test(*row)) for row in tests.select(Test._fields).iter_rows()]
    load.records.titles.update((number, title) for number, title in zip(numbers, tests["title"], strict=True) if title)
    test_number = pl.col("test_id").replace_strict(tests["test_id"], numbers, return_dtype=pl.UInt32)
    paths = [(table, path) for table in export.BIG_TABLES for path in files[table]]
    for done, (table, path) in enumerate(paths):
        progress("Reading the export", done, len(paths))
        owned = owners.filter(pl.col(f"{table}_file") == path)  # two jobs may have exported the same part
        part = pl.col("part_id").replace_strict(owned["part_id"], owned["part"], default=None, return_dtype=pl.UInt32)
        rows = _scan(folder, [path])
        if table == "results":
            rows = rows.filter(pl.col("attempts") == 1).drop("classname", "name")
        else:
            rows = rows.with_columns(superseded=pl.col("verdict").is_null())
        rows = rows.with_columns(pl.col("status").cast(STATUS), part=part, test=test_number).drop_nulls("part")
        for batch in rows.collect_batches(chunk_size=BATCH_ROWS) if len(owned) else ():
            load.records.keep(batch)
