"""Watches each write of each program under Landlock, to log those that are denied and to close Landlock's gaps.

Landlock does not cover a file's mode, owner, times and extended attributes, and must leave /dev/shm open. A seccomp
filter holds up each system call that writes, and a parent process looks at its paths and answers.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import fcntl
import json
import os
import struct
import threading

from crosspin.cell.sandbox.calls import ATTRIBUTE, MACHINES, MAKE, OPEN, REMOVE, REPLACE, Target
from crosspin.cell.sandbox.system import adopt_orphans, die_with_parent, end_like, keep, system_call

_LOAD, _JUMP_IF_EQUAL, _JUMP_IF_SET, _RETURN, _ALLOW, _NOTIFY = 0x20, 0x15, 0x45, 0x06, 0x7FFF0000, 0x7FC00000
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE, _CONTINUE = 1, 8, 32, 1
_RECEIVE, _SEND = 0xC0502100, 0xC0182101
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX = -100, 0x100, 4096
_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_SHARED_MEMORY = "/dev/shm/"


def guard(writable: list[str], log: str) -> None:
    """Go on in a child, while this process answers for it. Where another program already listens, do nothing."""
    architecture, seccomp, calls = MACHINES[os.uname().machine]
    # The filter holds up this process's own calls too, so it could not open the log later.
    facts = os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    try:
        listener = _install_filter(architecture, seccomp, calls)
    except OSError:
        return
    child = os.fork()
    if child:
        adopt_orphans()  # it may read the memory only of its own descendants
        threading.Thread(target=_Guard(writable, facts).answer, args=(listener, calls), daemon=True).start()
        end_like(keep(child))
    die_with_parent()
    os.close(listener)
    os.close(facts)


def _install_filter(architecture: int, seccomp: int, calls: dict[int, tuple[Target, ...]]) -> int:
    notify, allow = (_RETURN, 0, 0, _NOTIFY), (_RETURN, 0, 0, _ALLOW)
    steps = [(_LOAD, 0, 0, 4), (_JUMP_IF_EQUAL, 1, 0, architecture), allow, (_LOAD, 0, 0, 0)]
    for number, (first, *_) in calls.items():
        body = [notify]
        if first.effect == OPEN and first.flags is not None:
            body = [(_LOAD, 0, 0, 16 + 8 * first.flags), (_JUMP_IF_SET, 0, 1, _WRITES), notify, allow]
        steps += [(_JUMP_IF_EQUAL, 0, len(body), number), *body]
    steps.append(allow)
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    header = struct.pack("HP", len(steps), ctypes.addressof(program))
    return system_call("seccomp", seccomp, _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE, header)


class _Guard:
    def __init__(self, writable: list[str], log: int) -> None:
        self._writable = tuple(f"{path}/" for path in writable)
        self._shared: set[str] = set()  # the entries of /dev/shm that this run made
        self._log = log
        self._facts: set[tuple[str, ...]] = set()

    def answer(self, listener: int, calls: dict[int, tuple[Target, ...]]) -> None:
        while True:
            with contextlib.suppress(OSError):  # the caller has ended meanwhile
                request, process, _, number, _, _, *arguments = struct.unpack(
                    "QIIiIQ6Q", fcntl.ioctl(listener, _RECEIVE, bytes(80))
                )
                verdicts = [self._denies(f"/proc/{process}", target, arguments) for target in calls[number]]
                reply = (-errno.EACCES, 0) if any(verdicts) else (0, _CONTINUE)
                fcntl.ioctl(listener, _SEND, struct.pack("QqiI", request, 0, *reply))

    def _denies(self, process: str, target: Target, arguments: list[int]) -> bool:
        """Log a write outside the sandbox, and tell whether Landlock would let it through."""
        path = _path_of(process, target, arguments)
        flags = arguments[target.flags] if target.effect == OPEN and target.flags is not None else 0
        exists, makes = os.path.lexists(path), target.effect in (MAKE, REPLACE) or bool(flags & os.O_CREAT)
        is_in_vain = target.effect == MAKE or bool(flags & os.O_EXCL) if exists else not makes
        if not path or is_in_vain or f"{path}/".startswith(self._writable):
            return False
        is_shared = path.startswith(_SHARED_MEMORY)
        if self._is_own(path) if is_shared else path.startswith(("/dev/", "/proc/")):
            return False
        # A program may open a file that it only reads, such as a database, for writing too.
        replaces = target.effect in (REMOVE, REPLACE) or bool(flags & (os.O_WRONLY | os.O_TRUNC))
        self._note("undone" if exists and replaces else "denied", path)
        return is_shared or target.effect == ATTRIBUTE

    def _is_own(self, path: str) -> bool:
        entry = _SHARED_MEMORY + path[len(_SHARED_MEMORY) :].partition("/")[0]
        if not os.path.lexists(entry):
            self._shared.add(entry)
            self._note("shared", entry)
        return entry in self._shared

    def _note(self, *fact: str) -> None:
        if fact not in self._facts:
            self._facts.add(fact)
            with contextlib.suppress(OSError):  # a full disk is for the host to report
                os.write(self._log, f"{json.dumps(fact, ensure_ascii=False)}\n".encode("utf-8", "replace"))


def _path_of(process: str, call: Target, arguments: list[int]) -> str:
    """Find the real path of the file that a call is about. Empty if the process cannot be looked into."""
    descriptor = _AT_FDCWD if call.descriptor is None else ctypes.c_int(arguments[call.descriptor]).value
    start, name = f"{process}/cwd" if descriptor == _AT_FDCWD else f"{process}/fd/{descriptor}", ""
    try:
        if call.path is not None and arguments[call.path]:
            with open(f"{process}/mem", "rb", buffering=0) as memory:  # noqa: PTH123
                name = os.fsdecode(os.pread(memory.fileno(), _PATH_MAX, arguments[call.path]).partition(b"\0")[0])
        path = os.path.join(start, name.replace("/proc/self/", f"{process}/", 1))  # noqa: PTH118
        flags = 0 if call.flags is None or call.effect == OPEN else arguments[call.flags]
        if name and (flags & _AT_SYMLINK_NOFOLLOW or not call.follows_links):
            folder, last = os.path.split(path)
            return os.path.normpath(f"{os.path.realpath(folder)}/{last}")
        return os.path.realpath(path)
    except (OSError, OverflowError):
        return ""
