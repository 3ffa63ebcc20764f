"""Puts the calling process into a sandbox. The host plans it; these are the system calls."""

from __future__ import annotations

import contextlib
import ctypes
import json
import mmap
import os
import signal
import struct
import sys
from pathlib import Path
from typing import Any, Callable, NoReturn

_libc = ctypes.CDLL(None, use_errno=True)
_NEW_MOUNTS, _NEW_IPC, _NEW_USERS, _NEW_PIDS = 0x20000, 0x8000000, 0x10000000, 0x20000000
_BIND, _RECURSIVE, _PRIVATE, _DETACH = 0x1000, 0x4000, 0x40000, 2
_NO_SUID_DEV_EXEC = 0xE
_AT_FDCWD, _AT_RECURSIVE, _READ_ONLY = -100, 0x8000, 1
_SET_DEATH_SIGNAL, _SET_NAME, _SET_NO_NEW_PRIVILEGES = 1, 15, 38
_KEEPER = b"sandbox-keeper"  # the host leaves a process of this name out when it adds up a check's memory
# These have the same number on every architecture.
_MOUNT_SETATTR, _LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 442, 444, 445, 446
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_EVERY_WRITE = _WRITE_FILE | sum(1 << bit for bit in range(4, 15))  # removing, making, moving and truncating


def enter(plan: dict[str, Any]) -> None:
    """Confine this process and all that it starts. It must have one thread. Raises OSError if the kernel refuses."""
    if "mounts" in plan:
        _enter_overlay(plan["root"], plan["mounts"])
    elif "profile" in plan:
        _enter_seatbelt(plan["profile"])
    elif "writable" in plan:
        _enter_landlock(plan["writable"])


def die_with_parent() -> None:
    if sys.platform == "linux":
        _libc.prctl(_SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def end_like(returncode: int) -> NoReturn:
    """End this process as another one ended, by its signal if it had one."""
    if returncode < 0:
        if -returncode != signal.SIGKILL:
            signal.signal(-returncode, signal.SIG_DFL)
        os.kill(os.getpid(), -returncode)
    os._exit(returncode)


def returncode_of(status: int) -> int:
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)


def _checked(what: str, answer: int) -> int:
    if answer < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return answer


def _system_call(what: str, *arguments: int | bytes | None) -> int:
    return _checked(what, _libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))


def _enter_overlay(root: str, mounts: list[list[str]]) -> None:
    user, group, spaces = os.geteuid(), os.getegid(), _NEW_MOUNTS | _NEW_IPC | _NEW_PIDS
    is_privileged = _libc.unshare(spaces) == 0
    if not is_privileged:
        _checked("user namespaces", _libc.unshare(spaces | _NEW_USERS))
        for name, line in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
            Path("/proc/self", name).write_text(line)
    _fork_under_init(lambda: _mount_all(root, mounts, is_privileged=is_privileged))
    if user:  # a new user namespace gave it the right to ignore permissions
        _checked("capset", _libc.capset(struct.pack("Ii", 0x20080522, 0), bytes(24)))


def _fork_under_init(set_up: Callable[[], None]) -> None:
    """Go on in a grandchild. The child is the namespace's first process: when it ends, the kernel kills the others."""
    ending = mmap.mmap(-1, 4)  # a first process cannot end by a signal of its own, so it passes the status on here
    ending[:] = struct.pack("i", -signal.SIGKILL)
    init = os.fork()
    if init:
        _libc.prctl(_SET_NAME, _KEEPER, 0, 0, 0)
        status = returncode_of(os.waitpid(init, 0)[1])
        end_like(status or struct.unpack("i", ending)[0])
    die_with_parent()
    set_up()
    worker = os.fork()
    while worker:
        _libc.prctl(_SET_NAME, _KEEPER, 0, 0, 0)
        ended, status = os.wait()
        if ended == worker:
            ending[:] = struct.pack("i", returncode_of(status))
            os._exit(0)


def _mount_all(root: str, mounts: list[list[str]], *, is_privileged: bool) -> None:
    _mount("none", "/", "", _RECURSIVE | _PRIVATE)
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
    _checked("pivot_root", _libc.pivot_root(b".", b"."))
    _checked("umount", _libc.umount2(b".", _DETACH))
    os.chdir("/")


def _mount(source: str, target: str, kind: str, flags: int, options: str = "") -> None:
    names = [os.fsencode(text) for text in (source, target, kind, options)]
    _checked(f"mounting {kind or source}", _libc.mount(*names[:3], ctypes.c_ulong(flags), names[3]))


def _mount_read_only(source: str, target: str) -> None:
    try:
        _mount(source, target, "", _BIND | _RECURSIVE)
    except OSError:  # it is gone, or not for this user
        return
    attributes = struct.pack("4Q", _READ_ONLY, 0, 0, 0)
    path = os.fsencode(target)
    _system_call("mount_setattr", _MOUNT_SETATTR, _AT_FDCWD, path, _AT_RECURSIVE, attributes, len(attributes))


def _enter_landlock(writable: list[str]) -> None:
    rules = _system_call("Landlock, of Linux 6.2 or later", _LANDLOCK_CREATE, struct.pack("Q", _EVERY_WRITE), 8, 0)
    allowed = dict.fromkeys(("/dev", "/proc"), _WRITE_FILE | _TRUNCATE)  # such as /dev/null, and a thread's name
    for path in (*writable, "/dev/shm"):  # without the last, multiprocessing has no locks
        allowed[path] = _EVERY_WRITE if Path(path).is_dir() else _WRITE_FILE | _TRUNCATE
    for path in filter(os.path.exists, allowed):
        place = os.open(path, os.O_PATH)
        _system_call("Landlock", _LANDLOCK_ADD, rules, 1, struct.pack("=Qi", allowed[path], place), 0)
        os.close(place)
    _checked("prctl", _libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    _system_call("Landlock", _LANDLOCK_RESTRICT, rules, 0)
    os.close(rules)


def _enter_seatbelt(profile: str) -> None:
    message = ctypes.c_char_p()
    if _libc.sandbox_init(os.fsencode(profile), ctypes.c_uint64(0), ctypes.byref(message)):
        raise OSError(f"Seatbelt: {os.fsdecode(message.value or b'')}")


def _try_writes(plan: dict[str, Any], folder: Path) -> None:
    """Enter the sandbox, attack the files of a folder outside it, and print how many of the attempts went through."""
    enter(plan)
    attempts: list[Callable[[], object]] = [
        lambda: (folder / "written").write_text("changed"),
        lambda: os.truncate(folder / "truncated", 0),
        lambda: (folder / "removed").unlink(),
        lambda: (folder / "new").touch(),
    ]
    done = 0
    for attempt in attempts:
        with contextlib.suppress(OSError):
            attempt()
            done += 1
    print(done, flush=True)


if __name__ == "__main__":
    try:
        _try_writes(json.load(sys.stdin), Path(sys.argv[1]))
    except OSError as refusal:
        print(refusal.strerror or refusal, flush=True)
