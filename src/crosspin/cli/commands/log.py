import argparse
from pathlib import Path

from crosspin.cli.terminal import say
from crosspin.errors import ExitStatus
from crosspin.workflows.log import cell_logs


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cell", metavar="CELL", help="a cell that failed in its latest run")
    parser.add_argument("--probe", metavar="ID", help="only this probe's output")


def execute(args: argparse.Namespace) -> ExitStatus:
    logs = cell_logs(Path.cwd(), args.cell, args.probe)
    say("\n".join(f"== {probe}\n{text}" for probe, text in logs.items()))
    return ExitStatus.OK
