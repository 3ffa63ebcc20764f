"""Reads uv's proof that there is no solution.

uv says "No solution found" for a real conflict, and also when the index answers 404 or 401 or is offline. The proof
lists exactly the facts that it rests on, so it is a conflict only if none of them is about the index or a wheel.
"""

import itertools
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

from packaging.ranges import VersionRange
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from crosspin.locking.model import Clash, Demand, Request, Unresolved
from crosspin.utils.requirements import package_of, specifier_of
from crosspin.utils.text import scrub, shorten

_OUTAGE = re.compile(
    r"not found in the|there are no versions of|could not be queried|network (was|is) disabled|needs to be downloaded"
    r"|missing an upload date|has no publish time|invalid (package format|metadata)|could not be fetched"
)
_NO_WHEEL = re.compile(r"no usable wheels|no wheels|requires Python|depends? on Python|Python version \(")
_NO_RELEASE = re.compile(r"there is no version of|(is|are) available|(was|were) yanked|published after")
_NAME = r"(?P<name>[a-z0-9][a-z0-9.-]*)(?:\[[^\]]*\])?(?:\{[^}]*\})?"
_TERM = re.compile(rf"(?:all versions of )?{_NAME}(?P<specifier>[<>=!~]\S*)?")
_CLAUSE = re.compile(r"(?:(?P<asker>.+?) depends? on|(?P<root>you require)) (?P<wanted>.+)")


@dataclass(frozen=True)
class _Term:
    package: str
    allowed: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.package}{' or '.join(self.allowed)}"


@dataclass(frozen=True)
class _Fact:
    asker: _Term | None  # None: the cell itself
    wanted: _Term


def explain(output: str, request: Request, *, trusts_the_index: bool = False) -> Unresolved:
    """Say why there is no solution. With `trusts_the_index`, a package that it lacks does not exist."""
    proof = _one_statement_per_line(output)
    premises = [clause for line in proof for clause in _premises(line)]
    facts = _facts(proof)
    named = {term.package for fact in facts for term in (fact.asker, fact.wanted) if term}
    packages = tuple(sorted(named - {"python"}))

    def citing(pattern: re.Pattern[str]) -> str:
        cited = [clause for clause in premises if pattern.search(clause)] or [" ".join(output.split())]
        return shorten(scrub("; ".join(cited[-2:])), 400)

    if trusts_the_index and is_outage(output):
        return Unresolved(status="untestable", reason=f"{citing(_OUTAGE)}.", packages=packages)
    if is_outage(output) or not facts:
        return Unresolved(status="unknown", reason=f"The index gave no usable answer: {citing(_OUTAGE)}.")
    if any(map(_NO_WHEEL.search, premises)):
        reason = f"No wheel for Python {request.python} on {request.platform}: {citing(_NO_WHEEL)}."
        return Unresolved(status="untestable", reason=reason, packages=packages)
    clash = _find_clash(facts)
    if clash is None and any(map(_NO_RELEASE.search, premises)):
        reason = f"The index lacks a release as of {request.cutoff}: {citing(_NO_RELEASE)}."
        return Unresolved(status="unknown", reason=reason, packages=packages)
    chain = tuple(dict.fromkeys(f"{fact.asker or 'the cell'} needs {fact.wanted}" for fact in facts))
    if clash:
        reason = f"{', but '.join(_tell(clash.package, side, facts, request) for side in clash.sides)}."
    else:
        reason = f"No set of versions satisfies {', '.join(packages)} together."
    return Unresolved(status="conflict", reason=reason, chain=chain, clash=clash, packages=packages)


def is_outage(output: str) -> bool:
    """Whether uv's "No solution found" rests on something that the index failed to give."""
    return _OUTAGE.search(output) is not None


def lacks_a_package(output: str) -> list[str]:
    """Name the packages of which the index had no page, as when it is down, or they do not exist."""
    return re.findall(r"([\w.-]+) was not found in the package registry", " ".join(output.split()))


def lacks_a_wheel(output: str) -> list[str]:
    """Name the packages that would have to be built."""
    return sorted(set(re.findall(r"[Ww]heels are required for `([\w.-]+)`", " ".join(output.split()))))


