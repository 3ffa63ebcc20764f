"""Asks each kind of table about a pasted error."""

from collections.abc import Iterator

from crosspin.answers.explanation import Explanation, explain_export, explain_match
from crosspin.answers.matching import find_matches
from crosspin.answers.pairs.explanation import blamed_cells, explain_pair
from crosspin.answers.pasted.lines import read_prose
from crosspin.answers.pasted.text import tidy
from crosspin.answers.result_sets import ResultSet
from crosspin.answers.unmatched import explain_unmet
from crosspin.results.failure import error_signature


def explanations(text: str, known: ResultSet) -> Iterator[Explanation]:
    """A pair's table goes first: it knows the boundary to the patch, and its fix moves one package."""
    if unmet := explain_unmet(text, known):
        yield unmet
        return
    mentions = read_prose(tidy(text).replace("==", " "))
    versions = {each.package: each.version for each in mentions if isinstance(each.version, str)}
    by_pair = [each for each in find_matches(text, blamed_cells(known.pairs)) if each.probes]
    yield from (explain_pair(match, known.pairs, text, versions) for match in by_pair)
    matches = find_matches(text, [result for results in known.matrices.values() for result in results])
    seen = {error_signature(each.message) for each in by_pair}
    others = [each for each in matches if error_signature(each.message) not in seen]
    found = [explain_match(match, known.matrices, versions) for match in others]
    if not by_pair and not any(each.fix for each in found):
        exports = list(explain_export(text, known.exports, versions))
        if not found or any(each.fix for each in exports):
            answered = {error_signature(each.message) for each in exports}
            found = [*exports, *(each for each in found if error_signature(each.message) not in answered)]
    yield from found
