"""A virtual environment that holds exactly one lock at a time."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable, Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path

from packaging.specifiers import Specifier
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from crosspin.engine.environments.model import OBSERVER_FILE, Installation, Interpreter, metadata_in
from crosspin.errors import Unavailable
from crosspin.locking.model import Lock
from crosspin.locking.uv import Uv, UvFailed, target_options
from crosspin.specs.model import Cell
from crosspin.utils.cache import work_folder
from crosspin.utils.files import remove_tree

MINORS = tuple(f"3.{minor}" for minor in range(8, max(sys.version_info.minor, 14) + 1))  # that commands can run on


def interpreter(python: str) -> str:
    """Give what uv must be asked for to get this minor of Python."""
    if python == sysconfig.get_python_version():
        return sys.executable
    if pyenv := shutil.which("pyenv"):  # its shims answer only for the versions that are switched on
        found = subprocess.run([pyenv, "prefix", python], capture_output=True, text=True)
        if found.returncode == 0:
            return str(Path(found.stdout.strip(), "bin", "python"))
    return python


def find_interpreter(minor: str, uv: Uv, *, may_download: bool = False) -> str | None:
    """Find a minor of Python on this machine. With `may_download`, uv fetches one if its settings allow that."""
    with contextlib.suppress(UvFailed):
        return uv("python", "find", "--no-project", "--system", interpreter(minor)).strip()
    with contextlib.suppress(UvFailed), work_folder() as work:
        if may_download:
            uv("venv", "--no-project", f"--python={minor}", str(work / "trial"))
            return find_interpreter(minor, uv)
    return None


def pythons_at_hand(minors: Sequence[str], uv: Uv) -> list[str]:
    """Keep the minors that this machine has, or that uv may download."""
    may_download = os.environ.get("UV_PYTHON_DOWNLOADS", "").lower() not in ("never", "manual", "false", "0")
    return [minor for minor in minors if may_download or find_interpreter(minor, uv)]


def nearest_first(minor: str, minors: Iterable[str]) -> list[str]:
    """Sort minors by their distance from one, the older first."""
    own = Version(minor).minor if minor.startswith("3") else 0
    return sorted(minors, key=lambda other: (abs(Version(other).minor - own), Version(other)))


def create_venv(folder: Path, python: str, uv: Uv) -> None:
    """Make an empty environment. The folder itself stays, since tox keeps its logs there."""
    for name in ("bin", "lib", "share", "include"):
        remove_tree(folder / name)
    try:
        uv("venv", "--no-project", "--allow-existing", f"--python={interpreter(python)}", str(folder))
    except UvFailed as error:
        raise Unavailable(f"No environment with Python {python} could be made. {error}") from None


class LockedEnvironment:
    """Moves from lock to lock. The sandbox keeps checks from changing it, and so its files can be links to uv's."""

    def __init__(self, folder: Path, uv: Uv, observer: str, *, keep_downloads: bool = True) -> None:
        """`observer` is the line that starts the observer."""
        self._folder, self._uv, self._observer, self._keep_downloads = folder.resolve(), uv, observer, keep_downloads
        self._python = self._folder / "bin" / "python"
        self._minor = ""  # empty unless it holds just what `_lines` say
        self._lines: set[str] = set()

    def install(self, cell: Cell, versions: Lock, *, afresh: bool) -> Installation:
        python, before, self._minor = cell.request.python, self._minor, ""
        if is_new := afresh or python != before:
            create_venv(self._folder, python, self._uv)
            self._lines = set()
        (site,) = self._folder.glob(f"lib/python{python}*/site-packages")
        (site / OBSERVER_FILE).unlink(missing_ok=True)
        self._sync(cell, versions, site)
        wheels = [wheel.path for wheel in (cell.own_wheel, cell.branch_wheel) if wheel]
        own = [parse_wheel_filename(wheel.name)[0] for wheel in wheels]
        if wheels:
            self._uv("pip", "install", "--no-deps", "--no-cache", f"--python={self._python}", *map(str, wheels))
        (site / OBSERVER_FILE).write_text(self._observer, encoding="ascii")
        self._minor = python
        found = Interpreter(
            str(self._python),
            str(self._folder),
            str(self._python.parent),
            [str(site)],
            python,
            purelib=str(site),
            is_free_threaded=site.parent.name.endswith("t"),
        )
        return Installation(found, metadata_in(site), own, is_new=is_new)

    def _sync(self, cell: Cell, lock: Lock, site: Path) -> None:
        """Install what differs from the lock, checking hashes, and remove all else."""
        lines = {
            package: " ".join([f"{package}=={version}", *(f"--hash=sha256:{sha}" for sha in lock.hashes[package])])
            for package, version in lock.versions.items()
        }
        # uv checks hashes only while it installs, so what is there must have come from these very lines.
        unchecked = {package: lock.versions[package] for package, line in lines.items() if line not in self._lines}
        if kept := _satisfied(unchecked, site):  # --reinstall would download them again
            self._uv("pip", "uninstall", f"--python={self._python}", *kept)
        install = functools.partial(
            self._uv,
            *("pip", "sync", "-", f"--python={self._python}", "--require-hashes", *target_options(cell.request)),
            stdin="\n".join(lines.values()),
            variables={"TMPDIR": str(self._folder)},
        )
        try:  # the hashes fix the files, so where they are all in uv's cache the index has nothing to add
            install("--offline")
        except UvFailed:
            install(*([] if self._keep_downloads else ["--no-cache"]))
        self._lines = set(lines.values())


def _satisfied(versions: Mapping[str, str], site_packages: Path) -> list[str]:
    """List the packages that a sync would leave as they are. `==2.7.1` is satisfied by `2.7.1+cpu` too."""
    return [
        package
        for package, version in versions.items()
        for installed in distributions(name=package, path=[str(site_packages)])
        if Specifier(f"=={version}").contains(installed.version, prereleases=True)
    ]
