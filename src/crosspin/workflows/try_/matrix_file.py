"""The matrix that the options of `try` stand for, and the file that `--save` makes of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.version import Version

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.errors import BadInput
from crosspin.matrix import names
from crosspin.matrix.model import FORMAT, PYTHON, Axis, Matrix, MatrixFile, ProbeEntry
from crosspin.probes.catalogue import builtin_probe, is_builtin
from crosspin.probes.ids import parse_probe_id
from crosspin.project import Project
from crosspin.results.model import CellResult
from crosspin.utils.cutoffs import now
from crosspin.utils.files import write_atomically
from crosspin.utils.requirements import by_package, exact_versions, package_of, specifier_of
from crosspin.workflows.trials import Command

NAME = "try"
_INSTALLERS = ("pip", "setuptools", "wheel", "uv")


def matrix_of(root: Path, axes: Sequence[str], pins: Sequence[str], *, sweep: bool, to_save: bool) -> Matrix:
    """Make the matrix of the axes. It has no probes yet."""
    path, packages = root / "matrix" / f"{NAME}.toml", [package_of(each) for each in axes]
    if to_save and path.exists():
        raise BadInput(f"--save: there is a matrix/{path.name} already; rename or remove it")
    for axis in (each for each in axes if Requirement(each).extras or Requirement(each).marker):
        raise BadInput(f"--axis {axis}: give a package and its range alone; what an extra needs can have a --pin")
    shorts = names.distinct_shorts(packages)
    file = MatrixFile(
        format=FORMAT,
        cutoff=now(),
        axes=tuple(
            Axis(name, shorts[name], str(specifier_of(each))) for name, each in zip(packages, axes, strict=True)
        ),
        probes=(),
        factor=NAME if to_save and Project(root).matrix_files else "",  # or two matrices might share a cell's name
        toolchain=tuple(pins),
        sweep="boundaries" if sweep else "",
    )
    return Matrix(path, file)


def with_probes(matrix: Matrix, probes: Sequence[str]) -> Matrix:
    ids = [parse_probe_id(each) for each in probes]
    if any(id.workaround or not is_builtin(id.base) for id in ids):
        raise BadInput("--save takes built-in probes without a workaround; a matrix tries their workarounds anyway")
    pins = by_package(matrix.file.toolchain)
    python = exact_versions(pins.values()).get(PYTHON, matrix.file.python)
    defaults = by_package(pin for id in reversed(ids) for pin in builtin_probe(id.base).toolchain)
    varied = {PYTHON, *(axis.package for axis in matrix.file.axes)}
    toolchain = tuple(pin for package, pin in (defaults | pins).items() if package not in varied)
    entries = tuple(ProbeEntry(id.base) for id in dict.fromkeys(ids))
    return replace(matrix, file=replace(matrix.file, probes=entries, toolchain=toolchain, python=python))


def with_command(
    matrix: Matrix, command: Command, environment: UserEnvironment, results: Sequence[CellResult]
) -> Matrix:
    """Give the matrix the command as its probe. The toolchain stands in for the user's environment."""
    program, *words = command.words
    if program == environment.interpreter.executable or (matrix.root / program).parent == Path(
        environment.interpreter.scripts
    ):
        program = Path(program).name
    entry = replace(command.entry, command=(program, *words))
    varied = {axis.package for axis in matrix.file.axes}
    toolchain = by_package(_installed(environment, results)) | by_package(matrix.file.toolchain)
    file = replace(
        matrix.file,
        python=environment.interpreter.minor,
        probes=(entry,),
        toolchain=tuple(pin for package, pin in toolchain.items() if package not in varied),
        project="." if any(each.location == matrix.root for each in environment.packages.values()) else "",
    )
    return replace(matrix, file=file)


def _installed(environment: UserEnvironment, results: Sequence[CellResult]) -> Iterator[str]:
    """List the requirements for the environment. A package that no cell had to move keeps its version."""
    needed = {each.name for package in environment.packages.values() for each in package.requires}
    for name, package in environment.packages.items():
        if package.fixed_because or name in _INSTALLERS:
            continue
        if all(result.versions[name] == package.version for result in results if result.results):
            yield f"{name}=={Version(package.version).public}"
        elif name not in needed:
            yield name


def save(matrix: Matrix) -> str:
    write_atomically(matrix.path, tomlkit.dumps(_without_defaults(matrix.file)).encode())
    return matrix.path.relative_to(matrix.root).as_posix()


def _without_defaults(value: object) -> Any:
    if isinstance(value, tuple):
        return [_without_defaults(each) for each in value]
    if not isinstance(value, msgspec.Struct):
        return value
    given = (field for field in msgspec.structs.fields(value) if getattr(value, field.name) != field.default)
    return {field.encode_name: _without_defaults(getattr(value, field.name)) for field in given}
