"""Sandboxes. A run may change nothing that outlives it, and may see nothing that another run did.

They guard against accidents, not against an attacker, and leave the network open.
"""

import functools
import json
import os
import subprocess
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from crosspin.engine.environments.model import Installation, Interpreter
from crosspin.engine.sandbox.copy import CopySandbox
from crosspin.engine.sandbox.model import Run, Sandbox
from crosspin.engine.sandbox.overlay import OverlaySandbox
from crosspin.errors import BadInput
from crosspin.probes.literals import CELL_SIDE
from crosspin.utils.cache import work_folder

KINDS = ("overlay", "copy", "none")
_TRIED_FILES = ("written", "truncated", "removed")
_TRIED_WRITES = 4


@dataclass(frozen=True)
class SandboxOptions:
    kind: str | None = None  # by default, the first that works
    allow_write: tuple[Path, ...] = ()

    @classmethod
    def checked(cls, kind: str | None, allow_write: Iterable[str | os.PathLike[str]], root: Path) -> Self:
        """Make the options from what a user gave. Paths are taken from `root`."""
        if kind not in (None, *KINDS):
            raise BadInput(f"--sandbox: choose from {', '.join(KINDS)}")
        paths = {str(path): (root / Path(path).expanduser()).resolve() for path in allow_write}
        for given in (given for given, path in paths.items() if not path.exists()):
            raise BadInput(f"--allow-write {given}: there is no such file or folder; make it first")
        return cls(kind, tuple(paths.values()))


def choose_kind(asked: str | None, root: Path | None) -> str:
    """Name the first sandbox that passes a trial. `root` is the folder of the user's code, if any is to run."""
    if asked == "none":
        return asked
    faults = {}
    for kind in [asked] if asked else KINDS[:-1]:
        faults[kind] = _trial_fault(kind) or (OverlaySandbox.fault_in(root) if kind == "overlay" and root else "")
        if not faults[kind]:
            return kind
    if not (asked or root):  # crosspin's own probes write only where they are told to
        return "none"
    why = "; ".join(f"{kind}: {fault}" for kind, fault in faults.items())
    raise BadInput(
        f"no sandbox works here, so nothing was run ({why}). With --sandbox none, whatever a run writes is real."
    )


def make_sandbox(kind: str) -> Sandbox:
    return OverlaySandbox() if kind == "overlay" else CopySandbox(confines=kind == "copy")


def plan_for_a_tool(kind: str, own: Path, writable: Iterable[Path]) -> dict[str, Any]:
    """Plan a sandbox for a program that needs no environment. The empty folder `own` gets `run`, for its files."""
    for name in ("layer", "run"):
        (own / name).mkdir()
    nowhere, temporary = str(own / "no-environment"), own / "run"
    installation = Installation(Interpreter(sys.executable, nowhere, nowhere, [], "3.11", nowhere), {})
    run = Run(installation=installation, root=None, variables={}, writable=[temporary, *writable], temporary=temporary)
    return make_sandbox(kind).prepare(run, own / "layer").plan


@functools.cache
def _trial_fault(kind: str) -> str:
    """Say why a sandbox does not work on this machine, by trying to change files from inside it."""
    if kind == "overlay" and sys.platform != "linux":
        return "it needs Linux"
    with work_folder() as outside, work_folder("runs") as own:
        for name in _TRIED_FILES:
            (outside / name).write_text("kept")
        plan = plan_for_a_tool(kind, own, ())
        command = [sys.executable, "-E", "-S", "-m", "crosspin.cell.sandbox", str(outside)]
        trial = subprocess.run(
            command, input=json.dumps(plan), cwd=CELL_SIDE.parents[1], capture_output=True, text=True
        )
        left = {path.name: path.read_text() for path in outside.iterdir() if path.name != "in-use"}
    answer = trial.stdout.strip()
    if left != dict.fromkeys(_TRIED_FILES, "kept"):
        return "a trial write got through"
    if not answer.isdigit():
        return answer or f"the trial ended with status {trial.returncode}"
    return "crosspin's cache is on a file system that cannot hold a layer" if _lacks_layer(kind, int(answer)) else ""


def _lacks_layer(kind: str, writes: int) -> bool:
    return kind == "overlay" and writes < _TRIED_WRITES
