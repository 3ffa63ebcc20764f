import argparse

from crosspin.commands import options
from crosspin.cutoffs import now
from crosspin.errors import BadInput, Unavailable
from crosspin.project import Project
from crosspin.running.audit import audit, sample
from crosspin.terminal import print_json, say
from crosspin.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cells", nargs="*", metavar="CELL", help="default: a sample spread over the table")
    options.add_matrix(parser)
    parser.add_argument("--size", type=options.positive, default=30, metavar="N", help="of the sample (default: 30)")
    parser.add_argument("--seed", default=now()[:10], help="draws the sample (default: today's date)")
    options.add_workers(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find()
    named = [project.cell(name) for name in args.cells]
    cells = named or [cell for matrix in project.select(args.matrix) for cell in project.known_cells(matrix)]
    chosen = sample(project, cells, len(named) or args.size, args.seed)
    if not chosen or len(chosen) < len(named):
        raise BadInput("an audit needs cells whose probes ran with the locks and sources that they have now; run them")
    found = audit(project, chosen, args.workers)
    if args.json:
        print_json(checked=found.checked, mismatches=found.mismatches, unknown=found.unknown)
    else:
        lines = [f"MISMATCH {each}" for each in found.mismatches] + [f"unknown  {name}" for name in found.unknown]
        verdict = "the entries that differ were dropped" if found.mismatches else "none differs"
        say("\n".join([*lines, f"{count(len(found.checked), 'cell')} ran afresh, and {verdict}."]))
    return 1 if found.mismatches else Unavailable.exit_status if found.unknown else 0
