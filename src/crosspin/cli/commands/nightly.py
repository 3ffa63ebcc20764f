import argparse
from collections.abc import Sequence
from pathlib import Path

import msgspec

from crosspin.cli import options
from crosspin.cli.terminal import print_json, progress_bar, say
from crosspin.errors import ExitStatus
from crosspin.utils.text import count
from crosspin.workflows.machines import Machines
from crosspin.workflows.nightly import PARTS, NightlyRequest, nightly
from crosspin.workflows.nightly.model import Night
from crosspin.workflows.nightly.summary import render_summary


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_matrix(parser)
    add("--cutoff", metavar="DATE", help="move to this UTC day or instant (default: now)")
    add("--budget", type=minutes, default=float("inf"), metavar="MINUTES", help="start no cell after this long")
    add("--audit", type=int, default=10, metavar="N", help="cells to rerun without reuse and compare (default: 10)")
    add("--max-age", type=options.positive, default=30, metavar="DAYS", help="that a cell may wait (default: 30)")
    add("--pre", action="store_true", help="also try each dependency's pre-release, as an early warning")
    add("--accept", action="store_true", help="then accept all but regressions, and rewrite the tables in docs/")
    add("--out", type=Path, metavar="DIR", help="for summary.md, junit.xml and site/ (default: reports/latest/night)")
    add("--only", choices=PARTS, metavar="PART", help="only `lock`, `run` or `report`; --shard implies `run`")
    options.add_machines(parser)
    options.add_sandbox(parser)
    options.add_json(parser)


def minutes(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def execute(args: argparse.Namespace) -> ExitStatus:
    request = NightlyRequest(
        matrices=args.matrix,
        cutoff=args.cutoff,
        budget_minutes=args.budget,
        audit_size=args.audit,
        max_age_days=args.max_age,
        prereleases=args.pre,
        accept=args.accept,
        out=args.out,
        only=args.only,
        machines=Machines(workers=args.workers, shard=args.shard, scheduler=args.scheduler, prune=args.prune),
        sandbox=options.sandbox_of(args),
    )
    with progress_bar() as progress:
        night = nightly(Path.cwd(), request, progress)
    _print(night, args, request.parts)
    # Only the report judges, so that a shard that finds a regression still hands over its results.
    if "report" in request.parts:
        return night.exit_status
    return ExitStatus.UNKNOWN if night.outage else ExitStatus.OK


def _print(night: Night, args: argparse.Namespace, parts: Sequence[str]) -> None:
    if args.json:
        print_json(
            cutoff=night.cutoff,
            resolved=night.resolved,
            ran=night.ran,
            postponed=night.postponed,
            changes=night.news,
            culprits=[
                msgspec.structs.asdict(culprit) | {"bound": culprit.bound, "cells": cells}
                for cause, cells in night.cells_by_cause.items()
                for culprit in cause
            ],
            waiting=night.waiting,
            flaky=[result.name for result in night.flaky],
            prereleases=night.prereleases,
            audit=night.audit,
            outage=night.outage or None,
        )
    elif "report" in parts or night.outage:
        say(render_summary(night))
    elif "run" in parts:
        say(f"Ran {count(len(night.ran), 'cell')}; {len(night.postponed):,} left for the next night.")
