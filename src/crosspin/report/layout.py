"""Arranges cells in rows and columns, for any number of axes."""

from collections.abc import Sequence
from dataclasses import dataclass

from crosspin.matrix.names import Choice
from crosspin.report.table import Entry, Table


@dataclass(frozen=True)
class Grid:
    across: str  # the package whose versions are the columns
    down: list[str]  # the others; a row is one version of each
    columns: list[str]
    rows: list[tuple[str, list[Entry | None]]]


def arrange(entries: Sequence[Entry], packages: Sequence[str], across: str) -> Grid:
    down = [package for package in packages if package != across]
    places = {(tuple(entry.choices[each] for each in down), entry.choices[across]): entry for entry in entries}
    rows = sorted({row for row, _ in places}, key=lambda row: [_order(choice) for choice in row])
    columns = sorted({column for _, column in places}, key=_order)
    return Grid(
        across=across,
        down=down,
        columns=[str(column.version) for column in columns],
        rows=[
            (", ".join(str(choice.version) for choice in row), [places.get((row, column)) for column in columns])
            for row in rows
        ],
    )


def _order(choice: Choice) -> tuple[object, ...]:
    """A minor stands for its last patch, so it follows its exact releases."""
    return choice.version.release[:2], not choice.exact, choice.version


def tall_grid(table: Table) -> Grid:
    """For a page that scrolls down: the last axis goes across."""
    packages = [axis.package for axis in table.matrix.grid_axes]
    return arrange([entry for entry in table.entries if entry.in_grid], packages, packages[-1])


def wide_grid(table: Table) -> Grid:
    """For a picture: the longest axis goes across. A table with no grid of its own is arranged as one."""
    packages = [axis.package for axis in table.matrix.grid_axes]
    entries = [entry for entry in table.entries if entry.in_grid]
    entries = entries or [entry for entry in table.entries if len(entry.choices) == len(packages)]
    longest = max(packages, key=lambda package: len({entry.choices[package] for entry in entries}))
    return arrange(entries, packages, longest)
