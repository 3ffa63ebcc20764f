"""Matches a pasted error with the recorded failures."""

from dataclasses import dataclass
from pathlib import Path

from crosspin.answers.explanation import Explanation, explain_match
from crosspin.answers.matching import find_matches
from crosspin.answers.pasted.lines import read_prose
from crosspin.answers.pasted.text import tidy
from crosspin.answers.result_sets import result_sets
from crosspin.errors import ExitStatus
from crosspin.project import find_project
from crosspin.utils.platforms import current_platform


@dataclass(frozen=True)
class ExplainReport:
    matches: list[Explanation]

    @property
    def exit_status(self) -> ExitStatus:
        return ExitStatus.OK if self.matches else ExitStatus.FAILED


def explain(root: Path, text: str) -> ExplainReport:
    for known in result_sets(find_project(root), current_platform()):
        if matches := find_matches(text, [result for results in known.matrices.values() for result in results]):
            mentions = read_prose(tidy(text).replace("==", " "))
            versions = {each.package: each.version for each in mentions if isinstance(each.version, str)}
            return ExplainReport([explain_match(match, known.matrices, versions) for match in matches])
    return ExplainReport([])
