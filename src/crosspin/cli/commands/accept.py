import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_fields, say
from crosspin.errors import ExitStatus
from crosspin.utils.text import count
from crosspin.workflows.accept import accept


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cells", nargs="*", metavar="CELL", help="default: every cell with a latest result")
    options.add_matrix(parser)
    options.add_platform(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    done = accept(Path.cwd(), args.cells, args.matrix, args.platform, log)
    if args.json:
        print_fields(done, "accepted", "unknown", "stale", "dropped")
    else:
        say(f"Accepted {count(len(done.accepted), 'result')}. `crosspin report` rewrites the tables.")
        if done.unknown:
            say(f"Left out, as unknown or flaky: {', '.join(done.unknown)}")
        if done.stale:
            say(f"Left out, as stale; run them again: {', '.join(done.stale)}")
        if done.dropped:
            say(f"Dropped, as no matrix has them now: {', '.join(done.dropped)}")
    return ExitStatus.UNKNOWN if done.unknown or done.stale else ExitStatus.OK
