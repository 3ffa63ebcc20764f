"""crosspin's own cache folder. Several runs may share it."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import platformdirs
from filelock import FileLock, Timeout

PARTS = ("steps", "bytecode", "wheels", "hashes", "fixes", "work")


def cache_folder(part: str) -> Path:
    root = Path(os.environ.get("CROSSPIN_CACHE") or platformdirs.user_cache_path("crosspin"))
    folder = root.expanduser().resolve() / part
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextlib.contextmanager
def work_folder() -> Iterator[Path]:
    """A folder that is removed afterwards or, if this process is killed, by the next run."""
    with _registry_lock():
        folder = Path(tempfile.mkdtemp(dir=cache_folder("work"), prefix="w"))
        in_use = FileLock(folder / "in-use", thread_local=False)
        in_use.acquire()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        in_use.release()


def remove_abandoned_work() -> None:
    with _registry_lock():
        for folder in cache_folder("work").glob("w*"):
            with contextlib.suppress(Timeout, FileNotFoundError), FileLock(folder / "in-use", timeout=0):
                shutil.rmtree(folder, ignore_errors=True)


class Usage(NamedTuple):
    files: int
    bytes: int


def usage(part: str) -> Usage:
    sizes = [status.st_size for _, status in _files(part)]
    return Usage(len(sizes), sum(sizes))


def prune(min_age_seconds: float) -> int:
    """Returns how many files went. A run under way recomputes what it misses, and keeps its work folder."""
    remove_abandoned_work()
    before = time.time() - min_age_seconds
    old = [path for part in PARTS if part != "work" for path, status in _files(part) if status.st_mtime <= before]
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
