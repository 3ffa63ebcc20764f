"""A matrix's accepted results on one platform: what every form of the report is drawn from."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from crosspin.locking.model import Releases
from crosspin.matrix import names
from crosspin.matrix.model import PYTHON, Matrix
from crosspin.results.model import CellResult
from crosspin.results.store import Store, natural_order
from crosspin.results.symptoms import OlderRelease, older_release, symptoms
from crosspin.search.matrix_sweep import replay
from crosspin.specs.expansion import Expansion
from crosspin.specs.matrices import Matrices
from crosspin.specs.staleness import Staleness
from crosspin.utils import platforms
from crosspin.utils.files import digest
from crosspin.utils.secrets import find_secrets, mask_secrets

# These identify a result, so they stay even if some variable has the same value.
_NEVER_SECRET = {"matrix", "probe", "status", "stage", "platform", "axes", "versions", "inputs", "readers", "basis"}
_FEW = 40  # a further platform with no more results than this gets a list, not a grid that is mostly empty


@dataclass(frozen=True)
class Entry:
    name: str
    choices: dict[str, names.Choice]
    versions: dict[str, str]  # those that were run, or else what the name means at the matrix's cutoff
    result: CellResult | None
    in_grid: bool = False
    inferred: CellResult | None = None  # by a sweep, where there is no current result
    older: OlderRelease | None = None
    tried: tuple[CellResult, ...] = ()  # the same pins, with a searched package pinned too

    @property
    def working(self) -> CellResult | None:
        """The result that shows how to make this cell work: its own, or the one with an older release."""
        results = (self.result, self.older.unaffected if self.older else None)
        return next((result for result in results if result and result.works and not result.stale), None)


@dataclass(frozen=True)
class Table:
    matrix: Matrix
    platform: str
    is_first: bool  # the first platform shown for its matrix
    entries: list[Entry]
    searched: list[Entry]  # the cells that only a search added; each is in some entry's `tried`
    size: int  # how many cells the matrix has, with those that were run by name
    releases: dict[str, Releases]  # of each axis of the grid, and each that is searched

    @property
    def title(self) -> str:
        return self.matrix.title if self.is_first else f"{self.matrix.title} on {self.platform}"

    @cached_property
    def slug(self) -> str:
        """Names the table in URLs, whatever its file is called."""
        name = self.matrix.name
        plain = name if re.fullmatch(r"[a-z0-9][a-z0-9_-]*", name) else f"matrix-{digest(name)[:6]}"
        return f"{plain}-{self.platform}"

    @cached_property
    def results(self) -> list[CellResult]:
        """Those that are current."""
        return [result for result in self.all_results if not result.stale]

    @cached_property
    def all_results(self) -> list[CellResult]:
        return [entry.result for entry in (*self.entries, *self.searched) if entry.result]

    @cached_property
    def inferred(self) -> list[CellResult]:
        return [entry.inferred for entry in self.entries if entry.inferred]

    @cached_property
    def probes(self) -> dict[str, bool]:
        """Whether each probe is advisory."""
        declared = {probe.id: probe.advisory for probe in self.matrix.file.probes}
        return declared | {probe.id.base: probe.advisory for result in self.results for probe in result.results}

    @cached_property
    def workarounds(self) -> list[str]:
        tried = (probe.id.workaround for result in self.results for probe in result.results)
        rescuers = (name for result in self.results for name in result.rescued_by)
        return list(filter(None, dict.fromkeys([*tried, *rescuers])))


def read_tables(matrices: Matrices, staleness: Staleness, own: Store, reports: Path) -> list[Table]:
    """The largest matrix first. Which platforms appear depends on the results, not on the machine that reports."""
    stores = [own if each == own.platform else Store(reports, each) for each in platforms.UV_TARGETS]
    used = [store for store in stores if any(store.accepted(name) for name in matrices.by_name)] or [own]
    by_matrix = []
    for matrix in matrices.select():
        shown = [store for store in stores if store.accepted(matrix.name)] or used[:1]
        shown.sort(key=lambda store: -len(store.accepted(matrix.name)))
        by_matrix.append(
            [_table(matrices.expansion(matrix), staleness, store, is_first=store is shown[0]) for store in shown]
        )
    return [table for tables in sorted(by_matrix, key=lambda tables: -tables[0].size) for table in tables]


def export_sections(tables: Sequence[Table]) -> dict[str, list[Table]]:
    """Sort the tables of architectures under the headings of their pages."""
    sections: dict[str, list[Table]] = {"On a fresh install": [], "With the tools pinned": [], "Quantizers": []}
    fresh, pinned, quantized = sections.values()
    for table in tables:
        file = table.matrix.file
        (quantized if file.quantizers else pinned if file.toolchain else fresh).append(table)
    return {heading: found for heading, found in sections.items() if found}


def version_tables(tables: Sequence[Table]) -> Sequence[Table]:
    """Without the tables of architectures and of pairs, which have pages of their own, unless there is no other."""
    return [table for table in tables if not table.matrix.file.architectures and not table.matrix.is_pair] or tables


def _publishable(store: Store, matrix: Matrix) -> list[CellResult]:
    """Read the accepted results. Those of a project's own probes may be from before a secret was known as one."""
    results = list(store.accepted(matrix.name).values())
    if not any(probe.test or probe.command for probe in matrix.file.probes):
        return results
    mask = functools.cache(functools.partial(mask_secrets, secrets=find_secrets([matrix.root])))
    return [_masked(result, mask) for result in results]


