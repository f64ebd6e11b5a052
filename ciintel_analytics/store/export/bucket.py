"""An export in S3, Google Cloud Storage or Azure Blob Storage, with a local cache of its files."""

import os
import re
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from pathlib import Path

from obstore.exceptions import BaseError, NotFoundError
from obstore.store import from_url

from ciintel_analytics.model.cache import cache_folder
from ciintel_analytics.model.errors import CiintelError
from ciintel_analytics.store.export.checksums import checksum_in, file_checksum, matches
from ciintel_analytics.store.export.folders import link

_CONNECTIONS = 16
_ASKED_ONE_BY_ONE = 64
_ENDPOINTS = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT", "AZURE_STORAGE_ENDPOINT", "AZURE_ENDPOINT")
_SETTINGS = {
    "s3": "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION and AWS_ENDPOINT_URL",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS",
    "az": "AZURE_STORAGE_ACCOUNT_NAME, and AZURE_STORAGE_ACCOUNT_KEY or AZURE_STORAGE_SAS_TOKEN",
}


class Bucket:
    def __init__(self, url: str) -> None:
        if re.search(r"[?#]|://[^/]*@", url):
            raise CiintelError("A bucket's URL takes no key or query. Give its credentials in the environment.")
        self.name = url.rstrip("/")
        endpoints = [os.environ.get(name, "") for name in _ENDPOINTS]
        is_plain = any(endpoint.startswith("http://") for endpoint in endpoints)
        is_plain |= any(os.environ.get(f"{cloud}_ALLOW_HTTP") == "true" for cloud in ("AWS", "GOOGLE", "AZURE"))
        with self._asking():
            self._store = from_url(
                self.name,
                client_options={"timeout": timedelta(minutes=10), **({"allow_http": True} if is_plain else {})},
                retry_config={"max_retries": 5, "retry_timeout": timedelta(seconds=60)},
            )
        self._cache = cache_folder("exports", self.name, *endpoints)

    def sizes(self, folder: str = "") -> dict[str, int]:
        with self._asking():
            found = {file["path"]: file["size"] for file in self._store.list(folder or None).collect()}
        if not folder:
            self._evict(keeping=set(map(checksum_in, found)))
        return found

    def sizes_of(self, paths: Collection[str]) -> dict[str, int]:
        def size_of(path: str) -> dict[str, int]:
            with suppress(FileNotFoundError), self._asking(path):
                return {path: self._store.head(path)["size"]}
            return {}

        if len(paths) > _ASKED_ONE_BY_ONE:
            return self.sizes()
        return {path: size for found in self.each(size_of, paths) for path, size in found.items()}

    def read(self, path: str) -> bytes:
        cached = self._cache / (checksum_in(path) or "none")
        with suppress(OSError):
            if matches(path, content := cached.read_bytes()):
                return content
        with self._asking(path):
            content = bytes(self._store.get(path).bytes())
        self._keep(cached, lambda draft: draft.write_bytes(content))
        return content

    def each[Given, Made](self, work: Callable[[Given], Made], items: Iterable[Given]) -> list[Made]:
        with ThreadPoolExecutor(_CONNECTIONS) as pool:
            return list(pool.map(work, items))

    def top_names(self) -> list[str]:
        with self._asking():
            top = self._store.list_with_delimiter()
        return [*top["common_prefixes"], *(file["path"] for file in top["objects"] if file["size"])]

    def written_at(self, path: str) -> datetime:
        with self._asking(path):
            return self._store.head(path)["last_modified"]

    def copy(self, path: str, target: Path) -> None:
        cached = self._cache / (checksum_in(path) or "none")
        with suppress(OSError):
            link(cached, target)
            if file_checksum(target) == cached.name:
                return
        target.unlink(missing_ok=True)
        with self._asking(path), target.open("wb") as file:
            file.writelines(self._store.get(path).stream())
        self._keep(cached, lambda draft: link(target, draft))

    def put(self, path: str, source: Path) -> None:
        with self._asking():
            self._store.put(path, source)

    def delete(self, paths: Collection[str]) -> None:
        self.each(self._delete, paths)

    def _delete(self, path: str) -> None:
        with suppress(FileNotFoundError), self._asking(path):
            self._store.delete(path)

    def _keep(self, cached: Path, write: Callable[[Path], object]) -> None:
        """The cache only saves time, so a disk that refuses it stops nothing."""
        with suppress(OSError):
            self._cache.mkdir(0o700, parents=True, exist_ok=True)
            write(draft := self._cache / uuid.uuid4().hex)
            draft.replace(cached)

    def _evict(self, keeping: Collection[str | None]) -> None:
        with suppress(OSError):
            for file in self._cache.iterdir():
                if file.name not in keeping:
                    file.unlink(missing_ok=True)

    @contextmanager
    def _asking(self, path: str | None = None) -> Iterator[None]:
        """Only a `path` may be missing. Anything else is an error for the user."""
        try:
            yield
        except (BaseError, FileNotFoundError, ValueError) as error:
            if path and isinstance(error, NotFoundError | FileNotFoundError):
                raise FileNotFoundError(path) from None
            said = " ".join(str(error).partition("Debug source")[0].split())
            code = re.search(r"<Code>(\w+)</Code>", said)
            cause = code[1] if code else re.sub(r"\?\S*", "", said)[:300]  # a query can hold a signature
            settings = _SETTINGS[self.name.partition("://")[0]]
            raise CiintelError(f"{self.name}: the bucket failed ({cause}). Check the URL, and {settings}.") from None
