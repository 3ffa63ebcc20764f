import argparse
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import print_json, say
from crosspin.errors import ExitStatus
from crosspin.results.compare import label
from crosspin.workflows.listing import Listed, list_cells


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_matrix(parser)
    options.add_platform(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    cells = list_cells(Path.cwd(), args.matrix, args.platform)
    if args.json:
        print_json(cells=[_row(cell) for cell in cells])
    else:
        say("\n".join(map(_line, cells)))
    return ExitStatus.OK


def _row(cell: Listed) -> dict[str, object]:
    result = cell.result
    return {
        "name": cell.name,
        "matrix": cell.matrix,
        "versions": cell.versions,
        "status": result.status if result else None,
        "stale": bool(result and result.stale),
        "basis": result.basis if result else None,
        "cutoff": result.cutoff if result else None,
        "lock": cell.unresolved.status if cell.unresolved else None,
    }


def _line(cell: Listed) -> str:
    pins = " ".join(f"{package}=={version}" for package, version in cell.versions.items())
    outcome = label(cell.result) if cell.result else "no accepted result"
    if cell.result and cell.result.cutoff != cell.cutoff:
        outcome += f", as of {cell.result.cutoff[:10]}"
    if cell.unresolved:
        outcome += f"; by its lock, {cell.unresolved.status}: {cell.unresolved.reason}"
    return f"{cell.name:32} {pins:48} {outcome}"
