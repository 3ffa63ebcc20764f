"""Makes cells tox environments.

tox-uv creates the virtual environment, and `crosspin run` fills it from the lock and runs the probes. So tox and the
command line share one code path, and cannot disagree.
"""

import difflib
import functools
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from tox.config.loader.memory import MemoryLoader
from tox.config.types import Command
from tox.session.state import State

from crosspin.engine.environments.locked import interpreter
from crosspin.errors import BadInput
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.matrix.names import parse_name, split_factors
from crosspin.specs.matrices import Matrices
from crosspin.tox_plugin.stand_in import StandIn
from crosspin.workflows.workspace import open_workspace


def declare_cells(state: State, required_from: str | None) -> list[str]:
    root = state.conf.core["tox_root"]
    matrices = open_workspace(root).matrices
    quick = {name for matrix in matrices.select() for name in matrices.expansion(matrix).canonical(matrix.file.quick)}
    cells = dict(_wanted(state, matrices))
    for name, matrix in cells.items():
        venv = state.conf.core["work_dir"] / name
        command = [
            sys.executable,
            "-m",
            "crosspin",
            "run",
            name,
            f"--venv={venv}",
            "--",
            *(state.conf.pos_args(None) or ()),
        ]
        python = _interpreter(_python(name, matrix)) if matrix else None
        settings: dict[str, Any] = {
            "base": [],
            "description": matrix.title if matrix else "no such cell",
            "labels": [matrix.name, *(["quick"] if name in quick else [])] if matrix else [],
            "env_dir": venv,
            "base_python": [python or sys.executable],
            "package": "skip",
            "skip_install": True,
            "change_dir": root,
            "allowlist_externals": [sys.executable],
            "pass_env": ["*"],  # for uv and the host; `crosspin run` hides them from the probes
            "set_env": _checkout_path(required_from),
            "commands": [Command(command)],
        }
        if python is None:
            settings["runner"] = StandIn.id()
        state.conf.memory_seed_loaders[name].append(MemoryLoader(**settings))
    return list(cells)


def _wanted(state: State, matrices: Matrices) -> Iterator[tuple[str, Matrix | None]]:
    """Only the cells that this call can select: tox takes seconds to declare thousands."""
    options = state.conf.options
    asked = getattr(options, "env", None)
    labels = getattr(options, "labels", None) or []
    everything = (
        options.command in ("l", "list") or getattr(options, "factors", None) or (asked is not None and asked.is_all)
    )
    for matrix in matrices.select():
        expansion = matrices.expansion(matrix)
        if matrix.name in labels or (everything and not labels):
            yield from ((name, matrix) for name in expansion.names())
        else:
            yield from ((name, matrix) for name in expansion.canonical(matrix.file.quick))
    own = _own_factors(state)
    for name in (*state.conf.core["env_list"].envs, *(asked or ())):
        if not _resembles_cell(name, matrices):
            continue
        try:
            yield name, matrices.locate(name)[0]
        except BadInput:
            # Left to tox, a mix of known factors would pass having tested nothing. `crosspin run` explains.
            if not own.issuperset(name.split("-")):
                yield name, None


def _own_factors(state: State) -> set[str]:
    names = [*state.conf.core["env_list"].envs]
    names += [name for section in state.conf.sections() for name in getattr(section, "names", [section.name])]
    return {factor for name in names for factor in name.split("-")}


def _resembles_cell(name: str, matrices: Matrices) -> bool:
    files = [matrix.file for matrix in matrices.select()]
    words = {axis.short for file in files for axis in file.axes if axis.package != PYTHON}
    words |= {file.factor for file in files if file.factor}
    if not words:  # Python is the only axis
        words = {axis.short for file in files for axis in file.axes}
    return any(
        factor in words or difflib.get_close_matches(re.sub(r"\d.*", "", factor), words, cutoff=0.7)
        for factor in split_factors(name)
    )


def _python(name: str, matrix: Matrix) -> str:
    if all(axis.package != PYTHON for axis in matrix.file.axes):
        return matrix.file.python
    choice = parse_name(name, matrix).get(PYTHON)
    return str(choice.version) if choice else matrix.file.python


@functools.cache
def _interpreter(python: str) -> str | None:
    """One that starts. Left to find out that there is none, tox would skip the cell or fail it."""
    found = interpreter(python)
    if found != python:
        return found
    on_path = shutil.which(f"python{python}")  # it may be a version manager's shim with nothing behind it
    if on_path and subprocess.run([on_path, "-c", ""], capture_output=True).returncode == 0:
        return on_path
    return None


def _checkout_path(required_from: str | None) -> dict[str, str]:
    """tox provisions crosspin once. Where that was from a checkout, run the checkout as it is now."""
    url = urlsplit(required_from or "")
    source = Path(url2pathname(url.path), "src")
    return {"PYTHONPATH": str(source)} if url.scheme == "file" and (source / "crosspin").is_dir() else {}
