import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_fields, say
from crosspin.errors import ExitStatus
from crosspin.utils.text import count
from crosspin.workflows.merge import merge


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="shards' files, or folders that hold them (default: reports/latest/shards)",
    )
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    done = merge(Path.cwd(), args.paths)
    if args.json:
        print_fields(done, "merged", "missing")
    else:
        say(f"Merged {count(len(done.merged), 'result')} from {count(done.files, 'file')} into reports/latest.")
        if done.missing:
            say(f"Missing: shard {', '.join(done.missing)}.")
    return ExitStatus.UNKNOWN if done.missing else ExitStatus.OK
