"""Fetches from an index. Its libraries are slow to import, and most commands never get here."""

import functools
import os
import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from crosspin.locking.sources import Source

if TYPE_CHECKING:
    from requests import Response, Session
    from urllib3 import Retry

_PASSING_FAULTS = (408, 429, *range(500, 600))
_CONNECTIONS = 32


def get(source: Source, url: str, headers: Mapping[str, str] | None = None) -> "Response":
    """Ask for a page or a file, and ask again after a passing fault as often as uv would."""
    from pypi_simple import ACCEPT_JSON_PREFERRED
    from requests.exceptions import ChunkedEncodingError

    retry = _retry()
    while True:
        try:
            return _session(source).get(
                url,
                headers=headers or {"Accept": ACCEPT_JSON_PREFERRED},
                auth=source.login if urlsplit(url).hostname == urlsplit(source.url).hostname else None,
                timeout=float(os.environ.get("UV_HTTP_TIMEOUT", 30)),
                verify=_authority(source),
                cert=source.environment.get("SSL_CLIENT_CERT") or None,
                proxies=_proxies(source),
            )
        except ChunkedEncodingError:  # the adapter's retries end where the body starts
            if not retry.total:
                raise
            retry = retry.increment()
            retry.sleep()


@functools.lru_cache(maxsize=16)
def _session(source: Source) -> "Session":
    """Keep an index's connections open, as a look into a wheel takes several small requests."""
    from requests import Session
    from requests.adapters import HTTPAdapter

    session = Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=_retry(), pool_maxsize=_CONNECTIONS))
    return session


def _retry() -> "Retry":
    from urllib3 import Retry

    return Retry(
        total=int(os.environ.get("UV_HTTP_RETRIES") or 3),
        backoff_factor=1,
        status_forcelist=_PASSING_FAULTS,
        raise_on_status=False,
        respect_retry_after_header=False,  # it may ask for hours
    )


def _authority(source: Source) -> str | bool:
    """The certificates to check the server's against. False for a host that the user trusts without."""
    url = urlsplit(source.url)
    trusted = {
        host.split("://")[-1].strip("/") for host in source.environment.get("UV_INSECURE_HOST", "").lower().split()
    }
    if trusted & {"*", url.hostname, f"{url.hostname}:{url.port or 443}"}:
        warnings.filterwarnings("ignore", "Unverified HTTPS request")  # it names the host
        return False
    return source.environment.get("SSL_CERT_FILE") or source.environment.get("REQUESTS_CA_BUNDLE") or True


def _proxies(source: Source) -> dict[str, str]:
    """The installer's own proxy, if it has one. requests finds those in this process's variables by itself."""
    proxy = source.environment.get("ALL_PROXY")
    return dict.fromkeys(("http", "https"), proxy) if proxy and proxy != os.environ.get("ALL_PROXY") else {}
