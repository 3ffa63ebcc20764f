"""The `copy` sandbox: the run works in a mirror of the file system, and the kernel denies every write outside it.

The project is copied. Other folders are links, until a run is denied a write there: then the next run gets a copy.
"""

import itertools
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.engine.environments.model import under
from crosspin.engine.sandbox.mirror import WHOLE, Mirror
from crosspin.engine.sandbox.model import Run, View
from crosspin.engine.sandbox.models import model_caches
from crosspin.engine.sandbox.relocation import Relocation
from crosspin.utils.cache import cache_folder

_LARGE_BYTES = 64_000_000  # a larger file of the project is a link, until a run wants to write to it
_POINTER_BYTES = 1_000  # in a cache of models, only the files that name a revision are ever rewritten
_MAX_WIDENINGS = 8
_SMALL_FOLDER_FILES, _SMALL_FOLDER_BYTES = 20_000, 2 * 10**9
_PLACE_VARIABLE = re.compile(r"HOME|PWD|XDG_\w+_HOME|\w*CACHE\w*|(HF|TORCH|KERAS)_HOME|\w*_?(CONFIG|DATA|OUTPUT)_?DIR")
_PRIVATE_VARIABLES = ("TMPDIR", "UV_CACHE_DIR", "PIP_CACHE_DIR")
_DENIAL = re.compile(r"[Pp]ermission denied|Operation not permitted|Invalid cross-device link|readonly database")
_PATH_IN_A_LINE = re.compile(r"""'([^']+)'|"([^"]+)"|`([^`']+)[`']|\u2018(.+?)\u2019|([^\s:'"`()]+)""")


@dataclass(frozen=True, kw_only=True)
class _MirrorView(View):
    top: Path
    moved: Sequence[Path]  # the folders whose paths lead into the mirror, wherever they stand in a word
    is_whole: bool  # whether the run works in the mirror, or only has its environment there

    def inside(self, path: Path | str) -> Path:
        is_moved = self.is_whole or any(map(Path(path).is_relative_to, self.moved))
        return under(self.top, path) if is_moved else Path(path)

    def word(self, text: str) -> str:
        start, slash, rest = text.partition("/")
        if slash and re.fullmatch(r"(--?[\w-]+=)?", start) and self.is_whole and _names_a_place(Path("/", rest)):
            return f"{start}{self.top}/{rest}"
        if slash and not self.is_whole and Path(text).parent.resolve() in self.moved:
            return str(self.inside(Path(text).parent.resolve() / Path(text).name))
        folders = "|".join(re.escape(str(folder)) for folder in self.moved)
        return re.sub(rf"(?<![\w./-])(?:{folders})(?![\w.-])", lambda found: f"{self.top}{found[0]}", text)

    def outside(self, text: str) -> str:
        return text.replace(str(self.top), "")


class CopySandbox:
    def __init__(self, *, confines: bool) -> None:
        """Unless it `confines`, it is no sandbox: only the environment is mirrored, for the changed packages."""
        self._confines = confines
        self._widened: set[Path] = set()
        self._widenings = 0

    def prepare(self, run: Run, layer: Path) -> View:
        interpreter, top = run.installation.interpreter, layer / "root"
        project = _project_top(run.root) if run.root and self._confines else None
        relocation = Relocation(interpreter, top, project)
        places = _places(run) if project else {}
        caches = model_caches(run.variables) if project else []
        copied = {project: _LARGE_BYTES} if project else {}
        Mirror(
            top=top,
            copied=dict.fromkeys(caches, _POINTER_BYTES) | copied | dict.fromkeys(self._widened, WHOLE),
            opened=[*relocation.folders, *places.values(), *_caches_in(places.get("HOME")), *_output_folders(run)],
            linked={*run.writable, cache_folder("runs")},
            added=run.installation.added,
            removed=run.installation.removed,
            rewrite=relocation.content_of,
        ).build()
        relocation.make_virtual_environment()
        writable = [str(path) for path in (top, *run.writable)]
        moved = [Path(interpreter.scripts), *filter(None, [project])]
        variables = {name: _moved(value, moved, top) for name, value in run.variables.items()}
        variables |= {name: str(under(top, place)) for name, place in places.items()}
        variables |= dict.fromkeys(_PRIVATE_VARIABLES if self._confines else (), str(run.temporary))
        variables |= dict.fromkeys(("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"), str(under(top, interpreter.prefix)))
        return _MirrorView(
            plan=_plan(writable, run.log if run.root else "") if self._confines else {},
            variables=variables,
            written=top,
            observer={"writes": {"writable": writable}} if self._confines else {},
            may_be_warm=not any(path.is_relative_to(interpreter.prefix) for path in self._widened),
            discarded=str(top),
            top=top,
            moved=moved,
            is_whole=project is not None,
        )

    def refused(self, run: Run, output: str, denied: Sequence[str], folder: Path) -> list[str]:
        if not self._confines:
            return []
        said = (name for line in output.splitlines() if _DENIAL.search(line) for name in _paths_in(line, folder))
        own = [*run.writable, cache_folder("runs")]
        paths = (Path(os.path.realpath(name)) for name in (*denied, *said))
        outside = (path for path in paths if not any(map(path.is_relative_to, own)))
        return [str(path) for path in dict.fromkeys(outside) if _may_write(path)]

    def widen(self, refused: Sequence[str]) -> bool:
        wanted = {_room_for(Path(name)) for name in refused}
        if wanted <= self._widened or self._widenings >= _MAX_WIDENINGS:
            return False
        self._widened |= wanted
        self._widenings += 1
        return True


