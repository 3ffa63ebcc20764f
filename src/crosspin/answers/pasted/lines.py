"""Formats that are read line by line, so that they can stand anywhere in a message."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from crosspin.answers.pasted.mentions import (
    Mention,
    exact,
    from_elsewhere,
    from_requirement,
    from_wheel,
    loose,
    package_name,
)
from crosspin.errors import BadInput
from crosspin.probes.libraries import libraries
from crosspin.utils.text import shorten

_NAME = r"(?<![\w.-])(?P<name>[A-Za-z][\w.-]{0,80})"
_VERSION = r"v?(?P<version>\d{1,9}(?:\.\d{1,9}){1,4}(?:[.+]?[A-Za-z0-9]{1,40}){0,4}+)"
_EXTRAS = r"(?:\[[\w, .-]{0,200}\])?"
_BOUND = r"(?:[<>]=?|[=!~]=)\s?\d[\w.*+]{0,60}"

_COMMENT = re.compile(r"(?:^|\s)#.*")
_DECORATION = re.compile(r"^(?:[-*+\u2022]|\d{1,3}[.)])\s|^[|+`\u2500-\u257f -]*[-\u2500]\s|\*\*|`|\s--hash[= ]\S+|\\$")
_SHOWN = re.compile(rf"^\W{{0,20}}Name: *{_NAME}\s+\W{{0,20}}Version: *{_VERSION}", re.MULTILINE | re.IGNORECASE)
_REPORTED = re.compile(rf"(?:^|- )[^\w]{{0,8}}{_NAME} version(?: \([^)]{{0,20}}\))? ?: ?{_VERSION}", re.IGNORECASE)
_COLUMNS = re.compile(rf"\|? ?{_NAME}(?: ?[|:,] ?| \(?){_VERSION}\)?(?: ?\|.*|(?: \S+){{0,2}}| [~/.].*| \w:\\.*)")
_CONDA = re.compile(rf"(?:[\w/-]{{1,60}}::)?{_NAME} ?= ?(?P<version>\d[\w.*]{{0,60}})(?P<build>=\S+)?")
_CHECKOUT = re.compile(r"(?:-e |--editable )?git\+\S*?(?:#egg=|/)(?P<name>[\w-]+)(?:\.git)?(?:@[^\s#]+)?(?:[&\[]\S*)?")
_FOLDER = re.compile(r"(?:-e |--editable )(?:\S.*[/\\])?(?P<name>[\w-]+)[/\\]?(?:\[[\w, -]*\])?")
_EDITABLE = re.compile(rf"^# Editable [\w ]{{1,60}}\({_NAME}=={_VERSION}\)", re.MULTILINE)  # pip freeze's comment
_SHOWN_EDITABLE = re.compile(r"(?:(?!\nName:).){0,2000}?\nEditable project location:", re.DOTALL)
_IN_TREE = re.compile(rf"{_NAME} \[required: [^\]]{{0,200}}installed: {_VERSION}\]")
_LOCATION = re.compile(r" (?:[~/]|\.[./]|\w:\\|<develop>|dev_0)")
_QUOTED = re.compile(rf"""(["'])(?P<requirement>{_NAME}{_EXTRAS} ?\(?{_BOUND}(?:(?!\1).){{0,300}})\1""")
_PINNED = re.compile(rf"{_NAME}{_EXTRAS} ?== ?{_VERSION}(?P<wildcard>\.\*)?")
_ASKED = re.compile(rf"{_NAME}{_EXTRAS}{_BOUND}(?:,{_BOUND}){{0,5}}")
_JUST_INSTALLED = re.compile(rf"{_NAME}-{_VERSION}(?= |$)")
_UNREADABLE = re.compile(rf"{_NAME}{_EXTRAS} ?[=<>~!]=")
_IN_PROSE = re.compile(rf"(?<!sentence )(?<!adapter ){_NAME}(?: version)?(?: is|:)? {_VERSION}", re.IGNORECASE)


def read_lines(text: str, relevant: Collection[str]) -> Iterator[Mention]:
    """A line about a `relevant` package is refused if it cannot be read, since the verdict would ignore it."""
    for shown in _SHOWN.finditer(text):
        mentions = exact(shown["name"], shown["version"])
        yield from from_elsewhere(mentions) if _SHOWN_EDITABLE.match(text, shown.end()) else mentions
    for editable in _EDITABLE.finditer(text):
        yield from from_elsewhere(exact(editable["name"], editable["version"]))
    for line in _bare_lines(text):
        mentions = _whole_line(line) or [replace(each, in_passing=True) for each in _within_line(line)]
        if not mentions and (match := _UNREADABLE.match(line)) and package_name(match["name"]) in relevant:
            raise BadInput(f"cannot read the version in {shorten(line, 80)!r}; write {match['name']}==1.2.3")
        yield from mentions


def read_prose(text: str) -> Iterator[Mention]:
    """As in "with transformers 4.34.1, diffusers 0.29.0 and hub 0.17.3"."""
    for line in _bare_lines(text):
        for match in _IN_PROSE.finditer(line):
            yield from loose(libraries().nicknames.get(match["name"].lower(), match["name"]), match["version"])


def _bare_lines(text: str) -> Iterator[str]:
    for line in text.splitlines():
        if bare := _DECORATION.sub("", " ".join(_COMMENT.sub("", line).split())).strip().removesuffix(" (*)"):
            yield bare


def _whole_line(line: str) -> list[Mention]:
    if len(line) > 1000:
        return []
    if match := _CONDA.fullmatch(line):
        version = match["version"]
        if "*" not in version and (match["build"] or version.count(".") > 1 or match["name"] == "python"):
            return exact(match["name"], version)
        return from_requirement(f"{match['name']}=={version.rstrip('.*')}.*")  # conda's `=` matches a prefix
    if (match := _COLUMNS.fullmatch(line)) and not _IN_PROSE.search(line, match.end("version")):
        is_package = match["name"].lower() not in ("version", *libraries().nicknames)
        mentions = loose(match["name"], match["version"]) if is_package else []
        return from_elsewhere(mentions) if _LOCATION.search(line) else mentions
    if match := _IN_TREE.fullmatch(line):
        return exact(match["name"], match["version"])
    if match := _CHECKOUT.fullmatch(line) or _FOLDER.fullmatch(line):
        return [Mention(package_name(match["name"]), None)]
    return from_elsewhere(from_wheel(line)) or from_requirement(line.rpartition("::")[2])


def _within_line(line: str) -> Iterator[Mention]:
    for match in _REPORTED.finditer(line):
        yield from exact(match["name"], match["version"])
    for match in _QUOTED.finditer(line):
        yield from from_requirement(match["requirement"].replace('\\"', '"'))
    line = _QUOTED.sub("", line)
    if "Successfully installed " in line:
        for match in _JUST_INSTALLED.finditer(line):
            yield from exact(match["name"], match["version"])
    elif re.search(r"\b(?:install|add) ", line):
        for match in _ASKED.finditer(line):
            yield from from_requirement(match[0].rstrip("."))
    elif not re.search(r"\b(?:requires|depends on|has requirement|from) ", line):  # those are another's wishes
        for match in _PINNED.finditer(line):
            yield from from_requirement(f"{match['name']}=={match['version']}{match['wildcard'] or ''}")
