"""Failures that provably do not come from versions, and signs that another Python is needed."""

import ast
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from crosspin.engine.environments.locked import MINORS, find_interpreter
from crosspin.engine.judge.command import EXIT_STATUS, IMPORTED, WROTE
from crosspin.engine.judge.evidence import USAGE_ERROR, refused_arguments
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.diagnosis.names import MissingName, binds
from crosspin.workflows.fix.imports import parsed, trees_of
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
    is_refused = not failure.frames and status == _BAD_CALL and "usage:" in output and "argparse" in case.own_source
    may_be_a_librarys = re.search("unrecognized arguments|invalid choice", output) and case.packages(IMPORTED)
    if is_refused and not may_be_a_librarys:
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
        yield PythonLead(why=f"Python {own} cannot read {file.name}", probe=_compiles(file))
    if "python" in failure.message.lower():
        minors = [minor for minor in re.findall(r"(?<![\d.])3\.\d{1,2}(?!\d)", failure.message) if minor != own]
        if minors:
            yield PythonLead(why=f"the error speaks of Python {', '.join(dict.fromkeys(minors))}", minors=tuple(minors))


def _has_bad_syntax(case: Case, file: str) -> bool:
    """A file that the newest Python at hand can read is only too new for the user's."""
    if case.failure.kind not in _BAD_SYNTAX or not file.endswith(".py"):
        return case.failure.kind in _BAD_SYNTAX
    found = (find_interpreter(minor, case.timeline.releases.index.uv) for minor in reversed(MINORS))
    command = [next(filter(None, found), sys.executable), "-I", "-S", "-c", _compiles(case.root / file)]
    return subprocess.run(command, capture_output=True).returncode != 0


def _compiles(file: Path) -> str:
    return f"compile(open({str(file)!r}, 'rb').read(), '', 'exec')"


def _has_an_undefined_name(case: Case) -> bool:
    """A name that is bound anywhere may be bound only with other versions, and `import *` can bring any."""
    name = re.match(r"name '(\w+)'", case.failure.message)
    if case.failure.kind != "NameError" or not name or re.search(r"\bimport\s+\*|%pylab|%run", case.own_source):
        return False
    trees = [*(tree for file in case.own_files for tree in trees_of(file)), *map(parsed, case.command[2:3])]
    return not any(binds(ast.walk(tree), name[1]) for tree in trees if tree)


def _missing_input(case: Case) -> str:
    """Name a file that the user's code names and nothing was to make. A library may write under another name now."""
    for name in re.findall(r"'([^']+)'", case.failure.message):
        is_a_path = re.search(r"/|\.\w{1,12}$", name) and not case.owners.of_file(name)
        if is_a_path and case.own_source.count(Path(name).name) == 1 and not case.facts.get(WROTE):
            return str(name)
    return ""
