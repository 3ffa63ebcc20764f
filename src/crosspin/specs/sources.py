"""The source hash, which stands for all that can change a probe's outcome besides the lock.

Before a run, `ProbeSpec.source` covers the settings and revisions. The run shows which inputs and which of the
scanner's readers were used, and `Sources.hash` adds those.
"""

import functools
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from crosspin.probes.literals import CELL_SIDE
from crosspin.specs.project_files import files_under, is_project_entry, project_files
from crosspin.specs.revisions import revision_hash
from crosspin.utils.files import digest
from crosspin.utils.hashing import file_hash
from crosspin.utils.markers import BLOCK

WHOLE_PROJECT = "**"


class Sources:
    """Hashes each input of a project once, so it must not outlive an edit.

    An input is a path from the root: a file's, `FOLDER/*` or `FOLDER/*.py` for the names in a folder, or `**`.
    """

    def __init__(self, root: Path | None) -> None:
        self._root = root
        self._input_hash = functools.cache(self._hash_input)

    def hash(self, base: str, inputs: Iterable[str], readers: Iterable[str]) -> str:
        """Add the inputs, and the readers of these model formats, to a probe's own hash."""
        files = {name: self._input_hash(self._root, name) for name in inputs} if self._root else {}
        return digest([base, files, {name: revision_hash(f"reader:{name}") for name in readers}])

    @staticmethod
    def _hash_input(root: Path, name: str) -> str:
        path = root / name
        if name == WHOLE_PROJECT:
            return digest({ascii(file): found for file in project_files(root) if (found := _own_hash(root / file))})
        if path.name in ("*", "*.py"):
            entries = (entry for entry in path.parent.glob(path.name) if is_project_entry(entry, root))
            return digest(sorted(ascii(entry.name) for entry in entries))
        return "folder" if os.path.isdir(path) else file_hash(path)  # noqa: PTH112 (Path's can raise)


def _own_hash(file: Path) -> str:
    """Hash a file without the table that `report` keeps in it, or each report would make the results stale."""
    if file.suffix != ".md" or not os.access(file, os.R_OK):
        return file_hash(file)
    own = BLOCK.sub(b"", file.read_bytes()).strip()
    return hashlib.sha256(own).hexdigest() if own else ""


@functools.cache
def measuring_code_hash() -> str:
    """Hash the text of the cell side and the scanner, for the cache of steps and for machines that share a run."""
    paths = [*sorted(CELL_SIDE.rglob("*.py")), *sorted(CELL_SIDE.with_name("scan").rglob("*.py"))]
    return digest([path.read_text(encoding="utf-8") for path in paths])


def test_hashes(path: Path, root: Path) -> dict[str, str]:
    """Hash a test's own file, or the Python files of its folder, and each conftest.py above."""
    files = [file for file in files_under(path) if file == path or file.suffix == ".py"]
    files += [folder / "conftest.py" for folder in path.parents if folder.is_relative_to(root)]
    return {os.path.relpath(file, root): file_hash(file) for file in files if file.is_file()}


def content_hashes(path: Path) -> dict[str, str]:
    return {file.relative_to(path).as_posix(): file_hash(file) for file in files_under(path)}
