"""Read every input of one call, and note what each says about its run."""

import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from ciintel_analytics.ingest.archives import unpacked
from ciintel_analytics.ingest.discovery import Found, discover
from ciintel_analytics.ingest.load import Load, Part
from ciintel_analytics.ingest.tables import add_table
from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.identity import place
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.readers import commit_log, formats, matrix, run_file, table
from ciintel_analytics.readers.formats import Parsed, reading
from ciintel_analytics.readers.source import HEAD_BYTES, Source
from ciintel_analytics.readers.workers import read_ahead
from ciintel_analytics.readers.xml import root_of

Input = str | Path | pl.DataFrame | pl.LazyFrame

_REPORT_NAME = re.compile(r"\.(xml|trx|json|jsonl|ndjson|parquet)(\.gz)?$", re.IGNORECASE)


@dataclass
class Piece:
    """A part that has no run yet, with the evidence for choosing one."""

    part: Part
    unit: str
    modified: float
    run_file: dict[str, str]
    own: dict[str, Any] = field(default_factory=dict)
    """What the file itself says about its run."""
    standalone: bool = False
    is_table: bool = False
    control: bool = False
    fault: str | None = None


@dataclass
class Intake:
    progress: Progress
    skip_bad: bool = False
    load: Load = field(default_factory=Load)
    pieces: list[Piece] = field(default_factory=list)
    commits: list[commit_log.Commit] = field(default_factory=list)
    matrices: list[tuple[str, dict[str, str], list[tuple[str, str, int]]]] = field(default_factory=list)
    exports: list[Path] = field(default_factory=list)
    run_files: dict[str, dict[str, str]] = field(default_factory=dict)

    def read(self, inputs: Sequence[Input]) -> None:
        for number, frame in enumerate(inputs, 1):
            if isinstance(frame, pl.DataFrame | pl.LazyFrame):
                name = f"frame {number}"
                with reading(name, "a table"):
                    self._table(name, table.read_frame(frame.lazy(), name), name, time.time(), {})
            elif not isinstance(frame, str | Path):
                raise CiintelError(f"Cannot load a {type(frame).__name__}. Give paths or polars frames.")
        listing = discover([path for path in inputs if isinstance(path, str | Path)])
        self.exports = listing.exports
        with closing(read_ahead([found.source for found in listing.files])) as reports:
            for done, (found, parsed) in enumerate(zip(listing.files, reports, strict=True)):
                self.progress("Reading files", done, len(listing.files))
                with self._tolerating(found):
                    if parsed:
                        self._reports(found, parsed, self._described(found.run_file))
                    else:
                        self._archive_or_file(found, listing.lone)
                found.source.forget()
        self.load.records.flush()

    def _archive_or_file(self, outer: Found, lone: bool) -> None:
        before = self._gathered()
        for found in unpacked(outer, split=lone and outer.named):
            with self._tolerating(found):
                self._file(found)
            found.source.forget()
        if outer.named and before == self._gathered() and not _is_run_file(outer.source):
            raise CiintelError(f"{outer.source.name}: the archive holds no test report. Check what was packed.")

    def _gathered(self) -> int:
        return self.load.files + len(self.pieces)

    @contextmanager
    def _tolerating(self, found: Found) -> Iterator[None]:
        """With --skip-bad, a file that cannot be read stands as a piece that spoils its run."""
        try:
            yield
        except CiintelError as error:
            if not self.skip_bad:
                raise
            source, described = found.source, self.run_files.get(found.run_file.name) if found.run_file else {}
            part = Part(len(self.pieces), source.name, "")
            alone = described is None or (not described and _stands_alone(source))
            self.pieces.append(Piece(part, found.unit, 0, described or {}, standalone=alone, fault=str(error)))

    def _file(self, found: Found) -> None:
        source = found.source
        described = self._described(found.run_file)
        if format := formats.report_format(source):
            self._reports(found, formats.parse(source, format), described)
            return
        if _is_run_file(source):
            return
        if commit_log.claims(source.head_text()):
            with reading(source.name, "commit metadata"):
                source.check_size(limits.ARCHIVE_BYTES)
                self.commits += commit_log.read(source)
        elif matrix.claims(source.head_text()):
            with reading(source.name, "a test matrix"):
                source.check_size()
                self.matrices.append((source.name, described, matrix.read(source)))
        elif table.claims(source) or (found.named and _is_meant_as_table(source)):
            with reading(source.name, "a table"):
                source.check_size(limits.TABLE_BYTES if source.path else limits.ARCHIVE_BYTES)
                self._table(source.name, table.read(source), found.unit, source.modified, described)
        else:
            _refuse_unless_foreign(found)
            self.load.passed_over += 1
            return
        self.load.files += 1

    def _described(self, source: Source | None) -> dict[str, str]:
        if source is None:
            return {}
        if source.name not in self.run_files:
            with reading(source.name, "a run description"):
                if formats.report_format(source):  # a report may be called run.json too
                    return {}
                source.check_size()
                described = run_file.read(source)
                self.commits += commit_log.described_by(described)
                self.run_files[source.name] = described
        return self.run_files[source.name]

    def _reports(self, found: Found, parsed: Parsed, described: dict[str, str]) -> None:
        source = found.source
        self.load.files += 1
        for report in parsed.reports:
            errors = [(place(scope), message) for scope, message in report.errors]
            part = Part(len(self.pieces), source.name, parsed.digest, errors=errors)
            own = {"suite": report.suite, "variant": report.variant, "started_at": report.started_at}
            piece = Piece(part, found.unit, source.modified, described, own, parsed.standalone, control=report.control)
            self.pieces.append(piece)
            self.load.records.add_report(part.code, report)

    def _table(
        self, name: str, batches: Iterable[pl.DataFrame], unit: str, modified: float, described: dict[str, str]
    ) -> None:
        def counted() -> Iterator[pl.DataFrame]:
            rows = 0
            for batch in batches:
                rows += len(batch)
                self.progress("Reading rows", rows, 0)
                yield batch

        for index, own in enumerate(add_table(self.load.records, counted(), len(self.pieces))):
            part = Part(len(self.pieces), f"{name} (run {own['run']})" if own["run"] else name, own.pop("digest"))
            own["seen_at"] = datetime.fromtimestamp(modified, UTC) + timedelta(microseconds=index)
            self.pieces.append(Piece(part, unit, modified, described, own, standalone=True, is_table=True))


