"""What each of a night's results is compared with, and which of them are regressions."""

from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from crosspin.engine.pool import of_two_runs
from crosspin.locking.model import Releases
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.results.compare import Change, compare
from crosspin.results.model import CellResult
from crosspin.results.verdict import outcome_key
from crosspin.search.driver import Driver
from crosspin.workflows.matrix_driver import tasks_of
from crosspin.workflows.nightly.neighbours import Neighbours
from crosspin.workflows.workspace import Workspace


def earlier_results(workspace: Workspace, results: Sequence[CellResult]) -> dict[str, CellResult]:
    """Give each cell's accepted result or, for a new release that does worse, the result of the release before it."""
    earlier = {result.name: accepted for result in results if (accepted := workspace.baseline(result))}
    measured = {name for name, accepted in earlier.items() if accepted.ran}
    new = [result for result in results if result.name not in measured and result.ran and result.is_settled]
    for name in {result.matrix for result in new}:
        own = [result for result in new if result.matrix == name]
        earlier |= _releases_before(workspace, workspace.matrices.by_name[name], own)
    return earlier


def confirm_new_breaks(workspace: Workspace, driver: Driver) -> None:
    """Run each new cell that broke tonight again. Other cells had an accepted result to tell them that they must."""
    firsts = dict(driver.results)
    earlier = earlier_results(workspace, list(firsts.values()))
    names = [name for name in driver.ran if name in earlier and earlier[name].name != name]
    tasks = [tasks_of(workspace)(workspace.matrices.cell(name))._replace(afresh=True) for name in names]
    driver.recall = lambda cell: None
    for second in driver.run(tasks):
        first = firsts[second.name]
        driver.results[second.name] = first if second.has_unknown else of_two_runs(first, second)
        workspace.store.save(driver.results[second.name])


def change_of(before: CellResult | None, result: CellResult) -> Change | None:
    change = compare(before, result)
    if change is None or before is None or change.kind == "unknown":
        return change
    if not result.ran and result.axes != before.axes:  # a bound excludes the new release, or it has no wheel yet
        return replace(change, kind="changed")
    return change


def _minor_since(releases: Releases, version: str) -> str:
    """Say when a version's minor first came out. A later patch makes no cell new."""
    minor = Version(version).release[:2]
    return min((time for release, time in releases.items() if Version(release).release[:2] == minor), default="")


def _releases_before(workspace: Workspace, matrix: Matrix, new: Sequence[CellResult]) -> dict[str, CellResult]:
    expansion = workspace.matrices.expansion(matrix)
    accepted = {name: result for name, result in workspace.store.accepted(matrix.name).items() if result.ran}
    accepted = {name: result for name, result in accepted.items() if workspace.staleness.has_cell(result)}
    known = {result.name: result for result in new if result.works} | accepted
    neighbours, found = Neighbours(matrix, known), {}
    for result in (result for result in new if accepted and expansion.lists(result.name)):
        times = {
            name: _minor_since(expansion.releases(name), result.axes[name]) for name in result.axes if name != PYTHON
        }
        package = max(times, key=times.__getitem__, default=PYTHON)  # the release that brought the cell about
        before = known.get(neighbours.before(result.name, package) or "")
        version = Version(result.axes[package])
        later = [other for other in accepted.values() if Version(other.axes.get(package, "0")) >= version]
        # A sweep stores only some cells, so one without a result may be an old failure that was inferred.
        was_inferred = matrix.file.sweep == "boundaries" and outcome_key(result) in map(outcome_key, later)
        is_comparable = before is not None and (before.name in accepted or not later) and not was_inferred
        if before and is_comparable and before.works and result.rank < before.rank:
            found[result.name] = before
    return found
