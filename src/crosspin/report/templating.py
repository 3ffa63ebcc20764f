"""The templates of the site and the pictures. Every value is escaped."""

import jinja2

from crosspin.probes.catalogue import workaround_files, workaround_use
from crosspin.probes.ids import split_workarounds
from crosspin.utils.text import count, printable


def workaround_code(name: str) -> str:
    """Nothing for a project's own workaround, whose code is in its probe."""
    path = workaround_files().get(name)
    return path.read_text(encoding="utf-8") if path else ""


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("crosspin.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
    auto_reload=False,
)
_ENVIRONMENT.filters["counted"] = count
_ENVIRONMENT.globals |= {each.__name__: each for each in (workaround_code, workaround_use, split_workarounds)}


def render(template: str, **values: object) -> str:
    """XML has no way to write a control character, so those are dropped."""
    return printable(_ENVIRONMENT.get_template(template).render(values))
