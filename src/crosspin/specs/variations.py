"""What the command line can change about a cell. A varied cell is never stored as the matrix's own."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from crosspin.errors import BadInput
from crosspin.locking.early_cutoff import as_of
from crosspin.locking.index import Index
from crosspin.locking.missing_release import refuse_missing_release
from crosspin.matrix.model import PYTHON
from crosspin.probes.literals import CELL_SIDE
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.specs.probes import with_model as probe_with_model
from crosspin.specs.project_files import files_under
from crosspin.utils.cutoffs import parse_cutoff
from crosspin.utils.requirements import package_of, specifier_of

RELEASE_DAY = "release"


def with_cutoff(cell: Cell, text: str, index: Index) -> Cell:
    try:
        cutoff = parse_cutoff(_release_day(cell, index) if text.lower() == RELEASE_DAY else text)
    except ValueError as error:
        raise BadInput(f"--cutoff: {error}, or {RELEASE_DAY}") from None
    return _varied(replace(cell, request=as_of(cell.request, cutoff, cell.toolchain, index)))


def _release_day(cell: Cell, index: Index) -> str:
    refuse_missing_release(cell.name, cell.request, index)
    days = [
        min(
            each.time for each in index.uploads(package) if specifier_of(f"{package}=={version}").contains(each.version)
        )
        for package, version in cell.axes.items()
        if package != PYTHON
    ]
    if not days:
        raise BadInput(f"--cutoff {RELEASE_DAY} needs an exact pin, such as transformers==4.35.2")
    return max(days)[:10]


def with_force(cell: Cell, force: tuple[str, ...]) -> Cell:
    """The cell also asks for the forced versions. Only if that clashes is anything installed against a bound."""
    packages = set(map(package_of, force))

    def others(pins: Sequence[str]) -> tuple[str, ...]:
        return tuple(pin for pin in pins if package_of(pin) not in packages)

    old = cell.request
    request = replace(
        old, pins=(*others(old.pins), *force), toolchain=others(old.toolchain), constraints=others(old.constraints)
    )
    axes = {package: version for package, version in cell.axes.items() if package not in packages}
    return _varied(
        replace(
            cell,
            request=request,
            force=force,
            axes=axes,
            defaults=others(cell.defaults),
            toolchain=others(cell.toolchain),
        )
    )


def with_model(cell: Cell, model: str, inputs: Path | None, root: Path) -> Cell:
    inputs = inputs and root / inputs
    if inputs and not inputs.is_file():
        raise BadInput(f"--inputs: there is no file {inputs}")
    if not any(map(_may_read_model, cell.probes)):
        raise BadInput(
            f"--model: none of {cell.name}'s probes reads `probe.model` or {{model}}, so it would go untested"
        )
    options = {"inputs": str(inputs.resolve())} if inputs else {}
    probes = tuple(replace(probe_with_model(spec, model, root), options=spec.options | options) for spec in cell.probes)
    return _varied(replace(cell, probes=probes))


def _may_read_model(spec: ProbeSpec) -> bool:
    if spec.is_command:
        return any("{model}" in word for word in spec.options["command"])
    test = CELL_SIDE / spec.test.partition("::")[0]  # a project's own is absolute
    files = [test] if spec.builtin else files_under(test.parent)
    return any(re.search(rb"\.model\b", file.read_bytes()) for file in files if file.suffix == ".py")


def _varied(cell: Cell) -> Cell:
    """With no matrix, the cell has no stored lock and no accepted result."""
    return replace(cell, matrix="", as_declared=False)
