"""The probe behind a matrix's `command`: run it, and scan what it writes."""

from __future__ import annotations

import collections
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from crosspin.cell.fixture import Probe

_SHELL_SYNTAX = re.compile(r"&&?|\|\|?|<|[12&]?>.*|\S*;")
_FRAME = re.compile(r'^File "([^<"][^"]*)", line \d+', re.MULTILINE)
_KEPT_LINES = 40


def test_command(probe: Probe) -> None:
    probe.stage("convert")
    places = {"{root}": probe.options["root"], "{model}": str(probe.model or "")}
    command = list(probe.options["command"])
    for placeholder, place in places.items():
        command = [word.replace(placeholder, place) for word in command]
    _refuse_shell_syntax(command, probe)
    folder = Path.cwd() if probe.options["cwd"] else probe.folder
    returncode, ending = _run(command, folder)
    written = sorted(folder.glob(probe.options["outputs"])) if probe.options["outputs"] else []
    for path in written:
        probe.scan(path)
    if returncode < 0:  # die the same way, so that the host records a crash with its signal and output
        if -returncode != signal.SIGKILL:
            signal.signal(-returncode, signal.SIG_DFL)
        os.kill(os.getpid(), -returncode)
    if returncode:
        _fail(returncode, ending, probe)
    probe.emit("ending", error="\n".join(line[:120] for line in ending[-12:]))
    if probe.options["outputs"] and not written:
        pytest.fail(f"the command wrote nothing that matches {probe.options['outputs']}")


def _refuse_shell_syntax(command: list[str], probe: Probe) -> None:
    """The first program would take the rest for arguments, and might pass without it."""
    for before, word in zip(command, command[1:]):
        if _SHELL_SYNTAX.fullmatch(word) and before != "-c" and command[0] != "find":
            probe.emit("misuse", error=f"a command runs without a shell, so {word!r} needs `sh -ec '...'` around it")
            pytest.fail("not run")


def _run(command: list[str], folder: Path) -> tuple[int, list[str]]:
    """The exit status, and the last lines of the output."""
    last: collections.deque[str] = collections.deque([""], maxlen=_KEPT_LINES)
    os.environ.update(UV_PROJECT_ENVIRONMENT=sys.prefix, UV_NO_SYNC="1")  # so that `uv run` uses the cell
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    ) as process:
        output = process.stdout
        assert output is not None
        for line in iter(lambda: output.readline(4096), ""):
            sys.stdout.write(line)
            if line.strip():
                last.append(line.strip())
    return process.returncode, list(last)


def _fail(returncode: int, ending: list[str], probe: Probe) -> None:
    """Blames the file and the stage that the command's own traceback shows."""
    frames = _FRAME.findall("\n".join(ending))
    if any(line.startswith(("ImportError:", "ModuleNotFoundError:")) for line in ending[-3:]):
        probe.stage("import")
    error = f"exit status {returncode}: {ending[-1]}"
    origin = frames[-1] if frames else ""
    probe.emit("failure", status="error", error=f"Failed: {error}", origin=origin, context="\n".join(ending[-5:]))
    pytest.fail(error, pytrace=False)
