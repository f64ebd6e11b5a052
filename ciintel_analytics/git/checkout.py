"""The folder that a call works in. pygit2 is slow to import, so that happens only where there is a repository."""

from collections.abc import Container, Iterable, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

import polars as pl
lazy import pygit2

from ciintel_analytics.model import settings
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.model.progress import Progress, silent
from ciintel_analytics.model.runs import ChangedFile
lazy from ciintel_analytics.git.changes import between
lazy from ciintel_analytics.git.commits import changed_files, walk
lazy from ciintel_analytics.git.mainline import not_before_head
lazy from ciintel_analytics.git.repository import is_edited, open_repository, read_file, resolve, tracked_files


class Checkout:
    def __init__(self, path: str | Path = ".") -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_dir():
            raise CiintelError(f"--repo {path} is not a folder. Name the checkout.")

    @cached_property
    def folders(self) -> list[Path]:
        """The folder itself and, inside a work tree, those above it up to its root."""
        chain = [self.path.resolve(), *self.path.resolve().parents]
        top = next((index for index, folder in enumerate(chain) if (folder / ".git").exists()), 0)
        return chain[: top + 1]

    @property
    def settings_file(self) -> Path:
        return settings.locate(self.folders)

    @cached_property
    def settings(self) -> settings.Settings:
        return settings.read(self.settings_file)

    @cached_property
    def repo(self) -> pygit2.Repository | None:
        if not (self.path / "HEAD").exists() and not (self.folders[-1] / ".git").exists():
            return None
        return open_repository(self.path)

    def resolve(self, revision: str) -> str | None:
        if self.repo is None:
            return None
        return resolve(self.repo, revision)

    def is_edited(self, commit: str) -> bool:
        if self.repo is None:
            return False
        return is_edited(self.repo, commit)

    def edited_paths(self) -> list[str]:
        """The tracked files that differ from HEAD."""
        return sorted(self.repo.status(untracked_files="no")) if self.repo and not self.repo.is_bare else []

    def ancestors_among(self, shas: Iterable[str]) -> tuple[list[str], list[str]]:
        """Those of the commits that HEAD descends from, and those that it is known not to."""
        if self.repo is None:
            return [], []
        held = [sha for sha in shas if len(sha) == 40 and self.resolve(sha)]
        later = not_before_head(self.repo, held)
        return [sha for sha in held if sha not in later], [sha for sha in held if sha in later]

    def tracked_files(self) -> list[str]:
        if self.repo is None:
            return []
        return tracked_files(self.repo)

    def ancestry(
        self, tips: Iterable[str], known: Container[str], since: datetime | None = None, margin: int = 0
    ) -> pl.DataFrame:
        assert self.repo is not None
        return walk(self.repo, tips, known, since, margin)

    def read(self, commit: str, path: str) -> str | None:
        """The text of a file in a commit. None where it has no such file, or the clone lacks it."""
        if self.repo is None:
            return None
        return read_file(self.repo, commit, path)

    def changes(self, base: str, head: str) -> tuple[ChangedFile, ...] | None:
        """The files that differ between two commits. None where the clone lacks what that takes."""
        old, new = self.resolve(base), self.resolve(head)
        if not (self.repo and old and new):
            return None
        return () if old == new else between(self.repo, old, new)

    def changed_files(self, shas: Sequence[str], progress: Progress = silent) -> pl.DataFrame:
        assert self.repo is not None
        return changed_files(self.repo, shas, progress)
