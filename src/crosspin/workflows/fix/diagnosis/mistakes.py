"""Failures that provably do not come from versions, and signs that another Python is needed."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from crosspin.engine.judge.command import EXIT_STATUS, WROTE
from crosspin.engine.judge.evidence import USAGE_ERROR, refused_arguments
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.names import MissingName
from crosspin.workflows.fix.imports import code_of, parsed
from crosspin.workflows.fix.leads import PythonLead

_BAD_SYNTAX = ("SyntaxError", "IndentationError", "TabError")
_MISSING_FILE = ("FileNotFoundError", "NotADirectoryError", "IsADirectoryError")
_BAD_CALL = 2  # Python's for a script that is not there, and argparse's


def proof_against_versions(case: Case) -> str:
    """Say why no version can help, if that is certain."""
    failure, output, status = case.failure, case.output, case.facts.get(EXIT_STATUS)
    last = failure.frames[-1] if failure.frames else None
    is_own = (
        last
        and last.is_users
        and (last.file != "<string>" or not any(frame.installed_file for frame in failure.frames))
    )
    if last and is_own and (_has_bad_syntax(case, last.file) or _has_an_undefined_name(case)):
        return f"The mistake is in {Path(last.file).name}, line {last.line}."
    if failure.kind in _MISSING_FILE and (name := _missing_input(case)):
        return f"Your file {name} is missing."
    if not failure.frames and status == _BAD_CALL and "can't open file" in output:
        return "The command was not called correctly."
    if not failure.frames and status == _BAD_CALL and "usage:" in output and "argparse" in case.own_source:
        return "The command was not called correctly."
    if status == USAGE_ERROR and (refused := refused_arguments(output)):
        return f"pytest does not know {refused}. If that belongs to a plugin, the plugin is not installed."
    return ""


def python_leads(case: Case, missing: MissingName | None) -> Iterator[PythonLead]:
    failure, own = case.failure, case.owners.environment.interpreter.minor
    if missing and missing.top_level and not case.owners.of_module(missing.top_level):
        # With no site-packages, these find only what that Python itself has.
        if missing.is_module:
            probe = f"import importlib.util; assert importlib.util.find_spec({str(missing)!r})"
        else:
            probe = f"from {missing.module} import {missing.name}"
        if not missing.module or missing.top_level in sys.stdlib_module_names:
            yield PythonLead(why=f"Python {own} has no {missing}", probe=probe)
    if failure.kind in _BAD_SYNTAX and failure.frames and (file := case.root / failure.frames[-1].file).is_file():
        probe = f"compile(open({str(file)!r}, 'rb').read(), '', 'exec')"
        yield PythonLead(why=f"Python {own} cannot read {file.name}", probe=probe)
    if "python" in failure.message.lower():
        minors = [minor for minor in re.findall(r"(?<![\d.])3\.\d{1,2}(?!\d)", failure.message) if minor != own]
        if minors:
            yield PythonLead(why=f"the error speaks of Python {', '.join(dict.fromkeys(minors))}", minors=tuple(minors))


def _has_bad_syntax(case: Case, file: str) -> bool:
    """A file that crosspin's own Python can read is only too new for the user's."""
    is_readable = file.endswith(".py") and all(map(parsed, code_of(case.root / file)))
    return case.failure.kind in _BAD_SYNTAX and not is_readable


def _has_an_undefined_name(case: Case) -> bool:
    """A library can leave a name undefined too: by `import *`, or by an import that fails and is passed over."""
    name = re.match(r"name '(\w+)'", case.failure.message)
    if case.failure.kind != "NameError" or not name or re.search(r"\bimport\s+\*|%pylab", case.own_source):
        return False
    is_bound_under_try = "try:" in case.own_source and re.search(
        rf"\b(import|as)\b.*\b{name[1]}\b|\b{name[1]} *=", case.own_source
    )
    return not is_bound_under_try


def _missing_input(case: Case) -> str:
    """Name a file that the user's code names and nothing was to make. A library may write under another name now."""
    for name in re.findall(r"'([^']+)'", case.failure.message):
        is_a_path = re.search(r"/|\.\w{1,12}$", name) and not case.owners.of_file(name)
        if is_a_path and case.own_source.count(Path(name).name) == 1 and not case.facts.get(WROTE):
            return str(name)
    return ""
