"""Moves this process into new namespaces, with a root made of overlays."""

from __future__ import annotations

import ctypes
import mmap
import os
import shutil
import signal
import struct
from pathlib import Path
from typing import Callable

from crosspin.cell.sandbox.system import checked, die_with_parent, end_like, keep, libc, system_call

_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS = 0x20000, 0x8000000, 0x10000000, 0x20000000
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 0x40000, 2
_NO_SUID_DEV_EXEC = 0xE
_AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_MOUNT_SETATTR = 442  # on every architecture


def enter(root: str, mounts: list[list[str]], pattern: str | None) -> None:
    """With a `pattern`, the folder above `root` is a copy of that in memory."""
    user, group, spaces = os.geteuid(), os.getegid(), _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS
    is_privileged = libc.unshare(spaces) == 0
    if not is_privileged:
        checked("user namespaces", libc.unshare(spaces | _NEW_USERS))
        for name, line in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(line)
    _fork_under_init(lambda: _mount_all(root, mounts, pattern, is_privileged=is_privileged))
    if user:  # a new user namespace gave it the right to ignore permissions
        checked("capset", libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))


def _fork_under_init(set_up: Callable[[], None]) -> None:
    """Go on in a grandchild. The child is the namespace's first process: when it ends, the kernel kills the others."""
    ending = mmap.mmap(-1, 4)  # a first process cannot end by a signal of its own, so it passes the status on here
    ending[:] = struct.pack("i", -signal.SIGKILL)
    init = os.fork()
    if init:
        end_like(keep(init) or struct.unpack("i", ending)[0])
    die_with_parent()
    set_up()
    worker = os.fork()
    if worker:
        ending[:] = struct.pack("i", keep(worker))
        os._exit(0)


def _mount_all(root: str, mounts: list[list[str]], pattern: str | None, *, is_privileged: bool) -> None:
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)
    if pattern:
        _mount("tmpfs", str(Path(root).parent), "tmpfs", 0)
        shutil.copytree(pattern, Path(root).parent, symlinks=True, dirs_exist_ok=True)
    _mount(root, root, "", _BIND)
    overlay = "volatile,index=off,metacopy=off," + ("redirect_dir=on" if is_privileged else "userxattr")
    for kind, path, layers in mounts:
        target = root + path
        if kind in ("overlay", "changed"):
            try:
                _mount("overlay", target, "overlay", 0, f"{layers},{overlay}")
            except OSError:
                if kind == "changed":
                    raise
                _mount_read_only(path, target)  # some file systems cannot be a layer
        elif kind == "read-only":
            _mount_read_only(path, target)
        elif kind == "writable":
            if Path(path).is_dir():
                Path(target).mkdir(parents=True, exist_ok=True)
            _mount(path, target, "", _BIND | _RECURSIVE)
        else:
            _mount(kind, target, kind, _NO_SUID_DEV_EXEC if kind == "proc" else 0)
    os.chdir(root)
    checked("pivot_root", libc.pivot_root(b".", b"."))
    checked("umount", libc.umount2(b".", _DETACH))
    os.chdir("/")


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    names = [os.fsencode(text) for text in (source, target, kind, options)]
    checked(f"mounting {kind or source}", libc.mount(*names[:3], ctypes.c_ulong(flags), names[3]))


def _mount_read_only(source: str, target: str) -> None:
    try:
        _mount(source, target, "", _BIND | _RECURSIVE)
    except OSError:  # it is gone, or not for this user
        return
    attributes = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    path = os.fsencode(target)
    system_call("mount_setattr", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, attributes, len(attributes))
