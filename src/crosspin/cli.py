"""The command line: picks a subcommand and turns expected failures into a message."""

import argparse
import importlib
import os
import signal
import sys
from collections.abc import Sequence

from crosspin.errors import CrosspinError, Unavailable
from crosspin.text import printable

COMMANDS = {
    "init": "add a matrix and its tox configuration to this project",
    "list": "show the cells and what is known of each",
    "lock": "resolve the cells and write their locks",
    "run": "run cells, or one made of --pin requirements",
    "diff": "compare the latest results with the accepted ones",
    "accept": "make the latest results the baseline",
    "merge": "join the results of shards",
    "report": "write the compatibility tables, or the whole site",
    "audit": "run a sample of cells afresh, and compare with their reused results",
    "nightly": "move the cutoff, run what changed, and say what broke",
    "cache": "show or prune crosspin's cache",
    "scan": "name the non-finite tensors in model files",
    "check": "judge an environment, and suggest the nearest one that works",
    "explain": "match an error message with the recorded failures",
    "bisect": "find the release at which an outcome changes",
    "constraints": "write a working set of versions as a constraints file",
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
    # argparse cannot tell what follows `--` from other positional arguments.
    end = arguments.index("--") if arguments[:1] == ["run"] and "--" in arguments else len(arguments)
    args = parser.parse_args(arguments[:end], argparse.Namespace(pytest_arguments=arguments[end + 1 :]))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a cancelled job cleans up as Ctrl-C does
    try:
        return int(args.execute(args))
    except CrosspinError as error:
        print(printable(f"crosspin: {error}"), file=sys.stderr)
        return error.exit_status
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except OSError as error:
        print(printable(f"crosspin: {error}"), file=sys.stderr)
        return Unavailable.exit_status
    except KeyboardInterrupt:
        print("crosspin: interrupted", file=sys.stderr)
        return INTERRUPTED
