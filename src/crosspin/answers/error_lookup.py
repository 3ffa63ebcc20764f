"""Explains a pasted error by the recorded ones, and fits the fix to any versions that come with it."""

import contextlib
import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from crosspin.answers.complaints import Complaint, complaints_in
from crosspin.answers.explanation import YOURS, Explanation, Fix, explain_export, explain_match
from crosspin.answers.jobs import Inquiry
from crosspin.answers.matching import Log, Match, recorded
from crosspin.answers.pairs.explanation import blamed_cells, explain_pair
from crosspin.answers.pairs.table import PairTable, named_packages
from crosspin.answers.pasted.environment import Environment
from crosspin.answers.question import environment_in
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.suggestion import Suggestion
from crosspin.answers.versions import allows
from crosspin.answers.way_out import fitted, ways_out
from crosspin.errors import BadInput
from crosspin.matrix.model import PYTHON
from crosspin.results.model import CellResult
from crosspin.utils.platforms import BASELINE


@dataclass(frozen=True, eq=False)
class KnownError:
    match: Match
    packages: Sequence[str]  # the axes of its table. Nothing for an export, on which a freeze gets no verdict.
    source: PairTable | Mapping[str, Sequence[CellResult]]
    every_pair: Sequence[PairTable] = ()

    def explain(self, words: Collection[str] = ()) -> Explanation:
        """Explain it. Of several architectures that have it, one among `words` is taken."""
        if isinstance(self.source, PairTable):
            return explain_pair(self.match, self.source, self.every_pair)
        return (
            explain_match(self.match, self.source) if self.packages else explain_export(self.match, self.source, words)
        )


@functools.lru_cache(maxsize=2)
def known_errors(known: ResultSet) -> list[KnownError]:
    """List them in the order of asking. A pair's table goes first, as it knows the boundary to the patch."""
    # In a pair's error the numbers are mostly versions, and each has its own fix.
    of_pairs = [(match, table) for table in known.pairs for match in recorded(blamed_cells(table), by_numbers=True)]
    of_pairs.sort(key=lambda both: (-len(named_packages(both[0].cells[0]) & {*both[1].packages}), -len(both[0].cells)))
    errors = [KnownError(match, table.packages, table, known.pairs) for match, table in of_pairs]
    for match in recorded([cell for results in known.matrices.values() for cell in results]):
        axes = known.axes[match.cells[0].matrix]
        errors.append(KnownError(match, [axis for axis in axes if axis != PYTHON] or axes, known.matrices))
    for match in recorded([cell for results in known.exports.values() for cell in results if cell.ran]):
        errors.append(KnownError(match, (), known.exports))
    return errors


def explanations(text: str, known: ResultSet) -> Iterator[Explanation]:
    """Yield one for each distinct message in the text."""
    environment = Environment({})
    with contextlib.suppress(BadInput):  # a log may name many releases of one package
        environment = replace(environment_in(text, [known]), ranges={})  # in a log, a range is only a wish
    axes = {axis for result in known.every_result for axis in result.axes}
    complaints = [found for found in complaints_in(text) if axes & {found.asker, found.package}]
    if all(complaint.asker for complaint in complaints):  # a library's own check is the error, and says all
        yield from _recorded(text, environment, known)
    if complaints:
        yield _explain_complaints(complaints, environment, known)


def _recorded(text: str, environment: Environment, known: ResultSet) -> Iterator[Explanation]:
    log, words = Log(text), set(re.findall(r"[a-z0-9-]+", text.lower().replace("_", "-")))
    found = {error: source for error in known_errors(known) if (source := log.source_of(error.match)) is not None}
    by_message: dict[str, list[KnownError]] = {}
    for error in sorted(found, key=lambda error: error.match.ending not in log.squeezed):
        by_message.setdefault(error.match.signature.essence, []).append(error)
    for errors in by_message.values():
        explained = ((error, error.explain(words)) for error in errors)
        error, explanation = next((both for both in explained if both[1].fix), None) or (errors[0], errors[0].explain())
        explanation = _for_these_versions(explanation, errors, Inquiry([known], environment, BASELINE, ()))
        yield replace(explanation, wording=f"reported ({found[error]})") if found[error] else explanation


