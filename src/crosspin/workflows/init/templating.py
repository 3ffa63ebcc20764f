"""The files that `init` writes. The marks are not Jinja's own, since GitHub's expressions use those."""

import functools
import json
from dataclasses import dataclass

import jinja2

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("crosspin.workflows.init"),
    variable_start_string="<<",
    variable_end_string=">>",
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    keep_trailing_newline=True,
)
# JSON's strings and lists are TOML's, YAML's and Python's too.
_ENVIRONMENT.filters["quoted"] = functools.partial(json.dumps, ensure_ascii=False)


def render(template: str, **values: object) -> str:
    return _ENVIRONMENT.get_template(template).render(values)


@dataclass(frozen=True, kw_only=True)
class GitHub:
    """What the nightly workflow does beside its one job."""

    shards: int = 0
    macos: bool = False
    pages: bool = False
    pull_request: bool = False


def nightly_workflow(requirement: str, github: GitHub) -> str:
    """`requirement` installs crosspin."""
    return render("nightly.yml", requirement=requirement, is_split=bool(github.shards or github.macos), **vars(github))
