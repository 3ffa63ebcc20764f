"""The keys of a matrix file."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from crosspin.probes.catalogue import Adjustment

FORMAT = 1
MAX_CELLS = 100_000
PYTHON = "python"  # the one axis that is no package

Positive = Annotated[float, msgspec.Meta(gt=0)]


class _Table(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    pass


class Axis(_Table, frozen=True):
    package: str
    short: str = ""
    range: str | None = None
    versions: tuple[str, ...] = ()
    optional: bool = False
    search: bool = False  # look along this axis for an older release without a cell's error


class Allowance(_Table, frozen=True):
    tensor: str  # a name, in which * and ? are wildcards
    reason: str


class Branch(_Table, frozen=True):
    package: str
    git: str
    branch: str = "main"


class ProbeEntry(_Table, frozen=True):
    id: str
    advisory: bool = False
    cells: tuple[str, ...] = ()  # if given, only these run it
    model: str = ""
    timeout: Positive = 600
    allow: tuple[Allowance, ...] = ()  # findings that are harmless
    # The rest describes a project's own probe.
    test: str = ""
    command: str | tuple[str, ...] = ()
    outputs: str = ""
    cwd: Literal["", "project"] = ""
    isolated: bool = True
    needs: tuple[str, ...] = ()
    workarounds: tuple[str, ...] = ()


class MatrixFile(_Table, frozen=True):
    format: int
    cutoff: str
    axes: Annotated[tuple[Axis, ...], msgspec.Meta(min_length=1)]
    probes: tuple[ProbeEntry, ...] = ()
    exporters: tuple[str, ...] = ()
    architectures: tuple[str, ...] = ()  # loading adds a probe for each of these with each exporter
    quantizers: tuple[str, ...] = ()  # and with each of these that the exporter has
    title: str = ""
    about: str = ""
    python: str = "3.11"
    factor: str = ""
    toolchain: tuple[str, ...] = ()
    adjust: tuple[Adjustment, ...] = ()
    from_source: tuple[str, ...] = ()  # requirements: building runs a release's code, so each must be allowed
    torch_backend: Literal["", "cpu"] = ""
    grid: bool = True
    sweep: Literal["", "boundaries", "ranges"] = ""
    stride: Annotated[int, msgspec.Meta(ge=0)] = 0
    rotate: bool = False
    cells: tuple[str, ...] = ()
    quick: tuple[str, ...] = ()
    project: str = ""
    extras: tuple[str, ...] = ()
    warm: tuple[tuple[str, ...], ...] = ()
    memory_gb: Positive = 8
    set_env: dict[str, str] = {}  # for the project's own probes, like `pass_env`
    pass_env: tuple[str, ...] = ()
    branches: tuple[Branch, ...] = ()


class Matrix(msgspec.Struct, frozen=True):
    path: Path
    file: MatrixFile

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def root(self) -> Path:
        return self.path.parent.parent

    @property
    def title(self) -> str:
        return self.file.title or self.name

    @property
    def is_pair(self) -> bool:
        """Whether it searches for the releases of its second axis that each release of its first works with."""
        return self.file.sweep == "ranges"

    @property
    def grid_axes(self) -> list[Axis]:
        return [axis for axis in self.file.axes if not axis.optional]
