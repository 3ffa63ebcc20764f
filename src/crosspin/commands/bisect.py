import argparse
from collections.abc import Iterator

from msgspec.structs import replace

from crosspin.bisecting.courses import Course, along_cutoffs, along_releases
from crosspin.bisecting.search import Boundary, find_boundary
from crosspin.cache import remove_abandoned_work
from crosspin.commands import options
from crosspin.cutoffs import now, parse_cutoff
from crosspin.errors import BadInput, Unavailable
from crosspin.locking.index import Index
from crosspin.locking.model import lock_hash
from crosspin.locking.resolver import resolve
from crosspin.matrix.cells import Cell
from crosspin.matrix.model import PYTHON
from crosspin.matrix.pinned import checked_requirements
from crosspin.project import cell_from_pins
from crosspin.requirements import by_package, package_of, specifier_of
from crosspin.results.compare import moved_packages
from crosspin.results.display import cell_lines
from crosspin.results.model import CellResult
from crosspin.running.runner import RunOptions, open_runner
from crosspin.running.variations import with_cutoff
from crosspin.terminal import print_json, say, tell
from crosspin.text import count, first_line

CUTOFF = "cutoff"


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("package", metavar="PACKAGE", help=f"the package to vary, or `{CUTOFF}` to vary the date")
    add("--from", dest="first", required=True, metavar="V", help="a release, or a date")
    add("--to", dest="last", required=True, metavar="V", help="one with another outcome")
    add("--pin", action="append", default=[], metavar="REQ", help="ask for this throughout (repeatable)")
    add("--probe", action="append", required=True, metavar="ID", help="the probe to run (repeatable)")
    add("--cutoff", metavar="DATE", help="resolve as of this UTC day or instant (default: now)")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    package, index = _checked_package(args), Index()
    course = _course(package, args, index)
    remove_abandoned_work()
    by_lock: dict[str, CellResult] = {}
    with open_runner(RunOptions(), index) as runner:

        def measure(point: int) -> CellResult:
            cell = course.cell_at(course.points[point])
            resolution = resolve(cell.request)
            lock = lock_hash(cell.request, resolution)
            if lock not in by_lock:  # many instants have one lock
                by_lock[lock] = runner.run(cell, resolution)
                tell(f"[{len(by_lock)}] {cell.name}: {by_lock[lock].status}")
            return replace(by_lock[lock], name=cell.name, cutoff=cell.request.cutoff)

        boundary = find_boundary(len(course.points), measure)

    if args.json:
        print_json(package=package, runs=len(by_lock), **_fields(course, boundary))
    else:
        say("\n".join(_lines(package, course, boundary, len(by_lock))))
    if any(boundary.results[point].has_unknown for point in _between(boundary)):
        return Unavailable.exit_status
    return 0 if boundary.found else 1


def _checked_package(args: argparse.Namespace) -> str:
    (requirement,) = checked_requirements([args.package], "PACKAGE")
    package = package_of(requirement)
    if specifier_of(requirement) or package == PYTHON:
        raise BadInput(f"PACKAGE is the bare name of a package on the index, or `{CUTOFF}`")
    if package in by_package(checked_requirements(args.pin, "--pin")):
        raise BadInput(f"{package} is what varies, so it cannot have a --pin")
    if package == CUTOFF and args.cutoff:
        raise BadInput("the cutoff is what varies, so give --from and --to alone")
    return package


def _course(package: str, args: argparse.Namespace, index: Index) -> Course:
    def cell_with(pins: list[str]) -> Cell:
        return cell_from_pins([*pins, *args.pin], args.probe)

    if package == CUTOFF:
        return along_cutoffs(cell_with([]), (args.first, args.last), index)
    try:
        cutoff = parse_cutoff(args.cutoff) if args.cutoff else now()
    except ValueError as error:
        raise BadInput(f"--cutoff: {error}") from None

    def cell_as_of_cutoff(pins: list[str]) -> Cell:
        """One cutoff for all runs, so that a release published meanwhile changes nothing."""
        cell = cell_with(pins)
        if args.cutoff:
            return with_cutoff(cell, cutoff, index)
        return replace(cell, request=replace(cell.request, cutoff=cutoff))

    return along_releases(package, (args.first, args.last), cutoff, cell_as_of_cutoff, index)


def _between(boundary: Boundary) -> list[int]:
    return [point for point in boundary.skipped if boundary.before < point < boundary.after]


def _moved(boundary: Boundary) -> dict[str, tuple[str | None, str | None]]:
    before, after = boundary.results[boundary.before], boundary.results[boundary.after]
    if not (before.results and after.results):  # one of them has no lock
        return {}
    return moved_packages(before.versions | {PYTHON: before.python}, after.versions | {PYTHON: after.python})


def _published(course: Course, boundary: Boundary) -> list[str]:
    instants = course.points[boundary.before + 1 : boundary.after + 1] if boundary.found else []
    return list(dict.fromkeys(release for each in instants for release in course.published.get(each, ())))


def _fields(course: Course, boundary: Boundary) -> dict[str, object]:
    return {
        "before": course.points[boundary.before] if boundary.found else None,
        "after": course.points[boundary.after] if boundary.found else None,
        "candidates": len(course.points),
        "published": _published(course, boundary),
        "skipped": [
            {
                "at": course.points[point],
                "status": boundary.results[point].status,
                "reason": boundary.results[point].reason,
                "between": point in _between(boundary),
            }
            for point in boundary.skipped
        ],
        "moved": _moved(boundary),
        "cells": [boundary.results[boundary.before], boundary.results[boundary.after]],
    }


def _lines(package: str, course: Course, boundary: Boundary, runs: int) -> Iterator[str]:
    before, after = boundary.results[boundary.before], boundary.results[boundary.after]
    if boundary.found:
        effort = f"{count(runs, 'run')} over {count(len(course.points), 'upload' if package == CUTOFF else 'release')}"
        yield f"The outcome changes from {before.name} ({before.status}) to {after.name} ({after.status}): {effort}."
    else:
        yield f"{before.name} and {after.name} have the same outcome ({before.status}), so there is nothing to bisect."
    if published := _published(course, boundary):
        yield f"What came out then: {', '.join(published)}."
    if between := _between(boundary):
        yield f"The change may lie at any of the skipped {', '.join(course.points[point] for point in between)}."
    for result in (before, after):
        yield ""
        yield from cell_lines(None, result)
    moved = {name: change for name, change in _moved(boundary).items() if name != package}
    if boundary.found and before.results and after.results:
        moves = ", ".join(f"{name} {old or 'absent'} -> {new or 'absent'}" for name, (old, new) in moved.items())
        yield f"\n{'Changed' if package == CUTOFF else 'Also changed'} between the two locks: {moves or 'nothing'}."
    if boundary.skipped:
        yield "\nSkipped, as they do not resolve or have a third outcome:"
    for result in (boundary.results[point] for point in boundary.skipped):
        yield f"  {result.name}: {result.status}{f'; {first_line(result.reason)}' if result.reason else ''}"