def _masked(result: CellResult, mask: Callable[[str], str]) -> CellResult:
    def walk(value: object) -> object:
        if isinstance(value, dict):
            return {key: item if key in _NEVER_SECRET else walk(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [walk(item) for item in value]
        return mask(value) if isinstance(value, str) else value

    return msgspec.convert(walk(msgspec.to_builtins(result)), CellResult)


def _table(expansion: Expansion, staleness: Staleness, store: Store, *, is_first: bool) -> Table:
    matrix = expansion.matrix
    accepted = {result.name: result for result in staleness.mark(_publishable(store, matrix))}
    is_sparse = not is_first and len(accepted) <= _FEW
    grid = set(expansion.grid()) if len(matrix.grid_axes) > 1 and not is_sparse else set()
    is_swept = matrix.file.sweep == "boundaries"
    inferred = {each.name: each for each in replay(expansion, accepted.values())} if is_swept else {}
    accepted = {name: result for name, result in accepted.items() if name not in inferred}  # these are stale
    declared = [
        Entry(
            name,
            names.parse_name(name, matrix),
            accepted[name].axes if name in accepted else expansion.versions(name),
            accepted.get(name),
            name in grid,
            inferred.get(name),
        )
        for name in expansion.names()
    ]
    known = {entry.name for entry in declared}
    added = [
        Entry(name, names.parse_name(name, matrix), accepted[name].axes, accepted[name])
        for name in sorted(accepted.keys() - known, key=natural_order)
    ]
    entries = _with_searches([*declared, *added], matrix)
    searched = {result.name for entry in entries for result in entry.tried} - known
    entries = [entry for entry in entries if entry.name not in searched]
    return Table(
        matrix=matrix,
        platform=store.platform,
        is_first=is_first,
        entries=[entry for entry in entries if entry.result or entry.inferred or not is_sparse],
        searched=[entry for entry in added if entry.name in searched],
        size=len(entries),
        releases={
            axis.package: expansion.releases(axis.package)
            for axis in matrix.file.axes
            if axis.package != PYTHON and (axis.search or axis in matrix.grid_axes)
        },
    )


def _with_searches(entries: list[Entry], matrix: Matrix) -> list[Entry]:
    for package in (axis.package for axis in matrix.file.axes if axis.search):
        pinned: dict[frozenset[tuple[str, str]], list[CellResult]] = defaultdict(list)
        for result in (entry.result for entry in entries):
            if result and package in result.axes:
                pinned[frozenset(result.axes.items() - {(package, result.axes[package])})].append(result)
        entries = [_with_search(entry, pinned, package) for entry in entries]
    return entries


def _with_search(entry: Entry, pinned: Mapping[frozenset[tuple[str, str]], list[CellResult]], package: str) -> Entry:
    result = entry.result
    if result is None or entry.older or package not in result.versions or not symptoms(result, package):
        return entry
    tried = pinned.get(frozenset(result.axes.items()), [])
    older = None if result.stale else older_release(result, [each for each in tried if not each.stale], package)
    return replace(entry, older=older, tried=(*entry.tried, *tried))
