"""Downloads wait on disk until their results are stored, so that an interrupted fetch repeats none."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ciintel_analytics.ci.apis.builds import Artifact, Damaged, Provider, side_by_side
from ciintel_analytics.ci.apis.client import Refused
from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.runs import content_id


class Missed(NamedTuple):
    cause: str
    is_gone: bool = False
    """Another try would not help."""
    refusal: Refused | None = None


class Spool:
    def __init__(self, root: Path) -> None:
        self.root = root

    @classmethod
    @contextmanager
    def at(cls, root: Path) -> Iterator[Spool]:
        try:
            root.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(root / ".lock", limits.LOCK_SECONDS):
                yield cls(root)
        except Timeout:
            raise CiintelError(
                "Another fetch of this project into this history is still running. Wait for it."
            ) from None
        except OSError as error:
            raise CiintelError(f"Downloads cannot be kept in {root}: {error}. Set CIINTEL_CACHE to a folder.") from None

    def folder(self, artifact: Artifact) -> Path:
        return self.root / content_id(artifact.id)

    def fill(self, provider: Provider, artifacts: Sequence[Artifact]) -> Iterator[tuple[Artifact, Missed | None]]:
        def download(artifact: Artifact) -> tuple[Artifact, Missed | None]:
            if artifact.is_expired:
                return artifact, Missed("it has expired", is_gone=True)
            if (folder := self.folder(artifact)).exists():
                return artifact, None
            shutil.rmtree(draft := folder.with_suffix(".draft"), ignore_errors=True)
            draft.mkdir()
            try:
                provider.download(artifact, draft)
            except Damaged as error:
                return artifact, Missed(str(error))
            except Refused as refusal:
                return artifact, Missed(refusal.cause, refusal.status in (404, 410), refusal)
            draft.rename(folder)
            return artifact, None

        return side_by_side(download, artifacts)

    def clear(self, artifacts: Sequence[Artifact] | None = None) -> None:
        """Of these artifacts, or of all."""
        for folder in self.root.glob("[!.]*") if artifacts is None else map(self.folder, artifacts):
            shutil.rmtree(folder, ignore_errors=True)
