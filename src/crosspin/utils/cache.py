"""crosspin's own cache folder, which only its user can read. Several runs may share it."""

import atexit
import contextlib
import functools
import os
import stat
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import FileLock, Timeout

from crosspin.utils.files import remove_tree

_IN_USE = ("work", "runs")  # environments, and what a sandbox holds of a run
PARTS = ("steps", "bytecode", "hashes", "journals", *_IN_USE)
_PRIVATE = 0o700


def cache_folder(part: str) -> Path:
    root = Path(os.environ.get("CROSSPIN_CACHE") or platformdirs.user_cache_path("crosspin"))
    folder = root.expanduser().resolve() / part
    folder.parent.mkdir(_PRIVATE, parents=True, exist_ok=True)
    folder.mkdir(_PRIVATE, exist_ok=True)
    if stat.S_IMODE(folder.stat().st_mode) != _PRIVATE:
        folder.chmod(_PRIVATE)
    return folder


@contextlib.contextmanager
def work_folder(part: str = "work") -> Iterator[Path]:
    """Make a folder that is removed afterwards or, if this process is killed, by the next run."""
    with _registry_lock():
        folder = Path(tempfile.mkdtemp(dir=cache_folder(part), prefix="w"))
        in_use = FileLock(folder / "in-use", thread_local=False)
        in_use.acquire()
    try:
        yield folder
    finally:
        remove_tree(folder)
        in_use.release()


def process_folder() -> Path:
    """Give a work folder that lasts until this process ends."""
    return _process_folder(cache_folder("work"))


@functools.cache
def _process_folder(parent: Path) -> Path:
    resources = contextlib.ExitStack()
    atexit.register(resources.close)
    return resources.enter_context(work_folder(parent.name))


def remove_abandoned_work() -> None:
    with _registry_lock():
        for folder in (folder for part in _IN_USE for folder in cache_folder(part).glob("w*")):
            with contextlib.suppress(Timeout, FileNotFoundError), FileLock(folder / "in-use", timeout=0):
                remove_tree(folder)


class Usage(NamedTuple):
    files: int
    bytes: int


def usage(part: str) -> Usage:
    sizes = [status.st_size for _, status in _files(part)]
    return Usage(len(sizes), sum(sizes))


def prune(min_age_seconds: float) -> int:
    """Remove the older files, and count them. A run under way recomputes what it misses, and keeps its work folder."""
    remove_abandoned_work()
    before = time.time() - min_age_seconds
    old = [path for part in PARTS if part not in _IN_USE for path, status in _files(part) if status.st_mtime <= before]
    for path in old:
        path.unlink(missing_ok=True)
    return len(old)


def _files(part: str) -> Iterator[tuple[Path, os.stat_result]]:
    for folder, _, names in os.walk(cache_folder(part)):
        for path in (Path(folder, name) for name in names if not name.startswith(".")):
            with contextlib.suppress(FileNotFoundError):
                yield path, path.lstat()


def _registry_lock() -> FileLock:
    return FileLock(cache_folder("work") / ".lock")
