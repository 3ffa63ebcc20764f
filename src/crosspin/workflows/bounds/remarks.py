"""What else a maintainer should know of a range that holds: that its floor fails today, or that its cap can rise."""

import functools

from packaging.requirements import Requirement
from packaging.version import Version

from crosspin.results.model import CellResult
from crosspin.results.verdict import failure_of, held_to
from crosspin.search.culprits import find_culprits, keeping_the_rest
from crosspin.search.edges import Edge, find_edge
from crosspin.search.protocol import Candidate, Search, Versions, renamed
from crosspin.workflows.bounds.candidates import Candidates
from crosspin.workflows.trials import Trials


def floor_today(
    package: str, low: Edge, start: CellResult, trials: Trials, candidates: Candidates
) -> Search[Candidate, list[str]]:
    """Run the lowest release that passed with today's dependencies. If that fails, find which of them breaks it."""
    today = candidates.as_today(package, low.passing) if low.passed_as else None
    if low.passed_as is None or today is None or today == low.passed_as.changes:
        return []
    (result,) = yield [Candidate({package: low.passing}, today, "as a user gets it today")]
    if not (result.ran and result.is_settled) or held_to(start, result).status == "pass":
        return []
    installed = trials.environment.versions
    then = installed | low.passed_as.changes
    moves = {name: version for name, version in result.versions.items() if then.get(name, version) != version}
    varied = {name: then[name] for name in (*low.passed_as.changes, *moves)}

    def mix(asked: Versions) -> Candidate:
        planned = keeping_the_rest(varied, asked, trials.planner.changes_today)
        changes = planned if isinstance(planned, dict) else varied | asked
        return Candidate({package: low.passing} | asked, changes, "which dependency breaks it today?")

    search = find_culprits(then, moves, trials.planner.releases.of, lambda run: run.works)
    blame = yield from renamed(search, mix)
    bounds = ", ".join(" or ".join(culprit.bound for culprit in cause) for cause in blame.causes)
    needs = f"only with {bounds}" if bounds else "only with older dependencies"
    return [f"{package} {low.passing} works {needs}. Installed today, it fails: {failure_of(result)}"]


def beyond_the_cap(
    declared: Requirement, high: Edge, start: CellResult, trials: Trials, candidates: Candidates
) -> Search[Candidate, list[str]]:
    """Run the releases that the declared range excludes at its upper end."""
    package = declared.name
    later = [release for release in trials.planner.releases.of(package) if Version(release) > Version(high.passing)]
    if high.failing or not later or any(declared.specifier.filter(later)) or package in trials.planner.kept:
        return []
    tries = functools.cache(lambda version: list(candidates.beyond_the_cap(package, version)))
    edge = yield from find_edge([high.passing, *later], start, tries)
    if edge.passing == high.passing:
        return [f"The cap on {package} is needed: {edge.failing} fails."] if edge.failing else []
    rest = f", and {edge.failing} fails" if edge.failing else ""
    return [f"The cap on {package} can be raised: {edge.passing} passes{rest}."]
