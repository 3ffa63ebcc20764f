import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_fields, say
from crosspin.errors import ExitStatus
from crosspin.workflows.init import init


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--axis", action="append", default=[], metavar="PACKAGE", help="a dependency to vary (repeatable)")
    add("--from", dest="source", metavar="SOURCE", help="the wheel, folder or git+ URL that tox takes crosspin from")
    add("--github", action="store_true", help="also write the GitHub Actions workflows")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    done = init(Path.cwd(), args.axis, args.source, github=args.github, progress=log)
    if args.json:
        print_fields(done, "written", "cells")
    elif done.written:
        say(f"Wrote {', '.join(done.written)}.")
        say("Next: `crosspin lock`, `crosspin run`, `crosspin accept`, `crosspin report`.")
    else:
        say("Nothing to change.")
    return ExitStatus.OK
