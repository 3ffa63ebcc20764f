"""What a user's own scripts and notebooks import, read without running them."""

import ast
import contextlib
import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crosspin.workflows.declarations import find_tests

_MAX_FILES, _MAX_BYTES = 2_000, 100_000_000  # a notebook holds its pictures


def entry_files(root: Path, words: Sequence[str]) -> list[Path]:
    """Find the files that a command names: scripts, notebooks, modules as in `-m app` or `app:server`, and tests."""
    names = [word.partition("::")[0] for word in words if word.endswith((".py", ".ipynb")) or "::" in word]
    files = [root / name for name in names]
    files += (file for word in words[1:] for file in _module_files(word.partition(":")[0], [root, root / "src"]))
    if not names and any(Path(word).name == "pytest" for word in words):
        files += (file for folder in find_tests(root) for file in [root / folder, *(root / folder).rglob("*test*.py")])
    return [file for file in dict.fromkeys(files) if _is_readable(file)]


def code_of(path: Path) -> list[str]:
    """Give a script's text, or the text of each code cell of a notebook."""
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        if path.suffix != ".ipynb":
            return [path.read_text(encoding="utf-8-sig", errors="replace")]
        return [
            "".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == "code"
        ]
    return []


def parsed(code: str) -> ast.Module | None:
    with contextlib.suppress(SyntaxError, ValueError, RecursionError), warnings.catch_warnings(action="ignore"):
        return ast.parse(code)
    return None


def trees_of(file: Path) -> list[ast.Module | None]:
    """Parse a script, or each cell of a notebook without its magics."""
    return [parsed(code) or parsed(re.sub(r"(?m)^(\s*)[%!].*", r"\1pass", code)) for code in code_of(file)]


def outside_imports(root: Path, files: Iterable[Path], *, in_functions: bool = False) -> list[str]:
    """Name what these files, and the own modules that they import, must have: `a.b` for `from a import b`."""
    queue, found = list(files), []
    folders = [*dict.fromkeys(file.parent for file in queue), root, root / "src"]
    for file in queue:
        for level, name in (each for tree in trees_of(file) if tree for each in _imports(tree.body, in_functions)):
            places = list(file.parents)[level - 1 : level] if level else folders
            own = _module_files(name, places)
            queue += (path for path in own if path not in queue and len(queue) < _MAX_FILES)
            if not (level or own) and name.partition(".")[0] not in sys.stdlib_module_names:
                found.append(name)
    return list(dict.fromkeys(found))


def has_own_module(root: Path, name: str) -> bool:
    """Tell whether the project has a module of this name, even where Python does not look."""
    patterns = (f"{'*/' * depth}{name}{end}" for depth in range(3) for end in (".py", "/__init__.py"))
    return any(
        not path.relative_to(root).parts[0].startswith(".") for pattern in patterns for path in root.glob(pattern)
    )


def _imports(body: Sequence[ast.stmt], in_functions: bool) -> Iterator[tuple[int, str]]:
    """An import under `try`, or under any `if` but that of a script's main part, may be optional."""
    for node in body:
        match node:
            case ast.Import():
                yield from ((0, alias.name) for alias in node.names)
            case ast.ImportFrom():
                yield from ((node.level, ".".join(filter(None, [node.module, alias.name]))) for alias in node.names)
            case ast.If(test=ast.Compare(left=ast.Name(id="__name__"))) | ast.With() | ast.ClassDef():
                yield from _imports(node.body, in_functions)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if in_functions:
                yield from _imports(node.body, in_functions)


def _module_files(name: str, folders: Sequence[Path]) -> list[Path]:
    """Find the files that an import of this name runs."""
    parts = name.removesuffix(".*").split(".")
    paths = ("/".join(parts[:length]) for length in range(1, len(parts) + 1) if all(map(str.isidentifier, parts)))
    files = (folder / f"{path}{end}" for path in paths for folder in folders for end in (".py", "/__init__.py"))
    return list(filter(_is_readable, files))


def _is_readable(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return path.is_file() and path.stat().st_size <= _MAX_BYTES
    return False
