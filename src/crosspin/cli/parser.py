"""The list of commands, and the help that it gives."""

import argparse
import importlib
import keyword
from collections.abc import Collection
from typing import NamedTuple

from crosspin import __version__


class Command(NamedTuple):
    name: str  # also that of its module under `commands`, with `_` after a Python keyword
    summary: str
    example: str


GROUPS = {
    "Something broke": [
        Command("fix", "find the smallest change of versions that makes a command pass", "-- python convert.py"),
        Command("try", "run a command on a grid of versions", '--axis "transformers>=4.40" -- python convert.py'),
        Command("check", "judge an environment, and suggest the nearest one that works", "--python .venv"),
        Command("explain", "match an error message with the recorded failures", "error.log"),
        Command("scan", "name the non-finite tensors in model files", "TextEncoder.mlpackage models/"),
        Command(
            "bisect",
            "find the release at which an outcome changes",
            "transformers --from 4.30.2 --to 4.40.2 --probe coreml-clip+mask-patch-old",
        ),
        Command(
            "constraints",
            "write a working set of versions as a constraints file",
            '--pin "diffusers==0.28.*" --out constraints.txt',
        ),
    ],
    "Convert my model": [
        Command("recipe", "write a script that converts a model, and prove it", "google-t5/t5-small --to coreml"),
    ],
    "Test my project": [
        Command("init", "add a matrix and its tox configuration to this project", "--axis transformers"),
        Command("list", "show the cells and what is known of each", "--matrix main"),
        Command("lock", "resolve the cells and write their locks", "--platform macos-arm64"),
        Command(
            "run", "run cells, or one made of --pin requirements", "--pin transformers==4.35.2 --probe coreml-clip"
        ),
        Command("log", "show the whole output of a cell's failures", "tf435-diffusers029"),
        Command("bounds", "find out whether this project's declared ranges are true", "--package numpy"),
        Command("diff", "compare the latest results with the accepted ones", "--matrix main"),
        Command("accept", "make the latest results the baseline", "tf435-diffusers029"),
    ],
    "Keep a table": [
        Command("report", "write the compatibility tables, or the whole site", "--out site"),
        Command("nightly", "move the cutoff, run what changed, and say what broke", "--budget 240 --accept"),
        Command("merge", "join the results of shards", "downloaded-shards/"),
        Command("audit", "rerun a sample of cells without reuse, and compare the results", "--size 30"),
    ],
    "Set up": [
        Command("cache", "show or prune crosspin's cache", "prune --older-than 30"),
        Command("completion", "print a script that completes commands in your shell", "bash >> ~/.bash_completion"),
    ],
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}


def build_parser(load: Collection[str]) -> argparse.ArgumentParser:
    """Only the commands in `load` get their options: importing no other keeps start-up short."""
    groups = [
        "\n".join([f"{title}:", *(f"  {command.name:13}{command.summary}" for command in group)])
        for title, group in GROUPS.items()
    ]
    parser = argparse.ArgumentParser(
        prog="crosspin",
        description="\n\n".join(["Test which library versions work together.", *groups]),
        epilog="`crosspin COMMAND --help` gives a command's options and an example.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"crosspin {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND", help="one of the above")
    for name, command in COMMANDS.items():
        listed = {"help": command.summary} if len(load) > 1 else {}  # completion needs it; our help has the groups
        subparser = subparsers.add_parser(
            name,
            description=command.summary,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            **listed,  # type: ignore[arg-type]
        )
        if name in load:
            module = importlib.import_module(f"crosspin.cli.commands.{name}{'_' if keyword.iskeyword(name) else ''}")
            module.configure(subparser)
            example = f"example:\n  crosspin {name} {command.example}"
            subparser.epilog = "\n\n".join(filter(None, [subparser.epilog, example]))
            subparser.set_defaults(execute=module.execute)
    return parser
