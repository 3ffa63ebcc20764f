"""A virtual environment that holds exactly one lock at a time."""

import functools
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from crosspin.cells.model import Cell
from crosspin.errors import Unavailable
from crosspin.locking.model import Lock
from crosspin.locking.uv import Uv, UvFailed, target_options


def interpreter(python: str) -> str:
    """What to ask uv for to get this minor of Python."""
    if python == sysconfig.get_python_version():
        return sys.executable
    if pyenv := shutil.which("pyenv"):  # its shims answer only for the versions that are switched on
        found = subprocess.run([pyenv, "prefix", python], capture_output=True, text=True)
        if found.returncode == 0:
            return str(Path(found.stdout.strip(), "bin", "python"))
    return python


class Virtualenv:
    def __init__(self, folder: Path, uv: Uv) -> None:
        self.folder, self._uv = folder, uv
        self.python = folder / "bin" / "python"

    def site_packages(self, python: str) -> Path:
        return self.folder / "lib" / f"python{python}" / "site-packages"

    def has_python(self, python: str) -> bool:
        return self.python.exists() and self.site_packages(python).is_dir()

    def create(self, python: str) -> None:
        self.remove()
        try:
            self._uv("venv", "--no-project", f"--python={interpreter(python)}", str(self.folder))
        except UvFailed as error:
            raise Unavailable(f"No environment with Python {python} could be made. {error}") from None

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def sync(self, cell: Cell, lock: Lock, *, keep_downloads: bool = True) -> None:
        """Install what differs from the lock, checking hashes, and remove all else."""
        lines = {
            package: " ".join([f"{package}=={version}", *(f"--hash=sha256:{each}" for each in lock.hashes[package])])
            for package, version in lock.versions.items()
        }
        record = self.folder / "crosspin-lock.txt"
        options = [f"--python={self.python}", "--require-hashes", *target_options(cell.request)]
        # uv checks hashes only while it installs, so what is there must have come from these very lines.
        installed = record.read_text(encoding="utf-8", errors="replace").splitlines() if record.exists() else []
        record.unlink(missing_ok=True)  # until the end: an interrupted installation may leave half a package
        if unchecked := [package for package, line in lines.items() if line not in installed]:
            self._uv("pip", "uninstall", f"--python={self.python}", *unchecked)  # --reinstall would download them again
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
        record.write_text("\n".join(lines.values()), encoding="utf-8")
