"""A copy of the user's folder, for a command to run in. It is put back as it was before each run."""

import contextlib
import os
import shutil
import stat
from collections.abc import Collection
from pathlib import Path

from crosspin.errors import BadInput
from crosspin.utils.files import digest

MAX_FILES, MAX_BYTES = 200_000, 20 * 10**9
_LEFT_OUT = ("__pycache__", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache")
_LINKED = (".git", "node_modules")  # large, and not what a command writes to
_Stamp = tuple[int, int]


class Snapshot:
    """What a folder holds. `skipped` are paths in it that a run must not find, such as earlier outputs.

    The folders in `written` are copied even if they are links, so that no run writes over the user's outputs.
    """

    def __init__(self, root: Path, skipped: Collection[Path], written: Collection[Path] = ()) -> None:
        self.root = root
        self.folders: list[Path] = []
        self.files: dict[Path, _Stamp] = {}
        self.links: list[Path] = []
        self.environments: list[Path] = []
        pending, size = [root], 0
        while pending:
            for path in _listing(pending.pop()):
                if path in skipped or path.name in _LEFT_OUT:
                    continue
                status, relative = path.lstat(), path.relative_to(root)
                if os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta"):  # noqa: PTH110
                    self.environments.append(relative)
                elif (path.is_symlink() and path not in written) or path.name in _LINKED:
                    self.links.append(relative)
                elif stat.S_ISDIR(status.st_mode) or path in written:
                    self.folders.append(relative)
                    pending.append(path)
                elif stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
                    self.files[relative], size = (status.st_size, status.st_mtime_ns), size + status.st_size
            if len(self.files) > MAX_FILES or size > MAX_BYTES:
                raise BadInput(
                    f"each run gets a copy of {root}, which is over the limit of {MAX_FILES:,} files or "
                    f"{MAX_BYTES // 10**9} GB; run from a smaller folder, or move data out and link to it"
                )

    @property
    def fingerprint(self) -> str:
        """Without logs, which a shell may be writing crosspin's own output to."""
        return digest(sorted((ascii(path), stamp) for path, stamp in self.files.items() if path.suffix != ".log"))


class FolderCopy:
    def __init__(self, original: Snapshot, parent: Path, environment: tuple[Path, Path]) -> None:
        """`environment` is the user's and its copy, which takes its place if it lies in the folder."""
        self._original, self._parent, self._environment = original, parent, environment
        self.root = parent / (original.root.name or "root")
        self._copied: dict[Path, _Stamp] = {}

    def restore(self) -> None:
        """Only files that a run changed are copied again."""
        original = self._original
        self.root.mkdir(parents=True, exist_ok=True)
        self._remove_changes(self.root, set(original.folders))
        for folder in original.folders:
            (self.root / folder).mkdir(exist_ok=True)
        for file in (each for each in original.files if not (self.root / each).exists()):
            with contextlib.suppress(FileNotFoundError):  # removed meanwhile
                shutil.copy2(original.root / file, self.root / file)
                self._copied[file] = _stamp(self.root / file)
        for link in (*original.links, *original.environments):
            (self.root / link).symlink_to(self._target(original.root / link))
        for litter in (each for each in _listing(self._parent) if each != self.root and not each.is_symlink()):
            if litter.is_dir():
                shutil.rmtree(litter)
            else:
                litter.unlink()
        for sibling in _listing(original.root.parent):  # for paths such as ../data
            if not os.path.lexists(self._parent / sibling.name):
                (self._parent / sibling.name).symlink_to(sibling)

    def _target(self, link: Path) -> Path:
        target, root = Path(os.path.realpath(link)), self._original.root
        if target == self._environment[0]:
            return self._environment[1]
        is_copied = target.is_relative_to(root) and target != link
        return self.root / target.relative_to(root) if is_copied else target

    def _remove_changes(self, folder: Path, kept: set[Path]) -> None:
        for path in _listing(folder):
            relative = path.relative_to(self.root)
            if path.is_symlink() or not path.is_dir():
                if path.is_symlink() or self._copied.get(relative) != _stamp(path):
                    path.unlink()
            elif relative in kept:
                self._remove_changes(path, kept)
            else:
                shutil.rmtree(path)


def _stamp(path: Path) -> _Stamp:
    status = path.lstat()
    return status.st_size, status.st_ctime_ns


def _listing(folder: Path) -> list[Path]:
    with contextlib.suppress(PermissionError):
        return list(folder.iterdir())
    return []
