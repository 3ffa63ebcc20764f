"""Makes text from tools and libraries fit to store and to print."""

import re
from collections.abc import Sequence
from pathlib import Path

from crosspin.utils.secrets import find_secrets, mask_secrets

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_URL = re.compile(r"\b[a-z][a-z+]{1,15}://(?:<secret>|[^\s'\"`)>])+")
_LIBRARY_FOLDER = re.compile(r"(?<![\w./-])(?:\.\.)?/[\w./@+-]{0,400}/lib/python3\.\d+t?/(?:site-packages/)?")
_SITE_IN_VENV = r"lib/python3\.\d+t?/site-packages"
_WAY_UP = r"(?:(?:\.\./){0,50}\.\.)?"  # pytest gives some paths from its own folder, by way of the root
_ADDRESS = re.compile(r"\b0x[0-9a-f]{8,}")


def printable(text: str) -> str:
    return _ESCAPES.sub("", text)


class Scrubber:
    """Drops secrets, and what belongs to this machine or its index: results are committed and published."""

    def __init__(self, folders: Sequence[Path] = ()) -> None:
        self._secrets = find_secrets(folders)
        starts = (_WAY_UP + re.escape(str(folder)) for folder in folders if folder.name)
        self._folders = [re.compile(rf"{start}(?:/|\b)(?:(?:env/)?{_SITE_IN_VENV}/)?") for start in starts]

    def __call__(self, text: str) -> str:
        text = _URL.sub("<url>", mask_secrets(printable(text), self._secrets))
        for folder in self._folders:
            text = folder.sub("", text)
        text = _LIBRARY_FOLDER.sub("", text)
        return _ADDRESS.sub("0x...", text.replace(f"{Path.home()}/", "~/")).strip()


def scrub(text: str, folders: Sequence[Path] = ()) -> str:
    return Scrubber(folders)(text)


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def first_line(text: str, limit: int = 240) -> str:
    return shorten(text.strip().partition("\n")[0], limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listing(items: Sequence[str], most: int = 6) -> str:
    """Write `a, b and c`, or the first of many and how many more."""
    shown = [*items[: most - 1], f"{len(items) - most + 1} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))
