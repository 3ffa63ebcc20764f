"""Puts the calling process into a sandbox. The host plans it; these are the system calls."""

from __future__ import annotations

import ctypes
import os
from typing import Any

from crosspin.cell.sandbox import guard, landlock, overlay
from crosspin.cell.sandbox.system import libc


def enter(plan: dict[str, Any]) -> None:
    """Confine this process and all that it starts. It must have one thread. Raises OSError if the kernel refuses."""
    if "mounts" in plan:
        overlay.enter(plan["root"], plan["mounts"], plan.get("pattern"))
    elif "profile" in plan:
        _enter_seatbelt(plan["profile"])
    elif "writable" in plan:
        landlock.enter(plan["writable"])
        if plan["log"]:
            guard.guard(plan["writable"], plan["log"])


def _enter_seatbelt(profile: str) -> None:
    message = ctypes.c_char_p()
    if libc.sandbox_init(os.fsencode(profile), ctypes.c_uint64(0), ctypes.byref(message)):
        raise OSError(f"Seatbelt: {os.fsdecode(message.value or b'')}")
