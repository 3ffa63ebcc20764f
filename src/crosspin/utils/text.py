"""Makes text from tools and libraries fit to store and to print."""

import re
from collections.abc import Iterable
from pathlib import Path

_ESCAPES = re.compile(r"\x1b\[[0-9;?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_URL = re.compile(r"\b[a-z][a-z+]{1,15}://[^\s'\"`)>]+")
_LIBRARY_FOLDER = re.compile(r"(?<![\w./-])/[\w./@+-]{0,400}/lib/python3\.\d+/(?:site-packages/)?")
_WAY_UP = r"(?:(?:\.\./){0,50}\.\.)?"  # pytest gives some paths from its own folder, by way of the root
_ADDRESS = re.compile(r"\b0x[0-9a-f]{8,}")


def printable(text: str) -> str:
    return _ESCAPES.sub("", text)


def scrub(text: str, folders: Iterable[Path] = ()) -> str:
    """Drop what belongs to this machine or its index: results are committed, and a URL may hold a password."""
    text = _URL.sub("<url>", printable(text))
    for folder in folders:
        start = _WAY_UP + re.escape(str(folder))
        text = re.sub(rf"{start}(?:/|\b)(?:(?:env/)?lib/python3\.\d+/site-packages/)?", "", text)
    text = _LIBRARY_FOLDER.sub("", text)
    return _ADDRESS.sub("0x...", text.replace(f"{Path.home()}/", "~/")).strip()


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def first_line(text: str, limit: int = 240) -> str:
    return shorten(text.strip().partition("\n")[0], limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
