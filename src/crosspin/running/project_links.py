"""The folder that a project's own probe runs in: relative paths lead to the project, but new files stay out of it."""

import os
from collections import deque
from pathlib import Path

_MAX_LINKS = 20_000  # from here on, folders are linked whole


def link_project(root: Path, cwd: Path, outputs: str) -> None:
    """Folders are real, since a walk does not follow links. What matches `outputs` is left out, as from another run."""
    old = set(root.glob(outputs)) if outputs else set()
    holders = root.glob(str(Path(outputs).parent)) if len(Path(outputs).parts) > 1 else ()
    written = {folder for holder in holders if holder.is_dir() for folder in (holder, *holder.parents)}
    pending, made = deque([root]), 0
    while pending:
        for entry in (each for each in pending.popleft().iterdir() if each not in old):
            made += 1
            if entry in written or (made < _MAX_LINKS and _is_plain_folder(entry) and entry not in cwd.parents):
                (cwd / entry.relative_to(root)).mkdir()
                pending.append(entry)
            else:
                (cwd / entry.relative_to(root)).symlink_to(entry)


def _is_plain_folder(path: Path) -> bool:
    if path.name.startswith(".") or path.name == "node_modules" or path.is_symlink() or not path.is_dir():
        return False
    return os.access(path, os.R_OK | os.X_OK) and not (path / "pyvenv.cfg").exists()
