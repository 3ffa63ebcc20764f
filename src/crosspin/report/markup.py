"""Puts any text into GitHub's Markdown so that it stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from crosspin.utils.text import printable

_SPECIAL = re.compile(r"[\\`*_\[\]<>|~$&#]|^[-+=]|(?<=\d)[.)](?= )|:(?=[\w/])|(?<=www)\.", re.IGNORECASE)


def _one_line(value: str) -> str:
    return " ".join(printable(value).split())


def text(value: str) -> str:
    """For prose. GitHub links what looks like an e-mail address even so, so a tool's words go in `code`."""
    return _SPECIAL.sub(r"\\\g<0>", _one_line(value))


def code(value: str) -> str:
    """Not for a table, where a `|` ends the cell even inside backticks."""
    line = _one_line(value)
    ticks, space = _ticks(line, 1), " " if "`" in line or not line else ""
    return f"{ticks}{space}{line}{space}{ticks}"


def code_in_table(value: str) -> str:
    return code(value).replace("|", r"\|")


def block(lines: Iterable[str], language: str = "text") -> str:
    content = printable("\n".join(lines))
    ticks = _ticks(content, 3)
    return f"{ticks}{language}\n{content}\n{ticks}"


def _ticks(content: str, at_least: int) -> str:
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", content))])


def table(header: Sequence[str], rows: Iterable[Sequence[str]], *, centred_from: int | None = None) -> str:
    left = len(header) if centred_from is None else centred_from
    alignment = ["---"] * left + [":-:"] * (len(header) - left)
    return "\n".join(f"|{'|'.join(row)}|" for row in (header, alignment, *rows))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def folded(summary: str, blocks: Iterable[str]) -> Iterator[str]:
    yield f"<details><summary>{summary}</summary>"
    yield from blocks
    yield "</details>"
