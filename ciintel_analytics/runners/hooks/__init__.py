"""What is loaded into a runner's own process, so that it runs only its share of the tests that it finds."""

import json
import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

from ciintel_analytics.model.shares import Share

_HERE = Path(__file__).parent
_TAKEN = "taken.txt"


def installed(hook: str, scratch: Path, share: Share | None, settings: Mapping[str, object] = {}) -> Path:
    """Copy a hook to the scratch folder. Beside it, hook.json has the command that it asks which tests to run."""
    (scratch / _TAKEN).unlink(missing_ok=True)
    (scratch / "share.json").write_text(json.dumps(share))
    asking = [sys.executable, "-I", "-S", str(_HERE / "asking.py"), str(scratch / "share.json"), str(scratch / _TAKEN)]
    (scratch / "hook.json").write_text(json.dumps({"ask": asking if share else None, **settings}))
    return Path(shutil.copyfile(_HERE / hook, scratch / hook))


def taken(scratch: Path) -> int | None:
    """How many tests or files the hook kept. None where it never asked, or the runner found none at all."""
    path = scratch / _TAKEN
    return sum(map(int, path.read_text().split())) if path.exists() else None
