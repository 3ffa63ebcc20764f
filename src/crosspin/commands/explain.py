import argparse
import re
from collections.abc import Iterator

from crosspin.answers.advice import workaround_lines
from crosspin.answers.explain import Explanation, explain
from crosspin.answers.matching import find_matches
from crosspin.answers.pins import pip_command
from crosspin.answers.table import tables
from crosspin.commands import options
from crosspin.pasted.environment import this_platform
from crosspin.pasted.lines import read_prose
from crosspin.pasted.text import read_pasted, tidy
from crosspin.terminal import print_json, say


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a traceback, a log or pip's complaint; - is standard input")
    options.add_json(parser)


def execute(args: argparse.Namespace) -> int:
    text = read_pasted(args.file)
    found: list[Explanation] = []
    for table in tables(this_platform()):
        if matches := find_matches(text, [result for results in table.matrices.values() for result in results]):
            mentions = read_prose(re.sub("==", " ", tidy(text)))
            versions = {each.package: each.version for each in mentions if isinstance(each.version, str)}
            found = [explain(match, table.matrices, versions) for match in matches]
            break
    if args.json:
        print_json(matches=found)
    elif found:
        say("\n\n".join("\n".join(_lines(each)) for each in found))
    else:
        say("no match: no recorded failure has this message. `crosspin check` judges the environment instead.")
    return 0 if found else 1


def _lines(found: Explanation) -> Iterator[str]:
    yield f"{found.status}: {found.message}"
    if found.wording != "measured":
        yield f"  Your wording is {found.wording}, not measured. The failure above is the one that was measured."
    yield from (f"  {line}" for line in found.cause if line != found.message)
    yield "\nMeasured with:"
    yield from (f"  {line}" for line in found.affected)
    fix = found.fix
    if fix:
        rescue = f" with the workaround {fix.workarounds[0]}" if fix.workarounds else ""
        change = f"change {', '.join(fix.changes)}; that" if fix.changes else "keep the versions; it"
        yield f"\nFix, for {fix.failing}: {change} passes{rescue} ({fix.cell})."
        yield f"  {pip_command(fix.pins)}"
    else:
        yield "\nNo measured cell of this table works."
    for name in dict.fromkeys([*(fix.workarounds if fix else ()), *found.workarounds[:1]]):
        yield from workaround_lines(name)
    yield "\n`pip freeze | crosspin check -` gives the smallest change for your own versions."
