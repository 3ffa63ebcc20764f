import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_fields, progress_bar, say
from crosspin.errors import ExitStatus
from crosspin.utils.cutoffs import now
from crosspin.utils.text import count
from crosspin.workflows.audit import DEFAULT_SIZE, AuditRequest, audit
from crosspin.workflows.machines import Machines


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("cells", nargs="*", metavar="CELL", help="default: a sample spread over the table")
    options.add_matrix(parser)
    add("--cover", action="store_true", help="run a set of cells that shows each distinct outcome, not a sample")
    add("--size", type=options.positive, metavar="N", help=f"cells to run (default: {DEFAULT_SIZE}, or all of --cover)")
    add("--seed", default=now()[:10], help="draws the sample (default: today's date)")
    add("--prune", action="store_true", help="keep no downloads, so that one torch goes before the next comes")
    options.add_workers(parser)
    options.add_sandbox(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    request = AuditRequest(
        cells=args.cells,
        matrices=args.matrix,
        size=args.size,
        seed=args.seed,
        cover=args.cover,
        machines=Machines(workers=args.workers, prune=args.prune),
        sandbox=options.sandbox_of(args),
    )
    with progress_bar() as progress:
        found = audit(Path.cwd(), request, progress)
    if args.json:
        print_fields(found, "checked", "mismatches", "unknown")
        return found.exit_status
    for mismatch in found.mismatches:
        say(f"MISMATCH {mismatch}")
        say(f"  If a change to crosspin is the cause, raise the revision of {' or '.join(mismatch.revisions)}.")
    for name in found.unknown:
        say(f"unknown  {name}")
    verdict = "the stored steps that differ were dropped" if found.mismatches else "none differs"
    say(f"{count(len(found.checked), 'cell')} ran again without reuse, and {verdict}.")
    return found.exit_status
