"""All that is known of one failed run."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.engine.judge.command import HANDLED
from crosspin.results.failure import Failure
from crosspin.results.model import ProbeResult
from crosspin.workflows.fix.diagnosis.owners import Owners
from crosspin.workflows.fix.diagnosis.timeline import Timeline
from crosspin.workflows.fix.imports import code_of, entry_files

_MESSAGE_CHARACTERS = 1500


@dataclass(frozen=True)
class Case:
    failure: Failure
    probe: ProbeResult | None
    owners: Owners
    timeline: Timeline
    root: Path
    command: Sequence[str]

    @property
    def facts(self) -> Mapping[str, str | bool | float]:
        return self.probe.facts if self.probe else {}

    @property
    def output(self) -> str:
        return self.probe.output if self.probe else ""

    @functools.cached_property
    def message(self) -> str:
        """The error's whole text, whose later lines often say what to install."""
        start = self.output.rfind(self.failure.text.partition("\n")[0]) if self.failure.kind else -1
        return self.failure.message if start < 0 else self.output[start:][:_MESSAGE_CHARACTERS]

    @functools.cached_property
    def handled(self) -> Failure | None:
        """The exception whose handler failed. A fallback that nobody tests often hides the true cause."""
        return Failure.from_error(str(self.facts[HANDLED]), self.failure.frames) if HANDLED in self.facts else None

    @functools.cached_property
    def inputs(self) -> list[Path]:
        """The files of the user's that the run read."""
        return [self.root / name for name in self.probe.inputs] if self.probe else []

    @functools.cached_property
    def own_files(self) -> list[Path]:
        """The user's code: that of the traceback first, then the command's, then all else that the run imported."""
        in_frames = (self.root / frame.file for frame in reversed(self.failure.frames) if frame.is_users)
        files = (*in_frames, *entry_files(self.root, self.command), *self.inputs)
        return [file for file in dict.fromkeys(files) if file.suffix in (".py", ".ipynb") and file.is_file()]

    @functools.cached_property
    def own_source(self) -> str:
        return "\n".join([*self.command, *(code for file in self.own_files for code in code_of(file))])

    def modules(self, fact: str) -> list[str]:
        return str(self.facts.get(fact, "")).split()

    def packages(self, fact: str) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.owners.of_module, self.modules(fact)))))
