"""The installed files in a pasted traceback, as Python, pytest, IPython and rich print them."""

import re
from typing import NamedTuple

from crosspin.probes.libraries import libraries

# A path in brackets is no frame: "cannot import name" ends with that of the module that lacks the name.
_INSTALLED_FILE = r"(?:site|dist)-packages[/\\]{1,2}([\w./\\-]{1,200}?\.py)(?!\))"
_PYTHONS_FILE = r"(?:lib/python3\.\d{1,2}t?/|\\[Ll]ib\\)(?!site-|dist-)[\w/\\]{1,100}\.py"
_OWN_FILE = r'(\.py(?:",line|:)\d|CellIn\[|File"<(?:stdin|string|ipython))'
_RAISED = r"((?:Error|Exception|Fail|Argument)\d{0,3}:)"
FRAME_OR_RAISED = "|".join([_INSTALLED_FILE, _PYTHONS_FILE, _OWN_FILE, _RAISED])  # the site's script uses it too
NOT_LIBRARIES = ("_pytest", "pluggy", "IPython", "ipykernel")
OWN = ""  # stands for any file of the user's


class Frames(NamedTuple):
    files: list[str]  # from site-packages, the outermost first
    raising_files: list[str]  # the last before each exception, which may be `OWN`

    @property
    def packages(self) -> list[str]:
        """List them from the innermost out."""
        modules = dict.fromkeys(re.split(r"[/.]", file)[0] for file in reversed(self.files))
        return [package_of_module(module) for module in modules]


def read_frames(text: str) -> Frames:
    """Read the frames. Spaces are dropped first, as a terminal or a box may have wrapped a path."""
    files: list[str] = []
    raising: list[str] = []
    for installed, own, raised in re.findall(FRAME_OR_RAISED, re.sub(r"[\s|\u2500-\u257f]+", "", text)):
        file = re.sub(r"\\+", "/", installed)
        if raised:
            raising += files[-1:]
        elif own or (file and file.partition("/")[0] not in NOT_LIBRARIES):
            files.append(file)
    return Frames([file for file in files if file != OWN], list(dict.fromkeys([*raising, *files[-1:]])))


def package_of_module(module: str) -> str:
    return libraries().providers.get(module, module.replace("_", "-").lower())
