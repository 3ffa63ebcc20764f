"""Writes src/crosspin/locking/popular.tsv: the most downloaded packages, with the modules that their wheels hold.

python tools/popular_packages.py top-pypi-packages.min.json

The argument is the ranking that Hugo van Kemenade publishes in the repository hugovk/top-pypi-packages.
"""

import json
import re
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.utils import canonicalize_name

from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.locking.remote_files import open_wheel

PACKAGES = 6000
MOST_MODULES = 6  # a wheel with more is a bundle of other people's
TARGET = Path(__file__).parents[1] / "src/crosspin/locking/popular.tsv"
MODULE = re.compile(r"((?:\w+/)*?\w+)(?:/__init__\.py|\.py|\.[\w.-]*so)")


def modules_in(names):
    """Name the outermost packages and modules. A folder with no __init__.py is a namespace that others share."""
    paths = {found[1] for found in map(MODULE.fullmatch, names) if found}
    outermost = {path for path in paths if not any(str(parent) in paths for parent in Path(path).parents)}
    tops = {path.partition("/")[0] for path in outermost}
    public = (path for path in (outermost if len(outermost) <= MOST_MODULES else tops) if not path.startswith("_"))
    modules = sorted(path.replace("/", ".") for path in public)
    return modules if len(modules) <= MOST_MODULES else []


def row(index, package):
    try:
        wheels = [upload for upload in index._read(package) if upload.is_wheel and not upload.yanked]
        newest = max(
            wheels, key=lambda wheel: (not wheel.version.is_prerelease, wheel.version, "linux" in wheel.filename)
        )
        with open_wheel(newest) as wheel:
            modules = modules_in(wheel.namelist())
    except (Unavailable, ValueError, zipfile.BadZipFile):  # such as a package that has no wheel
        return f"{package}\tunknown\t"
    return f"{package}\t{'pure' if newest.filename.endswith('-any.whl') else 'compiled'}\t{' '.join(modules)}"


def main(ranking):
    ranked = json.loads(Path(ranking).read_bytes())
    index, packages = Index(Path.cwd()), [canonicalize_name(entry["project"]) for entry in ranked["rows"][:PACKAGES]]
    with ThreadPoolExecutor(16) as executor:
        rows = list(executor.map(lambda package: row(index, package), packages))
    day = ranked["last_update"][:10]
    header = f"# Made by tools/popular_packages.py. The order is that of hugovk/top-pypi-packages on {day}."
    TARGET.write_text("\n".join([header, *rows, ""]), encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1])
