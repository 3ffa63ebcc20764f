"""Kills `lock`, `run` and `accept` at random points, and checks that no result is lost and none is false.

pytest tests/stress/kills.py
"""

import collections
import os
import random
import shutil
import signal
import time

from crosspin.locking.model import Lock
from crosspin.workflows.workspace import open_workspace

KILLS = 100
TRUTH = {
    "enc10-pipe10": "pass",
    "enc10-pipe20": "conflict",
    "enc11-pipe10": "error",
    "enc11-pipe20": "pass",
    "enc12-pipe10": "error",
    "enc12-pipe20": "non-finite",
}
COMMANDS = {"lock": ["lock", "--all"], "run": ["run", "--no-search"], "accept": ["accept"]}


def state(root):
    """What is stored. Reading fails on a damaged file, and a damaged latest result would be missing."""
    workspace = open_workspace(root)
    locks = {name: workspace.matrices.stored_lock(workspace.matrices.cell(name)) for name in TRUTH}
    return {
        "lock": {name: lock.versions if isinstance(lock, Lock) else lock for name, lock in locks.items() if lock},
        "run": {result.name: result.status for result in workspace.store.all_latest()},
        "accept": {name: result.status for name, result in workspace.store.accepted("sample").items()},
    }


def test_kills(project, crosspin):
    seconds = {}
    for name, arguments in COMMANDS.items():
        began = time.monotonic()
        crosspin.start(*arguments).communicate()
        seconds[name] = time.monotonic() - began
    truth = state(project.root)
    assert truth["run"] == truth["accept"] == TRUTH

    draw, killed = random.Random(0), collections.Counter()
    while killed.total() < KILLS:
        name = draw.choice(list(COMMANDS))
        if draw.random() < 0.3:  # so that the command has something to write that is not there yet
            written = {"lock": "matrix/locks", "run": "reports/latest", "accept": "reports/accepted"}[name]
            shutil.rmtree(project.root / written, ignore_errors=True)
        before = state(project.root)
        process = crosspin.start(*COMMANDS[name])
        time.sleep(draw.uniform(0.2, 1) * seconds[name])
        if process.poll() is None:
            draw.choice([os.kill, os.killpg])(
                process.pid, draw.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGTERM])
            )
        process.communicate()
        killed[name] += process.returncode in (-signal.SIGKILL, -signal.SIGTERM, 130)
        for part, stored in state(project.root).items():
            assert before[part].items() <= stored.items() <= truth[part].items(), f"{part}, after {name}"

    for arguments in COMMANDS.values():
        crosspin(*arguments)
    assert state(project.root) == truth
    print(f"\nKilled: {dict(killed)}")
