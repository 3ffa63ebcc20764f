"""A name that code asked for and did not find, and whether the files of a release have it or ask for it."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from crosspin.results.failure import Failure, Frame

# Python's own wordings.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"cannot import name '(?P<name>\w+)' from '(?P<module>[\w.]+)'",
        r"module '(?P<module>[\w.]+)' has no attribute '?(?P<name>\w+)",
        r"No module named '(?:(?P<module>[\w.]+)\.)?(?P<name>\w+)'(?P<is_module>)",
        r"(?:'(?:[\w.]+\.)?(?P<owner>\w+)' object|type object '(?P<type>\w+)') has no attribute '(?P<name>\w+)'",
        r"(?P<owner>\w+)(?:\.\w+)?\(\) got an unexpected keyword argument '(?P<name>\w+)'",
    )
]


@dataclass(frozen=True)
class MissingName:
    name: str
    module: str = ""  # where it was looked for, if in a module
    owner: str = ""  # or else the class or function that lacks it
    is_module: bool = False
    asker: Frame | None = None

    def __str__(self) -> str:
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
        return MissingName(parts["name"], module, owner, "is_module" in parts, asker or next(reversed(asking), None))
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


def provides(tree: Path, missing: MissingName) -> bool:
    """Whether a release's files define the name where it was looked for. Compiled modules cannot be looked into."""
    place = tree.joinpath(*missing.module.split("."))
    if missing.owner:
        return any(_has_word(text, missing.name) for text in _defining(tree, missing.owner))
    if (place / missing.name).is_dir() or any(place.glob(f"{missing.name}.*")):
        return True
    text = "" if missing.is_module else _read(place / "__init__.py") or _read(place.with_name(f"{place.name}.py"))
    if _binds(text, missing.name):
        return True
    # A lazy module lists its names as strings, and imports them from elsewhere when asked.
    is_passed_on = "import *" in text or re.search(rf"""["']{missing.name}["']""", text)
    return bool(is_passed_on) and any(_defining(tree / missing.top_level, missing.name))


def asks_for(tree: Path, missing: MissingName) -> bool:
    """Whether the file that asked for the name still mentions it."""
    assert missing.asker and missing.asker.installed_file
    return _has_word(_read(tree / missing.asker.installed_file), missing.name)


def mentions(tree: Path, name: str) -> bool:
    """Anywhere, in compiled code too."""
    files = (path for path in [tree, *tree.rglob("*")] if path.is_file())
    return any(name.encode() in path.read_bytes() or path.stem == name or path.parent.name == name for path in files)


def defines(files: Iterator[Path], name: str) -> bool:
    return any(any(_defining(file, name)) for file in files)


def _defining(tree: Path, name: str) -> Iterator[str]:
    pattern = re.compile(rf"^\s*(?:def|class) {name}\b|^{name} *[:=]", re.MULTILINE)
    texts = map(_read, tree.rglob("*.py") if tree.is_dir() else [tree])
    return (text for text in texts if name in text and pattern.search(text))


def _binds(text: str, name: str) -> bool:
    try:
        nodes = list(ast.walk(ast.parse(text))) if name in text else []
    except SyntaxError:
        return False
    for node in nodes:
        match node:
            case ast.FunctionDef(name=bound) | ast.ClassDef(name=bound) | ast.Name(id=bound, ctx=ast.Store()):
                if bound == name:
                    return True
            case ast.alias() if (node.asname or node.name) == name:
                return True
    return False


def _has_word(text: str, word: str) -> bool:
    return re.search(rf"\b{word}\b", text) is not None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""
