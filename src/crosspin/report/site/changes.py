"""What each release broke and mended: each measured release against the one measured before it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from crosspin.answers.causes import plain_error
from crosspin.answers.pairs.table import PairTable
from crosspin.answers.versions import listing, ordered, parsed
from crosspin.report.marks import probe_rescuers
from crosspin.report.site.page import cell_path
from crosspin.report.table import Table
from crosspin.results.model import CellResult, Rank
from crosspin.results.verdict import describe
from crosspin.utils.files import digest

_WAYS = {Rank.PASSES: "used to pass", Rank.RESCUED: "used to pass with a patch"}


class Loss(NamedTuple):
    """A way that worked with the release before."""

    was: str
    reason: str
    error: str  # as its page has it
    culprit: str  # where a search found it. Or else it is taken to be the release itself.


class Place(NamedTuple):
    title: str
    path: str  # of its run


@dataclass
class Change:
    package: str
    version: str
    before: str
    time: str  # of its upload
    table: Table
    path: str  # of the table's page
    broke: dict[Loss, list[Place]] = field(default_factory=dict)
    mended: list[Place] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"change-{digest([self.table.slug, self.package, self.version, self.before])[:12]}"


def all_changes(tables: Sequence[Table], paths: Mapping[str, str]) -> list[Change]:
    """List them, the newest first. `paths` has each table's page, by its slug."""
    changes = [each for table in tables for each in _changes(table, paths[table.slug])]
    return sorted(changes, key=lambda each: (each.time, each.id), reverse=True)


def _changes(table: Table, path: str) -> Iterator[Change]:
    results = [each for each in table.results if each.ran and len(each.axes) == len(table.matrix.grid_axes)]
    if table.matrix.is_pair and results:
        results = [run.cell for row in PairTable(table.results).rows.values() for run in row if run.counts]
    for package in (axis.package for axis in table.matrix.grid_axes if axis.package in table.releases):
        found: dict[tuple[str, str], Change] = {}
        for old, new in _neighbours(results, package):
            key = new.axes[package], old.axes[package]
            change = found.setdefault(key, Change(package, *key, table.releases[package].get(key[0], ""), table, path))
            _compare(old, new, change)
        yield from (each for each in found.values() if each.time and (each.broke or each.mended))


def _compare(old: CellResult, new: CellResult, change: Change) -> None:
    others = listing(each for each in new.axes.items() if each[0] != change.package)
    culprit = " or ".join(" with ".join(map(str, cause)) for cause in new.causes)
    before, now = _ranks(old), _ranks(new)
    for probe in (probe for probe in new.results if probe.probe in now and probe.probe in before):
        place = Place(f"{probe.probe} with {others}" if others else probe.probe, cell_path(change.table, new.name))
        was, rank = before[probe.probe], now[probe.probe]
        if rank < was:
            # Where a patch has stopped working, it is the patched run that says why.
            patched = (run for run in new.results if run.id.workaround in probe_rescuers(old, probe.probe))
            failed = next((run for run in patched if run.id.base == probe.probe), probe)
            reason = describe(failed) + (". A patch mends it" if rank == Rank.RESCUED else "")
            change.broke.setdefault(Loss(_WAYS[was], reason, plain_error(failed), culprit), []).append(place)
        elif rank > was:
            change.mended.append(place)


def _neighbours(results: Sequence[CellResult], package: str) -> Iterator[tuple[CellResult, CellResult]]:
    lines: dict[tuple[str, ...], list[CellResult]] = defaultdict(list)
    for result in sorted(results, key=lambda each: parsed(each.axes[package])):
        lines[tuple(version for axis, version in result.axes.items() if axis != package)].append(result)
    steps = set(itertools.pairwise(ordered(each.axes[package] for each in results)))
    pairs = (pair for line in lines.values() for pair in itertools.pairwise(line))
    return ((old, new) for old, new in pairs if (old.axes[package], new.axes[package]) in steps)


def _ranks(cell: CellResult) -> dict[str, Rank]:
    """Say how far each deciding probe got."""
    tried = (probe for probe in cell.results if probe.decides and probe.status != "untestable")
    failing = {True: Rank.RESCUED, False: Rank.FAILS}
    return {
        probe.probe: Rank.PASSES if probe.status == "pass" else failing[bool(probe_rescuers(cell, probe.probe))]
        for probe in tried
    }
