"""The covering set: a few cells that, between them, show each distinct outcome of each part that has a revision."""

from collections.abc import Hashable, Iterator, Sequence

from msgspec.structs import replace

from crosspin.engine.pool import Task
from crosspin.locking.model import lock_hash
from crosspin.results.model import CellResult, ProbeResult
from crosspin.specs.model import Cell
from crosspin.workflows.workspace import Workspace

_SECONDS_PER_CELL = 10  # to install and to import, beside its probes' own time
_SECONDS_PER_TOOLCHAIN = 60  # to download a torch or a TensorFlow that no cell chosen so far has
_HEAVY = ("torch", "tensorflow-cpu")


def covering_set(workspace: Workspace, matrices: Sequence[str], most: int | None) -> list[tuple[Task, CellResult]]:
    """Choose the cells, those that show the most for their time first. Each runs only the probes that it is for."""
    accepted = (workspace.store.accepted(matrix.name).values() for matrix in workspace.matrices.select(matrices))
    marked = workspace.staleness.mark(result for results in accepted for result in results)
    shown = {
        result.name: (result, {outcome: probe for probe in result.results for outcome in _outcomes(probe, result)})
        for result in marked
        if result.ran and result.is_settled and not result.stale
    }
    left = {outcome for _, outcomes in shown.values() for outcome in outcomes}
    chosen: list[tuple[Task, CellResult]] = []
    toolchains: set[tuple[str | None, ...]] = {(None,) * len(_HEAVY)}

    def worth(name: str) -> float:
        result, outcomes = shown[name]
        new = left.intersection(outcomes)
        seconds = _SECONDS_PER_CELL + sum(
            {outcomes[outcome].probe: outcomes[outcome].duration for outcome in new}.values()
        )
        return len(new) / (seconds + _SECONDS_PER_TOOLCHAIN * (_toolchain(result) not in toolchains))

    while left and len(chosen) != most:
        result, outcomes = shown[max(shown, key=worth)]
        bases = {outcomes[outcome].id.base for outcome in left.intersection(outcomes)}
        chosen.append((_task(workspace, result, bases), result))
        left -= {outcome for probe in result.results if probe.id.base in bases for outcome in _outcomes(probe, result)}
        toolchains.add(_toolchain(result))
        shown = {name: pair for name, pair in shown.items() if not left.isdisjoint(pair[1])}
    return chosen


def _outcomes(probe: ProbeResult, cell: CellResult) -> Iterator[Hashable]:
    """Name what a result shows of crosspin's own code. Which error a library raises is no part of that."""
    export = probe.id.export
    part = export.route if export else (probe.id.base, cell.matrix if probe.inputs else "")
    yield part, probe.id.workaround, probe.status, "" if probe.status == "pass" else probe.stage
    yield from ((part, check.name, check.status) for check in probe.checks)
    yield from (("reader", reader, bool(probe.findings)) for reader in probe.readers)


def _toolchain(result: CellResult) -> tuple[str | None, ...]:
    return tuple(map(result.versions.get, _HEAVY))


def _task(workspace: Workspace, result: CellResult, bases: set[str]) -> Task:
    """Make the task that repeats a result: on its own lock, which its own cutoff gives again."""
    cell: Cell = workspace.matrices.cell_of(result)
    probes = tuple(spec for spec in cell.probes if spec.id.base in bases)
    stored = workspace.matrices.stored_lock(cell)
    lock = stored if stored and lock_hash(cell.request, stored) == result.lock else None
    request = replace(cell.request, cutoff=result.cutoff)
    return Task(replace(cell, request=request, probes=probes, as_declared=probes == cell.probes), lock)
