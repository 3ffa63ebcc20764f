"""Finds out whether a project's declared ranges are true, by running its own suite at their ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from crosspin.answers.diagnosis.leads import Diagnoser
from crosspin.answers.diagnosis.suspects import Owners
from crosspin.answers.result_sets import result_sets
from crosspin.errors import Unavailable
from crosspin.locking.index import Index
from crosspin.running.command.planner import Planner
from crosspin.running.command.worker import Command
from crosspin.search.edges import Edge, Search, find_edge, run_searches
from crosspin.search.leads import Candidate
from crosspin.utils.cutoffs import now
from crosspin.utils.platforms import current_platform
from crosspin.utils.progress import Progress
from crosspin.workflows.bounds.environment import install_project
from crosspin.workflows.bounds.of_the_day import Ways
from crosspin.workflows.bounds.report import BoundsReport, report_of, untested_report
from crosspin.workflows.command.copies import open_copies
from crosspin.workflows.command.trials import Trials
from crosspin.workflows.fix.search import FixSearch

# Not `python -m pytest`, which would import the sources in place of the built package.
SUITE = ("pytest", "--exitfirst", "--verbosity=0", "--tb=native", "--color=no")
_RUNS_FOR_A_START = 30


@dataclass(frozen=True, kw_only=True)
class BoundsRequest:
    """The options of `crosspin bounds`."""

    packages: Sequence[str] = ()
    command: Sequence[str] = ()
    python: str | None = None
    timeout: float = 3600


def bounds(root: Path, request: BoundsRequest, progress: Progress) -> BoundsReport:
    command = Command(request.command or SUITE, timeout=request.timeout, is_pytest=not request.command)
    with open_copies(root, progress) as copies:
        environment, declared = install_project(copies, request.python, request.packages)
        wanted = [str(canonicalize_name(each.strip())) for each in request.packages] or list(declared)
        planner = copies.planner(
            environment, constraints=[f"{name}{each.specifier}" for name, each in declared.items()]
        )
        tables = next(result_sets(None, current_platform()))
        diagnoser = Diagnoser(Owners(environment), planner, tables, copies.root, command.words, list(declared))
        with copies.trials(command, environment) as trials:
            # If the newest releases fail, `fix` finds versions within the ranges to start from.
            start = FixSearch(environment, diagnoser, trials, _RUNS_FOR_A_START, None, "the newest releases").run()
            if start.status == "unknown":
                raise Unavailable(start.reason)
            if start.status not in ("passes", "fixed"):
                return untested_report([declared[name] for name in wanted], start)
            held = {name: str(change.after) for fix in start.fixes[:1] for name, change in fix.changes.items()}
            ways = Ways(declared, held, planner, copies.index, environment.interpreter.minor)
            searches = {
                (name, is_older): _search(
                    declared[name], (environment.versions | held)[name], planner, ways, is_older=is_older
                )
                for name in wanted
                for is_older in (True, False)
            }
            edges = run_searches(searches, lambda candidates: _passes(trials, candidates))
    found = [(declared[name], edges[name, True], edges[name, False]) for name in dict.fromkeys(wanted)]
    moved = {name: held[name] for name in held if name not in wanted and name in environment.packages}
    notes = [
        *(
            f"The suite needs {name}, which the project does not declare."
            for name in held
            if name not in environment.packages
        ),
        *(note for each, low, _ in found for note in _without_wheels(each, low, planner, copies.index)),
    ]
    undeclared = [] if held.keys() & declared.keys() else list(moved)  # or they moved along with a declared one
    notes += [f"A new install fails: the project must declare a range for {name}." for name in undeclared]
    return replace(report_of(copies.root, found, moved, trials.runs, notes), undeclared=undeclared)


def _without_wheels(declared: Requirement, low: Edge, planner: Planner, index: Index) -> Iterator[str]:
    """A floor may be older than this Python."""
    installable = planner.releases.of(declared.name)
    known = index.releases(declared.name, now()) if installable and not low.failing else []
    older = [each for each in declared.specifier.filter(known) if Version(each) < Version(installable[0])]
    if older:
        yield f"{declared.name} before {installable[0]} has no wheel for this Python, and was not run."


def _search(declared: Requirement, start: str, planner: Planner, ways: Ways, *, is_older: bool) -> Search:
    package = declared.name
    allowed = [] if package in planner.kept else list(declared.specifier.filter(planner.releases.of(package)))
    if is_older:
        line = [each for each in reversed(allowed) if Version(each) < Version(start)]
        return find_edge([start, *line], lambda version: ways.of_older(package, version))
    line = [each for each in allowed if Version(each) > Version(start)]
    return find_edge([start, *line], lambda version: ways.of_newer(package, version))


def _passes(trials: Trials, candidates: list[Candidate]) -> list[bool]:
    runs = trials.run(candidates)
    for run in (each for each in runs if each.trouble):
        raise Unavailable(f"{run.trouble} The same command goes on from here.")
    return [run.passed for run in runs]
