import argparse
import time
from collections.abc import Sequence
from pathlib import Path

from crosspin.commands import options
from crosspin.commands.machines import choose_pool, deliver_shard, own_share
from crosspin.cutoffs import now, parse_cutoff
from crosspin.errors import BadInput, Unavailable
from crosspin.files import write_atomically
from crosspin.matrix.cells import Cell
from crosspin.nightly.advance import advance
from crosspin.nightly.cells import newest_first, prerelease_cells
from crosspin.nightly.junit import render_junit
from crosspin.nightly.night import Night, find_news
from crosspin.nightly.summary import render_summary
from crosspin.project import Project
from crosspin.report.site import write_site
from crosspin.report.tables import write_tables
from crosspin.results.model import CellResult
from crosspin.running.audit import audit, sample
from crosspin.running.campaign import current_result, run_cells
from crosspin.running.runner import RunOptions
from crosspin.running.search import with_older_releases
from crosspin.terminal import print_json, say, tell
from crosspin.text import count

PARTS = ("lock", "run", "report")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    options.add_matrix(parser)
    add("--cutoff", metavar="DATE", help="move to this UTC day or instant (default: now)")
    add("--budget", type=minutes, default=float("inf"), metavar="MINUTES", help="start no cell after this long")
    add("--audit", type=int, default=10, metavar="N", help="cells to run afresh and compare (default: 10)")
    add("--pre", action="store_true", help="also try pre-releases, as an early warning")
    add("--accept", action="store_true", help="then accept the results, and rewrite the tables in docs/")
    add("--out", type=Path, metavar="DIR", help="for summary.md, junit.xml and site/ (default: reports/latest/night)")
    add("--only", choices=PARTS, help="do one part of the night; --shard implies `run`")
    options.add_machines(parser)
    options.add_json(parser)


def minutes(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


def execute(args: argparse.Namespace) -> int:
    deadline = time.monotonic() + 60 * args.budget
    parts = [args.only] if args.only else ["run"] if args.shard else PARTS
    if args.shard and parts != ["run"]:
        raise BadInput("--shard splits only the part `run`")
    if args.cutoff and "lock" not in parts:
        raise BadInput("--cutoff belongs to the part `lock`: run `crosspin nightly --only lock` first, once for all")
    project, night = Project.find(), Night()
    try:
        if "lock" in parts:
            cutoff = _cutoff(args.cutoff)
            for matrix in project.select(args.matrix):
                resolved = advance(project, matrix, cutoff).resolved
                night.resolved += resolved
                tell(f"{matrix.name}: {count(resolved, 'cell')} resolved anew as of {cutoff}.")
            project = Project.find()
        if parts != ["lock"]:
            _measure(project, night, args, deadline, parts)
    except Unavailable as error:
        night.outage = str(error)
    night.cutoff = max(matrix.file.cutoff for matrix in project.select(args.matrix))
    if args.shard:
        deliver_shard(args, project, night.results)
    if "report" in parts:
        _write(project, night, args)
    _print(night, args, parts)
    # Only the report judges, so that a shard that finds a regression still hands over its results.
    return night.exit_status if "report" in parts else Unavailable.exit_status if night.outage else 0


def _cutoff(text: str | None) -> str:
    try:
        return min(parse_cutoff(text), now()) if text else now()  # a cutoff in the future would hide later uploads
    except ValueError as error:
        raise BadInput(f"--cutoff: {error}") from None


def _measure(project: Project, night: Night, args: argparse.Namespace, deadline: float, parts: Sequence[str]) -> None:
    matrices, run_options = project.select(args.matrix), RunOptions(keep_downloads=not args.prune)
    cells = own_share(args, project, [cell for matrix in matrices for cell in project.known_cells(matrix)])
    pool = choose_pool(args, run_options, project.index, deadline)

    def run(wanted: Sequence[Cell]) -> list[CellResult]:
        current = {cell.name: current_result(project, cell) for cell in wanted}
        if "run" not in parts:  # a shard's `unknown` or flaky result does not hold, but is news
            latest = (current[cell.name] or project.store.latest(cell.name) for cell in wanted)
            return [each for each in latest if each and (current[each.name] or not each.is_settled)]
        results = run_cells(project, wanted, pool, lambda cell: current[cell.name], confirm=True)
        night.ran += [result.name for result in results if not current[result.name]]
        return results

    night.results = with_older_releases(project, run(newest_first(project, cells)), run)
    done = {result.name for result in night.results}
    night.postponed = [cell.name for cell in cells if cell.name not in done]
    night.news = find_news(project, night.results)
    if "report" in parts and time.monotonic() < deadline:
        if args.pre:
            early = [cell for matrix in matrices for cell in prerelease_cells(project, matrix)]
            night.prereleases = run_cells(project, early, pool)
        night.audit = audit(project, sample(project, cells, args.audit, now()[:10]), args.workers)


def _write(project: Project, night: Night, args: argparse.Namespace) -> None:
    out = args.out or project.root / "reports" / "latest" / "night"
    write_atomically(out / "summary.md", render_summary(night).encode())
    write_atomically(out / "junit.xml", render_junit(night))
    # After a mismatch, any of tonight's results may rest on the wrong entry.
    trusted = [] if night.audit.mismatches else [result for result in night.results if result.is_settled]
    if args.accept:
        project.store.accept(trusted)
        write_tables(project)
    else:
        project.store.assume(trusted)
    write_site(project, out / "site")
    tell(f"Wrote summary.md, junit.xml and site/ in {out}.")


def _print(night: Night, args: argparse.Namespace, parts: Sequence[str]) -> None:
    if args.json:
        print_json(
            cutoff=night.cutoff,
            resolved=night.resolved,
            ran=night.ran,
            postponed=night.postponed,
            changes=night.news,
            flaky=[result.name for result in night.flaky],
            prereleases=night.prereleases,
            audit=night.audit,
            outage=night.outage or None,
        )
    elif "report" in parts or night.outage:
        say(render_summary(night))
    elif "run" in parts:
        say(f"Ran {count(len(night.ran), 'cell')}; {len(night.postponed):,} left for the next night.")
