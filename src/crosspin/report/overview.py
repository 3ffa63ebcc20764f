"""What heads a table: the set to install, and the rules that sum up the failures."""

from dataclasses import dataclass

from crosspin.answers.nearest import install_command, recommended
from crosspin.answers.rules import Rule, derive_rules
from crosspin.report.table import Table
from crosspin.report.wording import advisory_failures
from crosspin.results.model import CellResult
from crosspin.results.verdict import describe
from crosspin.utils.text import count

RULES_BASIS = (
    "No measured cell contradicts a rule. For versions in its range that were not measured, a rule is inferred."
)


@dataclass(frozen=True)
class Overview:
    recommended: CellResult | None
    install: str
    rules: list[Rule]
    known_failures: list[str]  # of the recommended set, in probes that do not decide


def nothing_works(table: Table) -> str:
    """Say why no set is recommended. A stale result shows nothing, for or against."""
    if stale := len(table.all_results) - len(table.results):
        return f"No current result works, and {count(stale, 'result')} must be run again."
    return "No measured cell works." if table.results else "No cell has a current accepted result."


def overview_of(table: Table) -> Overview:
    best = recommended(table.results)
    failures = [f"{each.probe}: {describe(each)}" for each in advisory_failures(best)] if best else []
    return Overview(best, install_command(best) if best else "", derive_rules(table.results), failures)
