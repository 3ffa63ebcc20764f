"""Opening the files of a model, which is not trusted."""

import os
from pathlib import Path

from crosspin.errors import BadInput

LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def checked_size(path: Path) -> int:
    """The size of a file that is there, is regular (opening a pipe would hang) and is no Git LFS pointer."""
    if not path.is_file():
        raise BadInput(f"{path.name} is {'not a regular file' if path.exists() else 'missing'}")
    with path.open("rb") as file:
        if file.read(len(LFS_POINTER)) == LFS_POINTER:
            raise BadInput(f"{path.name} is a Git LFS pointer, not the data: fetch it with `git lfs pull`")
    return path.stat().st_size


def inside(folder: Path, relative: str) -> Path:
    """The file that a model names, provided that neither `..` nor a link takes it out of the folder."""
    path = folder / relative
    if "\0" in relative or not Path(os.path.realpath(path)).is_relative_to(os.path.realpath(folder)):
        raise BadInput(f"the path {relative!r} leads outside the model's folder")
    return path
