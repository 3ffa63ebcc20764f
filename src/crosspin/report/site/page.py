"""One page of the site, before it is put into the shared layout."""

from dataclasses import dataclass

from crosspin.report.marks import MARKS
from crosspin.report.templating import render


@dataclass(frozen=True)
class Page:
    path: str  # from the site's root
    title: str
    body: str  # HTML
    kind: str = ""  # how the search box labels it. With none, it is not listed there.
    is_wide: bool = False

    @property
    def up(self) -> str:
        return "../" * self.path.count("/")


def page_of(template: str, path: str, title: str, kind: str = "", *, is_wide: bool = False, **values: object) -> Page:
    body = render(template, title=title, up="../" * path.count("/"), marks=MARKS, **values)
    return Page(path, title, body, kind, is_wide)
