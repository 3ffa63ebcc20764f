"""What heads a table: the set to install, and the rules that sum up the failures."""

from dataclasses import dataclass

from crosspin.answers.rules import derive_rules
from crosspin.answers.suggest import install_command, recommended
from crosspin.report.marks import MARKS, Mark
from crosspin.report.table import Table
from crosspin.results.model import CellResult

RULES_BASIS = (
    "No measured cell contradicts a rule. For versions in its range that were not measured, a rule is inferred."
)


@dataclass(frozen=True)
class ShownRule:
    mark: Mark
    versions: str
    failure: str
    cells: int


@dataclass(frozen=True)
class Advice:
    recommended: CellResult | None
    install: str
    rules: list[ShownRule]


def advise(table: Table) -> Advice:
    best = recommended(table.results)
    rules = []
    for rule in derive_rules(table.results):
        versions, _, failure = rule.text.partition(": ")
        rules.append(ShownRule(MARKS[rule.status], versions, failure, rule.cells))
    return Advice(best, install_command(best) if best else "", rules)
