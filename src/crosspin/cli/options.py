"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from crosspin.utils.platforms import UV_TARGETS

if TYPE_CHECKING:
    from crosspin.engine.sandbox import SandboxOptions


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="write only JSON to standard output")


def add_matrix(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--matrix", action="append", default=[], metavar="NAME", help="only this matrix (repeatable)")


def add_platform(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--platform", choices=UV_TARGETS, help="another platform than this machine's")


def add_command(parser: argparse.ArgumentParser, *, takes_a_version: bool = False) -> None:
    """Add the options of a search that runs the user's command, or probes in its place."""
    add = parser.add_argument
    what = "an interpreter, an environment or a version" if takes_a_version else "an interpreter or an environment"
    metavar = "PATH|VERSION" if takes_a_version else "PATH"
    add("--python", metavar=metavar, help=f"{what} (default: the active one, then .venv)")
    add("--outputs", default="", metavar="GLOB", help="model files that the command must write, all finite")
    add("--probe", action="append", default=[], metavar="ID", help="run this probe in place of a command (repeatable)")
    add_timeout(parser)
    add_sandbox(parser)


def add_sandbox(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--sandbox",
        choices=("overlay", "copy", "none"),
        help="what undoes a run's writes (default: the first that works)",
    )
    add("--allow-write", action="append", default=[], metavar="PATH", help="make writes to this path real (repeatable)")


def sandbox_of(args: argparse.Namespace) -> "SandboxOptions":
    from crosspin.engine.sandbox import SandboxOptions  # slow to import, and most commands have no use for it

    return SandboxOptions.checked(args.sandbox, args.allow_write, Path.cwd())


def add_timeout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--timeout", type=positive, default=3600, metavar="SECONDS", help="stop a run after this long (default: 3600)"
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", "--workers", type=positive, default=0, metavar="N", help="cells at a time (default: cores)"
    )


def add_machines(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--shard", metavar="I/N", help="run only this share of the cells, and write a file for `crosspin merge`")
    add("--scheduler", metavar="ADDRESS", help="run the cells on this Dask scheduler's workers")
    add("--prune", action="store_true", help="keep no downloads, so that one torch goes before the next comes")
    add_workers(parser)


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
