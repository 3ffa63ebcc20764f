"""A PEP 691 package index on loopback, with faults that can be switched on."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import html
import io
import json
import math
import ssl
import threading
import zipfile
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from support.wheels import Wheel, tiny_wheel

EARLY = "2020-01-01"


@dataclass
class _File:
    wheel: Wheel
    time: str
    sha256: str
    served: bytes
    yanked: bool = False


class LoopbackIndex:
    """`url` is what uv is given, and `requests` holds each path that was asked for."""

    def __init__(self, tls: ssl.SSLContext | None = None) -> None:
        self.requests: list[str] = []
        self.file_caching = "max-age=86400, immutable"
        self.is_html = False  # pages as PEP 503 has them
        self.lists_projects = True  # at `url` itself
        self.login = ""  # "user:password", if one is needed
        self.is_hanging = threading.Event()
        self._files: dict[str, _File] = {}
        self._fault: tuple[int | str, int, str] | None = None
        self._fault_end = math.inf
        self._restored = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.index = self  # type: ignore[attr-defined]
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}/simple/"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def add(self, package: str, version: str, *, uploaded: str = "2024-01-01", **details: Any) -> None:
        """Publish a release. `details` are `requires`, `source`, `tag` and `requires_python`, as for `tiny_wheel`."""
        self.add_wheel(tiny_wheel(package, version, **details), uploaded)

    def add_wheel(self, wheel: Wheel, uploaded: str = EARLY) -> None:
        """`uploaded` is an instant, or a day and then its noon, or empty for an index that does not say."""
        time = uploaded if "T" in uploaded or not uploaded else f"{uploaded}T12:00:00Z"
        self._files[wheel.filename] = _File(wheel, time, hashlib.sha256(wheel.content).hexdigest(), wheel.content)

    def yank(self, package: str, version: str) -> None:
        for file in self._release(package, version):
            file.yanked = True

    def tamper(self, package: str, version: str) -> None:
        """Serve a sound wheel whose bytes differ from the listed hash, until `restore`."""
        for file in self._release(package, version):
            buffer = io.BytesIO(file.wheel.content)
            with zipfile.ZipFile(buffer, "a") as archive:
                archive.writestr("tampered.txt", "")
            file.served = buffer.getvalue()

    def fail(self, how: int | str, *, after: int = 0, only: str = "", times: float = math.inf) -> None:
        """Answer with an HTTP status, "empty", "hang", "drop" or "cut" (in the body), `times` times or until `restore`.

        `after` more requests are answered first. `only` limits the fault to paths that hold it, such as "/files/".
        """
        self._restored.clear()
        self._fault = (how, len(self.requests) + after, only)
        self._fault_end = len(self.requests) + after + times

    def restore(self) -> None:
        self._fault = None
        self._restored.set()
        for file in self._files.values():
            file.served = file.wheel.content

    def close(self) -> None:
        self.restore()
        self._server.shutdown()
        self._server.server_close()

    def _release(self, package: str, version: str) -> list[_File]:
        files = [
            each for each in self._files.values() if (each.wheel.package, each.wheel.version) == (package, version)
        ]
        assert files, f"{package} {version} is not on the index"
        return files

    def answer(self, path: str) -> tuple[int | str, bytes]:
        self.requests.append(path)
        how, start, only = self._fault or (None, 0, "")
        how = how if start < len(self.requests) <= self._fault_end and only in path else None
        if how == "hang":
            self.is_hanging.set()
            self._restored.wait()
            return 503, b""
        if isinstance(how, int) or how in ("drop", "cut"):
            return how, b""
        kind, _, name = path.strip("/").partition("/")
        if kind == "files":
            return (200, self._files[name].served) if name in self._files and not how else (404, b"")
        if not name:
            return self._projects(is_empty=bool(how))
        files = [] if how else [_listing(each) for each in list(self._files.values()) if each.wheel.package == name]
        page = {"meta": {"api-version": "1.1"}, "name": name, "files": files, "versions": []}
        text = "".join(map(_link, files)) if self.is_html else json.dumps(page)
        return (200, text.encode()) if files or how else (404, b"")

    def _projects(self, *, is_empty: bool) -> tuple[int, bytes]:
        if not self.lists_projects:
            return 404, b""
        names = [] if is_empty else sorted({each.wheel.package for each in self._files.values()})
        if self.is_html:
            return 200, "".join(f'<a href="{name}/">{name}</a>' for name in names).encode()
        return 200, json.dumps({"meta": {"api-version": "1.1"}, "projects": [{"name": n} for n in names]}).encode()


def _link(file: dict[str, Any]) -> str:
    attributes = {"href": f"{file['url']}#sha256={file['hashes']['sha256']}"}
    if "upload-time" in file:
        attributes["data-upload-time"] = file["upload-time"]
    if file["requires-python"]:
        attributes["data-requires-python"] = file["requires-python"]
    if file["yanked"]:
        attributes["data-yanked"] = ""
    written = " ".join(f'{name}="{html.escape(value)}"' for name, value in attributes.items())
    return f"<a {written}>{file['filename']}</a>"


def _listing(file: _File) -> dict[str, object]:
    return {
        "filename": file.wheel.filename,
        "url": f"/files/{file.wheel.filename}",
        "hashes": {"sha256": file.sha256},
        "requires-python": file.wheel.requires_python,
        "size": len(file.served),
        **({"upload-time": file.time} if file.time else {}),
        "yanked": file.yanked,
    }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        index = self.server.index  # type: ignore[attr-defined]
        self.path = urlsplit(self.path).path  # as a proxy, it gets whole URLs
        expected = f"Basic {base64.b64encode(index.login.encode()).decode()}"
        is_refused = index.login and self.headers["Authorization"] != expected
        status, body = (401, b"") if is_refused else index.answer(self.path)
        if status == "drop":
            return
        page_type = "text/html" if index.is_html else "application/vnd.pypi.simple.v1+json"
        is_page = self.path.startswith("/simple/")
        with contextlib.suppress(ConnectionError):  # uv hangs up once it has read a wheel's metadata
            self.send_response(200 if status == "cut" else status)
            self.send_header("Content-Type", page_type if is_page else "application/zip")
            self.send_header("Content-Length", str(len(body) + (status == "cut")))
            self.send_header("Cache-Control", "no-cache" if is_page else index.file_caching)
            self.end_headers()
            self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *_: object) -> None:
        pass
