"""Judges an environment by the stored results, and suggests the nearest one that works."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from crosspin.answers.evidence import known_packages, select_evidence
from crosspin.answers.judgement import Judgement, judge_environment, no_basis
from crosspin.answers.pasted.environment import Environment, read_environment
from crosspin.answers.pasted.mentions import package_name
from crosspin.answers.pins import needs_of_all
from crosspin.answers.result_sets import result_sets
from crosspin.answers.suggestion import Suggestion, as_it_is, pins_to_try, run_command, suggest
from crosspin.errors import BadInput, ExitStatus
from crosspin.matrix.model import PYTHON
from crosspin.probes.export.workarounds import combined
from crosspin.probes.ids import parse_probe_id
from crosspin.probes.libraries import libraries
from crosspin.project import find_project
from crosspin.results.model import CellResult, Status
from crosspin.utils.platforms import current_platform, require_cell_platform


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


def check(root: Path, text: str, *, probes: Sequence[str], keep: Sequence[str], run: bool) -> CheckReport:
    probes, keep = list(dict.fromkeys(map(_as_stored, probes))), [package_name(each) for each in keep]
    known = list(result_sets(find_project(root), current_platform()))
    packages = known_packages(known)
    environment = read_environment(text, {*packages, *keep})
    _refuse_unusable(environment, packages, keep)

    evidence = select_evidence(known, environment, probes)
    if evidence:
        relevant, probes = evidence.relevant, evidence.probes or probes
    else:
        relevant = [*needs_of_all(probes or libraries().default_probes), *libraries().companions]
    pins = pins_to_try(environment, relevant)
    stale = [each.name for results in known for each in results.stale if all(map(environment.names, each.axes))]
    if run and (unversioned := [each for each in relevant if each in environment.unversioned]):
        judgement = no_basis(f"{', '.join(unversioned)} comes from a URL or a folder, which no cell can install.")
    elif run:
        judgement = _measure(root, pins, probes)
    elif evidence:
        judgement = judge_environment(evidence, environment, environment.platform or current_platform())
    else:
        judgement = no_basis("No current result has these packages and probes.")
    suggestions = suggest(evidence, environment, keep) if evidence and judgement.exit_status else []
    if run and judgement.cell and judgement.cell.rescued_by and judgement.cell.results[0].id.export:
        suggestions = [as_it_is(judgement.cell)]
    return CheckReport(
        versions=environment.versions,
        status=judgement.status,
        basis=judgement.basis,
        reason=judgement.reason,
        cell=judgement.cell.name if judgement.cell else None,
        probes=probes,
        untested=judgement.untested,
        assumed=judgement.assumed,
        suggestion=next(iter(suggestions), None),
        alternatives=suggestions[1:],
        command=run_command(pins, probes),
        result=judgement.cell,
        source=evidence.source if evidence else "",
        relevant=relevant,
        kept=keep,
        stale=stale,
        exit_status=judgement.exit_status,
    )


def _as_stored(probe: str) -> str:
    id = parse_probe_id(probe)
    return str(id.with_workaround(combined(*id.workarounds)))


def _refuse_unusable(environment: Environment, packages: set[str], keep: list[str]) -> None:
    if not any(environment.names(package) for package in packages - {PYTHON}):
        raise BadInput("found no version of any package that crosspin has results for; paste `pip freeze`")
    for package in (each for each in keep if each not in environment.wanted):
        raise BadInput(f"--keep {package}: the text gives no version of it")


def _measure(root: Path, pins: list[str], probes: list[str]) -> Judgement:
    # Importing these would double the time of an offline answer.
    from crosspin.locking.index import Index
    from crosspin.running.runner import RunOptions, open_runner
    from crosspin.workflows.workspace import cell_from_pins

    require_cell_platform()
    index = Index(root)
    with open_runner(RunOptions(), index) as runner:
        result = runner.run(cell_from_pins(root, pins, probes, index, on_demand=True))
    if result.status == "unknown":
        return no_basis(result.reason)
    return Judgement(result.status, "measured", result.reason, result)
