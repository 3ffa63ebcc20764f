"""Opening the files of a model, which is not trusted."""

import os
import zipfile
import zlib
from pathlib import Path

from crosspin.errors import BadInput

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
MAX_PATH = 4096
# The ways in which zipfile meets damage.
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError, ValueError)


def checked_size(path: Path) -> int:
    """The size of a file that is there, is regular (opening a pipe would hang) and is no Git LFS pointer."""
    if not path.is_file():
        raise BadInput(f"{path.name} is {'not a regular file' if path.exists() else 'missing'}")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise BadInput(f"{path.name} is a Git LFS pointer, not the data: fetch it with `git lfs pull`")
    return path.stat().st_size


def inside(folder: Path, relative: str) -> Path:
    """The file that a model names, provided that neither `..` nor a link takes it out of the folder.

    In the hub's cache every file is a link into `blobs`, so those are followed.
    """
    if "\0" in relative or len(relative) > MAX_PATH:
        raise BadInput(f"damaged: {relative[:80]!r} is not a path")
    base = real_path(folder)
    path = Path(os.path.normpath(base / relative))  # drops `..` first, so that it cannot climb from a link's target
    target = real_path(path)
    if not path.is_relative_to(base) or not (target.is_relative_to(base) or "blobs" in target.parts[-3:-1]):
        raise BadInput(
            f"the path {relative!r} leads outside the model's folder. "
            "If it is a link that you trust, scan a copy made with `cp -RL`"
        )
    return path


def real_path(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))
