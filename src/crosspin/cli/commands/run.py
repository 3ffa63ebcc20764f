import argparse
from pathlib import Path

from crosspin.answers.explanation import Explanation
from crosspin.cli import options
from crosspin.cli.terminal import print_fields, progress_bar, say
from crosspin.engine.invocation import SessionOptions
from crosspin.errors import ExitStatus
from crosspin.report.terminal_grid import grid_lines
from crosspin.results import display
from crosspin.workflows.machines import Machines
from crosspin.workflows.run import RunReport, RunRequest, run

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
    add(
        "--no-reuse",
        action="store_true",
        help="run everything from scratch: no reused result, warm process or resuming",
    )
    add("--no-forced", action="store_true", help="do not run the two sides of a named cell's clash")
    add("--no-search", action="store_true", help="do not look for an older release that avoids an error")
    add("--all", action="store_true", help="run every cell of a matrix that has `sweep`")
    options.add_machines(parser)
    options.add_sandbox(parser)
    add("-v", "--verbose", action="store_true", help="show the probes' own output")
    add("--venv", type=Path, help=argparse.SUPPRESS)  # the tox plugin's
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    request = RunRequest(
        cells=args.cells,
        matrices=args.matrix,
        quick=args.quick,
        pins=args.pin,
        probes=args.probe,
        cutoff=args.cutoff,
        force=args.force,
        model=args.model,
        inputs=args.inputs,
        strict=args.strict,
        forced_runs=not args.no_forced,
        search=not args.no_search,
        sweep=not args.all,
        session=SessionOptions(not args.no_reuse, args.rest, args.verbose, sandbox=options.sandbox_of(args)),
        machines=Machines(workers=args.workers, shard=args.shard, scheduler=args.scheduler, prune=args.prune),
        venv=args.venv,
    )
    with progress_bar() as progress:
        report = run(Path.cwd(), request, progress)
    if args.json:
        print_fields(report, "cells", "shard", "matrices")
    else:
        _print(report)
    return report.exit_status


def _print(report: RunReport) -> None:
    pairs = [(old, new) for old, new in zip(report.accepted, report.cells, strict=True) if not new.inferred_from]
    if len(pairs) <= MAX_DETAILED_CELLS:
        say("\n\n".join("\n".join(display.cell_lines(*pair)) for pair in pairs))
    if len(report.cells) > 1 and len({cell.matrix for cell in report.cells}) == 1:
        fewest = min((cell.axes.keys() for cell in report.cells), key=len)
        say("\n".join(["", *grid_lines([cell for cell in report.cells if cell.axes.keys() == fewest], total=False)]))
    if len(pairs) > 1:
        say("\n".join(["", *display.summary_lines(pairs)]))
    if inferred := [each for each in report.cells if each.inferred_from]:
        say(f"Inferred by the sweep, and not run: {display.tally(inferred)}. --all runs them.")
    if failed := list(display.failed_test_lines(report.cells)):
        say("\n".join(["", *failed]))
    for name, known in report.known_fixes.items():
        say(f"\n{name}: {_known_fix(known)} `crosspin log {name} | crosspin explain -` says more.")


def _known_fix(known: Explanation) -> str:
    assert known.fix
    steps = [*known.fix.changes, *(f"the workaround {name}" for name in known.fix.workarounds)]
    return f"crosspin's own table has this error, and there {' with '.join(steps)} fixes it."
