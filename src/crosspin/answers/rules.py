"""Short statements that sum up a matrix's failures, and that none of its cells contradicts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from crosspin.answers.causes import Cause, causes, describe_cause
from crosspin.answers.regions import Region, Space, as_bits
from crosspin.results.model import CellResult, Culprit, ProbeResult

MAX_RULES = 12


@dataclass(frozen=True)
class Rule:
    region: Region
    failure: str
    cause: Cause
    stage: str
    culprits: tuple[Culprit, ...] = ()  # what a search found, which may be no axis

    def __str__(self) -> str:
        return f"{self.where}: {self.failure}"

    @property
    def where(self) -> str:
        if not self.culprits:
            return str(self.region)
        avoiding = " or ".join(culprit.bound for culprit in self.culprits)
        return f"{' with '.join(map(str, self.culprits))} (avoided by {avoiding}), in {self.region}"


def derive_rules(results: Sequence[CellResult], limit: int = MAX_RULES) -> list[Rule]:
    """The rules of one matrix, most cells first."""
    found = [causes(result) for result in results]
    space = Space(results)
    rules = []
    for cause in dict.fromkeys(cause for each in found for cause in each):
        shown = {number: each[cause] for number, each in enumerate(found) if cause in each}
        probes = [probe for each in shown.values() for probe in each]
        rescue = f"; {' or '.join(cause.workarounds)} fixes it" if cause.workarounds else ""
        statement = f"{describe_cause(cause, probes)}{rescue}"
        culprits = _shared_culprits([results[number] for number in shown])
        for region in space.cover(as_bits(shown), contradicting(results, shown, probes), cause.what):
            rules.append(Rule(region, statement, cause, probes[0].stage if probes else "resolve", culprits))
    return sorted(rules, key=lambda rule: (-rule.region.cells, str(rule)))[:limit]


def _shared_culprits(failing: Sequence[CellResult]) -> tuple[Culprit, ...]:
    """Give the culprits that were found for one of these cells, if all of them have those releases."""
    found = next((result.causes[0] for result in failing if result.causes), ())
    return found if all(culprit.is_in(result.versions) for culprit in found for result in failing) else ()


def contradicting(results: Sequence[CellResult], shown: Collection[int], probes: list[ProbeResult]) -> int:
    """The cells that could have shown the failure and did not. A clash has no probes: any lock contradicts it."""
    ids = {probe.probe for probe in probes}

    def could_show(result: CellResult) -> bool:
        if not ids:
            return result.status == "conflict" or result.ran
        return any(each.probe in ids and each.status not in ("unknown", "untestable") for each in result.results)

    return as_bits(number for number, result in enumerate(results) if number not in shown and could_show(result))