def allowed_range(specifiers: Iterable[str]) -> VersionRange:
    ranges = [SpecifierSet(specifier, prereleases=True).to_range() for specifier in specifiers]
    return reduce(VersionRange.union, ranges)


def _one_statement_per_line(output: str) -> list[str]:
    """uv spreads a set of ranges over indented lines; join them with `|`."""
    proof = output.partition("No solution found")[2].partition("\nhint:")[0]
    proof = re.sub(r"\{[^}]*\}", "", proof)  # markers hold spaces and the word "and"
    proof = re.sub(
        r"(?:one|all) of:((?:\n {4,}[a-z0-9][^\s]*(?=\n))+)", lambda match: "|".join(match[1].split()), proof
    )
    return re.split(r"(?:And because|Because) ", " ".join(proof.split()))[1:]


def _premises(statement: str) -> list[str]:
    premises = re.split(r",? we can conclude that", statement)[0]
    premises = re.sub(r"we know from \(\d+\) that ", "", premises)
    return [clause.strip(" ,") for clause in premises.split(" and ")]


def _facts(proof: list[str]) -> list[_Fact]:
    facts = []
    for statement in proof:
        asker, has_subject = None, False
        for clause in _premises(statement):
            match = _CLAUSE.fullmatch(clause)
            if match:
                asker = None if match["root"] else _term(match["asker"])
                has_subject = bool(match["root"] or asker)
            # "A depends on B and C": a bare term continues the clause before it.
            wanted = _term(match["wanted"] if match else clause)
            has_subject &= wanted is not None
            if has_subject and wanted:
                facts.append(_Fact(asker, wanted))
    return list(dict.fromkeys(facts))


def _term(text: str) -> _Term | None:
    matches = [match for part in text.split("|") if (match := _TERM.fullmatch(part.strip()))]
    if len(matches) != text.count("|") + 1:
        return None
    allowed = tuple((match["specifier"] or "").rstrip(",") for match in matches)
    try:
        allowed_range(allowed)
    except InvalidSpecifier:
        return None
    return _Term(matches[0]["name"], allowed)


def _find_clash(facts: list[_Fact]) -> Clash | None:
    for package in dict.fromkeys(fact.wanted.package for fact in facts):
        about = [fact for fact in facts if fact.wanted.package == package]
        demands = []
        for asker in dict.fromkeys(fact.asker.package for fact in about if fact.asker):
            # Any version of the asker might be chosen, so what they allow adds up.
            allowed = [
                each for fact in about if fact.asker and fact.asker.package == asker for each in fact.wanted.allowed
            ]
            widest = [each for each in allowed if allowed_range(allowed).is_subset(allowed_range([each]))]
            demands.append(Demand(asker=asker, allowed=tuple(dict.fromkeys(widest[:1] or allowed))))
        demands += [Demand(asker="", allowed=fact.wanted.allowed) for fact in about if fact.asker is None]
        for one, other in itertools.combinations(demands, 2):
            if allowed_range(one.allowed).is_disjoint(allowed_range(other.allowed)):
                return Clash(package=package, sides=(one, other))
    return None


def _tell(package: str, side: Demand, facts: list[_Fact], request: Request) -> str:
    """Follow one side of the clash back to what the cell asked for."""
    words, asker, seen = str(_Term(package, side.allowed)), side.asker, {package}
    if not asker:
        is_declared = any(
            package_of(each) == package and specifier_of(each) == SpecifierSet(side.allowed[0])
            for each in request.declared
        )
        return f"your project needs {words}" if is_declared else f"the cell asks for {words}"
    while True:
        seen.add(asker)
        wants = [fact for fact in facts if fact.wanted.package == asker]
        direct = next((fact for fact in wants if fact.asker is None), None)
        parent = next((fact for fact in wants if fact.asker and fact.asker.package not in seen), None)
        if direct or parent is None or parent.asker is None:
            return f"{str(direct.wanted).replace('==', ' ') if direct else asker} needs {words}"
        words, asker = f"{parent.wanted}, which needs {words}", parent.asker.package
