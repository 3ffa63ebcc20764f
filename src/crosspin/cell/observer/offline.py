"""Keeps probes off the network. This stops accidents; it is no sandbox."""

from __future__ import annotations

import ipaddress
import sys
from typing import Any

from .eventlog import Log


def start(log: Log) -> None:
    sys.addaudithook(_refuse_remote)


def _refuse_remote(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_local(host):
        raise PermissionError(f"probes have no network, but this one asked for {host}")


def is_local(host: str | bytes | None) -> bool:
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return not host or host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False