def _for_these_versions(explanation: Explanation, errors: Sequence[KnownError], inquiry: Inquiry) -> Explanation:
    """Give the fix that `check` gives, if it sees this failure. Or else fit the other packages to the recorded fix."""
    parts, recorded_fixes = inquiry.parts(), filter(None, [explanation.fix, *explanation.alternatives])
    fix = next((fix for fix in recorded_fixes if not fix.is_passed_by(inquiry.environment.versions)), None)
    failing = [set(part.packages) for part in parts if part.judgement.fails]
    ways: list[Suggestion] = []
    if any(error.packages and packages >= {*error.packages} for error in errors for packages in failing):
        ways = ways_out(inquiry, parts)
    if not ways and fix and parts:
        ways = fitted(inquiry, Suggestion(fix.moved or fix.pins, fix.workarounds, [], fix.cell, "", "", []))
    return _with_fixes(explanation, ways) if ways else explanation


def _explain_complaints(complaints: Sequence[Complaint], given: Environment, known: ResultSet) -> Explanation:
    """The versions are the user's own, so the fix is that of `check`, or else the newest release that will do."""
    stated = [pair for each in complaints for pair in ((each.asker, each.release), (each.package, each.found))]
    versions = {package: version for package, version in reversed(stated) if version}
    inquiry = Inquiry([known], replace(given, versions=given.versions | versions), BASELINE, ())
    parts = [part for part in inquiry.parts() if not part.is_assumed]
    ways = ways_out(inquiry, parts) if any(part.judgement.fails for part in parts) else []
    pins = {}
    for package in {complaint.package: None for complaint in complaints if complaint.found}:
        specifiers = [complaint.specifier for complaint in complaints if complaint.package == package]
        releases = [each for each in known.working(package) if all(allows(bound, each) for bound in specifiers)]
        if releases:
            pins[package] = releases[-1]
    if not (ways and _settles(ways[0], complaints)):
        ways = fitted(inquiry, Suggestion(pins, [], [], "", "", "", [])) if pins else []
    explanation = Explanation(
        message=str(complaints[0]),
        wording=f"reported ({'an installer' if complaints[0].asker else 'the library'}'s own check)",
        status="conflict",
        cause=[*map(str, complaints[1:5]), *_holding_back(complaints[0], known)],
        affected=[f"{complaints[0].package} outside {complaints[0].specifier}"],
        workarounds=[],
        fix=None,
    )
    return _with_fixes(explanation, [way for way in ways if _settles(way, complaints)])


def _settles(way: Suggestion, complaints: Sequence[Complaint]) -> bool:
    standing = (each for each in complaints if way.pins.get(each.asker, each.release) == each.release)
    return all(allows(each.specifier, way.pins[each.package]) for each in standing if each.package in way.pins)


def _holding_back(complaint: Complaint, known: ResultSet) -> Iterator[str]:
    """Name the other side of any recorded clash that is like this one."""
    clashes = (cell.clash for cell in known.every_result if cell.clash and cell.clash.package == complaint.package)
    sides = (
        side for clash in clashes if any(side.asker == complaint.asker for side in clash.sides) for side in clash.sides
    )
    others = (side for side in sides if side.asker not in ("", complaint.asker) and complaint.found)
    for asker in dict.fromkeys(
        side.asker for side in others if any(allows(each, complaint.found) for each in side.allowed)
    ):
        yield f"Some releases of {asker} hold {complaint.package} back. If you have {asker}, it may need to move too."


def _with_fixes(explanation: Explanation, ways: Sequence[Suggestion]) -> Explanation:
    fixes = [Fix(YOURS, way.cell, way.changes, way.pins, way.workarounds, way.following) for way in ways]
    return replace(explanation, fix=next(iter(fixes), None), alternatives=fixes[1:])
