"""A page for each distinct error, with what `crosspin explain` says of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from crosspin.answers.causes import plain_error
from crosspin.answers.error_lookup import explanations
from crosspin.answers.explanation import Explanation
from crosspin.answers.matching import Signature, essence, signatures
from crosspin.answers.pairs.explanation import blamed_cells
from crosspin.answers.pins import pip_command
from crosspin.answers.result_sets import ResultSet
from crosspin.report.site.page import Page, page_of
from crosspin.results.model import ProbeResult
from crosspin.utils.files import digest
from crosspin.utils.text import shorten

ERRORS = "errors"
ErrorLinks = Callable[[str], str]  # from a recorded error to the path of its page, if it has one


@dataclass(frozen=True)
class KnownError:
    signature: Signature
    explanation: Explanation

    @property
    def path(self) -> str:
        return f"{ERRORS}/{digest(self.signature.essence)[:10]}.html"


def known_errors(known: ResultSet) -> list[KnownError]:
    """In the order in which `explain` asks the tables."""
    # In a pair's error the numbers are mostly versions, and each has its own fix.
    examples = {(sign, plain_error(probe)): probe for sign, probe in signatures(blamed_cells(known.pairs))}
    in_pairs = {sign for sign, _ in examples}
    others = [each for results in (*known.matrices.values(), *known.exports.values()) for each in results]
    examples |= {(sign, ""): probe for sign, probe in signatures(others) if sign not in in_pairs}
    found = ((sign, next(explanations(_traceback(sign, probe), known), None)) for (sign, _), probe in examples.items())
    return [KnownError(sign, explanation) for sign, explanation in found if explanation]


def error_links(errors: Sequence[KnownError]) -> ErrorLinks:
    paths = {each.signature.essence: each.path for each in errors}
    return lambda error: paths.get(essence(error), "")


def error_pages(errors: Sequence[KnownError]) -> Iterator[Page]:
    by_path: dict[str, list[Explanation]] = {}
    for error in errors:
        if error.explanation not in by_path.setdefault(error.path, []):
            by_path[error.path].append(error.explanation)
    titles = {path: shorten(found[0].message, 200) for path, found in by_path.items()}
    for path, found in by_path.items():
        yield page_of("error.html", path, titles[path], "error", explanations=found, pip_command=pip_command)
    yield page_of("errors.html", "errors.html", "Errors", titles=sorted(titles.items(), key=lambda each: each[1]))


def _traceback(signature: Signature, probe: ProbeResult) -> str:
    files = [*(f"{word}/__init__.py" for word in signature.words[:1]), *filter(None, [probe.origin])]
    return "\n".join([*(f'  File "/site-packages/{each}", line 1' for each in files), plain_error(probe)])
