import argparse

from crosspin.commands import options
from crosspin.errors import BadInput, Unavailable
from crosspin.project import Project
from crosspin.terminal import print_json, say
from crosspin.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cells", nargs="*", metavar="CELL", help="default: every cell with a latest result")
    options.add_matrix(parser)
    options.add_platform(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find(args.platform)
    latest = project.latest_results(args.matrix, args.cells)
    if not latest:
        raise BadInput("there is no latest result to accept; run some cells first")
    unknown = [result.name for result in latest if not result.is_settled]
    real = [result for result in latest if result.is_settled]
    project.store.accept(real)
    if args.json:
        print_json(accepted=[result.name for result in real], unknown=unknown)
    else:
        say(f"Accepted {count(len(real), 'result')}. `crosspin report` rewrites the tables.")
        if unknown:
            say(f"Left out, as unknown or flaky: {', '.join(unknown)}")
    return Unavailable.exit_status if unknown else 0
