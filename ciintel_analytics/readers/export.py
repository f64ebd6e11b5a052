"""Tell an export from a folder of reports. The store reads it."""

from collections.abc import Collection

MARKER = "ciintel-export.json"
MANIFESTS = "manifests"
BUCKET_SCHEMES = ("s3", "gs", "az")


def is_export(names: Collection[str]) -> bool:
    """By the names at the top of a folder."""
    return MARKER in names or (MANIFESTS in names and "parts" in names)


def is_bucket(location: object) -> bool:
    return isinstance(location, str) and location.startswith(tuple(f"{scheme}://" for scheme in BUCKET_SCHEMES))
