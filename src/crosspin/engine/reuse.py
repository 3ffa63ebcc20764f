"""The results of a worker's latest probes. One holds for any other cell that agrees on all that the probe used."""

from collections import defaultdict, deque
from dataclasses import dataclass

from msgspec.structs import replace

from crosspin.engine.footprint import Footprint, Packages
from crosspin.engine.judge.events import Event
from crosspin.engine.judge.trouble import may_be_a_collision
from crosspin.results.model import ProbeResult
from crosspin.specs.model import Cell, ProbeSpec
from crosspin.specs.sources import Sources

_KEPT = 16  # of each probe. Similar cells run one after another.


@dataclass(frozen=True)
class Measured:
    result: ProbeResult
    events: list[Event]
    log: str


@dataclass(frozen=True)
class _Entry:
    cell: Cell
    spec: ProbeSpec
    footprint: Footprint
    state: str
    measured: Measured


def may_be_reused(spec: ProbeSpec) -> bool:
    """Leave out a command, which may depend on anything.

    A project's own workaround is judged against the run without it, which must then be of the same cell.
    """
    return not spec.is_command and not (spec.is_own and spec.id.workaround)


def is_in_doubt(result: ProbeResult) -> bool:
    """Tell whether the machine may have caused it, so that another run could end otherwise."""
    return result.status in ("unknown", "timeout", "crash") or may_be_a_collision(result)


class ReusableResults:
    def __init__(self) -> None:
        self._entries: defaultdict[str, deque[_Entry]] = defaultdict(lambda: deque(maxlen=_KEPT))

    def add(self, cell: Cell, spec: ProbeSpec, packages: Packages, footprint: Footprint, measured: Measured) -> None:
        if may_be_reused(spec) and not is_in_doubt(measured.result):
            state = packages.state_of(footprint, with_dependencies=True)
            self._entries[str(spec.id)].appendleft(_Entry(cell, spec, footprint, state, measured))

    def find(self, cell: Cell, spec: ProbeSpec, packages: Packages) -> Measured | None:
        """Find another cell's result that holds for this one. A cell that runs again means to measure again."""
        for entry in self._entries.get(str(spec.id), ()):
            if entry.cell.name == cell.name or entry.spec != spec or _setting(entry.cell) != _setting(cell):
                continue
            result, state = entry.measured.result, packages.state_of(entry.footprint, with_dependencies=True)
            if entry.state == state and _has_the_same_inputs(cell, spec, result):
                result = replace(result, reused_from=entry.cell.name, reused_whole=True, duration=0)
                return Measured(result, entry.measured.events, entry.measured.log)
        return None

    def clear(self) -> None:
        self._entries.clear()


def _setting(cell: Cell) -> object:
    return cell.request.python, cell.root, cell.warm, cell.memory_gb


def _has_the_same_inputs(cell: Cell, spec: ProbeSpec, result: ProbeResult) -> bool:
    return result.source == Sources(cell.root).hash(spec.source, result.inputs, result.readers)
