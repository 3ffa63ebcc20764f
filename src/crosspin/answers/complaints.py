"""Reads what an installer, or a library that refuses to start, says of a requirement that is not met."""

import re
from typing import NamedTuple

from packaging.utils import canonicalize_name

from crosspin.answers.pasted.text import tidy

_NAME = r"(?<![\w.-])([A-Za-z][\w-]{0,60})"
_VERSION = r"(\d{1,9}(?:\.\d{1,9}){1,3})"
_RELEASE = r"\d{1,9}(?:\.\d{1,9}){0,3}"
_BOUND = rf"(?:[=!]={_RELEASE}\.\*|(?:[<>]=?|[=!]=|~=(?=\d+\.\d)){_RELEASE}(?:(?:a|b|rc|\.dev|\.post)\d{{1,9}})?)"
_REQUIREMENT = rf"{_NAME}(?:\[[\w,-]{{0,60}}\])?((?:{_BOUND}(?:\+\w{{1,20}})?(?:, ?| and )?){{1,6}})"
# The site's script uses these too. The groups: who asks, at which release; for what; and what is installed.
COMPLAINTS = (
    rf"{_NAME}(?: |==| v){_VERSION}[\w.+]{{0,20}} (?:requires|has requirement|depends on) {_REQUIREMENT}"
    rf"(?:(?:; [^,]{{0,200}}, )? ?but you have [\w-]{{1,62}} {_VERSION})?",
    rf"()(){_REQUIREMENT} is required for a normal functioning of this module, but found [\w-]{{1,62}}=={_VERSION}",
)
COMPLAINING = r"incompatible|but you have|but found|conflict|No solution"
MAX_COMPLAINTS = 50  # the first are enough, where a resolver lists each release that it tried


class Complaint(NamedTuple):
    asker: str  # nothing, if the library that printed it does not name itself
    release: str
    package: str
    specifier: str
    found: str  # nothing, if a resolver speaks before anything is installed

    def __str__(self) -> str:
        asker = f"{self.asker} {self.release}" if self.asker else "A library"
        found = f", but {self.package} {self.found} is installed" if self.found else ""
        return f"{asker} needs {self.package}{self.specifier}{found}."


def complaints_in(text: str) -> list[Complaint]:
    text = " ".join(tidy(text).split())
    found = [groups for pattern in COMPLAINTS for groups in re.findall(pattern, text, re.ASCII)]
    complaints = (
        Complaint(canonicalize_name(asker), release, canonicalize_name(name), ",".join(re.findall(_BOUND, bounds)), had)
        for asker, release, name, bounds, had in found[:MAX_COMPLAINTS]
    )
    return list(dict.fromkeys(complaints)) if re.search(COMPLAINING, text) else []
