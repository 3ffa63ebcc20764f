"""Fetches a page of an index. Its libraries are slow to import, and most commands never get here."""

import os
import warnings
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from crosspin.locking.sources import Source

if TYPE_CHECKING:
    from requests import Response

_PASSING_FAULTS = (408, 429, *range(500, 600))


def get(source: Source, url: str) -> "Response":
    """Ask for a page, and ask again after a passing fault as often as uv would."""
    from pypi_simple import ACCEPT_JSON_PREFERRED, PyPISimple
    from requests.adapters import HTTPAdapter
    from requests.exceptions import ChunkedEncodingError
    from urllib3 import Retry

    retry = Retry(
        total=int(os.environ.get("UV_HTTP_RETRIES") or 3),
        backoff_factor=1,
        status_forcelist=_PASSING_FAULTS,
        raise_on_status=False,
        respect_retry_after_header=False,  # it may ask for hours
    )
    with PyPISimple(source.url, auth=source.login) as client:
        while True:
            for scheme in ("http://", "https://"):
                client.s.mount(scheme, HTTPAdapter(max_retries=retry))
            try:
                return client.s.get(
                    url,
                    headers={"Accept": ACCEPT_JSON_PREFERRED},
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
