"""The files that `init` writes. The marks are not Jinja's own, since GitHub's expressions use those."""

import json

import jinja2

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("crosspin.workflows.init"),
    variable_start_string="<<",
    variable_end_string=">>",
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
_ENVIRONMENT.filters["quoted"] = json.dumps  # JSON's strings and lists are TOML's, YAML's and Python's too


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)


def workflows(requirement: str, check: str) -> dict[str, str]:
    """`requirement` installs crosspin, and `check` is what a pull request must pass."""
    return {
        f".github/workflows/crosspin-{name}.yml": render(f"{name}.yml", requirement=requirement, check=check)
        for name in ("check", "nightly")
    }
