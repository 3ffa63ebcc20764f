import argparse

from crosspin.cli import options
from crosspin.cli.terminal import print_json, say
from crosspin.utils.cache import PARTS, cache_folder, prune, usage
from crosspin.utils.text import count

_DAY = 24 * 60 * 60


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Downloads are in uv's cache; `uv cache clean` removes those."
    parser.add_argument("action", nargs="?", choices=("show", "prune"), default="show")
    parser.add_argument(
        "--older-than", type=options.positive, default=0, metavar="DAYS", help="prune only what was written before"
    )
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    removed = prune(args.older_than * _DAY) if args.action == "prune" else 0
    folder, parts = cache_folder(PARTS[0]).parent, {part: usage(part) for part in PARTS}
    if args.json:
        print_json(folder=str(folder), removed=removed, parts={part: each._asdict() for part, each in parts.items()})
        return 0
    if args.action == "prune":
        say(f"Removed {count(removed, 'file')}.")
    rows = [f"  {part:9}{count(each.files, 'file'):>14}{each.bytes / 1e6:>10,.1f} MB" for part, each in parts.items()]
    say("\n".join([str(folder), *rows]))
    return 0
