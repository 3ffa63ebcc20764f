"""Asks an interpreter what it has installed. Nothing is imported from that environment, and it needs no pip."""

import re
import subprocess
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.utils.text import first_line

_SECONDS = 60
_LISTING = """
import sys
sys.path = [folder for folder in sys.path if folder]
import importlib.metadata, platform, re
print("Platform: %s-%s" % (platform.system(), platform.machine()))
print("python==%d.%d.%d" % sys.version_info[:3])
seen = set()
for each in importlib.metadata.distributions():
    name = re.sub("[-_.]+", "-", each.metadata["Name"] or "").lower()
    if name and name not in seen:  # the first on the path is the one that gets imported
        seen.add(name)
        source = each.read_text("direct_url.json") or ""
        is_elsewhere = source and (each.read_text("INSTALLER") or "").strip() != "conda"
        print(("%s %s /elsewhere" if is_elsewhere else "%s==%s") % (name, each.version))
        for requirement in each.requires or ():
            print("# %s declares %s" % (name, requirement))
"""
REQUIREMENT_LINE = re.compile(r"^# ([a-z0-9-]{1,100}) declares (.{1,400})$", re.MULTILINE)


def _interpreter(python: str) -> str:
    if not Path(python).is_dir():
        return python
    # On Windows a virtual environment has it in Scripts, and a conda environment at the top.
    paths = [Path(python, name) for name in ("bin/python", "Scripts/python.exe", "python.exe")]
    return str(next((path for path in paths if path.exists()), paths[0]))


def list_installed(python: str) -> str:
    """`python` is an interpreter or a virtual environment's folder."""
    command = [_interpreter(python), "-c", _LISTING]
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace", timeout=_SECONDS
        )
    except OSError as error:
        raise BadInput(f"--python {command[0]}: {error.strerror}") from None
    except subprocess.TimeoutExpired:
        raise BadInput(f"--python {python}: gave no answer in {_SECONDS} s") from None
    if done.returncode or "python==" not in done.stdout:
        said = first_line(done.stderr.strip().rpartition("\n")[2])
        raise BadInput(f"--python {python}: is not Python 3.8 or later{f' ({said})' if said else ''}")
    return done.stdout
