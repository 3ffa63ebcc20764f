"""A virtual environment that holds exactly one lock at a time."""

import functools
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import Specifier

from crosspin.cells.model import Cell
from crosspin.errors import Unavailable
from crosspin.locking.model import Lock
from crosspin.locking.uv import Uv, UvFailed, target_options
from crosspin.running.installed_files import changed_since, file_system_time, make_private, shared_packages
from crosspin.utils.files import write_atomically


def interpreter(python: str) -> str:
    """What to ask uv for to get this minor of Python."""
    if python == sysconfig.get_python_version():
        return sys.executable
    if pyenv := shutil.which("pyenv"):  # its shims answer only for the versions that are switched on
        found = subprocess.run([pyenv, "prefix", python], capture_output=True, text=True)
        if found.returncode == 0:
            return str(Path(found.stdout.strip(), "bin", "python"))
    return python


def _satisfied(versions: Mapping[str, str], site_packages: Path) -> list[str]:
    """The packages that a sync would leave as they are. `==2.7.1` is satisfied by `2.7.1+cpu` too."""
    return [
        package
        for package, version in versions.items()
        for installed in distributions(name=package, path=[str(site_packages)])
        if Specifier(f"=={version}").contains(installed.version, prereleases=True)
    ]


class _Synced(NamedTuple):
    lines: list[str]
    python: str
    time_ns: int


class Virtualenv:
    def __init__(self, folder: Path, uv: Uv) -> None:
        self.folder, self._uv = folder, uv
        self.python = folder / "bin" / "python"
        self._record = folder / ".crosspin-lock"
        self._synced: _Synced | None = None

    def site_packages(self, python: str) -> Path:
        return self.folder / "lib" / f"python{python}" / "site-packages"

    def has_python(self, python: str) -> bool:
        return self.python.exists() and self.site_packages(python).is_dir()

    def create(self, python: str) -> None:
        """The folder itself stays, since tox keeps its logs there."""
        for name in ("bin", "lib", "share", "include"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        self._record.unlink(missing_ok=True)
        try:
            self._uv("venv", "--no-project", "--allow-existing", f"--python={interpreter(python)}", str(self.folder))
        except UvFailed as error:
            raise Unavailable(f"No environment with Python {python} could be made. {error}") from None

    @property
    def is_verified(self) -> bool:
        """Whether it holds just what was last installed. After a kill or an edit, it has to be made again."""
        return self._record.exists()

    def was_edited(self) -> bool:
        """Since it was verified, as tox's may be by someone who is debugging."""
        return bool(changed_since(self.folder, self._record.stat().st_mtime_ns))

    def sync(self, cell: Cell, lock: Lock, *, keep_downloads: bool = True) -> None:
        """Install what differs from the lock, checking hashes, and remove all else. Call `verify` after using it."""
        lines = {
            package: " ".join([f"{package}=={version}", *(f"--hash=sha256:{each}" for each in lock.hashes[package])])
            for package, version in lock.versions.items()
        }
        options = [f"--python={self.python}", "--require-hashes", *target_options(cell.request)]
        # uv checks hashes only while it installs, so what is there must have come from these very lines.
        installed = self._record.read_text(encoding="utf-8", errors="replace").splitlines() if self.is_verified else []
        self._record.unlink(missing_ok=True)
        unchecked = {package: lock.versions[package] for package, line in lines.items() if line not in installed}
        kept = _satisfied(unchecked, self.site_packages(cell.request.python))
        if kept:  # --reinstall would download them again
            self._uv("pip", "uninstall", f"--python={self.python}", *kept)
        install = functools.partial(
            self._uv,
            "pip",
            "sync",
            "-",
            *options,
            stdin="\n".join(lines.values()),
            variables={"TMPDIR": str(self.folder)},
        )
        try:  # the hashes fix the files, so where they are all in uv's cache the index has nothing to add
            install("--offline" if keep_downloads else "--no-cache")
        except UvFailed:
            if not keep_downloads:
                raise
            install()
        if cell.own_wheel:
            self._uv("pip", "install", "--no-deps", "--no-cache", f"--python={self.python}", str(cell.own_wheel.path))
        if cell.own_wheel or any(spec.is_own for spec in cell.probes):
            make_private(self.folder)
        self._synced = _Synced(list(lines.values()), cell.request.python, file_system_time(self.folder))

    def verify(self) -> None:
        """Call this when done with the environment, so that the next `sync` can build on it."""
        assert self._synced
        if self.is_intact():
            write_atomically(self._record, "\n".join(self._synced.lines).encode())

    def is_intact(self) -> bool:
        """Whether nothing has changed since `sync`. A package that changed in uv's cache too is dropped from that."""
        assert self._synced
        changed = changed_since(self.folder, self._synced.time_ns)
        if damaged := shared_packages(changed, self.site_packages(self._synced.python)):
            self._uv("cache", "clean", "--force", *damaged)
        return not changed
