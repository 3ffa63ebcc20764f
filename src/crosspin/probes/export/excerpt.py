"""Copies functions out of the cell side's source, with all that they use, for a script that runs without crosspin."""

import ast
import functools
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from crosspin.probes.literals import CELL_SIDE

_OURS = "crosspin.cell."


class Excerpt:
    def __init__(self) -> None:
        self._imports: set[tuple[str, str]] = set()  # a module, and what is taken from it
        self._blocks: dict[str, None] = {}

    def add(self, module: str, name: str) -> None:
        """Add a top-level name of a module such as `conversion.onnx`, after what it refers to."""
        text, statement = _definitions(module)[name]
        if isinstance(statement, ast.ImportFrom) and (statement.module or "").startswith(_OURS):
            self.add((statement.module or "").removeprefix(_OURS), name)
        elif isinstance(statement, ast.Import | ast.ImportFrom):
            self._import(statement, name)
        elif text not in self._blocks:
            known = _definitions(module)
            for used in (node.id for node in ast.walk(statement) if isinstance(node, ast.Name)):
                if used in known and used != name:
                    self.add(module, used)
            self._blocks[text] = None

    def add_import(self, line: str) -> None:
        (statement,) = ast.parse(line).body
        assert isinstance(statement, ast.Import | ast.ImportFrom)
        self._import(statement, "")

    def whole(self, path: Path) -> str:
        """Give a file's code, with its summary as a comment. Its imports join the others."""
        source = path.read_text(encoding="utf-8")
        tree = ast.parse(source)
        imports = [statement for statement in tree.body if isinstance(statement, ast.Import | ast.ImportFrom)]
        for statement in imports:
            self._import(statement, "")
        summary = (ast.get_docstring(tree) or "").partition("\n")[0]
        return "\n".join([f"# {summary}", *source.splitlines()[(imports[-1].end_lineno or 0) + 1 :]])

    @property
    def imports(self) -> str:
        groups: dict[bool, list[str]] = {True: [], False: []}
        ordered = sorted((bool(name), module, name) for module, name in self._imports)
        for (takes_names, module), found in itertools.groupby(ordered, lambda entry: entry[:2]):
            names = ", ".join(name for *_, name in found)
            line = f"from {module} import {names}" if takes_names else f"import {module}"
            groups[re.split(r"\W", module)[0] in sys.stdlib_module_names].append(line)
        return "\n\n".join("\n".join(lines) for lines in groups.values())

    @property
    def definitions(self) -> str:
        return "\n\n\n".join(self._blocks)

    def _import(self, statement: ast.Import | ast.ImportFrom, only: str) -> None:
        for alias in (alias for alias in statement.names if only in ("", alias.asname or alias.name)):
            written = f"{alias.name} as {alias.asname}" if alias.asname else alias.name
            self._imports.add((written, "") if isinstance(statement, ast.Import) else (statement.module or "", written))


def parameters(module: str, function: str) -> list[str]:
    _, statement = _definitions(module)[function]
    assert isinstance(statement, ast.FunctionDef)
    return [parameter.arg for parameter in statement.args.args]


@functools.cache
def _definitions(module: str) -> dict[str, tuple[str, ast.stmt]]:
    source = (CELL_SIDE / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")
    lines = re.sub(r" *# type: ignore.*", "", source).splitlines()
    return {
        name: ("\n".join(lines[statement.lineno - 1 : statement.end_lineno]), statement)
        for statement in ast.parse(source).body
        for name in _names(statement)
    }


def _names(statement: ast.stmt) -> Iterator[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.Assign(targets=[ast.Name(id=name)]):
            yield name
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            yield from (alias.asname or alias.name for alias in aliases)
