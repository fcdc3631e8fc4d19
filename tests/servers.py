"""Servers on loopback: a video site that misbehaves on request, and a stand-in for the Hugging Face Hub."""

import base64
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


@dataclass
class Reply:
    body: bytes = b""
    status: int = 200
    kind: str = "video/mp4"
    headers: dict = field(default_factory=dict)
    stop_after: int | None = None  # bytes, after which the connection drops


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes
    time: float


class Site:
    """`routes` gives each path a reply, a list of them whose last repeats, or a function of the request."""

    def __init__(self):
        self.routes, self.requests, self.url = {}, [], ""

    def add(self, path, reply):
        self.routes[path] = Reply(reply) if isinstance(reply, bytes) else reply
        return self.url + path

    def asked(self, path):
        return [request for request in self.requests if request.path == path]

    def answer(self, request):
        route = self.routes.get(request.path, Reply(status=404))
        if isinstance(route, list):
            return route.pop(0) if len(route) > 1 else route[0]
        return route(request) if callable(route) else route


class Hub(Site):
    """One dataset repository, with as much of the Hub's API as uploading a folder uses."""

    def __init__(self):
        super().__init__()
        self.files, self.private, self.history = {}, None, []

    def answer(self, request):
        path, body = request.path, request.body
        if path == "/api/repos/create":
            asked, exists = json.loads(body), self.private is not None
            self.private = self.private if exists else asked.get("visibility") == "private"
            return _json(
                {"url": f"{self.url}/datasets/{asked['organization']}/{asked['name']}"},
                409 if exists else 200,
            )
        if path == "/api/validate-yaml":
            return _json({})
        if "/tree/" in path:
            return _json([{"type": "file", "path": name, "size": 1, "oid": "0"} for name in self.files])
        if "/preupload/" in path:
            modes = {"uploadMode": "regular", "shouldIgnore": False}
            return _json({"files": [{"path": file["path"]} | modes for file in json.loads(body)["files"]]})
        if "/commit/" in path:
            for line in map(json.loads, body.splitlines()):
                if line["key"] == "file":
                    self.files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
                elif line["key"] == "deletedFile":
                    del self.files[line["value"]["path"]]
            self.history.append(dict(self.files))
            return _json(
                {"commitUrl": f"{self.url}/datasets/lab/set/commit/{'a' * 40}", "commitOid": "a" * 40}
            )
        if "/super-squash/" in path:
            self.history = self.history[-1:]
            return _json({})
        if path.endswith("/settings"):
            self.private = json.loads(body)["visibility"] == "private"
            return _json({})
        if re.fullmatch(r"/api/datasets/[^/]+/[^/]+(/revision/main)?", path):
            siblings = [{"rfilename": name} for name in self.files]
            return _json({"id": "lab/set", "sha": "a" * 40, "private": self.private, "siblings": siblings})
        return super().answer(request)


def _json(document, status=200):
    return Reply(json.dumps(document).encode(), status, "application/json")


@contextmanager
def serving(site):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            path = unquote(urlsplit(self.path).path)
            request = Request(self.command, path, dict(self.headers), body, time.monotonic())
            site.requests.append(request)
            reply = site.answer(request)
            status, content, headers = reply.status, reply.body, dict(reply.headers)
            if status == 200 and (
                wanted := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
            ):
                first, last = int(wanted[1]), min(int(wanted[2] or len(content)), len(content) - 1)
                headers["Content-Range"] = f"bytes {first}-{last}/{len(content)}"
                status, content = 206, content[first : last + 1]
            self.send_response(status)
            for name, value in (
                {"Content-Type": reply.kind, "Content-Length": len(content)} | headers
            ).items():
                self.send_header(name, str(value))
            self.end_headers()
            with suppress(ConnectionError):  # yt-dlp hangs up once it has seen what a link holds
                self.wfile.write(b"" if self.command == "HEAD" else content[: reply.stop_after])

        do_GET = do_HEAD = do_POST = do_PUT = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        site.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield site
        finally:
            server.shutdown()
