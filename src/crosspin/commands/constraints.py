import argparse
from pathlib import Path

from crosspin.answers.suggest import Suggester
from crosspin.answers.table import tables
from crosspin.commands import options
from crosspin.errors import CrosspinError
from crosspin.files import write_atomically
from crosspin.matrix.model import PYTHON
from crosspin.matrix.pinned import checked_requirements
from crosspin.pasted.environment import this_platform
from crosspin.requirements import package_of, specifier_of
from crosspin.results.model import CellResult
from crosspin.terminal import print_json, say

_HARNESS = ("execnet", "hypothesis", "iniconfig", "pluggy", "pytest", "pytest-xdist")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--pin", action="append", default=[], metavar="REQ", help="the set must satisfy this (repeatable)")
    add("--no-workaround", action="store_true", help="only a set that passes as it is")
    add("--out", type=Path, metavar="FILE", help="default: standard output")
    options.add_matrix(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    cell = _newest_working(args)
    pins = {package: version for package, version in cell.versions.items() if package not in _HARNESS}
    rescue = f", with the workaround {' or '.join(cell.rescued_by)}" if cell.rescued_by else ""
    header = " ".join(f"# {cell.name} passed on {cell.platform} with Python {cell.python}{rescue}.".split())
    text = "\n".join([header, *(f"{package}=={version}" for package, version in pins.items())])
    if args.out:
        write_atomically(args.out, f"{text}\n".encode())
    if args.json:
        print_json(cell=cell.name, pins=pins, workarounds=cell.rescued_by)
    else:
        say(f"Wrote {args.out}. {header[2:]}" if args.out else text)
    return 0


def _newest_working(args: argparse.Namespace) -> CellResult:
    """From the largest matrix that has one."""
    pins = checked_requirements(args.pin, "--pin")
    wanted = {package_of(pin): specifier_of(pin) for pin in pins}
    for pin in pins:
        wanted[package_of(pin)] &= specifier_of(pin)
    for table in tables(this_platform()):
        chosen = [results for name, results in table.matrices.items() if name in args.matrix or not args.matrix]
        for results in sorted(chosen, key=len, reverse=True):
            holding = [each for each in results if wanted.keys() <= {PYTHON, *each.versions}]
            if cell := Suggester(holding).nearest(wanted, wanted, unpatched=args.no_workaround):
                return cell
    raise CrosspinError(f"no measured cell works with {' '.join(pins) or 'these options'}; `crosspin run` can try them")