def label_of(given: Input) -> str:
    return "a frame" if isinstance(given, pl.DataFrame | pl.LazyFrame) else str(given)


def _is_run_file(source: Source) -> bool:
    return Path(source.name).name == run_file.RUN_FILE


def _is_meant_as_table(source: Source) -> bool:
    named_so = bool(re.search(r"\.[ct]sv(\.gz)?$", source.name, re.IGNORECASE))
    return table.is_parquet(source) or (named_so and bool(source.head_text()))


def _stands_alone(source: Source) -> bool:
    try:
        with reading(source.name, "a report"):
            format = formats.report_format(source)
            return format.standalone if format else table.claims(source)
    except CiintelError:
        return False


def _refuse_unless_foreign(found: Found) -> None:
    """In a folder, what is plainly something else is passed over. What might be a damaged report is not."""
    source, head = found.source, found.source.head_text().strip("\0")
    if not found.named and not _REPORT_NAME.search(source.name):
        return
    if not head:
        raise CiintelError(f"{source.name}: the file is empty. Check that the test run finished.")
    unfinished_json = head.startswith("{") and len(source.head) < HEAD_BYTES and not head.rstrip().endswith("}")
    unfinished_xml = head.startswith("<") and (root_of(head) is None or ">" not in head.rpartition("<")[2][:4096])
    if unfinished_json or (unfinished_xml and len(head) < 200):
        raise CiintelError(f"{source.name}: the file is truncated. Check that the test run finished.")
    start = None if found.named else re.search(r"^[<{]", head, re.MULTILINE)
    if start and (hidden := next((kind for kind in formats.FORMATS if kind.claims(head[start.start() :])), None)):
        raise CiintelError(f"{source.name}: other text stands before its {hidden.name}. Write the report by itself.")
    if found.named:
        what = f"its root element is <{root_of(head)}>" if root_of(head) else "its content is in no known format"
        known = ", ".join(format.name for format in formats.FORMATS)
        raise CiintelError(
            f"{source.name}: not a test report: {what}. Give one of {known}, "
            "or a CSV or Parquet table with name and status columns."
        )
