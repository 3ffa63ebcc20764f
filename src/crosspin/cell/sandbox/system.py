"""System calls that Python has no function for, and the ending of processes."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
from typing import NoReturn

libc = ctypes.CDLL(None, use_errno=True)
_SET_DEATH_SIGNAL, _SET_NAME, _SET_CHILD_SUBREAPER = 1, 15, 36


def checked(what: str, answer: int) -> int:
    if answer < 0:
        raise OSError(ctypes.get_errno(), f"{what}: {os.strerror(ctypes.get_errno())}")
    return answer


def system_call(what: str, *arguments: int | bytes) -> int:
    return checked(what, libc.syscall(*(ctypes.c_long(part) if isinstance(part, int) else part for part in arguments)))


def die_with_parent() -> None:
    if sys.platform == "linux":
        libc.prctl(_SET_DEATH_SIGNAL, signal.SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    if sys.platform == "linux":
        libc.prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def keep(child: int) -> int:
    """Wait for a child, and for any orphan meanwhile. Returns the child's status, or minus its signal."""
    libc.prctl(_SET_NAME, b"sandbox-keeper", 0, 0, 0)  # the host leaves this out when it adds up a check's memory
    while True:
        ended, status = os.wait()
        if ended == child:
            libc.prctl(_SET_NAME, b"python", 0, 0, 0)  # which its next child inherits
            return returncode_of(status)


def end_like(returncode: int) -> NoReturn:
    """End this process as another one ended, by its signal if it had one."""
    if returncode < 0:
        if -returncode != signal.SIGKILL:
            signal.signal(-returncode, signal.SIG_DFL)
        os.kill(os.getpid(), -returncode)
    os._exit(returncode)


def returncode_of(status: int) -> int:
    return -os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status)
