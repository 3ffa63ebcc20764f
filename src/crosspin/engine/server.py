"""Asks a command that listens on a port whether it answers."""

import contextlib
import http.client
import socket
import ssl
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit, urlunsplit

from crosspin.errors import BadInput

_SECONDS = 90  # a first request may load a model
_PORTS = {"http": 80, "https": 443, "tcp": 0}
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
# Streamlit serves its page without running the app. With these variables, it runs it for one of these paths.
_STREAMLIT_VARIABLES = {"STREAMLIT_SERVER_SCRIPT_HEALTH_CHECK_ENABLED": "true", "STREAMLIT_SERVER_HEADLESS": "true"}
_STREAMLIT_PATHS = ("/_stcore/script-health-check", "/script-health-check")


class Address(NamedTuple):
    host: str
    port: int


class Answer(NamedTuple):
    works: bool
    text: str
    may_be_starting: bool = False


def port_of(url: str) -> int:
    """Check a user's --url, and give its port."""
    with contextlib.suppress(ValueError, KeyError):
        parts = urlsplit(url)
        default = _PORTS[parts.scheme]
        if parts.hostname in _THIS_MACHINE and (port := parts.port or default):
            return port
    raise BadInput("--url must be on this machine, as in http://localhost:8000/health or tcp://localhost:50051")


def server_variables(words: Sequence[str]) -> dict[str, str]:
    return _STREAMLIT_VARIABLES if _is_streamlit(words) else {}


def ask(addresses: Sequence[Address], url: str, words: Sequence[str]) -> Answer | None:
    """Ask for the URL or, with none, for each address's front page. None if nothing answers."""
    parts = urlsplit(url or "http://localhost/")
    path = urlunsplit(("", "", parts.path or "/", parts.query, ""))
    answers = []
    for address in addresses:
        for asked in (path, *(_STREAMLIT_PATHS if _is_streamlit(words) else ())):
            try:
                answers.append(_ask(address, parts.scheme, asked, is_chosen=bool(url) and asked == path))
            except (OSError, http.client.HTTPException):
                if asked == path:
                    break
                return None  # the app's script has ended the server, or is still running
            if not answers[-1].works:
                return answers[-1]
    return next(iter(answers), None)


def _ask(address: Address, scheme: str, path: str, *, is_chosen: bool) -> Answer:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host)
    if scheme == "tcp":
        socket.create_connection((host, address.port), _SECONDS).close()
        return Answer(True, f"takes a connection on port {address.port}")
    if scheme == "https":  # its certificate is not for this address, and the port is known to be the command's
        context = ssl._create_unverified_context()
        connection: http.client.HTTPConnection = http.client.HTTPSConnection(
            host, address.port, timeout=_SECONDS, context=context
        )
    else:
        connection = http.client.HTTPConnection(host, address.port, timeout=_SECONDS)
    with contextlib.closing(connection):
        connection.request("GET", path)
        status = connection.getresponse().status
    # An API need have no front page, but a page that the user chose must be there.
    works = status < (400 if is_chosen else 500)
    return Answer(works, f"answers GET {path.partition('?')[0]} with {status}", is_chosen and status == 503)


def _is_streamlit(words: Sequence[str]) -> bool:
    return any(Path(word).name == "streamlit" for word in words)
