"""Opening the files of a model, which is not trusted."""

import os
from pathlib import Path

from crosspin.errors import BadInput

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
MAX_PATH = 4096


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
    if "\0" in relative or len(relative) > MAX_PATH:
        raise BadInput(f"damaged: {relative[:80]!r} is not a path")
    path = Path(os.path.realpath(folder / relative))
    if not path.is_relative_to(folder.resolve()):
        raise BadInput(
            f"the path {relative!r} leads outside the model's folder. "
            "If it is a link that you trust, scan a copy made with `cp -RL`"
        )
    return path
