"""The change to a project's file that makes its ranges true. Nothing is written."""

import difflib
import re
from collections.abc import Mapping
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

_REQUIREMENT = r"(?P<start>(?P<name>[\w.-]+)(?: *\[[^]\n]*\])? *\(?)(?P<range>(?: *,? *[<>=!~]=?=? *[\w.*+!-]+)*)"
_QUOTED = re.compile(rf"""(?<=["']){_REQUIREMENT}(?= *\)? *["';])""")
_ON_A_LINE = re.compile(rf"(?<![^\n \t\ufeff]){_REQUIREMENT}(?= *\)? *(?:[;#]|\r?$))", re.MULTILINE)
# Each file's way to write a requirement, and where its list of them starts.
_FILES = {
    "pyproject.toml": (_QUOTED, r"(?ms)^\W?\[project\].*?^ *dependencies *="),
    "setup.py": (_QUOTED, r"install_requires *= *\[|\A(?=[\s\S]*install_requires *= *\w)"),
    "setup.cfg": (_ON_A_LINE, r"install_requires *="),
    "requirements.txt": (_ON_A_LINE, ""),
}


def declaration_diff(root: Path, ranges: Mapping[str, tuple[str, str]]) -> str:
    """`ranges` has the declared and the true range of each package. Nothing, if no file is found to declare them."""
    for name, (pattern, opening) in _FILES.items():
        before = (root / name).read_bytes().decode(errors="replace") if (root / name).is_file() else ""
        start = re.search(opening, before)
        after = before[: start.end()] + _corrected(before[start.end() :], pattern, ranges) if start else before
        if after != before:
            lines = difflib.unified_diff(before.splitlines(True), after.splitlines(True), f"a/{name}", f"b/{name}")
            return "".join(each if each.endswith("\n") else f"{each}\n\\ No newline at end of file\n" for each in lines)
    return ""


def _corrected(text: str, pattern: re.Pattern[str], ranges: Mapping[str, tuple[str, str]]) -> str:
    left = dict(ranges)  # only the first of each, as an extra or a group may repeat it

    def correct(found: re.Match[str]) -> str:
        package = canonicalize_name(found["name"])
        if package not in left or not _is_same(found["range"], left[package][0]):
            return found[0]
        return found["start"] + left.pop(package)[1]

    return pattern.sub(correct, text)


def _is_same(written: str, declared: str) -> bool:
    try:
        return SpecifierSet(written) == SpecifierSet(declared)
    except InvalidSpecifier:
        return False
