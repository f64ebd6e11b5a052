"""The synthetic history that ships with the package."""

import atexit
import shutil
import tempfile
from datetime import date, timedelta
from pathlib import Path

from ciintel_analytics.history.core import History
from ciintel_analytics.history.place import DEFAULT_STORE
from ciintel_analytics.model.errors import CiintelError

_PACKAGE = Path(__file__).parents[1]
_HEADER = "# Settings of the ciintel-analytics demo, whose data is synthetic.\n"
_SETTINGS = """golden = ["test_checkout_charges_once"]

[[quarantine]]
test = "test_export_large_report"
reason = "Runs out of time on slow machines"
expires = {expires}
"""
_OWNERS = "* @example/platform\ntests/test_checkout.py @example/payments\ntests/test_search.py @example/search\n"


def demo(folder: str | Path | None = None) -> History:
    """A ready history of a small, synthetic project, in `folder` or else in a temporary one.

    The suite `api` has pytest results on two systems, and `support-agent` has waza evals. `pr-214` is a pull request.
    """
    if folder is None:
        folder = tempfile.mkdtemp(prefix="ciintel-demo-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    folder = Path(folder)
    settings = folder / "ciintel.toml"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not any(folder.iterdir()):
            settings.write_text(_HEADER + _SETTINGS.format(expires=date.today() + timedelta(days=10)))
            (folder / "CODEOWNERS").write_text(_OWNERS)
            (folder / ".gitignore").write_text("*\n")
        elif not (settings.is_file() and settings.read_text().startswith(_HEADER)):
            raise CiintelError(f"{folder} holds other files, and the demo needs a folder of its own. Name another.")
    except OSError as error:
        raise CiintelError(f"{folder} cannot be written: {error.strerror}. Name another folder.") from None
    history = History(folder / DEFAULT_STORE, repo=folder)
    in_wheel, in_checkout = _PACKAGE / "data" / "demo.zip", _PACKAGE.parent / "data" / "demo.zip"
    history.ingest(in_wheel if in_wheel.exists() else in_checkout)
    return history
