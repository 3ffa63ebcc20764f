import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.cli import options
from crosspin.cli.terminal import log, print_json, say
from crosspin.errors import ExitStatus
from crosspin.utils.text import count
from crosspin.workflows.bounds import BoundsRequest, bounds
from crosspin.workflows.bounds.report import Bound, BoundsReport


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION]... [-- COMMAND]"
    parser.epilog = "Without a command, the project's pytest suite runs."
    add = parser.add_argument
    add("--package", action="append", default=[], metavar="NAME", help="only this dependency (repeatable)")
    add("--python", metavar="PATH", help="run on this one (default: the oldest and the newest supported)")
    options.add_timeout(parser)
    options.add_sandbox(parser)
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    request = BoundsRequest(
        packages=args.package,
        command=args.rest,
        python=args.python,
        timeout=args.timeout,
        sandbox=options.sandbox_of(args),
    )
    report = bounds(Path.cwd(), request, log)
    if args.json:
        print_json(**vars(report))
    else:
        say("\n".join(_lines(report)))
    return report.exit_status


def _lines(report: BoundsReport) -> Iterator[str]:
    rows = [
        ("Package", "Declared", "Lowest", "Highest", ""),
        *(
            (each.package, each.declared or "any", each.lowest or "-", each.highest or "-", _verdict(each))
            for each in report.bounds
        ),
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    yield from ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    holding = sum(each.holds for each in report.bounds)
    yield f"\n{holding} of {count(len(report.bounds), 'range')} true ({count(report.runs, 'run')})."
    yield "Releases between the ends were not run."
    yield from report.notes
    if report.diff:
        yield f"\n{report.diff.rstrip()}"


def _verdict(bound: Bound) -> str:
    if bound.lowest is None:
        return "not shown"
    failing = " and ".join(filter(None, [bound.fails_below, bound.fails_above]))
    verdict = "holds" if bound.holds else f"fails at {failing}; true is {bound.suggested}"
    return (
        f"{verdict} ({count(len(bound.unresolved), 'release')} beyond these did not resolve)"
        if bound.unresolved
        else verdict
    )
