"""Which files are a project's own, as against those that crosspin and other tools write into its folder."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

SITE_MARKER = ".crosspin-site"
_TOOLS_NAME = re.compile(
    r"\.(git|hg|svn|github|tox|nox|hypothesis|idea|vscode|\w+_cache|DS_Store|coverage)"
    r"|__pycache__|node_modules|.*\.egg-info"
)
_OUTPUT_PATH = re.compile(
    r"reports/(accepted|latest)(/.*)?|matrix/(locks(/.*)?|[^/]*\.toml)"
    r"|docs/(compatibility\.md|exports\.md|ranges\.md|(heatmap|compatibility-badge)\.svg)"
)
_LEFT_BY_TOOLS = re.compile(r"(build|dist)(/.*)?|[^/]*\.log")  # these count only where a probe is seen to read them
_MADE_BY_CROSSPIN = ("reports", "docs")  # it makes these folders where there are none, and they may hold other files
_MARKS_OF_TOOLS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", SITE_MARKER)


def is_output(path: Path, root: Path) -> bool:
    """Tell whether a tool rewrites this path of the project, whatever the probes do."""
    relative = path.relative_to(root)
    return bool(_OUTPUT_PATH.fullmatch(relative.as_posix()) or any(map(_TOOLS_NAME.fullmatch, relative.parts)))


def _is_leftover(path: Path, root: Path) -> bool:
    return is_output(path, root) or bool(_LEFT_BY_TOOLS.fullmatch(path.relative_to(root).as_posix()))


def is_project_entry(path: Path, root: Path) -> bool:
    """Tell whether a name in a folder counts as part of that folder's listing."""
    if not path.is_relative_to(root):
        return True
    is_ours = path.parent == root and path.name in _MADE_BY_CROSSPIN
    return not (is_ours or _is_leftover(path, root) or _is_tools_folder(path))


def project_files(root: Path) -> list[str]:
    """List the project's files from its root. What git ignores is left out, since other machines do not have it."""
    ignored = _ignored_by_git(root)

    def counts(path: Path) -> bool:
        return path not in ignored and not _is_leftover(path, root) and not _is_tools_folder(path)

    files: list[str] = []
    for folder, folders, names in _walk(root):
        folders[:] = [name for name in folders if counts(folder / name)]
        files += (os.path.relpath(folder / name, root) for name in names if counts(folder / name))
    return sorted(files)


def files_under(path: Path) -> Iterator[Path]:
    """List a file, or a folder's files without the hidden ones, bytecode and virtual environments."""
    if not path.is_dir():
        yield path
    for folder, folders, names in _walk(path):
        if "pyvenv.cfg" in names:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__pycache__")
        yield from (folder / name for name in names if name[0] != ".")


def _walk(top: Path) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Walk as `os.walk` does, through links, and into each folder once."""
    entered = set()
    for folder, folders, names in os.walk(top, followlinks=True):
        if (real := os.path.realpath(folder)) in entered:
            folders.clear()
            continue
        entered.add(real)
        folders.sort()
        yield Path(folder), folders, names


def _is_tools_folder(path: Path) -> bool:
    return os.path.isdir(path) and any(os.path.exists(path / mark) for mark in _MARKS_OF_TOOLS)  # noqa: PTH110, PTH112


def _ignored_by_git(root: Path) -> set[Path]:
    command = ["git", "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    with contextlib.suppress(FileNotFoundError):
        listed = subprocess.run(command, cwd=root, capture_output=True, stdin=subprocess.DEVNULL).stdout
        return {root / os.fsdecode(name) for name in listed.split(b"\0") if name} - {root}
    return set()
