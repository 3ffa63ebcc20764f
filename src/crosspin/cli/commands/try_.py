import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_json, say
from crosspin.errors import ExitStatus
from crosspin.report.terminal_grid import grid_lines
from crosspin.workflows.trials import Command
from crosspin.workflows.try_ import TryRequest, try_grid


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s --axis REQ... [OPTION]... (--probe ID | -- COMMAND)"
    add = parser.add_argument
    add(
        "--axis",
        action="extend",
        nargs="+",
        default=[],
        metavar="REQ",
        help="a package and the range to vary it in (repeatable)",
    )
    add("--pin", action="append", default=[], metavar="REQ", help="ask for this throughout (repeatable)")
    options.add_command(parser)
    add("--all", action="store_true", help="run every cell, and infer none")
    add("--save", action="store_true", help="keep the grid as matrix/try.toml")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    request = TryRequest(
        axes=args.axis,
        command=Command(args.rest, args.outputs, args.timeout) if args.rest or args.outputs else None,
        probes=args.probe,
        pins=args.pin,
        python=args.python,
        sweep=not args.all,
        save=args.save,
        sandbox=options.sandbox_of(args),
    )
    report = try_grid(Path.cwd(), request, log)
    if args.json:
        print_json(cells=report.cells, shard=None, matrices={}, saved=report.saved)
    else:
        say("\n".join(["", *grid_lines(report.cells)]))
        if report.saved:
            say(f"Wrote {report.saved}. `crosspin run` runs it, and `crosspin init` adds it to tox.")
    return report.exit_status
