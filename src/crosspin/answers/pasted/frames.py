"""The installed files in a pasted traceback, as Python, pytest, IPython and rich print them."""

import re
from typing import NamedTuple

from crosspin.probes.libraries import libraries

# A path in brackets is no frame: "cannot import name" ends with that of the module that lacks the name.
_INSTALLED_FILE = r"(?:site|dist)-packages[/\\]{1,2}(?P<file>[\w./\\-]{1,200}?\.py)(?!\))"
_RAISED = r"(?:Error|Exception|Fail|Argument)\d{0,3}:"
_FILE_OR_RAISED = re.compile(f"{_INSTALLED_FILE}|{_RAISED}")
_NOT_LIBRARIES = {"_pytest", "pluggy", "IPython", "ipykernel"}


class Frames(NamedTuple):
    packages: list[str]  # the innermost first
    raising_files: list[str]  # from site-packages: the last before each exception


def read_frames(text: str) -> Frames:
    """Spaces are dropped first, as a terminal or a box may have wrapped a path."""
    files: list[str] = []
    raising: list[str] = []
    for found in _FILE_OR_RAISED.finditer(re.sub(r"[\s|\u2500-\u257f]+", "", text)):
        if found["file"]:
            files.append(re.sub(r"\\+", "/", found["file"]))
        else:
            raising += files[-1:]
    modules = (re.split(r"[/.]", each)[0] for each in reversed(files))
    packages = [package_of_module(each) for each in dict.fromkeys(modules) if each not in _NOT_LIBRARIES]
    return Frames(packages, list(dict.fromkeys([*raising, *files[-1:]])))


def package_of_module(module: str) -> str:
    return libraries().providers.get(module, module.replace("_", "-").lower())
