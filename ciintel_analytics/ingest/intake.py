"""Read every input of one call, and note what each says about its run."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from ciintel_analytics.ingest.archives import unpacked
from ciintel_analytics.ingest.changes import Changes
from ciintel_analytics.ingest.collector import Collector
from ciintel_analytics.ingest.discovery import Found, discover
from ciintel_analytics.ingest.grading import grade_report
from ciintel_analytics.ingest.ignoring import Ignored
from ciintel_analytics.ingest.inputs import Flags, Input, Upload
from ciintel_analytics.ingest.other_files import refuse_unless_foreign
from ciintel_analytics.ingest.records import Records
from ciintel_analytics.ingest.tables import add_table
from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError, log
from ciintel_analytics.model.grading import METADATA_KEY
from ciintel_analytics.model.identity import place
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.model.runs import Part, RunError, RunFacts, UnreadFiles
from ciintel_analytics.readers import commit_log, formats, matrix, plan_file, run_file, table
from ciintel_analytics.readers.formats import Parsed, reading
from ciintel_analytics.readers.run_file import RunFile
from ciintel_analytics.readers.source import Source
from ciintel_analytics.readers.workers import read_ahead


class Origin(NamedTuple):
    """Where a report or table lay."""

    unit: str
    modified: float
    run_file: RunFile | None = None
    upload: Upload | None = None

    @property
    def is_described(self) -> bool:
        """Something other than the checkout says what run this is."""
        return bool(self.run_file or self.upload)

    @property
    def facts(self) -> RunFacts:
        """A run.json wins over an upload's source. Both win over a report, and give way to a table's columns."""
        told = self.upload.facts if self.upload else RunFacts()
        return self.run_file.facts.over(told) if self.run_file else told


class LoosePart(Struct, frozen=True):
    """A part that has no run yet, with the evidence for choosing one."""

    part: Part
    origin: Origin
    facts: RunFacts
    """What the file and its origin say about its run."""
    standalone: bool = False
    place_in_table: int | None = None
    """For a run of a table: how many others begin before it."""
    control: bool = False
    own_variant: str | None = None
    """What its report calls its variant, whatever others say."""
    execution: str | None = None
    """That of its `Report`."""
    format: str | None = None
    """That of a report."""
    binaries: frozenset[str] = frozenset()
    fault: str | None = None
    """With --skip-bad: why the file could not be read."""

    @property
    def is_table(self) -> bool:
        return self.place_in_table is not None

    @property
    def stated_time(self) -> str | None:
        return self.origin.run_file.stated_time if self.origin.run_file else None


class Matrix(NamedTuple):
    name: str
    origin: Origin
    entries: list[matrix.Entry]


class Intake(Struct, frozen=True):
    parts: tuple[LoosePart, ...]
    records: Records
    run_files: tuple[RunFile, ...]
    commits: tuple[commit_log.Commit, ...]
    matrices: tuple[Matrix, ...]
    exports: tuple[Path | str, ...]
    files: int
    unread: UnreadFiles
    plans: tuple[pl.DataFrame, ...]
    """Rows of the table of selections."""
    changes: tuple[Changes, ...]


def read(inputs: Sequence[Input | Upload], flags: Flags, skip_bad: bool, progress: Progress) -> Intake:
    reader = _Reader(flags, skip_bad, progress)
    for number, frame in enumerate(inputs, 1):
        if isinstance(frame, pl.DataFrame | pl.LazyFrame):
            name = f"frame {number}"
            with reading(name, "a table"):
                reader.add_table(
                    name, table.read_frame(frame.lazy(), name, flags.grading.scorer), Origin(name, time.time())
                )
        elif not isinstance(frame, str | Path | Upload):
            raise CiintelError(f"Cannot load a {type(frame).__name__}. Give paths or polars frames.")
    listing = discover([path for path in inputs if isinstance(path, str | Path | Upload)])
    files = [found for found in listing.files if reader.wants(found)]
    with closing(read_ahead([found.source for found in files])) as reports:
        for done, (found, parsed) in enumerate(zip(files, reports, strict=True)):
            progress("Reading files", done, len(files))
            reader.add_file(found, parsed, listing.lone)
    return reader.finish(listing.exports)


class _Reader:
    def __init__(self, flags: Flags, skip_bad: bool, progress: Progress) -> None:
        self._ignore, self._skip_bad, self._progress = Ignored(flags.ignore), skip_bad, progress
        self._grading = grading = flags.grading
        self._variant_is_given = flags.facts.variant is not None
        self._graded = RunFacts(metadata=((METADATA_KEY, str(grading)),) if str(grading) else ())
        self._collector = Collector()
        self._parts: list[LoosePart] = []
        self._run_files: dict[str, RunFile] = {}
        self._commits: list[commit_log.Commit] = []
        self._matrices: list[Matrix] = []
        self._plans: list[pl.DataFrame] = []
        self._changes: list[Changes] = []
        self._files = self._passed_over = self._ignored = 0

    def finish(self, exports: tuple[Path | str, ...]) -> Intake:
        return Intake(
            tuple(map(_as_vouched, self._parts)),
            self._collector.finish(),
            tuple(self._run_files.values()),
            tuple(self._commits),
            tuple(self._matrices),
            exports,
            self._files,
            UnreadFiles(self._passed_over, self._ignored),
            tuple(self._plans),
            tuple(self._changes),
        )

    def wants(self, found: Found) -> bool:
        is_ignored = found in self._ignore
        self._ignored += is_ignored
        return not is_ignored

    def add_file(self, found: Found, parsed: Parsed | None, lone: bool) -> None:
        with self._tolerating(found):
            if parsed:
                self._add_reports(found, parsed, self._origin(found))
            else:
                self._add_archive_or_file(found, lone)
        found.source.forget()

    def add_table(self, name: str, batches: Iterator[pl.DataFrame], origin: Origin) -> None:
        first = list(islice(batches, 1))
        batches = chain(first, batches)
        if first and "path" in first[0]:
            is_foreign = origin.upload and origin.upload.is_foreign
            self._changes += [] if is_foreign else [Changes(name, pl.concat(batches))]
            return
        runs = add_table(self._collector, name, batches, len(self._parts), self._grading.pass_score, self._progress)
        if self._graded.metadata and not all(run.has_scores for run in runs):
            log.warning("%s has no scores, so %s does not apply to it.", name, self._grading)
        for index, run in enumerate(runs):
            part = Part(
                len(self._parts),
                f"{name} (run {run.facts.run})" if run.facts.run else name,
                run.digest,
                details=run.details,
            )
            facts = (self._graded.over(run.facts) if run.has_scores else run.facts).over(origin.facts)
            self._parts.append(LoosePart(part, origin, facts, standalone=True, place_in_table=index))

    def _add_archive_or_file(self, outer: Found, lone: bool) -> None:
        before = self._files + len(self._parts)
        for found in filter(self.wants, unpacked(outer, split=lone and outer.named)):
            with self._tolerating(found):
                self._add_by_content(found)
            found.source.forget()
        if outer.named and before == self._files + len(self._parts) and not _is_run_file(outer.source):
            raise CiintelError(f"{outer.source.name}: the archive holds no test report. Check what was packed.")

    @contextmanager
    def _tolerating(self, found: Found) -> Iterator[None]:
        """With --skip-bad, a file that cannot be read stands as a part that spoils its run."""
        try:
            yield
        except CiintelError as error:
            if not self._skip_bad:
                raise
            described = self._run_files.get(found.run_file.name) if found.run_file else None
            alone = described is None and (found.run_file is not None or _stands_alone(found.source))
            part, origin = Part(len(self._parts), found.source.name, ""), Origin(found.unit, 0, described, found.upload)
            self._parts.append(LoosePart(part, origin, origin.facts, standalone=alone, fault=str(error)))

    def _add_by_content(self, found: Found) -> None:
        source, origin = found.source, self._origin(found)
        if format := formats.report_format(source):
            self._add_reports(found, formats.parse(source, format), origin)
            return
        if _is_run_file(source):
            return
        if commit_log.claims(source.head_text()):
            with reading(source.name, "commit metadata"):
                source.check_size(limits.ARCHIVE_BYTES)
                self._commits += [] if found.is_foreign else commit_log.read(source)
        elif matrix.claims(source.head_text()):
            with reading(source.name, "a test matrix"):
                source.check_size()
                self._matrices += [] if found.is_foreign else [Matrix(source.name, origin, matrix.read(source))]
        elif plan_file.claims(source.head_text()):
            with reading(source.name, "a plan"):
                source.check_size()
                self._plans += [] if found.is_foreign else [plan_file.read(source)]
        elif table.claims(source, self._grading.scorer) or (found.named and _is_meant_as_table(source)):
            with reading(source.name, "a table"):
                source.check_size(limits.TABLE_BYTES if source.path else limits.ARCHIVE_BYTES)
                self.add_table(source.name, table.read(source, self._grading.scorer), origin)
        else:
            refuse_unless_foreign(found)
            self._passed_over += 1
            return
        self._files += 1

    def _origin(self, found: Found) -> Origin:
        return Origin(found.unit, found.source.modified, self._run_file(found), found.upload)

    def _run_file(self, found: Found) -> RunFile | None:
        if found.run_file is None:
            return None
        if found.run_file.name not in self._run_files and (described := _read_run_file(found.run_file)):
            self._run_files[described.name] = described
            self._commits += [described.commit] if described.commit and not found.is_foreign else []
        return self._run_files.get(found.run_file.name)

    def _add_reports(self, found: Found, parsed: Parsed, origin: Origin) -> None:
        self._files += 1
        for report in parsed.reports if parsed.standalone else ():
            grade_report(report, self._grading, found.source.name)
            if report.note and not (self._variant_is_given or origin.facts.variant):
                log.warning("%s: %s.", found.source.name, report.note)
        for report in parsed.reports:
            errors = tuple(RunError(place(error.scope), error.message) for error in report.errors)
            part = Part(len(self._parts), found.source.name, report.digest or parsed.digest, errors=errors)
            own = RunFacts(
                suite=report.suite or None,
                variant=report.variant or None,
                commit_sha=report.commit_sha or None,
                started_at=report.started_at,
            )
            self._parts.append(
                LoosePart(
                    part,
                    origin,
                    origin.facts.over(self._graded.over(own) if report.grades else own),
                    parsed.standalone,
                    control=report.control,
                    own_variant=report.variant,
                    execution=report.execution,
                    format=parsed.format,
                    binaries=report.binaries,
                )
            )
            self._collector.add_report(part.code, report)


def _as_vouched(loose: LoosePart) -> LoosePart:
    if (upload := loose.origin.upload) is None:
        return loose
    facts = upload.certain.over(loose.facts)
    if upload.is_foreign:
        facts = replace(facts, commit_sha=upload.facts.commit_sha, fork_point=None, changes=None, repository_url=None)
    return replace(loose, facts=facts)


def _read_run_file(source: Source) -> RunFile | None:
    with reading(source.name, "a run description"):
        if formats.report_format(source):  # a report may be called run.json too
            return None
        source.check_size()
        return run_file.read(source)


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
