"""The PATH of a cell: its own programs and the machine's, but none that belongs to another Python environment."""

import contextlib
import os
from pathlib import Path

_REFUSAL = '#!/bin/sh\necho "$(basename "$0"): not found in this environment; another Python has it" >&2\nexit 127\n'
_SYSTEM = ("/bin", "/usr/bin", "/sbin", "/usr/sbin")  # the system's own tools may well be written in Python


def search_path(own: Path, stubs: Path) -> str:
    """Where scripts of another Python lie among other programs, each gets a stub in `stubs` that refuses to run."""
    given = os.environ.get("PATH", os.defpath).split(os.pathsep)
    folders = [each for each in map(Path, given) if each.is_absolute() and not _is_environment(each)]
    stubs.mkdir(exist_ok=True)
    taken: set[str] = set()
    for folder in folders:
        for program in _programs(folder):
            if program.name not in taken and _is_foreign(program):
                (stubs / program.name).write_text(_REFUSAL, encoding="ascii")
                (stubs / program.name).chmod(0o755)
            taken.add(program.name)
    return os.pathsep.join(map(str, (own, stubs, *folders)))


def _is_environment(folder: Path) -> bool:
    """A virtual environment's programs, or the shims of pyenv, asdf or mise."""
    return os.path.exists(folder.parent / "pyvenv.cfg") or (folder.name == "shims" and (folder / "python").exists())  # noqa: PTH110


def _programs(folder: Path) -> list[Path]:
    with contextlib.suppress(OSError):
        return list(folder.iterdir())
    return []


def _is_foreign(program: Path) -> bool:
    if str(program.parent) in _SYSTEM and not program.name.startswith("pip"):
        return False
    with contextlib.suppress(OSError), program.open("rb") if program.is_file() else contextlib.nullcontext() as file:
        head = file.read(512) if file else b""
        # Installers write `exec` on the second line where the interpreter's path is too long for the first.
        line = head.partition(b"\n")[2] if head.startswith(b"#!/bin/sh\n'''exec'") else head
        return head.startswith(b"#!") and b"/python" in line.partition(b"\n")[0]
    return False
