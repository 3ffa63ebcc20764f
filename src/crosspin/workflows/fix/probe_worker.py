"""Runs probes in place of a command, in a cell that has the user's versions of the packages that matter to them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.version import Version

from crosspin.answers.pins import needs_of_all
from crosspin.locking.index import Index
from crosspin.locking.resolver import OWN_DEPENDENCIES, OWN_PACKAGES
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.results.verdict import deciding_result
from crosspin.running.command.environment import UserEnvironment
from crosspin.running.command.worker import CommandRun
from crosspin.running.invocation import SessionOptions
from crosspin.running.runner import RunOptions, open_runner
from crosspin.utils.requirements import package_of
from crosspin.workflows.workspace import cell_from_pins


class ProbeWorker:
    def __init__(self, probes: Sequence[str], environment: UserEnvironment, root: Path, index: Index) -> None:
        self._probes, self._environment, self._root, self._index = probes, environment, root, index
        self.uses = [name for name in needs_of_all(probes) if name in environment.packages]

    def run(self, changes: Mapping[str, str], workarounds: Sequence[str] = (), *, fresh: bool = False) -> CommandRun:
        """All of the user's packages that the cell turns out to need keep their versions."""
        # The index's release stands in for one from conda or a file. The project itself is built anew.
        usable = {
            name: each.version for name, each in self._environment.packages.items() if each.location != self._root
        }
        versions = {name: Version(version).public for name, version in (usable | dict(changes)).items()}
        named = [name for name in dict.fromkeys([*self.uses, *libraries().companions, *changes]) if name in versions]
        pins = [*(f"{name}=={versions[name]}" for name in named), f"{PYTHON}=={self._environment.interpreter.minor}"]
        cell = cell_from_pins(self._root, pins, ["+".join([id, *workarounds]) for id in self._probes], self._index)
        ours = {*OWN_PACKAGES, *OWN_DEPENDENCIES}
        held = [each for each in cell.request.constraints if package_of(each) not in versions]
        constraints = (*held, *(f"{name}=={each}" for name, each in versions.items() if name not in ours))
        with open_runner(RunOptions(SessionOptions(reuse=not fresh)), self._index) as runner:
            result = runner.run(replace(cell, request=replace(cell.request, constraints=constraints)))
        if result.status == "pass":
            return CommandRun(returncode=0, output="")
        if result.status in ("unknown", "untestable"):
            return CommandRun(returncode=1, output="", trouble=result.reason)
        culprit = deciding_result(result.results)
        error = culprit.error if culprit and culprit.error else result.reason
        return CommandRun(returncode=1, output=error, fault=error)

    def kill(self) -> None:
        """Its processes descend from this one, and `Trials` kills those."""
