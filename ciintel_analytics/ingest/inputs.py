"""What a caller gives: the inputs, and what it says about their runs."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

import polars as pl
from msgspec import Struct, field

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.grading import Grading
from ciintel_analytics.model.moments import moment
from ciintel_analytics.model.runs import RunFacts
lazy from ciintel_analytics.readers.run_file import described


class Upload(Struct, frozen=True):
    """Files from a source that knows their run, such as a CI system. A run.json among them knows better."""

    path: str | Path
    facts: RunFacts
    certain: RunFacts = field(default_factory=RunFacts)
    """What no file can overrule."""
    is_foreign: bool = False
    """A stranger wrote the files, so they may tell of results, and of nothing else."""


Input = str | Path | pl.DataFrame | pl.LazyFrame


def label_of(given: Input) -> str:
    return "a frame" if isinstance(given, pl.DataFrame | pl.LazyFrame) else str(given)


class Flags(Struct, frozen=True):
    """What the caller says about the runs. It wins over anything found."""

    facts: RunFacts = field(default_factory=RunFacts)
    each: bool = False
    chooses: bool = False
    """Among files that name their own suite or variant, these flags choose, rather than rename them all."""
    ignore: tuple[str, ...] = ()
    """Globs for the files to pass over unread."""
    grading: Grading = field(default_factory=Grading)

    @classmethod
    def given(
        cls,
        *,
        each: bool = False,
        ignore: Iterable[str] = (),
        metadata: Mapping[str, object] | None = None,
        grading: Grading | None = None,
        **flags: object,
    ) -> Flags:
        """From flags that are named as the keys of a run.json are."""
        if each and flags.get("run"):
            raise CiintelError("--each makes a run of each path, and --run names one run. Leave one of them out.")
        said = {key: value for key, value in flags.items() if value not in (None, "")}
        fields = {key: str(value) for key, value in {**(metadata or {}), **said}.items()}
        if (started_at := fields.get("started_at")) and not moment(started_at):
            raise CiintelError(f"--started-at {started_at} is ambiguous or no date. Write it as 2026-03-04T10:00Z.")
        if not re.fullmatch(r"[1-9][0-9]{0,5}", attempt := fields.get("attempt", "1")):
            raise CiintelError(f"--attempt counts from 1, up to 999999. It cannot be {attempt!r}.")
        return cls(described("the flags", fields).facts, each, ignore=tuple(ignore), grading=grading or Grading())
