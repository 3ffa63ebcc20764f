"""The command line: picks a subcommand and turns expected failures into a message."""

import argparse
import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from crosspin.cli.parser import build_parser
from crosspin.cli.terminal import print_json, tell
from crosspin.errors import CrosspinError, ExitStatus

# As a shell reports these two signals.
INTERRUPTED = 130
BROKEN_PIPE = 141
_PASS_WORDS_ON = ("run", "fix", "try", "bisect", "bounds")


def main(argv: Sequence[str] | None = None) -> int:
    gc.set_threshold(100_000)  # imports and results are many objects and little garbage
    atexit.register(gc.freeze)  # or Python walks them all before it exits
    arguments = list(sys.argv[1:] if argv is None else argv)
    # argparse cannot tell what follows `--` from other positional arguments.
    end = arguments.index("--") if "--" in arguments and arguments[0] in _PASS_WORDS_ON else len(arguments)
    parser = build_parser(arguments[:1])
    args = parser.parse_args(arguments[:end], argparse.Namespace(rest=arguments[end + 1 :]))
    for name in ("SIGTERM", "SIGHUP"):  # a cancelled job and a closed terminal clean up as Ctrl-C does
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:  # as under nohup
            signal.signal(getattr(signal, name), signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):  # on Windows a pipe has a narrow code page
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return _execute(args)
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return BROKEN_PIPE


def _execute(args: argparse.Namespace) -> int:
    try:
        return int(args.execute(args))
    except CrosspinError as error:
        return _fail(args, str(error), error.exit_status)
    except BrokenPipeError:
        raise
    except OSError as error:
        return _fail(args, str(error), ExitStatus.UNKNOWN)
    except KeyboardInterrupt:
        return _fail(args, "interrupted", INTERRUPTED)


def _fail(args: argparse.Namespace, message: str, status: int) -> int:
    tell(f"crosspin: {message}")
    if getattr(args, "json", False):
        print_json(error=message, exit_status=int(status))
    return int(status)
