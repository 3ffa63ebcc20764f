import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.answers.pasted.text import read_pasted
from crosspin.cli import INTERRUPTED, options
from crosspin.cli.terminal import log, print_json, say, workaround_lines
from crosspin.errors import BadInput
from crosspin.utils.text import count
from crosspin.workflows.fix import FixRequest, fix
from crosspin.workflows.fix.report import Fix, FixReport
from crosspin.workflows.fix.request import MAX_RUNS
from crosspin.workflows.trials import is_notebook

_HEADLINES = {
    "passes": "Nothing to fix",
    "fixed": "Fixed",
    "not-found": "No fix was found",
    "not-versions": "Versions are not the cause",
    "unknown": "No answer yet",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION]... -- COMMAND | NOTEBOOK.ipynb"
    add = parser.add_argument
    add("notebook", nargs="?", metavar="NOTEBOOK.ipynb", help="run this notebook in place of a command")
    options.add_command(parser, takes_a_version=True)
    add("--write", action="store_true", help="put the first fix into the project's own files")
    add("--all", action="store_true", help="go on to other fixes, however long that takes")
    add("--url", default="", help="where the command must answer, if it is a server")
    add("--freeze", metavar="FILE", help="make the environment from this list of versions; - is standard input")
    add("--keep", action="append", default=[], metavar="PACKAGE", help="do not change this (repeatable)")
    add("--max-runs", type=options.positive, default=MAX_RUNS, metavar="N", help=f"the most runs (default: {MAX_RUNS})")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    if args.notebook and (args.rest or not is_notebook([args.notebook])):
        raise BadInput("give the command after --, as in: -- python convert.py")
    request = FixRequest(
        command=args.rest or ([args.notebook] if args.notebook else []),
        probes=args.probe,
        python=args.python,
        freeze=read_pasted(args.freeze) if args.freeze else None,
        keep=args.keep,
        outputs=args.outputs,
        url=args.url,
        write=args.write,
        wants_all=args.all,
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
        if report.diff and not number:
            yield f"\nWritten; the command above installs it:\n{report.diff}"
    for each in report.unconfirmed:
        yield from _fix_lines("Passed once, but not confirmed:", each)


def _fix_lines(opening: str, fix: Fix) -> Iterator[str]:
    yield f"\n{opening} {fix}:"
    yield f"  {fix.install}"
    yield from (f"  It breaks a requirement: {broken}." for broken in fix.breaks)


def _workaround_lines(opening: str, fix: Fix) -> Iterator[str]:
    yield f"\n{opening} your versions, and start your script with the code below."
    yield "The command passes with it. Whether the model's outputs stay the same is for you to check."
    for name in fix.workarounds:
        yield from workaround_lines(name)
