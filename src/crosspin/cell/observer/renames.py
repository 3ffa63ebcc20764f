"""Lets Python rename and link files under the `overlay` sandbox wherever it can outside.

An overlay refuses to rename a folder that was there before, and each of its mounts is a file system of its own.
"""

from __future__ import annotations

import errno
import functools
import os
from typing import Any

from .eventlog import Log
from .patching import wrap_os


def start(log: Log, mounts: list[str]) -> None:
    """`mounts` are the machine's own mount points."""
    for name in ("rename", "replace", "link"):
        wrap_os(name, functools.partial(_across_mounts, mounts))


def _across_mounts(mounts: list[str], function: Any, src: Any, dst: Any, **options: Any) -> None:
    try:
        function(src, dst, **options)
    except OSError as error:
        source, target = os.fsdecode(src), os.fsdecode(dst).rstrip("/")
        is_ours = error.errno == errno.EXDEV and _mount_of(source, mounts) == _mount_of(target, mounts)
        if not is_ours or options.get("src_dir_fd") or options.get("dst_dir_fd"):
            raise
    else:
        return
    _by_copying(function, source, target)


def _by_copying(function: Any, source: str, target: str) -> None:
    import shutil

    draft, is_folder = f"{target}.{os.getpid()}.part", os.path.isdir(source) and not os.path.islink(source)  # noqa: PTH112, PTH114
    remove: Any = shutil.rmtree if is_folder else os.unlink
    if is_folder:
        shutil.copytree(source, draft, symlinks=True)
    else:
        shutil.copy2(source, draft, follow_symlinks=False)
    try:
        function(draft, target)
    finally:
        if os.path.lexists(draft):
            remove(draft)
    if function.__name__ != "link":
        remove(source)


def _mount_of(path: str, mounts: list[str]) -> str:
    real = f"{os.path.realpath(os.path.dirname(path) or '.')}/"  # noqa: PTH120
    return max((mount for mount in mounts if real.startswith(f"{mount.rstrip('/')}/")), key=len)
