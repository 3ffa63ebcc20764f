import argparse
from collections.abc import Iterator
from pathlib import Path

from crosspin.answers.explanation import YOURS, Explanation
from crosspin.answers.pasted.text import read_pasted
from crosspin.answers.unmatched import Lead
from crosspin.cli import options
from crosspin.cli.terminal import fix_lines, print_fields, say, workaround_lines
from crosspin.errors import ExitStatus
from crosspin.workflows.explain import explain


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a traceback, a log or pip's complaint; - is standard input")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> ExitStatus:
    report = explain(Path.cwd(), read_pasted(args.file))
    if args.json:
        print_fields(report, "matches", "lead")
    elif report.matches:
        say("\n\n".join("\n".join(_lines(each)) for each in report.matches))
    elif report.lead:
        say("\n".join(_lead_lines(report.lead)))
    return report.exit_status


def _lead_lines(lead: Lead) -> Iterator[str]:
    yield "no match: no recorded failure has this message from this place."
    if len(lead.packages) > 1:
        yield f"  It failed where {' and '.join(lead.packages)} meet, so their versions may not fit."
    elif lead.packages:
        yield f"  The only package that it names is {lead.packages[0]}."
    yield "\nThis tries other versions on your own command, and says so if versions are not the cause:"
    yield f"  {lead.command}"


def _lines(found: Explanation) -> Iterator[str]:
    fix = found.fix
    yield f"{found.status}: {found.message}\n"
    if fix:
        yield from fix_lines(fix.changes, fix.command, fix.workarounds)
    else:
        yield "No measured version avoids it. `crosspin fix -- COMMAND` searches further."
    for other in found.alternatives:
        yield from fix_lines(other.changes, other.command, other.workarounds, is_alternative=True)
    yield ""
    yield from (line for line in found.cause if line != found.message)
    if found.wording != "measured":
        yield f"Your wording is {found.wording}, not measured."
    yield "It fails with:"
    yield from (f"  {line}" for line in found.affected)
    if fix and fix.failing != YOURS:
        yield f"The fix was run as {fix.cell}. To fit it to your versions, add the output of `pip freeze` to the text."
    for name in dict.fromkeys(fix.workarounds if fix else found.workarounds[:1]):
        yield from workaround_lines(name)
