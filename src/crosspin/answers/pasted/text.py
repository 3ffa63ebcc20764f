"""Gets a pasted text, and undoes what terminals and chats do to it."""

import json
import re
import sys
import unicodedata
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.utils.text import printable

MAX_BYTES = 4_000_000
_TYPOGRAPHY = str.maketrans("\u2018\u2019\u201c\u201d\u2010\u2013", "''\"\"--", "\u200b\ufeff")
_QUOTE_MARKS = re.compile(r"^(?:[ \t]*>)+ ?", re.MULTILINE)


def read_pasted(name: str, *, may_be_empty: bool = False) -> str:
    """`-` is standard input."""
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadInput(f"{name}: {error.strerror}") from None
    if len(content) > MAX_BYTES:
        raise BadInput(f"{name}: is larger than the limit of {MAX_BYTES:,} bytes; give only the part that matters")
    # PowerShell's `>` writes UTF-16. All that is looked for is ASCII, so other bytes may be lost.
    text = content.decode(json.detect_encoding(content), errors="replace")
    if not (text.strip() or may_be_empty):
        raise BadInput(f"{'standard input' if name == '-' else name} is empty")
    return text


def tidy(text: str) -> str:
    text = printable("\n".join(text.splitlines()))
    text = unicodedata.normalize("NFKC", text).translate(_TYPOGRAPHY).replace("\\_", "_")
    return _QUOTE_MARKS.sub("", text)


def checked_text(text: str) -> str:
    """The limit of `read_pasted`, for a text that a program hands over."""
    if len(text) > MAX_BYTES:
        raise BadInput(
            f"the text is longer than the limit of {MAX_BYTES:,} characters; give only the part that matters"
        )
    return text
