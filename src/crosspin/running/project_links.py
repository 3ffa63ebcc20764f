"""The folder that a project's own probe runs in: relative paths lead to the project, but new files stay out of it."""

from pathlib import Path


def link_project(root: Path, cwd: Path, outputs: str) -> None:
    """What matches `outputs` is left out, and the folders on the way to it are real, so a cell finds only its own."""
    old = set(root.glob(outputs)) if outputs else set()
    holders = root.glob(str(Path(outputs).parent)) if len(Path(outputs).parts) > 1 else ()
    real = {folder for holder in holders if holder.is_dir() for folder in (holder, *holder.parents)}
    pending = [root]
    while pending:
        for entry in (each for each in pending.pop().iterdir() if each not in old):
            if entry in real:
                (cwd / entry.relative_to(root)).mkdir()
                pending.append(entry)
            else:
                (cwd / entry.relative_to(root)).symlink_to(entry)
