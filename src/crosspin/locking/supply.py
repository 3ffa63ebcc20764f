"""Where an installer takes packages from, in uv's terms."""

from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

from crosspin.errors import BadInput
from crosspin.locking.settings import Table


@dataclass(repr=False)  # it holds passwords
class Supply:
    settings: Table  # uv's, but for those below
    environment: dict[str, str]  # uv's variables, but for those that give indexes or a cooldown
    indexes: list[Table]  # in the order in which they are asked
    links: list[str]  # find-links
    has_own_index: bool  # rather than only the public one
    ties: dict[str, list[Table]] = field(default_factory=dict)  # packages that may come only from certain indexes


def located(location: str, folder: Path) -> str:
    """The URL for a URL or for a path from `folder`."""
    try:
        if "://" not in location and not location.startswith("file:"):
            return (folder / Path(location).expanduser()).resolve().as_uri()
        _ = urlsplit(location).port
    except (ValueError, RuntimeError):  # the text may hold a password
        raise BadInput("the installer's settings give an index or find-links whose URL is not valid") from None
    return location


def with_login(url: str, login: tuple[str, str] | None) -> str:
    if not login:
        return url
    parts, (user, password) = urlsplit(url), (quote(part, safe="") for part in login)
    return parts._replace(netloc=f"{user}:{password}@{parts.netloc.rpartition('@')[2]}").geturl()
