"""Has Linux deny this process every write outside some paths."""

from __future__ import annotations

import os
import struct
from pathlib import Path

from crosspin.cell.sandbox.system import checked, libc, system_call

_LANDLOCK_CREATE, _LANDLOCK_ADD, _LANDLOCK_RESTRICT = 444, 445, 446  # on every architecture
_SET_NO_NEW_PRIVILEGES = 38
_WRITE_FILE, _TRUNCATE = 1 << 1, 1 << 14
_EVERY_WRITE = _WRITE_FILE | sum(1 << bit for bit in range(4, 15))  # removing, making, moving and truncating


def enter(writable: list[str]) -> None:
    rules = system_call("Landlock, of Linux 6.2 or later", _LANDLOCK_CREATE, struct.pack("Q", _EVERY_WRITE), 8, 0)
    allowed = dict.fromkeys(("/dev", "/proc"), _WRITE_FILE | _TRUNCATE)  # such as /dev/null, and a thread's name
    for path in (*writable, "/dev/shm"):  # without the last, multiprocessing has no locks
        allowed[path] = _EVERY_WRITE if Path(path).is_dir() else _WRITE_FILE | _TRUNCATE
    for path in filter(os.path.exists, allowed):
        place = os.open(path, os.O_PATH)
        system_call("Landlock", _LANDLOCK_ADD, rules, 1, struct.pack("=Qi", allowed[path], place), 0)
        os.close(place)
    checked("prctl", libc.prctl(_SET_NO_NEW_PRIVILEGES, 1, 0, 0, 0))
    system_call("Landlock", _LANDLOCK_RESTRICT, rules, 0)
    os.close(rules)