def _plan(writable: list[str], log: str) -> dict[str, object]:
    if sys.platform == "linux":
        return {"writable": writable, "log": log}
    allowed = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in (*writable, "/dev"))
    return {"profile": f"(version 1) (allow default) (deny file-write*) (allow file-write* {allowed})"}


def _project_top(root: Path) -> Path:
    """Take the whole repository where the folder is in one, so that git finds all of its files."""
    repository = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    return root if repository in (Path.home(), *Path.home().parents) else repository


def _places(run: Run) -> dict[str, Path]:
    """Find the variables that name the home, or a folder that a library writes to."""
    places = {name: Path(value) for name, value in run.variables.items() if _PLACE_VARIABLE.fullmatch(name)}
    real = {name: place.resolve() for name, place in places.items() if place.is_absolute()}
    return {name: place for name, place in real.items() if not any(map(place.is_relative_to, run.writable))}


def _caches_in(home: Path | None) -> list[Path]:
    return [home / name for name in (".cache", ".config", ".local/share", "Library/Caches")] if home else []


def _output_folders(run: Run) -> Iterator[Path]:
    """Name the folders that hold earlier outputs behind a link, so that a run does not find those."""
    matches = run.root.glob(run.outputs) if run.root and run.outputs else ()
    return (path.parent.resolve() for path in matches)


def _moved(value: str, folders: Sequence[Path], top: Path) -> str:
    """Lead the parts of a variable that lie in the project, or among the environment's programs, into the mirror."""
    parts = value.split(os.pathsep)
    return os.pathsep.join(f"{top}{part}" if any(map(Path(part).is_relative_to, folders)) else part for part in parts)


def _names_a_place(path: Path) -> bool:
    return len(path.parts) > 2 and path.parts[1] not in ("dev", "proc") and os.path.isdir(path.parent)  # noqa: PTH112


def _paths_in(line: str, folder: Path) -> Iterator[str]:
    names = ("".join(forms) for forms in _PATH_IN_A_LINE.findall(line))
    return (str(folder / name) for name in names if "/" in name or os.path.islink(folder / name))  # noqa: PTH114


def _may_write(path: Path) -> bool:
    """Tell whether the write would have worked without the sandbox."""
    nearest = next(place for place in (path, *path.parents) if os.path.exists(place))  # noqa: PTH110
    return os.access(nearest, os.W_OK) or (
        nearest == path and os.access(path.parent, os.W_OK) and os.access(path, os.R_OK)
    )


def _room_for(path: Path) -> Path:
    """Name what to copy for a write: its folder if that is small, or else only the path itself."""
    repositories = [folder for folder in path.parents if folder.name == ".git"]  # git writes all over one
    small = (place for place in (*repositories, path.parent, path) if not _holds_the_cache(place) and _is_small(place))
    return next(small, path / "new")  # a large folder then at least takes new files


def _holds_the_cache(folder: Path) -> bool:
    return cache_folder("runs").is_relative_to(folder)


def _is_small(place: Path) -> bool:
    paths = (Path(folder, name) for folder, folders, files in os.walk(place) for name in (*folders, *files))
    first = list(itertools.islice(paths, _SMALL_FOLDER_FILES))
    size = sum(path.lstat().st_size for path in first if os.path.lexists(path))
    return len(first) < _SMALL_FOLDER_FILES and size < _SMALL_FOLDER_BYTES
