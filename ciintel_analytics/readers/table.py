"""Tables with a row per result or attempt, or per changed file: CSV, Parquet and polars frames, read in batches."""

import csv
import io
import re
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import polars as pl

from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import log
from ciintel_analytics.model.phrases import count, listed
from ciintel_analytics.readers import changes
from ciintel_analytics.readers.source import Source
from ciintel_analytics.readers.table_cells import clean

BATCH_ROWS = 1_000_000
_CSV_ROWS = 50_000
_TITLE_LINES = 30
_HEADERS = {
    "name": "name testname test testcase testcasename task taskname taskid testid sampleid",
    "status": "status teststatus result testresult outcome verdict state",
    "classname": "classname class testclass",
    "file": "file filepath filename testfile",
    "run": "run runid runname runnumber build buildid buildnumber",
    "suite": "suite suitename testsuite",
    "variant": "variant model modelid",
    "commit_sha": "commitsha commit sha gitsha commithash commitid gitcommit revision",
    "branch": "branch branchname gitbranch",
    "pull_request": "pullrequest pr prnumber",
    "started_at": "startedat started starttime timestamp datetime date",
    "duration_ms": "durationms durationmillis durationmilliseconds timems elapsedms",
    "duration_s": "durations durationsec durationsecs durationseconds times timeseconds seconds",
    "golden": "golden isgolden",
    "score": "score",
    "tokens": "tokens totaltokens",
    "cost": "cost costusd totalcost",
    "message": "message failuremessage errormessage errormsg",
    "trial": "trial trialnumber epoch repeat repetition",
    "tags": "tags tag",
}
"""Each column with its spellings, best first, less case and punctuation."""


class _Header(NamedTuple):
    lines_above: int = 0
    separator: str = ","
    has_status: bool = False
    is_unmistakable: bool = True


def columns_in(header: Sequence[str], scorer: str | None = None) -> dict[str, int]:
    """Where each of our columns stands in a header. A `scorer` names the column that holds the score."""
    found = _found(header, _HEADERS)
    if found.keys().isdisjoint(("name", "status", "score")):
        of_changes = _found(header, {key: _HEADERS[key] for key in ("run", "suite", "variant")} | changes.HEADERS)
        if {"run", "path"} <= of_changes.keys():
            return of_changes
    if scorer:
        wanted, *whole = map(_bare, (scorer, *header))
        if best := next((one for one in (wanted, f"score{wanted}", f"{wanted}score") if one in whole), None):
            found["score"] = whole.index(best)
    return found


def _found(header: Sequence[str], known: Mapping[str, str]) -> dict[str, int]:
    spelled = [re.sub(r"[^a-z]", "", cell.lower()) for cell in header]
    best = {column: next((one for one in ways.split() if one in spelled), None) for column, ways in known.items()}
    return {column: spelled.index(spelling) for column, spelling in best.items() if spelling}


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _is_enough(columns: Container[str]) -> bool:
    return "path" in columns or ("name" in columns and ("status" in columns or "score" in columns))


def _is_unmistakable(header: Sequence[str], scorer: str | None) -> bool:
    """Other tools also list builds and files, so a table of changes that lies among reports must hold nothing else."""
    columns = columns_in(header, scorer)
    return _is_enough(columns) and ("path" not in columns or len(columns) == sum(map(bool, header)))


def _cleaned(batch: pl.DataFrame, decimal_comma_likely: bool) -> pl.DataFrame:
    return changes.clean(batch) if "path" in batch else clean(batch, decimal_comma_likely)


def _checked_columns(header: Sequence[str], name: str, scorer: str | None) -> dict[str, int]:
    columns = columns_in(header, scorer)
    if not _is_enough(columns):
        missing = "name" if "name" not in columns else f"status or {scorer or 'score'}"
        raise ValueError(f"it has no {missing} column (found: {', '.join(header) or 'none'})")
    if scorer and "score" in columns and _bare(scorer) not in _bare(header[columns["score"]]):
        raise ValueError(f"it has no column for --scorer {scorer} (found: {', '.join(header)})")
    plain = [cell.strip().lower() for cell in header]
    for index in columns.values():
        if plain.count(plain[index]) > 1:
            raise ValueError(f"two columns are called {header[index]!r}")
    ignored = [cell.strip() for index, cell in enumerate(header) if index not in columns.values() and cell.strip()]
    if ignored:
        needs_unit = "duration" in plain and not columns.keys() & {"duration_ms", "duration_s"}
        advice = " The column duration has no unit. Call it duration_ms or duration_s." if needs_unit else ""
        log.warning("%s: %s ignored: %s.%s", name, count(len(ignored), "column"), listed(ignored), advice)
    return columns


