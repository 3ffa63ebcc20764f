"""The cause of a matched failure, the versions that it affects, and the way out."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from crosspin.answers.evidence import narrowed
from crosspin.answers.matching import Match, find_matches
from crosspin.answers.nearest import Suggester
from crosspin.answers.pins import pins_of
from crosspin.answers.regions import Space, as_bits
from crosspin.answers.rules import contradicting
from crosspin.answers.versions import grid_axes, minor, parsed
from crosspin.results.model import CellResult, ProbeResult, Status
from crosspin.utils.text import count

_REGIONS = 4


@dataclass(frozen=True)
class Fix:
    failing: str
    cell: str
    changes: list[str]
    pins: dict[str, str]
    workarounds: list[str]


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


def explain_match(
    match: Match, matrices: Mapping[str, Sequence[CellResult]], versions: Mapping[str, str]
) -> Explanation:
    """`versions` are those that the log mentions. The fix starts from the failing cell that is most like them."""
    matrices = {cell.matrix: matrices[cell.matrix] for cell in match.cells}
    grids = {name: grid_axes(results) for name, results in matrices.items()}

    def grid_position(cell: CellResult) -> tuple[str, ...]:
        return cell.matrix, *(cell.axes[each] for each in grids[cell.matrix])

    # Where a workaround or an older release is enough, this failure is the only one, and so the fix is small.
    fixable = {grid_position(cell) for results in matrices.values() for cell in results if cell.works}

    def likeness(cell: CellResult) -> tuple[object, ...]:
        shared = sum(minor(cell.versions[each]) == minor(versions[each]) for each in versions if each in cell.versions)
        newest = [*map(parsed, cell.axes.values())]
        is_fixable = cell.status != "pass" and grid_position(cell) in fixable
        return shared, len(matrices[cell.matrix]), -len(cell.axes), is_fixable, newest

    example = max(match.cells, key=likeness)
    shown = {id(each) for each in match.probes}
    own = [each for each in example.results if id(each) in shown] or match.probes[:1]
    findings = [finding for probe in own[:1] for finding in probe.findings[:1]]
    cause = [f"{own[0].probe} fails at {own[0].stage}."] if own else [example.reason]
    rescuers = [
        other.id.workaround
        for cell in match.cells
        for other in cell.results
        if other.id.workaround and other.status == "pass"
        if any(id(each) in shown and each.probe == other.id.base for each in cell.results)
    ]
    return Explanation(
        message=match.message if match.probes else example.reason,
        wording=f"reported ({match.reported})" if match.reported else "measured",
        status=own[0].status if own else "conflict",
        cause=[*cause, *(line for each in findings for line in (each.describe(), each.advice) if line)],
        affected=_affected(match, matrices),
        workarounds=sorted(set(rescuers), key=rescuers.count, reverse=True),
        fix=_fix(example, matrices[example.matrix]),
    )


def explain_export(
    text: str, tables: Mapping[str, Sequence[CellResult]], versions: Mapping[str, str]
) -> Iterator[Explanation]:
    """A cell of these tables holds many exports, so one stands for the error: one that the log names, if any."""
    words = set(re.findall(r"[a-z0-9-]+", text.lower().replace("_", "-")))
    for match in find_matches(text, [each for results in tables.values() for each in results])[:1]:
        exports = list(dict.fromkeys(export for each in match.probes if (export := each.id.export)))
        probe = str(max(exports, key=lambda each: each.architecture in words))
        kept = {name: [narrowed(each, [probe], keep_clash=False) for each in cells] for name, cells in tables.items()}
        alone = {name: list(filter(None, cells)) for name, cells in kept.items()}
        for own in find_matches(text, [each for results in alone.values() for each in results])[:1]:
            found = explain_match(own, alone, versions)
            yield replace(found, cause=[*found.cause, f"{count(len(exports), 'measured export')} can fail so."])


def _affected(match: Match, matrices: Mapping[str, Sequence[CellResult]]) -> list[str]:
    """Cells in which only an advisory probe has the error are listed apart: the main job does not meet it there."""
    deciding = [each for each in match.probes if not each.advisory]
    advisory = [each for each in match.probes if each.advisory]
    failing = _showing(match.cells, deciding) if match.probes else {cell.name for cell in match.cells}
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
    pins, before = pins_of(working), failing.versions
    changes = [f"{each} {before[each]} -> {pins[each]}" for each in pins if before.get(each, pins[each]) != pins[each]]
    return Fix(failing.name, working.name, changes, pins, list(working.rescued_by[-1:]))
