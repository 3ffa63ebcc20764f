"""Denies changes of mode, owner, times and extended attributes outside some paths, which Landlock does not cover.

A seccomp filter holds up each such system call, and a parent process looks at its path and answers.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import os
import struct
import threading
from typing import NamedTuple

from crosspin.cell.sandbox.system import adopt_orphans, die_with_parent, end_like, keep, system_call


class _Call(NamedTuple):
    """Which of a system call's arguments name its file."""

    descriptor: int | None = None  # of the file, or of the folder that `path` starts from
    path: int | None = None
    flags: int | None = None
    follows_links: bool = True


_BY_PATH, _BY_LINK, _BY_DESCRIPTOR = _Call(path=0), _Call(path=0, follows_links=False), _Call(descriptor=0)
_NEWER = {452: _Call(0, 1, 3), 463: _Call(0, 1, 2), 466: _Call(0, 1, 2)}  # fchmodat2, setxattrat and removexattrat
# By machine: seccomp's name for it, the number of `seccomp` itself, and the calls by their numbers.
_MACHINES = {
    "x86_64": (
        0xC000003E,
        317,
        {
            **dict.fromkeys((90, 92, 132, 188, 197, 235), _BY_PATH),  # chmod, chown, utime, the xattrs and utimes
            **dict.fromkeys((94, 189, 198), _BY_LINK),
            **dict.fromkeys((91, 93, 190, 199), _BY_DESCRIPTOR),
            **{260: _Call(0, 1, 4), 261: _Call(0, 1), 268: _Call(0, 1), 280: _Call(0, 1, 3), **_NEWER},
        },
    ),
    "aarch64": (
        0xC00000B7,
        277,
        {
            **dict.fromkeys((5, 14), _BY_PATH),
            **dict.fromkeys((6, 15), _BY_LINK),
            **dict.fromkeys((7, 16, 52, 55), _BY_DESCRIPTOR),
            **{53: _Call(0, 1), 54: _Call(0, 1, 4), 88: _Call(0, 1, 3), **_NEWER},
        },
    ),
}
_LOAD, _JUMP_IF_EQUAL, _RETURN, _ALLOW, _NOTIFY = 0x20, 0x15, 0x06, 0x7FFF0000, 0x7FC00000
_SET_FILTER, _NEW_LISTENER, _CONTINUE = 1, 8, 1
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX = -100, 0x100, 4096


def guard(writable: list[str]) -> None:
    """Go on in a child, while this process answers for it. Where another program already listens, do nothing."""
    architecture, seccomp, calls = _MACHINES[os.uname().machine]
    try:
        listener = _install_filter(architecture, seccomp, list(calls))
    except OSError:
        return
    child = os.fork()
    if child:
        adopt_orphans()  # it may read the memory only of its own descendants
        allowed = tuple(f"{path}/" for path in (*writable, "/dev", "/proc"))
        threading.Thread(target=_answer, args=(listener, calls, allowed), daemon=True).start()
        end_like(keep(child))
    die_with_parent()
    os.close(listener)


def _install_filter(architecture: int, seccomp: int, numbers: list[int]) -> int:
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 0, len(numbers) + 1, architecture), (_LOAD, 0, 0, 0)]
    steps += [(_JUMP_IF_EQUAL, len(numbers) - place, 0, number) for place, number in enumerate(numbers)]
    steps += [(_RETURN, 0, 0, _ALLOW), (_RETURN, 0, 0, _NOTIFY)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    header = struct.pack("HP", len(steps), ctypes.addressof(program))
    return system_call("seccomp", seccomp, _SET_FILTER, _NEW_LISTENER, header)


def _answer(listener: int, calls: dict[int, _Call], allowed: tuple[str, ...]) -> None:
    while True:
        with contextlib.suppress(OSError):  # the caller has ended meanwhile
            request, process, _, number, _, _, *arguments = struct.unpack(
                "QIIiIQ6Q", fcntl.ioctl(listener, _RECEIVE, bytes(80))
            )
            path = _path_of(f"/proc/{process}", calls[number], arguments)
            is_denied = os.path.lexists(path) and not f"{path}/".startswith(allowed)
            reply = (-errno.EACCES, 0) if is_denied else (0, _CONTINUE)
            fcntl.ioctl(listener, _SEND, struct.pack("QqiI", request, 0, *reply))


def _path_of(process: str, call: _Call, arguments: list[int]) -> str:
    """Find the real path of the file that a call is about. Empty if the process cannot be looked into."""
    descriptor = _AT_FDCWD if call.descriptor is None else ctypes.c_int(arguments[call.descriptor]).value
    start, name = f"{process}/cwd" if descriptor == _AT_FDCWD else f"{process}/fd/{descriptor}", ""
    try:
        if call.path is not None and arguments[call.path]:
            with open(f"{process}/mem", "rb", buffering=0) as memory:  # noqa: PTH123
                name = os.fsdecode(os.pread(memory.fileno(), _PATH_MAX, arguments[call.path]).partition(b"\0")[0])
        path = os.path.join(start, name.replace("/proc/self/", f"{process}/", 1))  # noqa: PTH118
        flags = 0 if call.flags is None else arguments[call.flags]
        if name and (flags & _AT_SYMLINK_NOFOLLOW or not call.follows_links):
            folder, last = os.path.split(path)
            return os.path.normpath(f"{os.path.realpath(folder)}/{last}")
        return os.path.realpath(path)
    except (OSError, OverflowError):
        return ""
