"""Tell an export from a folder of reports. The store reads it."""

from collections.abc import Collection
from pathlib import Path

MARKER = "ciintel-export.json"
MANIFESTS = "manifests"


def is_export(folder: Path, names: Collection[str] | None = None) -> bool:
    names = [entry.name for entry in folder.iterdir()] if names is None else names
    return MARKER in names or (MANIFESTS in names and "parts" in names)
