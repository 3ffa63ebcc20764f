"""Keeps installed files safe from probes. uv installs a file as a link into its cache, which other projects share."""

import os
import re
import shutil
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

# Compiled libraries are nine tenths of torch's gigabytes, and nothing has a reason to edit one in place.
_LIBRARY = re.compile(r".*\.(so(\.[\d.]+)?|dylib|a)")
_LINKED_FROM_BYTES = 4_000_000
_NOT_INSTALLED = ("log", "tmp")  # tox's


def make_private(environment: Path) -> None:
    """Replace each link into uv's cache by a copy, but for large compiled libraries."""
    for entry in _entries(environment):
        is_link = entry.is_symlink() and "site-packages" in entry.path
        if not (is_link or entry.stat(follow_symlinks=False).st_nlink > 1) or not entry.is_file():
            continue
        if not is_large_library(entry.path):
            copy = f"{entry.path}.private"
            shutil.copy2(entry.path, copy)
            Path(copy).replace(entry.path)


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
    return [each.name for each in installed if any(site_packages / file in shared for file in each.files or ())]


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
