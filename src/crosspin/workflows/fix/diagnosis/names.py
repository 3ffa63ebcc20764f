"""A name that code asked for and did not find, and whether the files of a release have it or ask for it."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from crosspin.engine.environments.contents import Contents
from crosspin.results.failure import Failure, Frame
from crosspin.workflows.fix.imports import parsed

_STAR_IMPORT = re.compile(r"(?m)^\s*from ([\w.]+) import \*")
_MAX_STARRED, _MAX_BASES = 30, 6  # each is one more file to fetch, of each release
# Python's own wordings.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
        r"module '(?P<module>[\w.]+)' has no attribute '?(?P<name>\w+)",
        r"No module named '(?:(?P<module>[\w.]+)\.)?(?P<name>\w+)'(?P<is_module>)",
        r"(?:'(?:[\w.]+\.)?(?P<owner>\w+)' object|type object '(?P<type>\w+)') has no attribute '(?P<name>\w+)'",
        r"(?P<owner>\w+)(?:\.\w+)?\(\) got an unexpected keyword argument '(?P<name>\w+)'(?P<is_keyword>)",
    )
]


@dataclass(frozen=True)
class MissingName:
    name: str
    module: str = ""  # where it was looked for, if in a module
    owner: str = ""  # or else the class or function that lacks it
    is_module: bool = False
    is_keyword: bool = False
    asker: Frame | None = None

    def __str__(self) -> str:
        if self.is_keyword:
            return f"{self.owner}({self.name}=...)"
        return ".".join(filter(None, [self.module or self.owner, self.name]))

    @property
    def top_level(self) -> str:
        return self.module.partition(".")[0] or (self.name if self.is_module else "")


def missing_name(failure: Failure) -> MissingName | None:
    asking = [frame for frame in failure.frames if frame.function != "__getattr__" and frame.file[:8] != "<frozen "]
    for found in filter(None, (pattern.search(failure.message) for pattern in _PATTERNS)):
        parts = found.groupdict()
        asker = next((frame for frame in reversed(asking) if _has_word(frame.code, parts["name"])), None)
        owner = parts.get("owner") or parts.get("type") or ""
        module = parts.get("module") or ""
        kind = ("is_module" in parts, "is_keyword" in parts)
        return MissingName(parts["name"], module, owner, *kind, asker or next(reversed(asking), None))
    return _from_module_getattr(failure, asking)


def _from_module_getattr(failure: Failure, asking: list[Frame]) -> MissingName | None:
    """A module's `__getattr__` words the error as it likes, but quotes the name that the calling line has."""
    last = failure.frames[-1] if failure.frames else None
    if not (asking and last and last.installed_file and last.function == "__getattr__"):
        return None
    quoted = re.findall(r"[`'\"](?:\w+\.)*(\w+)[`'\"]", failure.message)
    module = last.installed_file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    names = (name for name in quoted if _has_word(asking[-1].code, name))
    return next((MissingName(name, module, asker=asking[-1]) for name in names), None)


def provides(release: Contents, missing: MissingName, *, trusts_lists: bool) -> bool:
    """Tell whether a release's files define a name in the module where it was looked for.

    A lazy module lists its names as strings. One that keeps a list of removed names must not be trusted for that.
    """
    path = "/".join(filter(None, [*missing.module.split("."), missing.name]))
    if any(file.startswith((f"{path}/", f"{path}.")) for file in release.files):
        return True
    queue = [] if missing.is_module else [missing.module.replace(".", "/")]
    for place in queue:
        for file in (f"{place}{end}" for end in ("/__init__.pyi", ".pyi", "/__init__.py", ".py")):
            text = release.read(file)
            is_listed = trusts_lists and place == queue[0] and re.search(rf"""["']{missing.name}["']""", text)
            if is_listed or binds(_top_level(_nodes(text, missing.name)), missing.name):
                return True
            starred = (_path_of(module, file) for module in _STAR_IMPORT.findall(text))
            queue += (other for other in starred if other not in queue and len(queue) < _MAX_STARRED)
    return False


def definitions(release: Contents, owner: str) -> dict[str, set[str]]:
    """Find the files that define a class or a function, and the class's bases: each with the names that it defines."""
    sources = {file: release.read(file) for file in release.files if file.endswith(".py") and "/tests/" not in file}
    found: dict[str, set[str]] = {}
    wanted = [owner]
    for name in wanted:
        for file, text in sources.items():
            if f"class {name}" in text or (name == owner and f"def {name}(" in text):
                for node in _named(text, {name}):
                    found.setdefault(file, set()).add(name)
                    bases = (ast.unparse(base).rpartition(".")[2] for base in getattr(node, "bases", ()))
                    wanted += (base for base in bases if base not in wanted and len(wanted) < _MAX_BASES)
    return found


def has_member(release: Contents, missing: MissingName, places: Mapping[str, set[str]]) -> bool:
    """Tell whether one of those definitions has the attribute, or takes the keyword, in this release."""
    for file, names in places.items():
        text = release.read(file)
        for node in _named(text, names) if missing.name in text else ():
            inner = list(ast.walk(node))
            if missing.is_keyword and any(isinstance(part, ast.arg) and part.arg == missing.name for part in inner):
                return True
            stored = (part for part in inner if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store))
            if not missing.is_keyword and binds([*_top_level(node.body), *stored], missing.name):
                return True
    return False


def asks_for(release: Contents, missing: MissingName) -> bool:
    """Tell whether the file that asked for the name still mentions it."""
    assert missing.asker and missing.asker.installed_file
    return _has_word(release.read(missing.asker.installed_file), missing.name)


def _nodes(text: str, name: str) -> list[ast.stmt]:
    tree = parsed(text) if name in text else None
    return tree.body if tree else []


def _named(text: str, names: set[str]) -> list[ast.ClassDef | ast.FunctionDef]:
    nodes = _top_level(_nodes(text, ""))
    return [node for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef) and node.name in names]


def _top_level(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Walk these nodes, but not into functions and classes."""
    for node in nodes:
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _top_level(ast.iter_child_nodes(node))


def binds(nodes: Iterable[ast.AST], name: str) -> bool:
    for node in nodes:
        match node:
            case (
                ast.FunctionDef(name=bound)
                | ast.AsyncFunctionDef(name=bound)
                | ast.ClassDef(name=bound)
                | ast.Name(id=bound, ctx=ast.Store())
                | ast.Attribute(attr=bound, ctx=ast.Store())
            ) if bound == name:
                return True
            case ast.alias() if (node.asname or node.name) == name:
                return True
    return False


def _path_of(module: str, importer: str) -> str:
    dots = len(module) - len(module.lstrip("."))
    start = importer.split("/")[:-dots] if dots else []
    return "/".join([*start, *filter(None, module.split("."))])


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"\b{word}\b", text) is not None
