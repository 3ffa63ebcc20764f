import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_fields, progress_bar, say
from crosspin.errors import ExitStatus
from crosspin.utils.cutoffs import now
from crosspin.utils.text import count
from crosspin.workflows.audit import audit


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cells", nargs="*", metavar="CELL", help="default: a sample spread over the table")
    options.add_matrix(parser)
    parser.add_argument("--size", type=options.positive, default=30, metavar="N", help="cells to run (default: 30)")
    parser.add_argument("--seed", default=now()[:10], help="draws the sample (default: today's date)")
    options.add_workers(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    with progress_bar() as progress:
        found = audit(
            Path.cwd(), args.cells, args.matrix, size=args.size, seed=args.seed, workers=args.workers, progress=progress
        )
    if args.json:
        print_fields(found, "checked", "mismatches", "unknown")
    else:
        lines = [f"MISMATCH {each}" for each in found.mismatches] + [f"unknown  {name}" for name in found.unknown]
        verdict = "the entries that differ were dropped" if found.mismatches else "none differs"
        say("\n".join([*lines, f"{count(len(found.checked), 'cell')} ran again without reuse, and {verdict}."]))
    return found.exit_status
