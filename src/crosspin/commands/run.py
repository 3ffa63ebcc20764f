import argparse
from pathlib import Path

from msgspec.structs import asdict

from crosspin.commands import options
from crosspin.commands.machines import choose_pool, deliver_shard, own_share
from crosspin.errors import BadInput
from crosspin.locking.index import Index
from crosspin.matrix.cells import Cell
from crosspin.matrix.pinned import checked_requirements
from crosspin.project import Project, cell_from_pins
from crosspin.results import display
from crosspin.results.compare import exit_status, narrowed_to
from crosspin.results.model import CellResult
from crosspin.running import variations
from crosspin.running.campaign import Journal, run_cells
from crosspin.running.runner import RunOptions
from crosspin.running.search import with_older_releases
from crosspin.running.session import SessionOptions
from crosspin.terminal import print_json, say

MAX_DETAILED_CELLS = 8


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Arguments after -- go to pytest."
    add = parser.add_argument
    add("cells", nargs="*", metavar="CELL", help="default: every cell of every matrix")
    options.add_matrix(parser)
    add("--quick", action="store_true", help="run the cells that the matrices list as `quick`")
    add("--pin", action="append", default=[], metavar="REQ", help="make a cell of these requirements (repeatable)")
    add("--probe", action="append", default=[], metavar="ID", help="run exactly these probes (repeatable)")
    add("--cutoff", metavar="DATE", help="resolve as of this UTC day or instant, or `release`")
    add("--force", action="append", default=[], metavar="REQ", help="install this even against a declared bound")
    add("--model", metavar="NAME", help="a hub model or a folder, in place of the probe's tiny model")
    add("--inputs", type=Path, metavar="FILE", help="sample inputs for --model, as an .npz file")
    add("--strict", action="store_true", help="exit 1 on anything but a pass, known failures included")
    add("--no-reuse", action="store_true", help="run everything afresh: no stored step, warm process or resuming")
    add("--no-forced", action="store_true", help="do not run the two sides of a named cell's clash")
    add("--no-search", action="store_true", help="do not look for an older release that mends an error")
    options.add_machines(parser)
    add("-v", "--verbose", action="store_true", help="show the probes' own output")
    add("--venv", type=Path, help=argparse.SUPPRESS)  # the tox plugin's
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    if args.pin and (args.cells or args.matrix or args.quick):
        raise BadInput("--pin makes a cell of its own; give it or cell names, not both")
    if args.pin and args.shard:
        raise BadInput("--pin makes one cell, so there is nothing to shard")
    if args.inputs and not args.model:
        raise BadInput("--inputs goes with --model")
    project = None if args.pin else Project.find()
    index = project.index if project else Index()
    asked = _project_cells(project, args) if project else [cell_from_pins(args.pin, args.probe)]
    cells = [_vary(cell, args, index) for cell in asked]
    is_whole_matrix = not (args.cells or args.pin or args.quick)
    run_options = RunOptions(
        session=SessionOptions(not args.no_reuse, args.pytest_arguments, args.verbose),
        force_clashes=not is_whole_matrix and not args.no_forced,
        keep_downloads=not args.prune,
        venv=args.venv,
    )
    pool = choose_pool(args, run_options, index)
    if project and (is_whole_matrix or len(cells) > 1) and not args.pytest_arguments:
        journal = Journal(project, [[cell.name for cell in cells], args.no_reuse, run_options.force_clashes])
        results = run_cells(project, cells, pool, journal.earlier)
        if is_whole_matrix and not args.no_search and all(cell.as_declared for cell in cells):
            results = with_older_releases(
                project, results, lambda more: run_cells(project, more, pool, journal.earlier)
            )
        journal.finish()
    else:
        results = run_cells(project, cells, pool)

    pairs = [(_baseline(project, result, narrowed=bool(args.probe) or result.partial), result) for result in results]
    is_declared = all(cell.as_declared for cell in cells) and not any(result.partial for result in results)
    bundle = deliver_shard(args, project if is_declared else None, results)
    if args.json:
        print_json(**asdict(bundle))
    else:
        _print(pairs)
    return exit_status(pairs, strict=args.strict)


def _project_cells(project: Project, args: argparse.Namespace) -> list[Cell]:
    if args.cells and args.matrix:
        raise BadInput("give cell names or --matrix, not both")
    if args.cells or args.quick:
        names = [*args.cells, *(name for each in project.select(args.matrix) for name in each.file.quick if args.quick)]
        cells = list({cell.name: cell for cell in (project.cell(name, args.probe) for name in names)}.values())
    else:
        cells = [cell for matrix in project.select(args.matrix) for cell in project.cells(matrix, args.probe)]
        project.refuse_shared_names(cells)
    if not cells:
        raise BadInput("the matrix has no cells, so nothing would be tested")
    return own_share(args, project, cells)


def _vary(cell: Cell, args: argparse.Namespace, index: Index) -> Cell:
    if args.force:
        cell = variations.with_force(cell, checked_requirements(args.force, "--force"))
    if args.cutoff:
        cell = variations.with_cutoff(cell, args.cutoff, index)
    return variations.with_model(cell, args.model, args.inputs) if args.model else cell


def _baseline(project: Project | None, result: CellResult, *, narrowed: bool) -> CellResult | None:
    accepted = project.baseline(result) if project else None
    return narrowed_to(accepted, result) if accepted and narrowed else accepted


def _print(pairs: list[display.Pair]) -> None:
    if len(pairs) <= MAX_DETAILED_CELLS:
        say("\n\n".join("\n".join(display.cell_lines(*pair)) for pair in pairs))
    if len(pairs) > 1:
        say("\n".join(["", *display.summary_lines(pairs)]))
