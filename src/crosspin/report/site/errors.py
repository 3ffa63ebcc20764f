"""A page for each distinct error, with what `crosspin explain` says of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from crosspin.answers.error_lookup import KnownError
from crosspin.answers.explanation import Explanation
from crosspin.answers.matching import essence
from crosspin.report.site.page import Page, cell_path, page_of
from crosspin.report.table import Table
from crosspin.utils.files import digest
from crosspin.utils.text import shorten

ERRORS = "errors"
ErrorLinks = Callable[[str], str]  # from a recorded error to the path of its page, if it has one
Explained = Mapping[KnownError, Explanation]
_RUNS = 12  # that a page links to, for each cause


def error_path(error: KnownError) -> str:
    return f"{ERRORS}/{digest(error.match.signature.essence)[:10]}.html"


def error_links(errors: Explained) -> ErrorLinks:
    paths = {error.match.signature.essence: error_path(error) for error in errors}
    return lambda error: paths.get(essence(error), "")


def error_pages(errors: Explained, tables: Sequence[Table]) -> Iterator[Page]:
    paths = {
        result.name: cell_path(table, result.name) for table in tables if table.is_first for result in table.results
    }
    by_path: dict[str, list[KnownError]] = {}
    for error in errors:
        by_path.setdefault(error_path(error), []).append(error)
    titles = {path: shorten(found[0].match.message, 200) for path, found in by_path.items()}
    for path, found in by_path.items():
        causes = [(errors[error], error.match.cells[-_RUNS:], len(error.match.cells)) for error in found]
        yield page_of("error.html", path, titles[path], "error", causes=causes, paths=paths)
    yield page_of("errors.html", "errors.html", "Errors", titles=sorted(titles.items(), key=lambda each: each[1]))
