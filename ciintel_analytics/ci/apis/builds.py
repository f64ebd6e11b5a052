"""Past builds and their artifacts, as every CI system's API gives them."""

import fnmatch
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from ciintel_analytics.ci.apis.client import Api

CONNECTIONS = 8


class PastBuild(Struct, frozen=True, kw_only=True):
    """A build that has finished."""

    name: str
    """What a run of it is called: the same as `metadata` gives inside the build."""
    workflow: str = ""
    revision: str = ""
    """Changes when the build is run again."""
    started_at: datetime
    passed: bool | None = None
    """None where it was cancelled, or where its artifacts do not depend on that."""
    commit_sha: str | None = None
    branch: str | None = None
    default_branch: str | None = None
    pull_request: str | None = None
    fork_point: str | None = None
    tests_merge: bool = False
    """It tested a merge of `commit_sha`, which the system does not name."""
    is_foreign: bool = False
    """Someone with no right to push wrote its code, and so whatever its artifacts say."""


class Artifact(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    build: PastBuild
    attempt: int = 1
    size: int = 0
    is_expired: bool = False


class Damaged(Exception):
    """A download is not what its checksum says."""


class Provider(Protocol):
    api: Api
    project_url: str
    names_tell: bool
    """Artifacts of one name hold the same kind of thing, so a name that never held a report can be passed over."""

    def builds(self, since: datetime | None, workflows: Sequence[str]) -> Iterator[PastBuild]:
        """Those of the workflows that match one of these patterns, or of all."""

    def artifacts(self, builds: Sequence[PastBuild]) -> Iterator[list[Artifact]]:
        """A list for each build, in order. Their `build` can say more than the one that was given."""

    def download(self, artifact: Artifact, folder: Path) -> None:
        """Put its files into an empty folder."""


def matches(patterns: Sequence[str], *names: object) -> bool:
    """Whether there is no pattern, or one fits a name. Names often hold brackets, so those stand for themselves."""
    spelled = [str(name).lower() for name in names if name]
    return not patterns or any(fnmatch.filter(spelled, pattern.lower().replace("[", "[[]")) for pattern in patterns)


def side_by_side[Given, Made](work: Callable[[Given], Made], items: Iterable[Given]) -> Iterator[Made]:
    """In order. An error or an interruption does not wait for the rest."""
    pool = ThreadPoolExecutor(CONNECTIONS)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
