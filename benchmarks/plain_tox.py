"""Runs cells as plain tox with tox-uv would: an environment of its own for each, and nothing shared."""

import json
import sys
import tempfile
from pathlib import Path

from measuring import measure

from crosspin.engine.judge.events import read_events, scrubbed
from crosspin.engine.judge.outcome import add_up
from crosspin.engine.scans import Scans
from crosspin.probes.literals import CELL_SIDE

PYTEST_OPTIONS = f"-q --tb=no -p crosspin.cell.plugin -p no:cacheprovider -c tox.ini --rootdir={CELL_SIDE}"


def run_plain_tox(cells):
    """The same probes under plain pytest. Their files are scanned afterwards, off the clock."""
    names = [cell.name for cell in cells]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        sections = [_environment(cell, folder / cell.name) for cell in cells]
        (folder / "tox.ini").write_text("\n".join([f"[tox]\nenv_list = {', '.join(names)}", *sections]))
        measured = measure([sys.executable, "-m", "tox", "run-parallel", "--parallel=auto"], folder)
        scans = Scans(folder / "scans", from_pattern=False)
        probes = {cell.name: [_result(spec, folder / cell.name, scans) for spec in cell.probes] for cell in cells}
    return measured, probes


def _result(spec, folder, scans):
    return add_up(spec, scrubbed(scans.expand(read_events(folder / str(spec.id))), []))


def _environment(cell, folder):
    """One pytest for each workaround, since a process runs each test once."""
    folder.mkdir()
    commands = []
    for workaround in dict.fromkeys(spec.id.workaround for spec in cell.probes):
        tasks = [
            {
                "id": str(spec.id),
                "test": str(CELL_SIDE / spec.test),
                "folder": str(folder / str(spec.id)),
                "model": None,
                "options": {},
            }
            for spec in cell.probes
            if spec.id.workaround == workaround
        ]
        job = folder / f"job{len(commands)}.json"
        job.write_text(json.dumps({"tasks": tasks, "reuse": None}))
        tests = " ".join(task["test"] for task in tasks)
        commands.append(f"- env CROSSPIN_JOB={job} pytest {PYTEST_OPTIONS} {tests}")
    commands = "\n    ".join(commands)
    deps = "\n    ".join([*cell.request.pins, *cell.request.toolchain, "pytest"])
    return f"""
[testenv:{cell.name}]
base_python = python{cell.request.python}
package = skip
deps = {deps}
pass_env = SSL_*, UV_*
allowlist_externals = env
set_env = PYTHONPATH = {CELL_SIDE.parent.parent}
    UV_EXCLUDE_NEWER = {cell.request.cutoff}
    OMP_NUM_THREADS = 1
commands = {commands}
"""
