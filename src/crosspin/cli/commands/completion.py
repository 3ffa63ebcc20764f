import argparse

import shtab

from crosspin.cli.parser import COMMANDS, build_parser


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=shtab.SUPPORTED_SHELLS)


def execute(args: argparse.Namespace) -> int:
    print(shtab.complete(build_parser(COMMANDS), args.shell))
    return 0
