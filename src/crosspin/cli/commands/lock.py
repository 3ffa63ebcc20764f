import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_json, progress_bar, say
from crosspin.errors import ExitStatus
from crosspin.locking.model import Lock
from crosspin.utils.text import count
from crosspin.workflows.lock import Relocked, lock


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_matrix(parser)
    options.add_platform(parser)
    parser.add_argument("--all", action="store_true", help="also resolve the cells that nothing new can affect")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    with progress_bar() as progress:
        done = lock(Path.cwd(), args.matrix, args.platform, everything=args.all, progress=progress)
    if args.json:
        print_json(cells=[row for relocked in done for row in _rows(relocked)])
        return ExitStatus.OK
    for relocked in done:
        statuses = Counter(row["status"] for row in _rows(relocked))
        tally = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
        say(f"{relocked.path}: {count(statuses.total(), 'cell')} ({tally}); {relocked.resolved:,} resolved now.")
    return ExitStatus.OK


def _rows(relocked: Relocked) -> Iterator[dict[str, str]]:
    for name, resolution in relocked.resolutions.items():
        status, reason = ("locked", "") if isinstance(resolution, Lock) else (resolution.status, resolution.reason)
        yield {"name": name, "matrix": relocked.matrix, "status": status, "reason": reason}
