"""Runs a command inside the sandbox, and hands the models that it wrote to the host, which does the judging."""

from __future__ import annotations

import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from crosspin.cell.observer import eventlog


def run_command(job: dict[str, Any]) -> None:
    def emit(event: str, **fields: Any) -> None:
        eventlog.append(job["events"], {"event": event, "stage": "run", **fields})

    for path in _outputs(job):
        if _is_discarded(path, job):
            _remove(path)
    before = {path: _stamp(path) for path in _outputs(job)}
    emit("begin")
    began = time.monotonic()
    try:
        returncode = subprocess.call(job["words"], env=job["variables"])
    except OSError as error:
        emit("not-started", error=f"{job['words'][0]}: cannot be run in this environment ({error.strerror})")
    else:
        emit("exit", value=returncode)
    for number, path in enumerate(_outputs(job)):
        if before.get(path) != _stamp(path):
            emit("scan", path=str(path), name=path.name, value=str(number))
            _hand_over(path, Path(job["scan_requests"], str(number)))
    emit("end", figures={"seconds": time.monotonic() - began})


def _outputs(job: dict[str, Any]) -> list[Path]:
    return sorted(Path.cwd().glob(job["outputs"])) if job["outputs"] else []


def _is_discarded(path: Path, job: dict[str, Any]) -> bool:
    """Tell whether the sandbox undoes the removal of an earlier output. Any other stays, and counts if rewritten."""
    entry = path.parent.resolve() / path.name
    is_real = any(kept == entry or kept in entry.parents or entry in kept.parents for kept in map(Path, job["real"]))
    return job["discarded"] is not None and Path(job["discarded"]) in entry.parents and not is_real


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path) and os.access(path.parent, os.W_OK):
        path.unlink()


def _stamp(path: Path) -> int:
    files = [path, *(Path(folder, name) for folder, _, names in os.walk(path) for name in names)]
    return max((file.stat().st_ctime_ns for file in files if file.exists()), default=0)


def _hand_over(path: Path, request: Path) -> None:
    request.symlink_to(path)
    while request.is_symlink():
        time.sleep(0.005)
