"""The sentences that the page and the site share. They are plain text; each form escapes them its own way."""

import re
from collections.abc import Iterable, Iterator, Sequence

from crosspin.matrix.model import PYTHON, Matrix
from crosspin.report.marks import entry_mark
from crosspin.report.table import Entry, Table
from crosspin.results.compare import label
from crosspin.results.model import CellResult, ForcedRun, ProbeResult
from crosspin.results.symptoms import OlderRelease
from crosspin.utils.requirements import package_of
from crosspin.utils.text import count

_LISTED_VALUES = 3


def outcome(entry: Entry, matrix: Matrix) -> str:
    if entry.result is None:
        return label(entry.inferred) if entry.inferred else entry_mark(entry).label
    if entry.older and not entry.result.works:
        return f"{entry.result.status}; {older_headline(entry.older, matrix)}"
    return label(entry.result)


def span(releases: Sequence[str]) -> str:
    return " to ".join(dict.fromkeys([releases[0], releases[-1]]))


def older_headline(older: OlderRelease, matrix: Matrix) -> str:
    short = next(axis.short for axis in matrix.file.axes if axis.package == older.package)
    unaffected = older.unaffected
    if not unaffected.works:
        return f"still fails with {short} {unaffected.versions[older.package]} ({unaffected.status})"
    rescue = f" and {' or '.join(unaffected.rescued_by)}" if unaffected.rescued_by else ""
    return f"works with {short} <={unaffected.versions[older.package]}{rescue}"


def older_basis(older: OlderRelease) -> str:
    unaffected, affected = (result.versions[older.package] for result in (older.unaffected, older.affected))
    return (
        f"Measured: {older.package} {affected} gives this error; {unaffected} does not, and its outcome is "
        f"{label(older.unaffected)}. Any release between the two was not run. Inferred: releases after {affected} "
        f"fail too, and those before {unaffected} do as it does, as far back as the other packages allow."
    )


def forced_headline(run: ForcedRun) -> str:
    rescue = f", rescued by {' or '.join(run.rescued_by)}" if run.rescued_by else ""
    return f"Forced to {' '.join(run.forced)}, against a declared bound: {run.status}{rescue}"


def outdated(entry: Entry) -> list[str]:
    if entry.result is None or not entry.result.stale:
        return []
    measured = entry.result.axes
    moved = [
        f"Measured with {package} {measured[package]}. The name now means {version}, which has not been run."
        for package, version in entry.versions.items()
        if measured.get(package, version) != version
    ]
    return moved or ["The cell's lock or its probes have changed since this run, so the outcome may be another now."]


def has_note(entry: Entry) -> bool:
    """Where a cell fails anyway, its advisory probes mostly fail with it, and that is not worth a note."""
    result = entry.result
    return bool(result and result.works and not result.stale and (advisory_failures(result) or allowed(result)))


def allowed(result: CellResult) -> list[str]:
    return list(dict.fromkeys(each for probe in result.results for each in probe.allowed))


def advisory_failures(result: CellResult) -> list[ProbeResult]:
    return [each for each in result.results if each.advisory and not each.id.workaround and each.status != "pass"]


def coverage(table: Table) -> str:
    stored = [entry.result for entry in table.entries if entry.result]
    run = sum(not result.stale for result in stored)
    inferred = len(table.inferred)
    others = {"inferred": inferred, "stale": len(stored) - run, "not yet run": table.size - len(stored) - inferred}
    rest = "".join(f"; {number:,} {words}" for words, number in others.items() if number)
    searched = f" Searching for older releases added {count(len(table.searched), 'cell')}." if table.searched else ""
    in_grid = sum(entry.in_grid for entry in table.entries)
    grid = f" {in_grid:,} of them form the grid." if 0 < in_grid < table.size else ""
    return f"{run:,} of {count(table.size, 'cell')} measured on {table.platform}{rest}.{grid}{searched}"


def conditions(table: Table) -> Iterator[str]:
    """What the results were measured with. The matrix file may have moved on since, so it is not asked."""
    results, file = table.results, table.matrix.file
    if not results:
        return
    held: dict[str, set[str]] = {"Python": {result.python for result in results}}
    if any(axis.package == PYTHON for axis in file.axes):
        del held["Python"]
    for package in map(package_of, file.toolchain):
        held[package] = {each.versions[package] for each in results if package in each.versions.keys() - each.axes}
    if toolchain := [f"{package} {_span(versions)}" for package, versions in held.items() if versions]:
        yield f"With {', '.join(toolchain)}."
    yield f"Resolved as of {_span({result.cutoff[:10] for result in results})}."
    if dates := {result.date[:10] for result in results if result.date}:
        yield f"Run on {_span(dates)}."
    if not all(choice.exact for entry in table.entries for key, choice in entry.choices.items() if key != PYTHON):
        yield "A version of two parts means that minor's last patch."
    if emulated := emulated_probes(results):
        yield f"Emulated, not run on the real runtime: the parity checks of {', '.join(emulated)}."


def emulated_probes(results: Iterable[CellResult]) -> list[str]:
    probes = (probe for result in results for probe in result.results)
    return list(
        dict.fromkeys(each.id.base for each in probes if any(check.basis == "emulated" for check in each.checks))
    )


def _span(values: Iterable[str]) -> str:
    ordered = sorted(values, key=lambda value: ([int(number) for number in re.findall(r"\d+", value)], value))
    return " or ".join(ordered) if len(ordered) <= _LISTED_VALUES else f"{ordered[0]} to {ordered[-1]}"
