"""A command's runs as cells' results, for the searches that also take probes."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from crosspin.answers.diagnosis.failure import Failure, read_failure
from crosspin.errors import BadInput
from crosspin.locking.model import Unresolved
from crosspin.results.model import CellResult, ProbeResult, Status
from crosspin.results.verdict import judge
from crosspin.running.command.environment import UserEnvironment
from crosspin.running.command.planner import Planner
from crosspin.running.command.worker import CommandRun
from crosspin.running.skipped_tests import ALL_SKIPPED
from crosspin.search.leads import Candidate, Versions
from crosspin.utils.cutoffs import now
from crosspin.utils.platforms import current_platform
from crosspin.workflows.command.trials import Trials

PROBE = "command"
_TAIL_LINES = 30


class CommandCells:
    """A cell is the user's environment with some versions changed. Cells are given as versions by name."""

    def __init__(self, environment: UserEnvironment, planner: Planner, trials: Trials, pins: Sequence[str]) -> None:
        self._environment, self._planner, self._trials, self._pins = environment, planner, trials, pins
        self._plans: dict[str, Versions | Unresolved] = {}

    def unresolved(self, cells: Mapping[str, Versions]) -> list[str]:
        new = [name for name in cells if name not in self._plans]
        with ThreadPoolExecutor() as executor:
            plans = executor.map(lambda name: self._planner.changes_today(cells[name], self._pins), new)
            self._plans.update(zip(new, plans, strict=True))
        return [name for name in cells if isinstance(self._plans[name], Unresolved)]

    def run(self, cells: Mapping[str, Versions]) -> list[CellResult]:
        self.unresolved(cells)
        planned = {name: plan for name in cells if isinstance(plan := self._plans[name], dict)}
        runs = self._trials.run([Candidate(cells[name], plan, "") for name, plan in planned.items()])
        by_name = dict(zip(planned, runs, strict=True))
        return [self._result(name, axes, by_name.get(name)) for name, axes in cells.items()]

    def _result(self, name: str, axes: Versions, run: CommandRun | None) -> CellResult:
        plan, python = self._plans[name], self._environment.interpreter.minor
        cell = CellResult(
            name=name,
            status="unknown",
            reason="",
            axes=axes,
            platform=current_platform(),
            python=python,
            cutoff=now(),
            date=now(),
        )
        if isinstance(plan, Unresolved):
            return replace(
                cell,
                status=plan.status,
                stage="resolve",
                reason=plan.reason,
                chain=plan.chain,
                clash=plan.clash,
                versions=axes,
            )
        assert run
        results = (_probe_result(run),)
        verdict, versions = judge(results), self._environment.versions | plan
        return replace(
            cell, status=verdict.status, stage=verdict.stage, reason=verdict.reason, versions=versions, results=results
        )


def refuse_fixed(packages: Iterable[str], environment: UserEnvironment) -> None:
    for package in filter(None, map(environment.packages.get, packages)):
        if package.fixed_because:
            raise BadInput(f"{package.name} cannot be varied in this environment, since {package.fixed_because}")


def _probe_result(run: CommandRun) -> ProbeResult:
    if run.passed:
        return ProbeResult(probe=PROBE, status="pass", stage="run")
    failure = read_failure(run)
    return ProbeResult(
        probe=PROBE,
        status=_status(run),
        stage="import" if _is_at_import(failure) else "run",
        error=run.trouble or str(failure),
        origin=(failure.frames[-1].installed_file or failure.frames[-1].file) if failure.frames else "",
        findings=run.findings,
        output="\n".join(run.output.splitlines()[-_TAIL_LINES:]),
    )


def _status(run: CommandRun) -> Status:
    if run.trouble:
        return "unknown"
    if run.timed_out:
        return "timeout"
    if run.fault == ALL_SKIPPED:
        return "untestable"
    if run.findings:
        return "non-finite"
    return "crash" if run.returncode < 0 else "error"


def _is_at_import(failure: Failure) -> bool:
    return failure.in_import or failure.kind in ("ImportError", "ModuleNotFoundError")
