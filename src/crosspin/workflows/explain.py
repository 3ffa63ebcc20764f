"""Matches a pasted error with the recorded failures."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from crosspin.answers.error_lookup import explanations
from crosspin.answers.explanation import Explanation
from crosspin.answers.result_sets import ResultSet, result_sets
from crosspin.answers.unmatched import Lead, lead_of
from crosspin.errors import ExitStatus
from crosspin.project import find_project
from crosspin.results.failure import error_signature
from crosspin.results.model import CellResult, ProbeResult
from crosspin.utils.platforms import current_platform

_LOOKED_UP = 10  # distinct errors; each search reads through the whole table


@dataclass(frozen=True)
class ExplainReport:
    matches: list[Explanation]
    lead: Lead | None = None  # where there is no match

    @property
    def exit_status(self) -> ExitStatus:
        return ExitStatus.OK if self.matches else ExitStatus.FAILED


def explain(root: Path, text: str) -> ExplainReport:
    return _explain(text, result_sets(find_project(root), current_platform()))


def known_fixes(results: Iterable[CellResult]) -> dict[str, Explanation]:
    """For the first cell with each error of a project's own probes, what the shipped tables know of that error."""
    first: dict[str, tuple[CellResult, ProbeResult]] = {}
    for result in results:
        for probe in (each for each in result.results if each.decides and each.status == "error" and each.output):
            first.setdefault(error_signature(probe.error), (result, probe))
    shipped = list(result_sets(None, current_platform())) if first else []
    fixes = {}
    for result, probe in list(first.values())[:_LOOKED_UP]:
        versions = "\n".join(f"{package}=={version}" for package, version in result.versions.items())
        frames = f'File "site-packages/{probe.origin}", line 1\n' if probe.origin.startswith(_modules(result)) else ""
        for match in _explain(f"{frames}{probe.error}\n{versions}", shipped).matches[:1]:
            if match.fix:
                fixes[result.name] = match
    return fixes


def _modules(result: CellResult) -> tuple[str, ...]:
    return tuple(f"{package.replace('-', '_')}/" for package in result.versions)


def _explain(text: str, sources: Iterable[ResultSet]) -> ExplainReport:
    for known in sources:
        if found := list(explanations(text, known)):
            return ExplainReport(found)
    return ExplainReport([], lead_of(text))
