"""`crosspin scan`: name the non-finite tensors in model files."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import msgspec

from crosspin.errors import BadInput, Unavailable
from crosspin.finding import Finding
from crosspin.scan import FileScan, Overflow, model_files, scan_file
from crosspin.scan.formats import SUFFIXES

FOUND = 1
CONSUMERS_SHOWN = 4


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help=f"a model ({SUFFIXES}) or a folder of them")
    parser.add_argument("--json", action="store_true", help="write the result as JSON")
    parser.epilog = "Exit status: 0 clean, 1 inf or NaN found, 2 bad input, 3 nothing found but a part was not read."


def execute(args: argparse.Namespace) -> int:
    scans, errors = [], []
    for path, outcome in _outcomes(args.paths):
        if isinstance(outcome, BadInput):
            errors.append({"path": str(path), "error": str(outcome)})
            print(_printable(f"crosspin: {outcome}"), file=sys.stderr)
        else:
            scans.append(outcome)
            if not args.json:
                print("\n".join(map(_printable, _lines(outcome))), flush=True)
    if args.json:
        print(json.dumps({"schema": 1, "files": msgspec.to_builtins(scans), "errors": errors}, indent=2))
    if errors:
        return BadInput.exit_status
    if any(scan.findings for scan in scans):
        return FOUND
    return 0 if all(scan.complete for scan in scans) else Unavailable.exit_status


def _outcomes(paths: list[Path]) -> Iterator[tuple[Path, FileScan | BadInput]]:
    seen = set()
    for given in paths:
        models = list(model_files(given)) if os.path.isdir(given) else [given]  # noqa: PTH112 (Path's can raise)
        if not models:
            yield given, BadInput(f"{given}: there is no model in this folder ({SUFFIXES})")
        for path in models:
            if path.absolute() not in seen:
                seen.add(path.absolute())
                try:
                    yield path, scan_file(path)
                except BadInput as error:
                    yield path, error


def _lines(scan: FileScan) -> Iterator[str]:
    yield f"{scan.path}: {_verdict(scan)}"
    yield from _with_advice("", scan.findings)
    yield from _with_advice("warning: ", scan.warnings)
    yield from (f"  not read: {part}" for part in scan.unread)


def _with_advice(heading: str, items: Sequence[Finding | Overflow]) -> Iterator[str]:
    for advice, alike in groupby(items, key=lambda item: item.advice):
        yield from (f"  {heading}{_abridged(item).describe()}" for item in alike)
        if advice:
            yield f"    {advice}"


def _verdict(scan: FileScan) -> str:
    count = len(scan.findings)
    found = f"{count:,} non-finite tensor{'' if count == 1 else 's'}"
    if scan.complete:
        return found if count else "clean"
    return f"incomplete, with {found} in the part that was read"


def _abridged(item: Finding | Overflow) -> Finding | Overflow:
    hidden = len(item.consumers) - CONSUMERS_SHOWN
    if hidden <= 1:
        return item
    return msgspec.structs.replace(item, consumers=(*item.consumers[:CONSUMERS_SHOWN], f"and {hidden:,} more"))


def _printable(line: str) -> str:
    """Names come from the model, and must not steer the terminal or forge a line."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)
