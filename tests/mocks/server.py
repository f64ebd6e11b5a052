"""What the mocks share: routing, pages, a log of requests, and faults to inject."""

import io
import json
import re
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

TOKEN = "tok3n-that-must-not-leak"
SIGNATURE = "s1gnature-that-must-not-leak"


class Request(NamedTuple):
    method: str
    path: str
    query: dict
    headers: dict
    body: object


class Reply(NamedTuple):
    body: object = None
    status: int = 200
    headers: dict = {}  # noqa: RUF012


class Server:
    """`routes` maps "METHOD regex" to a function. Each of `faults` may answer a request first."""

    def __init__(self):
        self.routes, self.faults, self.log = {}, [], []
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                url, sent = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Request(
                    self.command, url.path, dict(parse_qsl(url.query)), headers, sent and json.loads(sent)
                )
                reply = mock.reply_to(request)
                mock.log.append((request, reply))
                body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
                self.send_response(reply.status)
                for name, value in ({"Content-Length": len(body)} | reply.headers).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = do_PUT = do_PATCH = answer

            def log_message(self, *details):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.handle_error = lambda *details: None  # a killed client hangs up
        self._server.socket.listen(64)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, request):
        for fault in self.faults:
            if reply := fault(request):
                return reply
        for route, answer in self.routes.items():
            if found := re.fullmatch(route, f"{request.method} {request.path}"):
                reply = answer(request, *found.groups())
                return reply if isinstance(reply, Reply) else Reply(reply)
        return Reply({"message": "Not Found"}, 404)

    def fail(self, pattern, reply, times=1):
        """Give this reply to the next requests whose method and path hold the pattern."""
        left = iter(range(times))
        self.faults.append(
            lambda r: re.search(pattern, f"{r.method} {r.path}") and next(left, None) is not None and reply
        )

    def asked(self, pattern):
        return [request for request, _ in self.log if re.search(pattern, f"{request.method} {request.path}")]

    def page(self, request, rows, size):
        """One page of rows, and the Link header that leads to the next."""
        number, size = int(request.query.get("page", 1)), min(size, int(request.query.get("per_page", 30)))
        link = f'<{self.url}{request.path}?{urlencode(request.query | {"page": number + 1})}>; rel="next"'
        return rows[(number - 1) * size : number * size], {"Link": link} if number * size < len(rows) else {}


class Blobs(Server):
    """Storage on another port. Like the real one, it refuses a request that brings credentials."""

    def __init__(self):
        super().__init__()
        self.files = {}
        self.routes = {r"GET /blob/(\w+)": self._get}

    def redirect(self, key):
        return Reply(b"", 302, {"Location": f"{self.url}/blob/{key}?sig={SIGNATURE}"})

    def _get(self, request, key):
        if TOKEN in str(request.headers) or "authorization" in request.headers or request.query["sig"] != SIGNATURE:
            return Reply(b"<Error><Code>AuthenticationFailed</Code></Error>", 403)
        name, content = self.files[key]
        return Reply(content, 200, {"Content-Disposition": f'attachment; filename="{name}"'})


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, str | bytes) else json.dumps(content))
    return packed.getvalue()


def iso(time):
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"
