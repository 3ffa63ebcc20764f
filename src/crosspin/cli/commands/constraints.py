import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_json, say
from crosspin.errors import ExitStatus
from crosspin.workflows.constraints import constraints, safe_ranges


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--pin", action="append", default=[], metavar="REQ", help="the set must satisfy this (repeatable)")
    add("--no-workaround", action="store_true", help="only a set that passes as it is")
    add("--ranges", action="store_true", help="only the bounds that keep the pins away from every measured breakage")
    add("--out", type=Path, metavar="FILE", help="default: standard output")
    options.add_matrix(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    if args.ranges:
        return _ranges(args)
    found = constraints(Path.cwd(), args.pin, args.matrix, args.out, unpatched=args.no_workaround)
    if args.json:
        print_json(cell=found.cell.name, pins=found.pins, workarounds=found.cell.rescued_by)
    else:
        say(f"Wrote {args.out}. {found.basis}" if args.out else found.text)
    return ExitStatus.OK


def _ranges(args: argparse.Namespace) -> ExitStatus:
    found = safe_ranges(Path.cwd(), args.pin, args.out)
    if args.json:
        print_json(ranges=found.ranges, reasons=found.reasons)
    else:
        say(f"Wrote {args.out}." if args.out else found.text)
    return ExitStatus.OK
