"""A cell: one value from each axis, the request that locks it, and its probes."""

from pathlib import Path
from typing import Any

import msgspec

from crosspin.locking.model import Request
from crosspin.locking.own_wheel import OwnWheel
from crosspin.matrix.model import Allowance
from crosspin.probes.catalogue import Adjustment
from crosspin.probes.ids import ProbeId
from crosspin.results.model import CellResult
from crosspin.specs.pytest_config import PytestConfig
from crosspin.utils.files import digest


class Watch(msgspec.Struct, frozen=True, kw_only=True):
    """How a search follows one run of a user's command."""

    url: str = ""  # where it must answer, as a server
    patience: float = 0  # if set, it is stopped after so many seconds with no output
    goal: tuple[str, int] | None = None  # a file and a line that a pass must get to
    calls: bool = False  # find out which packages it calls, which slows it down


class ProbeSpec(msgspec.Struct, frozen=True, kw_only=True):
    id: ProbeId
    test: str  # a built-in's is relative to the cell side, a project's own is absolute
    source: str  # stands for all that is known, before a run, to bear on its outcome
    builtin: bool = True
    needs: tuple[str, ...] = ()
    toolchain: tuple[str, ...] = ()
    adjust: tuple[Adjustment, ...] = ()
    advisory: bool = False
    decides: bool = True
    on_demand: bool = False  # a general workaround, which runs only after a failure that it might mend
    timeout: float = 600
    allow: tuple[Allowance, ...] = ()
    model: str = ""
    options: dict[str, Any] = {}
    pytest_config: PytestConfig | None = None
    watch: Watch | None = None
    isolated: bool = True  # it has an empty home, no network, and none of the user's variables
    set_env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()  # patterns for names

    @property
    def is_command(self) -> bool:
        return "command" in self.options

    @property
    def is_own(self) -> bool:
        """Whether it runs the project's code: its tests, or a command."""
        return not self.builtin

    def depending_on(self, more: object) -> "ProbeSpec":
        return msgspec.structs.replace(self, source=digest([self.source, more]))


class Cell(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    request: Request
    probes: tuple[ProbeSpec, ...]
    axes: dict[str, str]  # the exact version of each package that names the cell
    matrix: str = ""
    root: Path | None = None
    own_wheel: OwnWheel | None = None
    branch_wheel: OwnWheel | None = None  # built from git, in place of that package's release
    toolchain: tuple[str, ...] = ()  # the part of the request that an early cutoff must not break
    defaults: tuple[str, ...] = ()  # versions that crosspin chose because the user did not
    force: tuple[str, ...] = ()
    listed: bool = False  # its matrix names it; any other was asked for by name, or by a search
    as_declared: bool = False  # nothing differs from the matrix, so the result can be stored and accepted
    warm: tuple[tuple[str, ...], ...] = ()
    memory_gb: float = 8
    earlier: CellResult | None = None  # its probes need not run again on the same lock


def at_cutoff(cell: Cell, cutoff: str) -> Cell:
    return msgspec.structs.replace(cell, request=msgspec.structs.replace(cell.request, cutoff=cutoff))
