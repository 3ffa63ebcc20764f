import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_json, say
from crosspin.errors import ExitStatus
from crosspin.workflows.report import report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="write the site there, and leave docs/ as it is")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    written = [str(path) for path in report(Path.cwd(), args.out, log)]
    if args.json:
        print_json(written=written)
    else:
        say(f"Wrote {' and '.join(written)}.")
    return ExitStatus.OK
