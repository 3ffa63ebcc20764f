"""Judges an environment by the stored results, and suggests the nearest one that works."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from crosspin.answers.jobs import Inquiry, Part, joined
from crosspin.answers.judgement import Judgement, circumstances, no_basis, other_platform
from crosspin.answers.pairs.table import IMPORT
from crosspin.answers.pairs.verdict import missing_bound
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.pasted.mentions import package_name
from crosspin.answers.pins import needs_of_all
from crosspin.answers.question import environment_in, known_packages
from crosspin.answers.resolutions import Resolved, resolved_for
from crosspin.answers.result_sets import result_sets
from crosspin.answers.suggestion import Suggestion, as_it_is, pins_to_try, run_command
from crosspin.answers.way_out import ways_out
from crosspin.answers.wording import fails_in_use
from crosspin.errors import BadInput, ExitStatus
from crosspin.matrix.model import PYTHON
from crosspin.probes.export.workarounds import combined
from crosspin.probes.ids import parse_probe_id
from crosspin.probes.libraries import libraries
from crosspin.project import find_project
from crosspin.results.model import CellResult, Status
from crosspin.utils.platforms import current_platform, require_cell_platform
from crosspin.utils.text import listing


@dataclass(frozen=True)
class Checked:
    """One pair, one table, or one declared requirement."""

    packages: list[str]
    probes: list[str]
    status: Status
    basis: Literal["measured", "inferred", "none"]
    reason: str
    cell: str | None
    failing_cells: list[str]  # within the text's ranges


@dataclass(frozen=True)
class JobVerdict:
    job: str
    status: Status
    basis: Literal["measured", "inferred", "none"]
    reason: str
    checks: list[Checked]
    is_assumed: bool = False  # the text has no converter for it
    fails_in_use: bool = False  # the failure came after the imports


@dataclass(frozen=True, kw_only=True)
class CheckReport:
    versions: dict[str, str]
    status: Status
    basis: Literal["measured", "inferred", "none"]
    reason: str
    cell: str | None  # the name of `result`
    probes: list[str]
    untested: tuple[str, ...]
    assumed: tuple[str, ...]
    suggestion: Suggestion | None
    alternatives: list[Suggestion]
    command: str  # measures this very environment
    result: CellResult | None  # what the verdict rests on
    source: str  # whose results were asked, if any bear on the environment
    relevant: list[str]  # the packages that matter
    kept: list[str]
    stale: list[str]  # the project's cells with these packages whose results were left out
    exit_status: ExitStatus
    jobs: list[JobVerdict] = field(default_factory=list)
    unmeasured: list[str] = field(default_factory=list)  # installed packages that matter, and are in no table asked
    bounds: list[str] = field(default_factory=list)  # that the text lacks, and without which an install would fail
    resolved: Resolved | None = None


def check(root: Path, text: str, *, probes: Sequence[str], keep: Sequence[str], run: bool) -> CheckReport:
    probes, keep = list(dict.fromkeys(map(_as_stored, probes))), [package_name(each) for each in keep]
    known = list(result_sets(find_project(root), current_platform()))
    environment = environment_in(text, known, keep)
    _refuse_unusable(environment, known_packages(tuple(known)), keep)
    platform = environment.platform or current_platform()
    measured_names = [libraries().stand_ins.get(package, package) for package in keep]
    inquiry = Inquiry(known, environment, platform, probes)
    parts = inquiry.parts()

    to_run = probes or list(dict.fromkeys(probe for part in parts for probe in part.probes))
    relevant = list(dict.fromkeys(package for part in parts if part.probes for package in part.packages))
    relevant = relevant or [*needs_of_all(to_run or libraries().default_probes), *libraries().companions]
    pins = pins_to_try(environment, relevant)
    not_measured = inquiry.unmeasured(parts)
    if parts and not_measured:  # a library may import any of them, and the user's program does
        reason = f"No table has {listing(not_measured)} with these packages, and an import may go through that."
        parts.append(Part(IMPORT, no_basis(reason), not_measured))
    if run:
        judgement = _measure(root, environment, relevant, to_run)
        jobs = [_job_verdict("run", [Part("run", judgement, relevant, to_run)])]
    else:
        judgement = _overall(environment, parts)
        by_job = sorted(dict.fromkeys(part.job for part in parts), key=lambda job: job != IMPORT)
        jobs = [_job_verdict(job, [part for part in parts if part.job == job]) for job in by_job]
    deciding = next((part for part in parts if part.judgement.cell is judgement.cell), next(iter(parts), None))
    resolved = _resolved(platform, [] if run else parts)
    suggestions = ways_out(inquiry, parts, measured_names) if judgement.exit_status else []
    if run and judgement.cell and judgement.cell.rescued_by and judgement.cell.results[0].id.export:
        suggestions = [as_it_is(judgement.cell)]
    pairs = [] if probes or environment.is_whole else inquiry.shipped.pairs
    return CheckReport(
        versions={name: each for name, each in environment.versions.items() if name not in environment.stand_ins},
        status=judgement.status,
        basis=judgement.basis,
        reason=judgement.reason,
        cell=judgement.cell.name if judgement.cell else None,
        probes=list(deciding.probes) if deciding and not run and not probes else to_run,
        untested=judgement.untested,
        assumed=judgement.assumed,
        suggestion=next(iter(suggestions), None),
        alternatives=suggestions[1:],
        command=run_command(pins, to_run),
        result=judgement.cell,
        source=_source(deciding, inquiry),
        relevant=relevant,
        kept=keep,
        stale=[each.name for results in known for each in results.stale if all(map(environment.names, each.axes))],
        exit_status=_exit_status(judgement, resolved),
        jobs=jobs,
        unmeasured=not_measured,
        bounds=[bound for table in pairs if table.job == IMPORT for bound in missing_bound(table, environment)],
        resolved=resolved,
    )


def _overall(environment: Environment, parts: Sequence[Part]) -> Judgement:
    if not parts:
        return no_basis(f"No table has two of these packages. {_advice(environment)}")
    return joined([part.judgement for part in parts])


def _advice(environment: Environment) -> str:
    fix = "`crosspin fix -- python YOUR_SCRIPT.py` works with any packages."
    return fix if environment.is_whole else f"Give the whole of `pip freeze`, if this is not all. {fix}"


def _job_verdict(job: str, parts: Sequence[Part]) -> JobVerdict:
    whole, checks = joined([part.judgement for part in parts]), []
    for part in parts:
        each = part.judgement
        cell = each.cell.name if each.cell else None
        packages, probes, failing = list(part.packages), list(part.probes), list(each.failing_cells)
        checks.append(Checked(packages, probes, each.status, each.basis, each.reason, cell, failing))
    return JobVerdict(
        job,
        whole.status,
        whole.basis,
        whole.reason,
        checks,
        parts[0].is_assumed,
        whole.fails and fails_in_use(whole.cell),
    )


def _source(deciding: Part | None, inquiry: Inquiry) -> str:
    if deciding is None or not deciding.packages:
        return ""
    return deciding.evidence.source if deciding.evidence else inquiry.shipped.source


def _resolved(platform: str, parts: Sequence[Part]) -> Resolved | None:
    cells = [cell for part in parts if (cell := part.judgement.cell) and cell.ran and cell.platform != platform]
    return resolved_for(platform, cells) if cells and platform.startswith("macos") else None


def _exit_status(judgement: Judgement, resolved: Resolved | None) -> ExitStatus:
    """On a Mac, the most that the tables can show is a pass on Linux of versions that have wheels for the Mac."""
    if not (judgement.cell and judgement.status == "pass" and resolved and resolved.status == "resolves"):
        return judgement.exit_status
    is_measured_there = judgement.untested == (other_platform(resolved.platform, judgement.cell),)
    return ExitStatus.OK if is_measured_there else judgement.exit_status


def _as_stored(probe: str) -> str:
    id = parse_probe_id(probe)
    return str(id.with_workaround(combined(*id.workarounds)))


def _refuse_unusable(environment: Environment, packages: frozenset[str], keep: list[str]) -> None:
    if not any(environment.names(package) for package in packages - {PYTHON}):
        raise BadInput(f"found no version of any package that crosspin has results for. {_advice(environment)}")
    for package in (each for each in keep if each not in environment.wanted):
        raise BadInput(f"--keep {package}: the text gives no version of it")


def _measure(root: Path, environment: Environment, relevant: list[str], probes: list[str]) -> Judgement:
    if unversioned := [each for each in relevant if each in environment.unversioned]:
        return no_basis(f"{', '.join(unversioned)} comes from a URL or a folder, which no cell can install.")
    # Importing these would double the time of an offline answer.
    from crosspin.engine.runner import RunOptions, open_runner
    from crosspin.locking.index import Index
    from crosspin.workflows.workspace import cell_from_pins

    require_cell_platform()
    index, pins = Index(root), pins_to_try(environment, relevant)
    with open_runner(RunOptions(), index) as runner:
        result = runner.run(cell_from_pins(root, pins, probes, index, on_demand=True))
    if result.status == "unknown":
        return no_basis(result.reason)
    untested = tuple(circumstances(environment, result, relevant, environment.platform or result.platform))
    return Judgement(result.status, "inferred" if untested else "measured", result.reason, result, untested)
