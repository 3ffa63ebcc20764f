"""The templates of the site and the pictures. Every value is escaped."""

import jinja2

from crosspin.utils.text import count, printable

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


def render(template: str, **values: object) -> str:
    """XML has no way to write a control character, so those are dropped."""
    return printable(_ENVIRONMENT.get_template(template).render(values))
