"""Parses TOML that a user wrote."""

import re
import tomllib
from typing import Any

MAX_KEY_PARTS = 32
# Each string and comment is matched whole, and to the end if it is not closed, so the text is passed over once.
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^\\"]|\\.|"(?!""))*+"{0,5}|"(?:[^\\"\n]|\\.)*+"?'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*""",
    re.DOTALL,
)
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]++){{{MAX_KEY_PARTS}}}")


def refuse_deep_keys(text: str) -> None:
    """The parsers' time and memory grow with the square of a dotted key's length."""
    if _DEEP_KEY.search(_STRING_OR_COMMENT.sub("_", text)):
        raise ValueError(f"a dotted key has more than {MAX_KEY_PARTS} parts")


def parse_toml(text: str) -> dict[str, Any]:
    """Raises ValueError for whatever is wrong with the text."""
    refuse_deep_keys(text)
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise ValueError("its values are nested too deeply") from None
