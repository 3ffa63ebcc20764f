"""crosspin's own cache folder. Several runs may share it."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import platformdirs
from filelock import FileLock, Timeout

PARTS = ("steps", "bytecode", "wheels", "work")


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


def _registry_lock() -> FileLock:
    return FileLock(cache_folder("work") / ".lock")
