"""The command line: picks a subcommand and turns expected failures into a message."""

import argparse
import importlib
import sys
from collections.abc import Sequence

from crosspin.errors import CrosspinError, Unavailable

COMMANDS = {
    "scan": "name the non-finite tensors in model files",
}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="crosspin", description="Test which library versions work together.")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:  # importing only the chosen command keeps start-up short
            command = importlib.import_module(f"crosspin.commands.{name}")
            command.configure(subparser)
            subparser.set_defaults(execute=command.execute)
    args = parser.parse_args(arguments)
    try:
        return int(args.execute(args))
    except CrosspinError as error:
        print(f"crosspin: {error}", file=sys.stderr)
        return error.exit_status
    except OSError as error:
        print(f"crosspin: {error}", file=sys.stderr)
        return Unavailable.exit_status
    except KeyboardInterrupt:
        print("crosspin: interrupted", file=sys.stderr)
        return INTERRUPTED
