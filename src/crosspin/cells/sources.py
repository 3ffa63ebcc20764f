"""The source hash. It stands for all that can change a probe's outcome besides the lock.

Before a run, `ProbeSpec.source` covers what is known in advance. The run shows which of the project's files and which
of the scanner's readers were used, and `source_hash` adds those.
"""

import ast
import functools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from crosspin.probes.literals import CELL_SIDE
from crosspin.utils.files import digest
from crosspin.utils.hashing import file_hash

_PACKAGE = CELL_SIDE.parent
# The harness imports these, but they do nothing for a built-in probe.
_OWN_PROBES_ONLY = ("cell/own.py", "cell/reads.py")


def source_hash(base: str, inputs: Iterable[str], readers: Iterable[str], root: Path | None) -> str:
    """`inputs` are paths from `root`, and `readers` are formats of model files."""
    files = {name: file_hash(root / name) for name in inputs} if root else {}
    return digest([base, files, {name: _reader_hash(name) for name in readers}])


@functools.cache
def module_hash(*modules: str) -> str:
    """Stands for these files of the cell side or the scanner and all that they import there, and for no others."""
    sources: dict[str, str] = {}
    pending = [_PACKAGE / module for module in modules]
    while pending:
        path = pending.pop()
        name = path.relative_to(_PACKAGE).as_posix()
        if name not in sources and (name in modules or name not in _OWN_PROBES_ONLY):
            sources[name] = path.read_text(encoding="utf-8")
            pending += _imported_files(path)
    return digest(sources)


def harness_hash(*, own: bool) -> str:
    return module_hash("cell/plugin.py", "cell/startup/sitecustomize.py", *(_OWN_PROBES_ONLY if own else ()))


@functools.cache
def measuring_code_hash() -> str:
    """All of the cell side and the scanner. Two machines must agree on it to share a run."""
    paths = [*sorted(CELL_SIDE.rglob("*.py")), *sorted((_PACKAGE / "scan").rglob("*.py"))]
    return digest([path.read_text(encoding="utf-8") for path in paths])


def test_hashes(path: Path, root: Path) -> dict[str, str]:
    """A test's own file, or the Python files of its folder, and each conftest.py above."""
    files = [each for each in files_under(path) if each == path or each.suffix == ".py"]
    files += [folder / "conftest.py" for folder in path.parents if folder.is_relative_to(root)]
    return {os.path.relpath(file, root): file_hash(file) for file in files if file.is_file()}


def content_hashes(path: Path) -> dict[str, str]:
    return {file.relative_to(path).as_posix(): file_hash(file) for file in files_under(path)}


def files_under(path: Path) -> Iterator[Path]:
    """Links are followed. Hidden files, bytecode and virtual environments are left out."""
    if not path.is_dir():
        yield path
    seen = set()
    for folder, folders, names in os.walk(path, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or "pyvenv.cfg" in names:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        yield from (Path(folder, name) for name in names if name[0] != ".")


@functools.cache
def _reader_hash(format: str) -> str:
    reader = _module_file(f"crosspin.scan.formats.{format}") or _PACKAGE / "scan" / "__init__.py"
    return module_hash("scan/examine.py", reader.relative_to(_PACKAGE).as_posix())


@functools.cache
def _imported_files(path: Path) -> list[Path]:
    found = []
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            found += [_module_file(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = str(node.module)
            found += [_module_file(f"{module}.{alias.name}") or _module_file(module) for alias in node.names]
    return [file for file in found if file]


def _module_file(module: str) -> Path | None:
    if not f"{module}.".startswith(("crosspin.cell.", "crosspin.scan.")):
        return None
    stem = _PACKAGE.joinpath(*module.split(".")[1:])
    # By its listed name: on a Mac, `Tally.py` would be found where only `tally.py` is.
    names = {each.name for each in stem.parent.iterdir()} if stem.parent.is_dir() else set()
    if f"{stem.name}.py" in names:
        return stem.with_name(f"{stem.name}.py")
    return stem / "__init__.py" if stem.name in names and (stem / "__init__.py").is_file() else None
