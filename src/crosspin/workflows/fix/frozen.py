"""Makes the environment that a `pip freeze` describes."""

import re
import sysconfig
from dataclasses import replace
from pathlib import Path

from crosspin.answers.pasted import environment as pasted
from crosspin.errors import BadInput
from crosspin.locking.proof import is_outage
from crosspin.locking.uv import Uv, UvFailed
from crosspin.matrix.model import PYTHON
from crosspin.running.command.environment import UserEnvironment, read_environment
from crosspin.running.virtualenv import Virtualenv
from crosspin.utils.progress import Progress, Update


def install_frozen(text: str, folder: Path, uv: Uv, progress: Progress) -> UserEnvironment:
    """The versions are installed as listed, even if they clash. What they need and the list omits is added."""
    if included := re.search(r"(?m)^\s*(-r|--requirement)\b.*", text):
        raise BadInput(f"--freeze: `{included[0].strip()}` is not followed; give all the versions in one file")
    listed = pasted.read_environment(text, ())
    listed = pasted.read_environment(text, {*listed.versions, *re.findall(r"(?m)^[\w.-]+", text.lower())})
    python = str(listed.wanted.get(PYTHON, ""))
    pins = [f"{name}=={version}" for name, version in listed.versions.items() if name != PYTHON]
    ranges = [f"{name}{allowed}" for name, allowed in listed.ranges.items() if name != PYTHON]
    if not pins:
        raise BadInput("--freeze: found no package with a version; give the output of `pip freeze`")
    if listed.unversioned:
        progress(Update(f"Not as you have them, since no version is given: {', '.join(sorted(listed.unversioned))}."))
    environment = Virtualenv(folder, uv)
    environment.create(python if PYTHON in listed.versions else sysconfig.get_python_version())
    (folder / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
    try:
        uv("pip", "install", f"--python={environment.python}", f"--overrides={folder / 'pins.txt'}", *pins, *ranges)
    except UvFailed as error:
        if "No solution found" in error.output and not is_outage(error.output):
            raise BadInput(f"--freeze: these versions cannot be installed here. {error}") from None
        raise
    found = read_environment(str(environment.python))
    # The user's own installer is not known, and `pip freeze` is pip's.
    return replace(found, packages={name: replace(each, installer="pip") for name, each in found.packages.items()})
