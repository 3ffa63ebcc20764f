"""The source hash: it stands for the code that a probe runs, so that a result can be told to be out of date."""

import ast
import functools
import hashlib
from pathlib import Path

from msgspec.structs import replace

from crosspin.cells.model import ProbeSpec
from crosspin.locking.own_wheel import OwnWheel
from crosspin.probes.catalogue import CELL_SIDE
from crosspin.utils.files import digest


@functools.cache
def module_hash(module: str) -> str:
    """Stands for a cell-side module and all of the cell side that it imports, so other probes can change freely."""
    sources: dict[str, str] = {}
    pending = [CELL_SIDE / module]
    while pending:
        path = pending.pop()
        name = path.relative_to(CELL_SIDE).as_posix()
        if name not in sources:
            sources[name] = path.read_text(encoding="utf-8")
            pending += _imported_files(sources[name])
    return digest(sources)


@functools.cache
def cell_side_hash() -> str:
    return digest([path.read_text(encoding="utf-8") for path in sorted(CELL_SIDE.rglob("*.py"))])


def own_hashes(path: Path, root: Path) -> list[str]:
    """A test depends on its file and on each conftest.py above it."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    files += [folder / "conftest.py" for folder in path.parents if folder.is_relative_to(root.resolve())]
    return [_file_hash(file, file.stat().st_mtime_ns) for file in files if file.is_file()]


def with_wheel(spec: ProbeSpec, wheel: OwnWheel | None) -> ProbeSpec:
    return replace(spec, source=digest([spec.source, wheel.source])) if wheel else spec


@functools.cache
def _file_hash(path: Path, _modified: int) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _imported_files(source: str) -> list[Path]:
    modules = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    stems = [CELL_SIDE.joinpath(*name.split(".")[2:]) for name in modules if name.startswith("crosspin.cell.")]
    return [path for stem in stems for path in (stem.with_suffix(".py"), stem / "__init__.py") if path.is_file()]
