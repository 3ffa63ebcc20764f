"""What a log says by itself, where no recorded failure matches it."""

import re
from dataclasses import dataclass

from crosspin.answers.explanation import Explanation, Fix
from crosspin.answers.nearest import fits
from crosspin.answers.pasted.frames import package_of_module, read_frames
from crosspin.answers.pasted.text import tidy
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.versions import parsed
from crosspin.utils.requirements import normalize, package_of, specifier_of

_NAMED_MODULE = re.compile(r"(?:from|[Mm]odule|named) ['\"`](\w{1,60})[\w.]{0,200}['\"`]")
_BOUND = r"(?:[<>]=?|[=!]=)\d{1,9}(?:\.\d{1,9}){0,3}"
_UNMET = re.compile(
    rf"(?<![\w-])(?P<requirement>[a-z][a-z_-]{{0,60}}[a-z]{_BOUND}(?:,{_BOUND}){{0,5}}) is required for a normal "
    r"functioning of this module, but found [\w-]{1,62}==(?P<version>\d{1,9}(?:\.\d{1,9}){1,3})"
)
_SCRIPT = re.compile(r'File "(?![^"]*(?:-packages|/lib/python))(?:[^"]{0,300}[/\\])?(\w[\w.-]{0,100}\.py)", line')


@dataclass(frozen=True)
class Lead:
    packages: list[str]  # up to two, that meet where it failed
    command: str


def lead_of(text: str) -> Lead:
    text = tidy(text)
    frames = read_frames(text)
    raisers = [package_of_module(re.split(r"[/.]", each)[0]) for each in frames.raising_files[:1]]
    named = [package_of_module(each) for each in _NAMED_MODULE.findall(text)[:1]]
    script = _SCRIPT.search(text)
    packages = list(dict.fromkeys([*raisers, *named, *frames.packages]))[:2]
    return Lead(packages, f"crosspin fix -- python {script[1] if script else 'YOUR_SCRIPT.py'}")


def explain_unmet(text: str, known: ResultSet) -> Explanation | None:
    """A library that refuses to start says what it needs. The fix is the newest such release that has worked."""
    unmet = _UNMET.search(" ".join(tidy(text).split()))
    if unmet is None:
        return None
    requirement, found = normalize(unmet["requirement"]), unmet["version"]
    package, allowed = package_of(requirement), specifier_of(requirement)
    working = [each for each in known.every_result if each.works and package in each.versions]
    cell = max(
        (each for each in working if fits(each.versions[package], allowed)),
        key=lambda each: parsed(each.versions[package]),
        default=None,
    )
    if cell is None:
        return None
    asker, version = next(iter(read_frames(tidy(text)).packages), "The library"), cell.versions[package]
    return Explanation(
        message=f"{requirement} is required, but {package} {found} is installed.",
        wording="reported (the library's own check)",
        status="conflict",
        cause=[f"{asker} declares this range. Something installed later has replaced {package}."],
        affected=[f"{package} outside {allowed}"],
        workarounds=[],
        fix=Fix("your environment", cell.name, [f"{package} {found} -> {version}"], {package: version}, []),
    )
