"""The cause of a matched failure, the versions that it affects, and the way out."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from crosspin.answers.evidence import narrowed
from crosspin.answers.matching import Match, recorded
from crosspin.answers.nearest import Suggester
from crosspin.answers.pins import pins_of, pip_command
from crosspin.answers.regions import Space, as_bits
from crosspin.answers.rules import contradicting
from crosspin.answers.versions import grid_axes, parsed
from crosspin.probes.libraries import libraries
from crosspin.results.model import CellResult, ProbeResult, Status
from crosspin.utils.text import count

YOURS = "your environment"  # what a fix is for, where the text gives its versions
_REGIONS = 4


@dataclass(frozen=True)
class Fix:
    failing: str
    cell: str
    changes: list[str]
    pins: dict[str, str]
    workarounds: list[str]
    following: Sequence[str] = ()  # as in a `Suggestion`

    @property
    def moved(self) -> dict[str, str]:
        changed = {change.partition(" ")[0] for change in self.changes}
        return {package: version for package, version in self.pins.items() if package in changed}

    def is_passed_by(self, versions: Mapping[str, str]) -> bool:
        """Tell whether one of these versions has gone the way of its change already, and as far."""
        for package, before, _, after in (change.split() for change in self.changes):
            ends = parsed(before), parsed(after), parsed(versions.get(package, before))
            if ends[0] < ends[1] <= ends[2] or ends[0] > ends[1] >= ends[2]:
                return True
        return False

    @property
    def command(self) -> str:
        """Give the install command, or nothing if the versions can stay."""
        return " ".join([pip_command(self.pins), *self.following]) if self.changes else ""


@dataclass(frozen=True)
class Explanation:
    message: str
    wording: str  # "measured", or "reported (where)"
    status: Status
    cause: list[str]
    affected: list[str]
    workarounds: list[str]  # with each, a probe that gave this error passed
    fix: Fix | None
    alternatives: list[Fix] = field(default_factory=list)


def explain_match(match: Match, matrices: Mapping[str, Sequence[CellResult]]) -> Explanation:
    """Explain it by the newest cell that has it, in the largest table."""
    matrices = {cell.matrix: matrices[cell.matrix] for cell in match.cells}
    grids = {name: grid_axes(results) for name, results in matrices.items()}

    def grid_position(cell: CellResult) -> tuple[str, ...]:
        return cell.matrix, *(cell.axes[each] for each in grids[cell.matrix])

    # Where a workaround or an older release is enough, this failure is the only one, and so the fix is small.
    fixable = {grid_position(cell) for results in matrices.values() for cell in results if cell.works}

    def likeness(cell: CellResult) -> tuple[object, ...]:
        newest = [*map(parsed, cell.axes.values())]
        is_fixable = cell.status != "pass" and grid_position(cell) in fixable
        return len(matrices[cell.matrix]), -len(cell.axes), is_fixable, newest

    example = max(match.cells, key=likeness)
    shown = {id(each) for each in match.probes}
    own = [each for each in example.results if id(each) in shown] or match.probes[:1]
    findings = [finding for probe in own[:1] for finding in probe.findings[:1]]
    cause = [f"{own[0].probe} fails at {own[0].stage}."]
    results = matrices[example.matrix]
    if example.ran and own[0].advisory:  # the cell itself may pass, as other probes decide
        results = list(filter(None, (narrowed(cell, [own[0].probe], keep_clash=False) for cell in results)))
        example = next(cell for cell in results if cell.name == example.name)
    rescuers = [
        other.id.workaround
        for cell in match.cells
        for other in cell.results
        if other.id.workaround and other.status == "pass"
        if any(id(each) in shown and each.probe == other.id.base for each in cell.results)
    ]
    return Explanation(
        message=match.message,
        wording="measured",
        status=own[0].status,
        cause=[*cause, *(line for each in findings for line in (each.describe(), each.advice) if line)],
        affected=_affected(match, matrices),
        workarounds=sorted(set(rescuers), key=rescuers.count, reverse=True),
        fix=_fix(example, results),
    )


def explain_export(match: Match, tables: Mapping[str, Sequence[CellResult]], named: Collection[str]) -> Explanation:
    """Explain it by one of the many exports in a cell: that of an architecture in `named`, if there is one."""
    exports = list(dict.fromkeys(export for probe in match.probes if (export := probe.id.export)))
    probe = str(max(exports, key=lambda export: export.architecture in named))
    kept = {name: [narrowed(cell, [probe], keep_clash=False) for cell in cells] for name, cells in tables.items()}
    alone = {name: list(filter(None, cells)) for name, cells in kept.items()}
    errors = recorded([cell for results in alone.values() for cell in results])
    found = explain_match(next(own for own in errors if own.signature == match.signature), alone)
    return replace(found, cause=[*found.cause, f"{count(len(exports), 'measured export')} can fail so."])


def _affected(match: Match, matrices: Mapping[str, Sequence[CellResult]]) -> list[str]:
    """Cells in which only an advisory probe has the error are listed apart: the main job does not meet it there."""
    deciding = [each for each in match.probes if not each.advisory]
    advisory = [each for each in match.probes if each.advisory]
    failing = _showing(match.cells, deciding)
    noted = _showing(match.cells, advisory) - failing
    lines = []
    for results in matrices.values():
        lines += _regions(results, failing, deciding, match.message)
        in_noted = {id(each) for cell in results if cell.name in noted for each in cell.results}
        culprits = [each for each in advisory if id(each) in in_noted]
        only = " or ".join(dict.fromkeys(each.probe for each in culprits))
        lines += [f"{line}, only in {only}" for line in _regions(results, noted, culprits, match.message)]
    return [*lines, *dict.fromkeys(match.forced)]


def _showing(cells: Sequence[CellResult], probes: Sequence[ProbeResult]) -> set[str]:
    wanted = {id(each) for each in probes}
    return {cell.name for cell in cells if any(id(each) in wanted for each in cell.results)}


def _regions(results: Sequence[CellResult], names: set[str], probes: list[ProbeResult], message: str) -> list[str]:
    shown = {number for number, each in enumerate(results) if each.name in names}
    if not shown:
        return []
    matrix = results[0].matrix
    regions = list(Space(results).cover(as_bits(shown), contradicting(results, shown, probes), message))
    lines = [f"{region} ({count(region.cells, 'cell')} of {matrix})" for region in regions[:_REGIONS]]
    return lines if 0 < len(regions) <= _REGIONS else [*lines, f"{count(len(shown), 'cell')} of {matrix} in all"]


def _fix(failing: CellResult, results: Sequence[CellResult]) -> Fix | None:
    working = Suggester(results).for_cell(failing)
    if working is None:
        return None
    before, followers = failing.versions, libraries().followers
    moved = [
        name for name, version in pins_of(working).items() if before.get(name) != version and name not in followers
    ]
    pins = pins_of(working, [*working.axes, *moved])  # the user's own toolchain stays, unless it is the cause
    changes = [f"{each} {before[each]} -> {pins[each]}" for each in pins if before.get(each, pins[each]) != pins[each]]
    return Fix(failing.name, working.name, changes, pins, list(working.rescued_by[-1:]))
