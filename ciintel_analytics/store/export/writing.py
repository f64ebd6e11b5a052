"""Add to an export what it lacks of a store."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress
from ciintel_analytics.readers import export
from ciintel_analytics.store import access
from ciintel_analytics.store.database import FAULTS, first_line, is_damage
from ciintel_analytics.store.export import manifests
from ciintel_analytics.store.export.folders import Folder, folder_at
from ciintel_analytics.store.export.reading import exported_rows, name_views
from ciintel_analytics.store.export.segment import Segment, span_of
from ciintel_analytics.store.export.snapshot import Snapshot, snapshot
from ciintel_analytics.store.export.survey import segment_names
from ciintel_analytics.store.tables import EXPORTED, SMALL


@dataclass(frozen=True)
class Exported:
    """What one export added to its folder or bucket."""

    folder: Path | str
    runs: int = 0
    results: int = 0
    files: dict[str, int] = field(default_factory=dict, repr=False)

    def __str__(self) -> str:
        if not self.files:
            return f"{self.folder} is up to date."
        megabytes = sum(self.files.values()) / 1e6
        return f"Exported {self.runs:,} run(s) with {self.results:,} results to {self.folder} ({megabytes:.1f} MB)."


def write_export(store: Path, location: str | Path, progress: Progress) -> Exported:
    """Only the segments that can hold the store's runs are read, so the rest of the history costs nothing."""
    folder = folder_at(location)
    with access.reading(store) as database, named_faults(folder):
        is_new = check_place(folder)
        has_older = not all(map(manifests.is_self_contained, segment_names(folder)))
        with snapshot(folder, span_of(database), None if has_older else SMALL) as held:
            if is_new:
                (marker := held.copies / "marker").write_text(json.dumps({"format": "ciintel-analytics export"}) + "\n")
                folder.put(export.MARKER, marker)
            name_views(database, exported_rows(SMALL, held), held.survey.is_masked, prefix="held")
            written = Segment(database, held.copies, _older_columns(held)).publish(folder, held.survey.names, progress)
    where = folder.name if "://" in folder.name else Path(folder.name)
    return Exported(where, written.runs, written.results, written.files)


def check_place(folder: Folder) -> bool:
    """Whether it lacks the mark of an export. A place that holds other things is refused."""
    with named_faults(folder):
        names = [name for name in folder.top_names() if not name.startswith((".", "README"))]
    if not export.is_export(names) and set(names) - {*EXPORTED, export.MANIFESTS, manifests.INDEX}:
        raise CiintelError(f"{folder.name} holds other files, and an export needs a folder of its own. Name another.")
    return export.MARKER not in names


@contextmanager
def named_faults(folder: Folder) -> Iterator[None]:
    try:
        yield
    except (OSError, *FAULTS) as error:
        if is_damage(error):  # the export's files have been checked, so it is the store's
            raise
        raise CiintelError(f"{folder.name}: writing failed: {first_line(error)}. Mend that, and try again.") from None


def _older_columns(held: Snapshot) -> dict[str, list[str]]:
    older = (manifest for name, manifest in held.survey.whole.items() if not manifests.is_self_contained(name))
    samples = {manifests.table_of(path): path for manifest in older for path in manifest.files}
    return {table: list(pl.read_parquet_schema(held.local(path))) for table, path in samples.items()}
