"""Results as a grid for a terminal, with a letter for each way of failing."""

import string
from collections.abc import Iterator, Sequence

from packaging.version import Version

from crosspin.results.display import tally
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult

_LETTERS = string.ascii_uppercase
_COLUMNS = 12


def grid_lines(results: Sequence[CellResult], *, total: bool = True) -> Iterator[str]:
    failures: dict[tuple[str, str], list[CellResult]] = {}
    for result in (each for each in results if each.status != "pass"):
        failures.setdefault(_kind(result), []).append(result)
    letters = {kind: _LETTERS[number % 26] + "'" * (number // 26) for number, kind in enumerate(failures)}

    def mark(result: CellResult) -> str:
        sign = letters.get(_kind(result), "pass")
        return f"({sign})" if result.inferred_from else sign

    yield from _tables(results, {result.name: mark(result) for result in results})
    for kind, cells in failures.items():
        example = next((each for each in cells if not each.inferred_from), cells[0])
        yield f"{letters[kind]}  {example.status}, as in {example.name}: {example.reason}"
    inferred = sum(bool(result.inferred_from) for result in results)
    if total:
        yield f"{tally(results)}."
    if inferred:
        yield f"Cells in brackets ({inferred:,}) were not run, but inferred from those around them; --all runs them."


def _kind(result: CellResult) -> tuple[str, str]:
    return result.status, result.clash.package if result.clash else error_signature(result.reason)


def _tables(results: Sequence[CellResult], marks: dict[str, str]) -> Iterator[str]:
    """The axis with the fewest versions goes across, if there are several axes."""
    versions = {package: sorted({each.axes[package] for each in results}, key=Version) for package in results[0].axes}
    across = min(reversed(versions), key=lambda package: len(versions[package])) if len(versions) > 1 else ""
    down = [package for package in versions if package != across]
    rows: dict[str, dict[str, str]] = {}
    for result in results:
        row = rows.setdefault(", ".join(result.axes[package] for package in down), {})
        row[result.axes.get(across, "")] = marks[result.name]
    columns = versions.get(across, [""])
    corner = " \\ ".join(filter(None, [", ".join(down), across]))
    left, width = max(map(len, [corner, *rows])), max(map(len, [*columns, *marks.values()]))
    for start in range(0, len(columns), _COLUMNS):
        part = columns[start : start + _COLUMNS]
        for name, cells in [
            (corner, part),
            *((name, [row.get(each, "") for each in part]) for name, row in rows.items()),
        ]:
            yield "  ".join([name.ljust(left), *(cell.center(width) for cell in cells)]).rstrip()
        yield ""
