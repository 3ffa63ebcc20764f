import argparse
from collections import Counter

from crosspin.commands import options
from crosspin.locking.model import Lock
from crosspin.project import Project
from crosspin.relock import relock
from crosspin.terminal import print_json, say
from crosspin.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_matrix(parser)
    options.add_platform(parser)
    parser.add_argument("--all", action="store_true", help="also resolve the cells that nothing new can affect")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find(args.platform)
    rows = []
    for matrix in project.select(args.matrix):
        relocked = relock(project, matrix, everything=args.all)
        statuses = []
        for name, resolution in relocked.resolutions.items():
            status, reason = ("locked", "") if isinstance(resolution, Lock) else (resolution.status, resolution.reason)
            statuses.append(status)
            rows.append({"name": name, "matrix": matrix.name, "status": status, "reason": reason})
        if not args.json:
            tally = ", ".join(f"{number:,} {status}" for status, number in Counter(statuses).items())
            path = project.lock_path(matrix).relative_to(project.root)
            say(f"{path}: {count(len(statuses), 'cell')} ({tally}); {relocked.resolved:,} resolved anew.")
    if args.json:
        print_json(cells=rows)
    return 0
