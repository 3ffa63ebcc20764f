"""Matches a pasted error with the recorded failures."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from crosspin.answers.explanation import Explanation, explain_export, explain_match
from crosspin.answers.matching import find_matches
from crosspin.answers.pairs.explanation import blamed_cells, explain_pair
from crosspin.answers.pasted.lines import read_prose
from crosspin.answers.pasted.text import tidy
from crosspin.answers.result_sets import ResultSet, result_sets
from crosspin.answers.unmatched import Lead, explain_unmet, lead_of
from crosspin.errors import ExitStatus
from crosspin.project import find_project
from crosspin.results.model import CellResult, ProbeResult
from crosspin.results.verdict import error_signature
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
        versions = " ".join(f"{package}=={version}" for package, version in result.versions.items())
        for match in _explain(f"{probe.error}\n{versions}", shipped).matches[:1]:
            if match.fix:
                fixes[result.name] = match
    return fixes


def _explain(text: str, sources: Iterable[ResultSet]) -> ExplainReport:
    mentions = read_prose(tidy(text).replace("==", " "))
    versions = {each.package: each.version for each in mentions if isinstance(each.version, str)}
    for known in sources:
        if found := list(_explanations(text, known, versions)):
            return ExplainReport(found)
    return ExplainReport([], lead_of(text))


def _explanations(text: str, known: ResultSet, versions: Mapping[str, str]) -> Iterator[Explanation]:
    """A pair's table goes first: it knows the boundary to the patch, and its fix moves one package."""
    if unmet := explain_unmet(text, known):
        yield unmet
        return
    by_pair = [each for each in find_matches(text, blamed_cells(known.pairs)) if each.probes]
    yield from (explain_pair(match, known.pairs, text, versions) for match in by_pair)
    matches = find_matches(text, [result for results in known.matrices.values() for result in results])
    seen = {error_signature(each.message) for each in by_pair}
    others = [each for each in matches if error_signature(each.message) not in seen]
    yield from (explain_match(match, known.matrices, versions) for match in others)
    if not by_pair and not matches:
        yield from explain_export(text, known.exports, versions)