def is_parquet(source: Source) -> bool:
    return source.head.startswith(b"PAR1")


def find_header(head: str, scorer: str | None) -> _Header | None:
    """A header with a status wins over an earlier one without."""
    scored = None
    for skipped, line in enumerate(islice(io.StringIO(head, newline=None), _TITLE_LINES)):
        for separator in ",;\t|":
            cells = [cell.strip('" ') for cell in line[:4096].split(separator)]
            if len(cells) > 1 and _is_enough(columns := columns_in(cells, scorer)):
                if "status" in columns:
                    return _Header(skipped, separator, True)
                scored = scored or _Header(skipped, separator, False, _is_unmistakable(cells, scorer))
    return scored


def claims(source: Source, scorer: str | None = None) -> bool:
    if is_parquet(source):
        try:
            return _is_unmistakable(_scan(source).collect_schema().names(), scorer)
        except pl.exceptions.PolarsError:
            return True  # damaged, which reading will say
    head = source.head_text()
    header = None if head.startswith(("{", "<")) else find_header(head, scorer)
    if header is None or not header.is_unmistakable:
        return False
    # Logs draw tables with bars, and any text may list a name and a score.
    return (header.has_status and header.separator != "|") or bool(re.search(r"\.[ct]sv", source.name.lower()))


def read(source: Source, scorer: str | None) -> Iterator[pl.DataFrame]:
    if is_parquet(source):
        return read_frame(_scan(source), source.name, scorer, sliced=True)
    return _read_csv(source, scorer)


def _scan(source: Source) -> pl.LazyFrame:
    if source.path:
        return pl.scan_parquet(source.path, glob=False, hive_partitioning=False)
    with source.open() as stream:
        return pl.scan_parquet(stream.read())


def slices(scan: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """A Parquet scan in batches. polars' own streaming reads ahead by hundreds of megabytes for each core."""
    for offset in range(0, scan.select(pl.len()).collect().item(), BATCH_ROWS):
        yield scan.slice(offset, BATCH_ROWS).collect()


def read_frame(frame: pl.LazyFrame, name: str, scorer: str | None, sliced: bool = False) -> Iterator[pl.DataFrame]:
    """Batches with our columns and types, and `row` for messages."""
    try:
        header = frame.collect_schema().names()
        columns = _checked_columns(header, name, scorer)
        chosen = frame.select(pl.nth(index).alias(column) for column, index in columns.items())
        first = 1
        for batch in slices(chosen) if sliced else chosen.collect_batches(chunk_size=BATCH_ROWS):
            yield _cleaned(batch.with_row_index("row", first), decimal_comma_likely=False)
            first += len(batch)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise ValueError(str(error).partition("\n")[0]) from None


def _read_csv(source: Source, scorer: str | None) -> Iterator[pl.DataFrame]:
    skipped, separator, *_ = find_header(source.head.decode(source.encoding, "replace"), scorer) or _Header()
    csv.field_size_limit(max(csv.field_size_limit(), limits.TOKEN_BYTES))
    with source.text(errors="strict") as stream:
        reader = csv.reader(islice(stream, skipped, None), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            header = next(reader)
            columns = _checked_columns(header, source.name, scorer)
            first = skipped + 2
            while rows := list(islice(reader, _CSV_ROWS)):
                if set(map(len, rows)) != {len(header)}:
                    rows = [_fitted(row, len(header), number) for number, row in enumerate(rows, first)]
                cells = list(zip(*rows, strict=True))
                batch = pl.DataFrame(
                    {column: pl.Series(cells[index], dtype=pl.String) for column, index in columns.items()}
                )
                keys = [key for key in ("name", "path", "status" if "status" in columns else "score") if key in columns]
                is_header = pl.all_horizontal(pl.col(key) == header[columns[key]] for key in keys)
                yield _cleaned(batch.with_row_index("row", first).filter(~is_header), separator == ";")
                first += len(rows)
        except csv.Error as error:
            raise ValueError(f"line {reader.line_num + skipped} is cut off or badly quoted ({error})") from None


def _fitted(row: list[str], width: int, number: int) -> list[str]:
    if any(cell.strip() for cell in row[width:]):
        raise ValueError(f"row {number} has {len(row)} cells, and the header has {width}; quote cells that hold commas")
    return (row + [""] * width)[:width]
