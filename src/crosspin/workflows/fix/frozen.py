"""Makes the environment that a `pip freeze` describes."""

import re
import sysconfig
from dataclasses import replace
from pathlib import Path

from crosspin.answers.pasted import environment as pasted
from crosspin.engine.environments.installed import UserEnvironment, read_environment
from crosspin.engine.environments.locked import create_venv
from crosspin.errors import BadInput
from crosspin.locking.proof import is_outage
from crosspin.locking.uv import NoSolution, Uv
from crosspin.matrix.model import PYTHON
from crosspin.utils.progress import Progress, Update


def install_frozen(text: str, folder: Path, uv: Uv, progress: Progress) -> UserEnvironment:
    """Install the versions as listed, even if they clash. What they need and the list omits is added."""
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
    create_venv(folder, python if PYTHON in listed.versions else sysconfig.get_python_version(), uv)
    executable = folder / "bin" / "python"
    (folder / "pins.txt").write_text("\n".join(pins), encoding="utf-8")
    try:
        uv("pip", "install", f"--python={executable}", f"--overrides={folder / 'pins.txt'}", *pins, *ranges)
    except NoSolution as error:
        if not is_outage(error.output):
            raise BadInput(f"--freeze: these versions cannot be installed here. {error}") from None
        raise
    found = read_environment(str(executable))
    # The user's own installer is not known, and `pip freeze` is pip's.
    return replace(found, packages={name: replace(each, installer="pip") for name, each in found.packages.items()})
