import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_json, say
from crosspin.errors import ExitStatus
from crosspin.workflows.report import report


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--into", type=Path, action="append", default=[], metavar="FILE", help="keep only the table and a badge there")
    add("--out", type=Path, metavar="DIR", help="write the site there, and leave docs/ as it is")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    written = [str(path) for path in report(Path.cwd(), args.out, log, args.into)]
    if args.json:
        print_json(written=written)
    else:
        say(f"Wrote {' and '.join(written)}.")
    return ExitStatus.OK
