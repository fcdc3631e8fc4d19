"""The live page's server. It answers this machine only, at a secret address, and reads no file."""

import json
import secrets
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from dembench.baselines.viewing.session import Session
from dembench.core.errors import InputError

MAX_FRAME_BYTES = 2**22

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


@contextmanager
def serving(page: Callable[[int], str], new_session: Callable[[], Session], port: int) -> Iterator[str]:
    """Yield the page's address. `page` is given the number of the visit, which its requests then carry."""
    try:
        server = _Server(port, page, new_session)
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used: {error}. Choose another with --port.") from None
    with server:
        thread = threading.Thread(target=server.serve_forever, args=[0.1])
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}/{server.secret}/"
        finally:
            server.shutdown()
            thread.join()
            server.begin_visit()  # waits for the last session to let go of its files


class _Server(ThreadingHTTPServer):
    allow_reuse_address = sys.platform != "win32"  # there it would let two programs share the port

    def __init__(self, port: int, page: Callable[[int], str], new_session: Callable[[], Session]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.page, self.new_session = page, new_session
        # Other users of the machine, and pages in the same browser, can reach the port but not guess this.
        self.secret = secrets.token_urlsafe(16)
        self.visit = 0, new_session()

    def begin_visit(self) -> int:
        """Only the newest page is answered, so two tabs never mix their frames."""
        number, earlier = self.visit
        self.visit = number + 1, self.new_session()
        earlier.close()
        return number + 1

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # a tab was closed
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = 60

    def do_GET(self) -> None:
        port = self.server.server_address[1]
        path, _, query = self.path.partition("?")
        secret, _, name = path[1:].partition("/")
        # A site whose name has been pointed at this machine still sends its own name.
        if self.headers["Host"] not in (f"127.0.0.1:{port}", f"localhost:{port}"):
            self._refuse(HTTPStatus.FORBIDDEN, "Use the address that `dembench view` printed.")
        elif not secrets.compare_digest(secret.encode(), self.server.secret.encode()):
            self._refuse(HTTPStatus.NOT_FOUND, "Use the address that `dembench view` printed.")
        elif (self.command, name) == ("GET", ""):
            self._send(HTTPStatus.OK, "text/html", self.server.page(self.server.begin_visit()))
        elif (self.command, name) in (("POST", "frame"), ("GET", "analysis")):
            self._answer(dict(parse_qsl(query)))
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "There is nothing here.")

    do_POST = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Thirty requests a second are no news."""

    def _answer(self, query: dict[str, str]) -> None:
        number, session = self.server.visit
        try:
            jpeg = self._body()
            if query.get("visit") != str(number):
                self._refuse(HTTPStatus.CONFLICT, "This page was opened again elsewhere. Reload it to go on.")
                return
            answer = (
                session.add(jpeg, query.get("time", "")) if self.command == "POST" else session.analysis()
            )
        except InputError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, str(error))
        else:
            self._send(HTTPStatus.OK, "application/json", json.dumps(answer, allow_nan=False))

    def _body(self) -> bytes:
        length = self.headers.get("Content-Length", "0")
        if not (length.isdecimal() and len(length) < 10 and int(length) <= MAX_FRAME_BYTES):
            raise InputError(f"A frame may have {MAX_FRAME_BYTES:,} bytes at most.")
        return self.rfile.read(int(length))

    def _refuse(self, status: HTTPStatus, why: str) -> None:
        self._send(status, "text/plain", why, Connection="close")

    def _send(self, status: HTTPStatus, kind: str, text: str, **headers: str) -> None:
        body = text.encode()
        self.send_response(status)
        described = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | described | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
