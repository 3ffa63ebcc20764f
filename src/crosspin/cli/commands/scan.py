import argparse
import json
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec

from crosspin.cli.scan_run import run_lines, run_verdict
from crosspin.errors import ExitStatus
from crosspin.scan import FileScan, Overflow
from crosspin.scan.finding import Finding
from crosspin.scan.formats import SUFFIXES
from crosspin.workflows.scan import ScanError, ScanReport, scan_each

CONSUMERS_SHOWN = 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=f"a model ({SUFFIXES}) or a folder of them")
    parser.add_argument("--run", action="store_true", help="also run each model in fp16, to find overflows")
    parser.add_argument("--inputs", type=Path, metavar="FILE.npz", help="run on these arrays, not on generated ones")
    parser.add_argument("--json", action="store_true", help="write the result as JSON")
    parser.epilog = (
        "Exit status: 0 clean, 1 inf or NaN found or fp16 changes the outputs, 2 bad input, "
        "3 nothing found but a part was not read or run."
    )


def execute(args: argparse.Namespace) -> ExitStatus:
    outcomes = scan_each(args.paths, run=args.run, inputs=args.inputs)
    report = ScanReport.of(_shown(outcome, quietly=args.json) for outcome in outcomes)
    if args.json:  # unlike msgspec, json can write a file name that is not UTF-8
        print(json.dumps({"schema": 1, **msgspec.to_builtins(report)}, indent=2))
    return report.exit_status


def _shown(outcome: FileScan | ScanError, *, quietly: bool) -> FileScan | ScanError:
    if isinstance(outcome, ScanError):
        print(_printable(f"crosspin: {outcome.error}"), file=sys.stderr)
    elif not quietly:
        print("\n".join(map(_printable, _lines(outcome))), flush=True)
    return outcome


def _lines(scan: FileScan) -> Iterator[str]:
    verdicts = filter(None, [_verdict(scan), run_verdict(scan.run) if scan.run else ""])
    yield f"{scan.path}: {'; '.join(verdicts) or 'clean'}"
    yield from _with_advice("", scan.findings)
    if not (scan.run and (scan.run.harmless or scan.run.first)):  # the run has shown what comes of them
        yield from _with_advice("warning: ", scan.warnings)
    yield from (f"  not read: {part}" for part in scan.unread)
    yield from (f"  {line}" for line in run_lines(scan.run, scan.format)) if scan.run else ()


def _with_advice(heading: str, items: Sequence[Finding | Overflow]) -> Iterator[str]:
    for advice, alike in groupby(items, key=lambda item: item.advice):
        yield from (f"  {heading}{_abridged(item).describe()}" for item in alike)
        if advice:
            yield f"    {advice}"


def _verdict(scan: FileScan) -> str:
    """Sum up the stored values. Empty if they are clean."""
    count = len(scan.findings)
    found = f"{count:,} non-finite tensor{'' if count == 1 else 's'}"
    if scan.complete:
        return found if count else ""
    return f"incomplete, with {found} in the part that was read"


def _abridged(item: Finding | Overflow) -> Finding | Overflow:
    hidden = len(item.consumers) - CONSUMERS_SHOWN
    if hidden <= 1:
        return item
    return msgspec.structs.replace(item, consumers=(*item.consumers[:CONSUMERS_SHOWN], f"and {hidden:,} more"))


def _printable(line: str) -> str:
    """Names come from the model, and must not steer the terminal or forge a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
