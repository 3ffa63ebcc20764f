"""What heads a table: the set to install, and the rules that sum up the failures."""

from dataclasses import dataclass

from crosspin.answers.nearest import install_command, recommended
from crosspin.answers.rules import Rule, derive_rules
from crosspin.report.table import Table
from crosspin.results.model import CellResult

RULES_BASIS = (
    "No measured cell contradicts a rule. For versions in its range that were not measured, a rule is inferred."
)


@dataclass(frozen=True)
class Overview:
    recommended: CellResult | None
    install: str
    rules: list[Rule]


def overview_of(table: Table) -> Overview:
    best = recommended(table.results)
    return Overview(best, install_command(best) if best else "", derive_rules(table.results))
