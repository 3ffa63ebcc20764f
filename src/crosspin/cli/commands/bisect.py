import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_json, say
from crosspin.errors import BadInput, ExitStatus
from crosspin.results.display import cell_lines, describe_culprits, describe_moves
from crosspin.utils.text import count, first_line
from crosspin.workflows.bisect import CUTOFF, BisectRequest, bisect
from crosspin.workflows.bisect.culprits import CulpritsRequest, bisect_versions
from crosspin.workflows.bisect.report import BisectReport
from crosspin.workflows.trials import Command


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (PACKAGE --from V --to V | --good FILE [--bad FILE]) [OPTION]... (--probe ID | -- COMMAND)"
    add = parser.add_argument
    add("package", nargs="?", metavar="PACKAGE", help=f"the package to vary, or `{CUTOFF}` to vary the date")
    add("--from", dest="first", metavar="V", help="a release, or a date")
    add("--to", dest="last", metavar="V", help="one with another outcome")
    add("--good", type=Path, metavar="FILE", help="in place of PACKAGE: a freeze or a lock file on which it worked")
    add("--bad", type=Path, metavar="FILE", help="one on which it fails (default: the environment)")
    add("--pin", action="append", default=[], metavar="REQ", help="ask for this throughout (repeatable)")
    options.add_command(parser)
    add("--cutoff", metavar="DATE", help="resolve as of this UTC day or instant (default: now)")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    if args.good:
        return _find_culprits(args)
    if args.bad or not (args.package and args.first and args.last):
        raise BadInput("give PACKAGE with --from and --to, or give --good FILE")
    request = BisectRequest(
        package=args.package,
        ends=(args.first, args.last),
        probes=args.probe,
        command=Command(args.rest, args.outputs, args.timeout) if args.rest or args.outputs else None,
        python=args.python,
        pins=args.pin,
        cutoff=args.cutoff,
        sandbox=options.sandbox_of(args),
    )
    report = bisect(Path.cwd(), request, log)
    if args.json:
        print_json(**vars(report))
    else:
        say("\n".join(_lines(report)))
    return report.exit_status


def _find_culprits(args: argparse.Namespace) -> ExitStatus:
    if args.package or args.first or args.last or args.pin or args.probe or args.cutoff:
        raise BadInput("--good takes a command, and no PACKAGE, --from, --to, --pin, --probe or --cutoff")
    command, sandbox = Command(args.rest, args.outputs, args.timeout), options.sandbox_of(args)
    request = CulpritsRequest(good=args.good, bad=args.bad, command=command, python=args.python, sandbox=sandbox)
    report = bisect_versions(Path.cwd(), request, log)
    if args.json:
        print_json(**vars(report))
    else:
        say("\n".join(["", *map(describe_culprits, report.causes), f"{report.reason} ({count(report.runs, 'run')})"]))
    return report.exit_status


def _lines(report: BisectReport) -> Iterator[str]:
    (before, after), along_time = report.cells, report.package == CUTOFF
    if report.before:
        effort = f"{count(report.runs, 'run')} over {count(report.candidates, 'upload' if along_time else 'release')}"
        yield f"The outcome changes from {before.name} ({before.status}) to {after.name} ({after.status}): {effort}."
    else:
        yield f"{before.name} and {after.name} have the same outcome ({before.status}), so there is nothing to bisect."
    if report.published:
        yield f"What came out then: {', '.join(report.published)}."
    if between := [each.at for each in report.skipped if each.between]:
        yield f"The change may lie at any of the skipped {', '.join(between)}."
    for result in report.cells:
        yield ""
        yield from cell_lines(None, result)
    if report.before and before.ran and after.ran:
        moves = describe_moves({name: change for name, change in report.moved.items() if name != report.package})
        yield f"\n{'Changed' if along_time else 'Also changed'} between the two locks: {moves or 'nothing'}."
    if report.skipped:
        yield "\nSkipped, as they do not resolve or have a third outcome:"
    for each in report.skipped:
        yield f"  {each.name}: {each.status}{f'; {first_line(each.reason)}' if each.reason else ''}"
