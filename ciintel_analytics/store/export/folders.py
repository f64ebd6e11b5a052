"""Where an export's files lie. Paths count from its root, with forward slashes."""

import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.readers.export import BUCKET_SCHEMES
lazy from ciintel_analytics.store.export.bucket import Bucket


class Listable(Protocol):
    """Enough to tell which segments count. A file that is not there raises FileNotFoundError."""

    name: str

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Of every file at any depth."""

    def sizes_of(self, paths: Collection[str]) -> dict[str, int]:
        """Of those that are there, at a cost that the other files do not raise."""

    def read(self, path: str) -> bytes: ...

    def each[Given, Made](self, work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
        """Do something to many files, side by side where that pays."""


class Folder(Listable, Protocol):
    def top_names(self) -> list[str]: ...

    def written_at(self, path: str) -> datetime: ...

    def copy(self, path: str, target: Path) -> None:
        """The copy outlives the file."""

    def put(self, path: str, source: Path) -> None:
        """The file appears whole or not at all."""

    def delete(self, paths: Collection[str]) -> None: ...


def folder_at(location: str | Path) -> Folder:
    scheme, is_url, _ = str(location).partition("://")
    if not is_url:
        return LocalFolder(Path(location).expanduser())
    if scheme not in BUCKET_SCHEMES:
        raise CiintelError(
            f"A history cannot lie at {scheme}://. Give a folder, or a URL with s3://, gs:// or az://. "
            "With --engine spark, any URL that Spark reads will do."
        )
    return Bucket(str(location))


def link(source: Path | str, target: Path) -> None:
    """Copy a file that never changes, for free where the file system allows."""
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copyfile(source, target)


class LocalFolder:
    def __init__(self, root: Path) -> None:
        self._root, self.name = root, str(root)

    def sizes(self, folder: str = "") -> dict[str, int]:
        found: dict[str, int] = {}
        with suppress(FileNotFoundError), os.scandir(self._root / folder) as entries:
            for entry in (entry for entry in entries if not entry.name.startswith(".")):
                path = f"{folder}/{entry.name}" if folder else entry.name
                with suppress(FileNotFoundError):
                    found |= self.sizes(path) if entry.is_dir() else {path: entry.stat().st_size}
        return found

    def sizes_of(self, paths: Collection[str]) -> dict[str, int]:
        found = {}
        for path in paths:
            with suppress(FileNotFoundError):
                found[path] = os.path.getsize(self._root / path)
        return found

    def read(self, path: str) -> bytes:
        return (self._root / path).read_bytes()

    def each[Given, Made](self, work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
        return list(map(work, items))

    def top_names(self) -> list[str]:
        return os.listdir(self._root) if self._root.exists() else []

    def written_at(self, path: str) -> datetime:
        return datetime.fromtimestamp((self._root / path).stat().st_mtime, UTC)

    def copy(self, path: str, target: Path) -> None:
        link(self._root / path, target)

    def put(self, path: str, source: Path) -> None:
        (self._root / path).parent.mkdir(parents=True, exist_ok=True)
        draft = self._root / f".draft-{uuid.uuid4().hex}"
        try:
            shutil.copyfile(source, draft)
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(self._root / path)
        finally:
            draft.unlink(missing_ok=True)

    def delete(self, paths: Collection[str]) -> None:
        for path in paths:
            (self._root / path).unlink(missing_ok=True)
