"""Where CI can install this very version of the package from. Its bare name could be a stranger's in an index."""

import base64
import hashlib
import io
import json
import zipfile
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit

_PACKAGE = Path(__file__).parents[2]
_NAME = "ciintel-analytics"


def public_source() -> str | None:
    """The https address that pip installed it from, pinned. None for a folder, an index or an address with a login."""
    origin = json.loads(distribution(_NAME).read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if url.scheme != "https" or url.username or url.query:
        return None
    inner = f"#subdirectory={origin['subdirectory']}" if "subdirectory" in origin else ""
    vcs = origin.get("vcs_info")
    return (f"{vcs['vcs']}+{url.geturl()}@{vcs['commit_id']}" if vcs else url.geturl()) + inner


def least_python() -> str:
    return distribution(_NAME).metadata["Requires-Python"].removeprefix(">=")


def wheel() -> tuple[str, bytes]:
    """The installed package as a wheel's name and content, less the demo's data."""
    installed = distribution(_NAME)
    stem = f"{_PACKAGE.name}-{installed.version}"
    files = {
        path.relative_to(_PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(_PACKAGE.rglob("*"))
        if path.is_file() and path.suffix not in (".pyc", ".zip")
    }
    about = {name: installed.read_text(name) or "" for name in ("METADATA", "WHEEL", "entry_points.txt")}
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = [f"{name},sha256={_digest(content)},{len(content)}\n" for name, content in files.items()]
    files[f"{stem}.dist-info/RECORD"] = "".join([*record, f"{stem}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return f"{stem}-py3-none-any.whl", packed.getvalue()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
