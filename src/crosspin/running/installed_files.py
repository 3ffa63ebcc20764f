"""Keeps installed files safe from probes. uv installs a file as a link into its cache, which other projects share."""

import csv
import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from importlib.metadata import Distribution, distributions
from pathlib import Path

# Compiled libraries are nine tenths of torch's gigabytes, and nothing has a reason to edit one in place.
_LIBRARY = re.compile(r".*\.(so(\.[\d.]+)?|dylib|a)")
_LINKED_FROM_BYTES = 4_000_000
_NOT_INSTALLED = ("log", "tmp")  # tox's


def make_private(environment: Path) -> None:
    """Replace each link into uv's cache by a copy, but for large compiled libraries."""
    for entry in _entries(environment):
        _unshare(entry.path)


def make_packages_private(site_packages: Path, names: Iterable[str]) -> None:
    """The same for some packages alone, which spares a walk through all of torch."""
    for package in (each for name in names for each in distributions(name=name, path=[str(site_packages)])):
        for file in listed_files(package):
            _unshare(f"{site_packages}/{file}")


def _unshare(path: str) -> None:
    status = os.lstat(path)
    is_link = stat.S_ISLNK(status.st_mode) and "site-packages" in path
    if (is_link or status.st_nlink > 1) and Path(path).is_file() and not is_large_library(path):
        shutil.copy2(path, f"{path}.private")
        Path(f"{path}.private").replace(path)


def listed_files(package: Distribution) -> list[str]:
    """From its site-packages. `Distribution.files` is several times slower, and fails on a blank line."""
    record = package.read_text("RECORD")
    if record is None:
        files = [file.as_posix() for file in package.files or ()]
    else:
        files = [row[0] for row in csv.reader(record.splitlines()) if row]
    return [file for file in files if not file.endswith(".pyc")]


def is_large_library(path: str) -> bool:
    return _LIBRARY.fullmatch(path) is not None and Path(path).stat().st_size >= _LINKED_FROM_BYTES


def file_system_time(environment: Path) -> int:
    """Now, by the clock that stamps its files."""
    clock = environment / ".crosspin-clock"
    clock.touch()
    return clock.stat().st_ctime_ns


def changed_since(environment: Path, instant_ns: int) -> list[Path]:
    """Adding or removing a file changes its folder."""
    changed = []
    for entry in _entries(environment):
        status = entry.stat(follow_symlinks=False)
        is_shared = status.st_nlink > 1 and not entry.is_dir()  # then a further link to it changes its ctime
        if (status.st_mtime_ns if is_shared else status.st_ctime_ns) > instant_ns:
            changed.append(Path(entry.path))
    return changed


def shared_packages(files: list[Path], site_packages: Path) -> list[str]:
    """The packages of those files that are still links, so that uv's cache has changed with them."""
    shared = {file for file in files if file.is_file() and file.stat().st_nlink > 1}
    installed = distributions(path=[str(site_packages)]) if shared else ()
    return [each.name for each in installed if any(site_packages / file in shared for file in listed_files(each))]


def _entries(environment: Path) -> Iterator[os.DirEntry[str]]:
    pending = [each for each in _listing(environment) if each.name[0] != "." and each.name not in _NOT_INSTALLED]
    while pending:
        entry = pending.pop()
        if entry.is_dir(follow_symlinks=False):
            pending += _listing(entry.path)
        yield entry


def _listing(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return list(entries)
