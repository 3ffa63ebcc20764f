"""Finds out whether a project's declared ranges are true, by running its own suite at their ends."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from crosspin.engine.environments.locked import pythons_at_hand
from crosspin.engine.environments.planner import Planner
from crosspin.engine.sandbox import SandboxOptions
from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.results.model import CellResult
from crosspin.search.edges import Edge, find_edge
from crosspin.search.protocol import Candidate, Search, together
from crosspin.utils.cutoffs import now
from crosspin.utils.progress import Progress
from crosspin.workflows.bounds.candidates import Candidates
from crosspin.workflows.bounds.environment import install_project
from crosspin.workflows.bounds.remarks import beyond_the_cap, floor_today
from crosspin.workflows.bounds.report import BoundsReport, joined, report_of, untested_report
from crosspin.workflows.declarations import Declarations, read_copy
from crosspin.workflows.fix.diagnosis.leads import Diagnoser
from crosspin.workflows.fix.search import FixSearch, SearchOptions
from crosspin.workflows.trials import Command, open_workbench

# Not `python -m pytest`, which would import the sources in place of the built package.
SUITE = ("pytest", "--exitfirst", "--verbosity=0", "--tb=native", "--color=no")
_RUNS_FOR_A_START = 40


@dataclass(frozen=True, kw_only=True)
class BoundsRequest:
    """The options of `crosspin bounds`."""

    packages: Sequence[str] = ()
    command: Sequence[str] = ()
    python: str | None = None
    timeout: float = 3600
    sandbox: SandboxOptions = field(default_factory=SandboxOptions)


def bounds(root: Path, request: BoundsRequest, progress: Progress) -> BoundsReport:
    """Check the ranges on the oldest and the newest Python that the project supports, or on the one asked for."""
    with open_workbench(root, request.python, request.sandbox, progress) as bench:
        found = read_copy(bench.root, bench.work, bench.index.uv)
        pythons = [] if request.python else pythons_at_hand(found.pythons, bench.index.uv)
    ends = dict.fromkeys([*pythons[:1], *pythons[-1:]]) or {"": None}
    return joined(root, {python: _on_python(root, found, python, request, progress) for python in ends})


def _on_python(
    root: Path, project: Declarations, python: str, request: BoundsRequest, progress: Progress
) -> BoundsReport:
    command = Command(request.command or SUITE, timeout=request.timeout)
    with open_workbench(root, request.python, request.sandbox, progress) as bench:
        environment, declared = install_project(bench, project, python, request.packages)
        wanted = list(dict.fromkeys(str(canonicalize_name(name.strip())) for name in request.packages or declared))
        trials = bench.trials(
            environment, constraints=[f"{name}{needed.specifier}" for name, needed in declared.items()]
        )
        planner, task_of = trials.planner, functools.partial(trials.task, command)
        diagnoser = Diagnoser(
            environment=environment, planner=planner, root=bench.root, command=command.words, uses=list(declared)
        )
        with trials.driver(command, _RUNS_FOR_A_START) as driver:
            # If the newest releases fail, `fix` finds versions within the ranges to start from.
            repair = FixSearch(trials, diagnoser, driver, SearchOptions(start="the newest releases"))
            start = driver.drive(repair.search(), task_of)
            if start.status == "unknown":
                raise Unavailable(start.reason)
            if start.status not in ("passes", "fixed"):
                return untested_report([declared[name] for name in wanted], start, driver.runs)
            held = start.fixes[0].changes if start.fixes else {}
            candidates = Candidates(declared, held, planner, bench.index, environment.interpreter.minor)
            passed, driver.max_runs = repair.findings.result_of(Candidate(held, held)), float("inf")
            searches = (_both_ends(declared[name], passed, planner, candidates) for name in wanted)
            edges = driver.drive(together(searches), task_of)
            ends = dict(zip(wanted, edges, strict=True))
            floors = (floor_today(name, low, passed, trials, candidates) for name, (low, _) in ends.items())
            caps = (
                beyond_the_cap(declared[name], high, passed, trials, candidates) for name, (_, high) in ends.items()
            )
            remarks = driver.drive(together([*floors, *caps]), task_of)
    found = [(declared[name], low, high) for name, (low, high) in zip(wanted, edges, strict=True)]
    moved = {name: held[name] for name in held if name not in wanted and name in environment.packages}
    notes = [
        *(
            f"The suite needs {name}, which the project does not declare."
            for name in held
            if name not in environment.packages
        ),
        *(note for notes in remarks for note in notes),
        *(note for each, low, _ in found for note in _without_wheels(each, low, planner, bench.index)),
    ]
    undeclared = [] if held.keys() & declared.keys() else list(moved)  # or they moved along with a declared one
    notes += [f"A new install fails: the project must declare a range for {name}." for name in undeclared]
    return replace(report_of(bench.root, found, moved, driver.runs, notes), undeclared=undeclared)


def _without_wheels(declared: Requirement, low: Edge, planner: Planner, index: Index) -> Iterator[str]:
    """Say so if the floor is older than this Python."""
    installable = planner.releases.of(declared.name)
    known = index.releases(declared.name, now()) if installable and not low.failing else []
    older = [each for each in declared.specifier.filter(known) if Version(each) < Version(installable[0])]
    if older:
        yield f"{declared.name} before {installable[0]} has no wheel for this Python, and was not run."


def _both_ends(
    declared: Requirement, start: CellResult, planner: Planner, candidates: Candidates
) -> Search[Candidate, list[Edge]]:
    """Search for the lowest and the highest release that passes."""
    package, version = declared.name, start.versions[declared.name]
    allowed = [] if package in planner.kept else list(declared.specifier.filter(planner.releases.of(package)))
    older = [release for release in reversed(allowed) if Version(release) < Version(version)]
    newer = [release for release in allowed if Version(release) > Version(version)]
    return together(
        [
            find_edge([version, *older], start, functools.partial(candidates.of_older, package)),
            find_edge([version, *newer], start, functools.partial(candidates.of_newer, package)),
        ]
    )
