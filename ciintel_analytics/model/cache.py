"""Where downloaded files are kept on this machine."""

import os
from pathlib import Path

from ciintel_analytics.model.runs import content_id


def cache_folder(kind: str, *owner: object) -> Path:
    """It may not exist yet."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "ciintel-analytics")
    return Path(os.environ.get("CIINTEL_CACHE") or usual, kind, content_id(*owner)).absolute()
