"""The options of `crosspin fix`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from crosspin.engine.sandbox import SandboxOptions

MAX_RUNS = 60


@dataclass(frozen=True, kw_only=True)
class FixRequest:
    command: Sequence[str]
    probes: Sequence[str] = ()  # in place of a command
    python: str | None = None  # a path or a version
    freeze: str | None = None  # the text of `pip freeze`, or the like
    keep: Sequence[str] = ()
    outputs: str = ""
    url: str = ""
    write: bool = False
    wants_all: bool = False
    max_runs: int = MAX_RUNS
    timeout: float = 3600
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)
