"""Runs a command, and measures it together with all of its children."""

import contextlib
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

CROSSPIN = [sys.executable, "-m", "crosspin"]


@dataclass(frozen=True)
class Measured:
    seconds: float
    memory: int  # the peak of the summed proportional set sizes, so that pages shared by forks count once
    disk: int

    def __str__(self) -> str:
        return f"{self.seconds:,.1f} s, {self.memory / 1e6:,.0f} MB of memory, {self.disk / 1e6:,.0f} MB of disk"


def measure(command, folder, *, out=os.devnull, cache=None, interval=2.0):
    """With `cache`, that is crosspin's cache, and its size is watched."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    variables |= {"CROSSPIN_CACHE": str(cache)} if cache else {}
    began, memory, disk, looks = time.monotonic(), 0, 0, 0
    with Path(out).open("wb") as output, subprocess.Popen(command, cwd=folder, env=variables, stdout=output) as process:
        while True:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(interval)
                break
            memory = max(memory, _memory(process.pid))
            looks += 1
            if cache and looks % 30 == 10:
                disk = max(disk, _disk(cache))
    seconds = time.monotonic() - began
    if process.returncode not in (0, 1):
        sys.exit(f"{' '.join(map(str, command[:5]))} ... ended with status {process.returncode}")
    return Measured(seconds, memory, max(disk, _disk(cache)) if cache else 0)


def _memory(pid):
    total = 0
    with contextlib.suppress(psutil.Error):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with contextlib.suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def _disk(folder):
    """A file with a second link is uv's, and takes no room here."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                status = Path(parent, name).lstat()
                total += status.st_blocks * 512 if status.st_nlink == 1 else 0
    return total
