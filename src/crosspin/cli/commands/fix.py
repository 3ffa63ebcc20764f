import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.answers.pasted.text import read_pasted
from crosspin.cli import INTERRUPTED, options
from crosspin.cli.terminal import log, print_json, say, workaround_lines
from crosspin.utils.text import count
from crosspin.workflows.fix import FixRequest, fix
from crosspin.workflows.fix.report import Fix, FixReport

_HEADLINES = {
    "passes": "Nothing to fix",
    "fixed": "Fixed",
    "not-found": "No fix was found",
    "not-versions": "Versions are not the cause",
    "unknown": "No answer yet",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION]... -- COMMAND"
    add = parser.add_argument
    options.add_command(parser)
    add("--freeze", metavar="FILE", help="make the environment from this `pip freeze`; - is standard input")
    add("--keep", action="append", default=[], metavar="PACKAGE", help="do not change this (repeatable)")
    add("--max-runs", type=options.positive, default=30, metavar="N", help="the most runs to try (default: 30)")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    request = FixRequest(
        command=args.rest,
        probes=args.probe,
        python=args.python,
        freeze=read_pasted(args.freeze) if args.freeze else None,
        keep=args.keep,
        outputs=args.outputs,
        max_runs=args.max_runs,
        timeout=args.timeout,
        sandbox=options.sandbox_of(args),
    )
    report = fix(Path.cwd(), request, log)
    if args.json:
        print_json(**vars(report))
    else:
        say("\n".join(_lines(report)))
    return INTERRUPTED if report.interrupted else report.exit_status


def _lines(report: FixReport) -> Iterator[str]:
    yield f"\n{_HEADLINES[report.status]} ({count(report.runs, 'run')}). {report.reason}"
    if report.error and not report.fixes:
        yield f"  {report.error}"
    for number, each in enumerate(report.fixes):
        if each.workarounds:
            yield from _workaround_lines("Or keep" if number else "Keep", each)
        else:
            yield from _fix_lines("Or change" if number else "Change", each)
    for each in report.unconfirmed:
        yield from _fix_lines("Passed once, but not confirmed:", each)


def _fix_lines(opening: str, fix: Fix) -> Iterator[str]:
    moves = (f"{name} {change.before or 'absent'} -> {change.after}" for name, change in fix.changes.items())
    yield f"\n{opening} {', '.join(moves)}:"
    yield f"  {fix.install}"


def _workaround_lines(opening: str, fix: Fix) -> Iterator[str]:
    yield f"\n{opening} your versions, and start your script with the code below."
    yield "The command passes with it. Whether the model's outputs stay the same is for you to check."
    for name in fix.workarounds:
        yield from workaround_lines(name)
