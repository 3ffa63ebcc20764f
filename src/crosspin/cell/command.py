"""The probe behind a matrix's `command`: run it in an empty folder, and scan what it writes."""

from __future__ import annotations

import collections
import os
import signal
import subprocess
import sys

import pytest

from crosspin.cell.fixture import Probe


def test_command(probe: Probe) -> None:
    probe.stage("convert")
    places = {"{root}": probe.options["root"], "{model}": str(probe.model or "")}
    command = list(probe.options["command"])
    for placeholder, place in places.items():
        command = [word.replace(placeholder, place) for word in command]
    returncode, last_line = _run(command, probe)
    written = sorted(probe.folder.glob(probe.options["outputs"])) if probe.options["outputs"] else []
    for path in written:
        probe.scan(path)
    if returncode < 0:  # die the same way, so that the host records a crash with its signal and output
        if -returncode != signal.SIGKILL:
            signal.signal(-returncode, signal.SIG_DFL)
        os.kill(os.getpid(), -returncode)
    if returncode:
        pytest.fail(f"exit status {returncode}: {last_line}")
    if probe.options["outputs"] and not written:
        pytest.fail(f"the command wrote nothing that matches {probe.options['outputs']}")


def _run(command: list[str], probe: Probe) -> tuple[int, str]:
    last: collections.deque[str] = collections.deque([""], maxlen=1)
    with subprocess.Popen(
        command, cwd=probe.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    ) as process:
        output = process.stdout
        assert output is not None
        for line in iter(lambda: output.readline(4096), ""):
            sys.stdout.write(line)
            if line.strip():
                last.append(line.strip())
    return process.returncode, last[0]
