"""What the latest releases broke and mended: each measured release against the one measured before it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from crosspin.answers.pairs.table import PairTable
from crosspin.answers.versions import listing, ordered, parsed
from crosspin.report.table import Table
from crosspin.results.model import CellResult, ProbeResult
from crosspin.utils.files import digest

_SHOWN = 50


@dataclass
class Change:
    package: str
    version: str
    before: str
    time: str  # of its upload
    table: Table
    path: str  # of the table's page
    broke: list[str] = field(default_factory=list)
    mended: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"change-{digest([self.table.slug, self.package, self.version, self.before])[:12]}"


def latest_changes(tables: Sequence[Table], paths: Mapping[str, str]) -> list[Change]:
    """`paths` has each table's page, by its slug."""
    changes = [each for table in tables if table.slug in paths for each in _changes(table, paths[table.slug])]
    return sorted(changes, key=lambda each: (each.time, each.id), reverse=True)[:_SHOWN]


def _changes(table: Table, path: str) -> Iterator[Change]:
    results = [each for each in table.results if each.ran and len(each.axes) == len(table.matrix.grid_axes)]
    if table.matrix.is_pair and results:
        results = [run.cell for row in PairTable(table.results).rows.values() for run in row if run.counts]
    for package, times in table.releases.items():
        found: dict[tuple[str, str], Change] = {}
        for old, new in _neighbours(results, package):
            key = new.axes[package], old.axes[package]
            change = found.setdefault(key, Change(package, *key, times.get(key[0], ""), table, path))
            others = listing(each for each in new.axes.items() if each[0] != package)
            before = _passes(old.results)
            for probe, passes in _passes(new.results).items():
                if before.get(probe, passes) != passes:
                    (change.mended if passes else change.broke).append(f"{probe} with {others}" if others else probe)
        yield from (each for each in found.values() if each.time and (each.broke or each.mended))


def _neighbours(results: Sequence[CellResult], package: str) -> Iterator[tuple[CellResult, CellResult]]:
    lines: dict[tuple[str, ...], list[CellResult]] = defaultdict(list)
    for result in sorted(results, key=lambda each: parsed(each.axes[package])):
        lines[tuple(version for axis, version in result.axes.items() if axis != package)].append(result)
    steps = set(itertools.pairwise(ordered(each.axes[package] for each in results)))
    pairs = (pair for line in lines.values() for pair in itertools.pairwise(line))
    return ((old, new) for old, new in pairs if (old.axes[package], new.axes[package]) in steps)


def _passes(results: Sequence[ProbeResult]) -> dict[str, bool]:
    return {each.probe: each.status == "pass" for each in results if each.decides and each.status != "untestable"}
