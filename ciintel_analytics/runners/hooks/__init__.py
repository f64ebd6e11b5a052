"""What is loaded into a runner's own process, so that it runs only its share of the tests that it finds."""

import json
import sys
from pathlib import Path
from typing import Any

from ciintel_analytics.model.shares import Share

_HERE = Path(__file__).parent
PYTHON_PATH, NODE = _HERE / "path", _HERE / "ciintel-node.cjs"
_TAKEN, _ENDING = "taken.txt", "ending.json"


def prepared(scratch: Path, share: Share | None, **settings: object) -> dict[str, str]:
    """The variable that leads a hook to hook.json, which has the command that it asks which tests to run."""
    for name in (_TAKEN, _ENDING):
        (scratch / name).unlink(missing_ok=True)
    (scratch / "share.json").write_text(json.dumps(share))
    asking = [sys.executable, "-I", "-S", str(_HERE / "asking.py"), str(scratch / "share.json"), str(scratch / _TAKEN)]
    (scratch / "hook.json").write_text(json.dumps({"ask": asking if share else None, **settings}))
    return {"CIINTEL_HOOK": str(scratch)}


def told(scratch: Path) -> dict[str, Any]:
    """What the hook wrote when the tests had ended."""
    return dict(json.loads(path.read_bytes())) if (path := scratch / _ENDING).exists() else {}


def taken(scratch: Path) -> int | None:
    """How many tests or files the hook kept. None where it never asked, or the runner found none at all."""
    path = scratch / _TAKEN
    return sum(map(int, path.read_text().split())) if path.exists() else None
