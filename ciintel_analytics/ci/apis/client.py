"""Ask a web API patiently, and show its token to nobody else."""

import hashlib
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from email.message import Message
from pathlib import Path
from typing import NamedTuple

import httpx
import msgspec

from ciintel_analytics.model import limits
from ciintel_analytics.model.errors import CiintelError, log

Query = Mapping[str, str | int]
_TRIES = 4
_REDIRECTS = 5
_TIMEOUT = httpx.Timeout(60, connect=15)


class Refused(CiintelError):
    """The server answered with an error, or with status 0, not at all."""

    def __init__(self, message: str, status: int = 0, cause: str = "") -> None:
        super().__init__(message)
        self.status, self.cause = status, cause or message


class Saved(NamedTuple):
    sha256: str
    name: str | None
    """What the server calls the file. It is no safe path."""


def _without_queries(record: logging.LogRecord) -> bool:
    """httpx logs each URL, and the query of a download's is a secret."""
    if isinstance(record.args, tuple):
        record.args = tuple(one.copy_with(query=None) if isinstance(one, httpx.URL) else one for one in record.args)
    return True


logging.getLogger("httpx").addFilter(_without_queries)


def address(text: str, flag: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip().rstrip("/"))
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise CiintelError(f"{flag} must be an address that starts with https://.")
    return url


