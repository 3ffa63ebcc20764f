import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_fields, say
from crosspin.errors import ExitStatus
from crosspin.results.display import change_lines
from crosspin.utils.text import count
from crosspin.workflows.diff import diff


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cells", nargs="*", metavar="CELL", help="default: every cell with a latest result")
    options.add_matrix(parser)
    options.add_platform(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    found = diff(Path.cwd(), args.cells, args.matrix, args.platform, log)
    if args.json:
        print_fields(found, "compared", "borrowed_baselines", "changes", "stale")
        return found.exit_status
    for change in found.changes:
        say("\n".join(change_lines(change)))
    if found.stale:
        say(f"Not compared, as stale; run them again: {', '.join(found.stale)}")
    for platform in found.borrowed_baselines:
        say(f"Cells with no baseline on {found.platform} were compared with {platform}.")
    say(f"{count(len(found.changes), 'difference')} in {count(found.compared, 'latest result')}.")
    return found.exit_status
