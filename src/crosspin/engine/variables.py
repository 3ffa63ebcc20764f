"""The environment variables of a check."""

import os
from fnmatch import fnmatchcase
from pathlib import Path

from crosspin.engine.environments.model import Interpreter
from crosspin.specs.model import ProbeSpec

# Cells run other people's newest code, so they see no variable but these: no token, no password.
_INHERITED = ("LANG", "LC_ALL", "LC_CTYPE", "LD_LIBRARY_PATH", "TERM", "COLUMNS")
_FIXED = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "HF_HUB_OFFLINE": "1",
    "TRANSFORMERS_OFFLINE": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "TOKENIZERS_PARALLELISM": "false",
    # Cells run side by side, one to a core. One thread also keeps sums in one order, and forks safe.
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),
}
_OF_THE_ENVIRONMENT = ("PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "UV_NO_SYNC")
_LEFT_OUT = ("PYTHONHOME", "FORCE_COLOR", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")


def isolated_variables(interpreter: Interpreter, run_folder: Path) -> dict[str, str]:
    """Give a check an empty home, and nothing of the user's shell that could change its outcome."""
    variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED
    folders = [folder for folder in os.get_exec_path() if folder.startswith("/") and not _is_environment(Path(folder))]
    return variables | _activated(interpreter, folders) | {"HOME": f"{run_folder}/home", "TMPDIR": f"{run_folder}/tmp"}


def matrix_variables(spec: ProbeSpec, root: Path | None) -> dict[str, str]:
    """Give the variables that a matrix passes on or sets. None can lead a probe out of its environment."""
    patterns = [pattern.upper() for pattern in spec.pass_env]
    names = (name for name in os.environ if any(fnmatchcase(name.upper(), pattern) for pattern in patterns))
    variables = {name: os.environ[name] for name in names if name not in (*_LEFT_OUT, "HOME", "TMPDIR", "PYTHONPATH")}
    variables |= {name: value.replace("{root}", str(root)) for name, value in spec.set_env.items()}
    return {name: value for name, value in variables.items() if name not in _OF_THE_ENVIRONMENT}


def users_variables(interpreter: Interpreter) -> dict[str, str]:
    """Give a command the user's own variables, and so their logins and their model cache."""
    variables = {name: value for name, value in os.environ.items() if name not in _LEFT_OUT}
    return variables | _activated(interpreter, os.get_exec_path())


def _activated(interpreter: Interpreter, path: list[str]) -> dict[str, str]:
    return {
        "PATH": os.pathsep.join(dict.fromkeys([str(Path(interpreter.executable).parent), interpreter.scripts, *path])),
        "VIRTUAL_ENV": interpreter.prefix,
        "UV_PROJECT_ENVIRONMENT": interpreter.prefix,
        "UV_NO_SYNC": "1",  # or `uv run` would put the project's own versions back
        "PYTHONUNBUFFERED": "1",
    }


def _is_environment(folder: Path) -> bool:
    """Tell whether a folder has a virtual environment's programs, or the shims of pyenv, asdf or mise."""
    return os.path.exists(folder.parent / "pyvenv.cfg") or (folder.name == "shims" and (folder / "python").exists())  # noqa: PTH110