class Api:
    """`credentials` are headers that go only to the host and port of `root`. `advice` says how to give them."""

    def __init__(
        self, root: httpx.URL, credentials: Mapping[str, str], advice: str, headers: Mapping[str, str] | None = None
    ) -> None:
        if not all(re.fullmatch(r"[ -~]+", value) for value in credentials.values()):
            raise CiintelError(f"The token has a line break or another character that no token has. {advice}")
        self.root = root.copy_with(username=None, password=None, query=None, fragment=None)
        self.patience = limits.RATE_LIMIT_SECONDS
        """The longest wait for a rate limit, in seconds."""
        self._secrets, self._advice = [value.rpartition(" ")[2] for value in credentials.values()], advice
        agent, trust = {"User-Agent": "ciintel-analytics"}, httpx.create_ssl_context()
        self._own = httpx.Client(headers={**agent, **(headers or {}), **credentials}, timeout=_TIMEOUT, verify=trust)
        self._foreign = httpx.Client(headers=agent, timeout=_TIMEOUT, verify=trust)
        self._resume_at, self._closed = 0.0, threading.Event()

    def close(self) -> None:
        """Also ends the waits of other threads."""
        self._closed.set()
        self._own.close()
        self._foreign.close()

    def get[Reply](self, path: str, shape: type[Reply], query: Query | None = None) -> Reply:
        return self._decoded(self._ask("GET", self._url(path, query), _whole), shape)

    def pages[Reply](self, path: str, shape: type[Reply], query: Query | None = None) -> Iterator[Reply]:
        url: httpx.URL | None = self._url(path, {**(query or {}), "per_page": 100})
        seen = set()
        while url and url not in seen:
            seen.add(url)
            reply = self._ask("GET", url, _whole)
            yield self._decoded(reply, shape)
            if link := reply.links.get("next", {}).get("url"):
                # Behind a proxy a server can mistake its own address, so only the query is taken from it.
                url = url.copy_with(query=httpx.URL(link).query)
            else:
                url = url.copy_set_param("page", page) if (page := reply.headers.get("x-next-page")) else None

    def write[Reply](self, method: str, path: str, body: Mapping[str, str], shape: type[Reply]) -> Reply:
        return self._decoded(self._ask(method, self._url(path), _whole, body), shape)

    def download(self, path: str, target: Path) -> Saved:
        def save(reply: httpx.Response) -> Saved:
            digest = hashlib.sha256()
            with target.open("wb") as file:
                for chunk in reply.iter_bytes():
                    digest.update(chunk)
                    file.write(chunk)
                    if file.tell() > limits.ARCHIVE_BYTES:
                        raise Refused(f"it is over the limit of {limits.ARCHIVE_BYTES // limits.GIB} GiB", 413)
            headers = Message()
            headers["Content-Disposition"] = reply.headers.get("content-disposition", "")
            return Saved(digest.hexdigest(), headers.get_filename())

        return self._ask("GET", self._url(path), save)

    def _url(self, path: str, query: Query | None = None) -> httpx.URL:
        return httpx.URL(f"{str(self.root).rstrip('/')}{path}", params=query or None)

    def _ask[Reply](
        self, method: str, url: httpx.URL, take: Callable[[httpx.Response], Reply], body: object = None
    ) -> Reply:
        """Each try starts from `url`, since the address that a download is sent on to lasts only a minute."""
        failures = limited = 0
        while not self._closed.wait(max(0.0, self._resume_at - time.time())):
            try:
                reply = self._followed(method, url, body)
                try:
                    if reply.is_success:
                        if reply.headers.get("x-ratelimit-remaining") == "0":
                            self._pause(min(_wait_for(reply, 0), self.patience))
                        return take(reply)
                    said = self._said(reply)
                finally:
                    reply.close()
                if _is_rate_limit(reply, said) and limited < 2 * _TRIES:
                    self._pause(_wait_for(reply, limited))
                    limited += 1
                    continue
                is_passing = reply.status_code >= 500 or not self._is_own(reply.url)
                refusal = self._refusal(url, reply.status_code if self._is_own(reply.url) else 502, reply, said)
            except httpx.RequestError as error:
                is_passing, cause = True, self._hidden(str(error) or type(error).__name__)
                refusal = Refused(f"{self.root} gave no answer ({cause}). Check the address and the network.", 0, cause)
            failures += 1
            if not is_passing or method == "POST" or failures == _TRIES:  # a POST that timed out may have worked
                raise refusal
            self._closed.wait(0.1 * 3**failures)
        raise Refused("The request was given up.")

    def _followed(self, method: str, url: httpx.URL, body: object) -> httpx.Response:
        """httpx would follow a redirect to another host with any header but Authorization."""
        for _ in range(_REDIRECTS + 1):
            client = self._own if self._is_own(url) else self._foreign
            reply = client.send(client.build_request(method, url, json=body), stream=True)
            if not reply.has_redirect_location:
                return reply
            reply.close()
            if (target := url.join(reply.headers["location"])).scheme not in ("https", url.scheme):
                raise Refused(f"{self.root} sent a request on to an address that is not https.", reply.status_code)
            url = target
        raise Refused(f"{self.root} redirects in a circle. Check the address.", reply.status_code)

    def _is_own(self, url: httpx.URL) -> bool:
        return (url.scheme, url.netloc) == (self.root.scheme, self.root.netloc)

    def _pause(self, seconds: float) -> None:
        """Hold back every thread."""
        if seconds > self.patience:
            raise CiintelError(f"{self.root.host} has reached its rate limit for {seconds / 60:.0f} min. Try later.")
        if seconds >= 5 and time.time() + seconds > self._resume_at + 5:
            wait = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
            log.warning("Waiting %s for the rate limit of %s. Stopping now loses nothing.", wait, self.root.host)
        self._resume_at = max(self._resume_at, time.time() + seconds)

    def _said(self, reply: httpx.Response) -> str:
        """The message in an error of the API's own."""
        try:
            return (
                self._hidden(str(msgspec.json.decode(reply.read())["message"]))[:200] if self._is_own(reply.url) else ""
            )
        except msgspec.DecodeError, KeyError, TypeError:
            return ""

    def _hidden(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return re.sub(r"\?\S+", "", text)

    def _refusal(self, url: httpx.URL, status: int, reply: httpx.Response, said: str) -> Refused:
        cause = f"{reply.status_code} {said.removeprefix(f'{reply.status_code} ') or reply.reason_phrase}".strip()
        advice = {401: self._advice, 403: self._advice, 404: f"Check the project's name. {self._advice}"}
        return Refused(
            f"{url.copy_with(query=None)} answered {cause}. {advice.get(status, 'Try later.')}", status, cause
        )

    def _decoded[Reply](self, reply: httpx.Response, shape: type[Reply]) -> Reply:
        try:
            return msgspec.json.decode(reply.content, type=shape)
        except msgspec.DecodeError as error:
            raise Refused(
                f"{reply.url.copy_with(query=None)} did not answer as the API does ({self._hidden(str(error))}). "
                f"Check the address. {self._advice}",
                reply.status_code,
            ) from None


def _whole(reply: httpx.Response) -> httpx.Response:
    reply.read()
    return reply


def _is_rate_limit(reply: httpx.Response, said: str) -> bool:
    """GitHub also answers 403, which only its headers or its message tell from a refusal."""
    has_signs = "retry-after" in reply.headers or reply.headers.get("x-ratelimit-remaining") == "0"
    return reply.status_code == 429 or (reply.status_code == 403 and (has_signs or "rate limit" in said.lower()))


def _wait_for(reply: httpx.Response, times_before: int) -> float:
    after, reset = reply.headers.get("retry-after", ""), reply.headers.get("x-ratelimit-reset", "")
    if after.isdecimal():
        return float(after)
    if reset.isdecimal() and reply.headers.get("x-ratelimit-remaining") == "0":
        return max(0, int(reset) - time.time()) + 2.0**times_before  # the two clocks may differ
    return 60.0 * 2.0**times_before
