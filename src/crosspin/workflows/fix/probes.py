"""For `fix --probe`: a cell that has the user's versions of the packages that matter to the probes."""

from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from crosspin.answers.pins import needs_of_all
from crosspin.engine.pool import Task
from crosspin.locking.resolver import OWN_DEPENDENCIES, OWN_PACKAGES
from crosspin.matrix.model import PYTHON
from crosspin.probes.libraries import libraries
from crosspin.search.protocol import Candidate
from crosspin.utils.cutoffs import now
from crosspin.utils.requirements import package_of
from crosspin.workflows.trials import Trials, describe_candidate
from crosspin.workflows.workspace import cell_from_pins


class ProbeTasks:
    def __init__(self, trials: Trials, probes: Sequence[str]) -> None:
        self._bench, self._environment, self._probes, self._cutoff = trials.bench, trials.environment, probes, now()
        self.uses = [name for name in needs_of_all(probes) if name in self._environment.packages]

    def task(self, candidate: Candidate) -> Task:
        """Make a candidate's task. All of the user's packages that the cell turns out to need keep their versions."""
        root, packages = self._bench.root, self._environment.packages
        # The index's release stands in for one from conda or a file. The project itself is built anew.
        usable = {name: package.version for name, package in packages.items() if package.location != root}
        versions = {name: Version(version).public for name, version in (usable | candidate.changes).items()}
        named = dict.fromkeys([*self.uses, *libraries().companions, *candidate.changes])
        pins = [f"{name}=={versions[name]}" for name in named if name in versions]
        ids = ["+".join([id, *candidate.workarounds]) for id in self._probes]
        cell = cell_from_pins(root, [*pins, f"{PYTHON}=={self._environment.interpreter.minor}"], ids, self._bench.index)
        ours = {*OWN_PACKAGES, *OWN_DEPENDENCIES}
        held = [pin for pin in cell.request.constraints if package_of(pin) not in versions]
        constraints = (*held, *(f"{name}=={version}" for name, version in versions.items() if name not in ours))
        request = replace(cell.request, constraints=constraints, cutoff=self._cutoff)
        cell = replace(cell, name=describe_candidate(candidate), request=request)
        return Task(cell, afresh=candidate.afresh, why=candidate.why, attempt=candidate.attempt)
