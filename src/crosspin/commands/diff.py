import argparse

from crosspin.commands import options
from crosspin.project import Project
from crosspin.results.compare import compare, exit_status
from crosspin.results.display import change_lines
from crosspin.terminal import print_json, say
from crosspin.text import count


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cells", nargs="*", metavar="CELL", help="default: every cell with a latest result")
    options.add_matrix(parser)
    options.add_platform(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    project = Project.find(args.platform)
    pairs = [(project.baseline(result), result) for result in project.latest_results(args.matrix, args.cells)]
    changes = [change for pair in pairs if (change := compare(*pair))]
    borrowed = {accepted.platform for accepted, _ in pairs if accepted} - {project.platform}
    if args.json:
        print_json(compared=len(pairs), borrowed_baselines=sorted(borrowed), changes=changes)
    else:
        lines = [line for change in changes for line in change_lines(change)]
        lines += [f"Cells with no baseline on {project.platform} were compared with {each}." for each in borrowed]
        say("\n".join([*lines, f"{count(len(changes), 'difference')} in {count(len(pairs), 'latest result')}."]))
    return exit_status(pairs)
