"""Which of a project's files a probe's outcome depends on, from what the observer saw."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from crosspin.engine.observer import Facts
from crosspin.specs.project_files import files_under, is_output, project_files
from crosspin.specs.sources import WHOLE_PROJECT

MAX_INPUTS = 1_000  # past this, the whole project stands for those of its files that were read
# They hold no data of the user's, and differ between the machines that share results.
_SYSTEM = "/bin /dev /etc /lib /lib64 /nix /proc /run /sbin /sys /usr /var/lib /Library /System /private/etc"


def read_inputs(
    facts: Facts, scanned: Iterable[str], root: Path, ours: Sequence[Path], outside: Callable[[str], str]
) -> tuple[str, ...]:
    """List the inputs, as `Sources` names them. `outside` puts back the real path for one that the run used."""

    def paths(*kinds: str) -> Iterator[Path]:
        named = (_source_of(Path(outside(path))) for kind in kinds for (path,) in facts[kind])
        return filter(None, (_input(path, root, ours) for path in named))

    written = set(paths("write"))
    read = {path for path in paths("read") if path.exists() or (path.is_relative_to(root) and path not in written)}
    read |= {path for path in paths("argument") if os.path.isfile(path)}  # noqa: PTH113 (Path's can raise)
    handed_over = filter(None, (_input(Path(outside(path)), root, ours) for path in scanned))
    read |= {file for path in handed_over if path.exists() for file in files_under(path)}
    read = {path for path in read if not path.is_dir()}
    read |= {folder / "*" for folder in paths("list")}
    read |= {folder / "*.py" for folder in paths("modules") if folder.is_relative_to(root)}
    names = {os.path.relpath(path, root) for path in read}
    if len(names) > MAX_INPUTS:
        names = {WHOLE_PROJECT, *sorted(name for name in names if name.startswith(".."))[:MAX_INPUTS]}
    return tuple(sorted(names | ({WHOLE_PROJECT} if facts["unseen"] else set())))


def was_edited(inputs: Sequence[str], root: Path, since: float) -> bool:
    """Tell whether an input changed during the run, so that its hash may not be of what was read."""
    names = [*inputs, *(project_files(root) if WHOLE_PROJECT in inputs else ())]
    stamps = ((root / name).stat() for name in names if os.path.isfile(root / name))  # noqa: PTH113
    return any(status.st_mtime > since and status.st_ctime > since for status in stamps)


def _source_of(path: Path) -> Path:
    """Name a module's source for its bytecode, which Python reads in its place."""
    if path.parent.name != "__pycache__":
        return path
    return path.parent.with_name(f"{path.name.partition('.cpython-')[0]}.py")


def _input(path: Path, root: Path, ours: Sequence[Path]) -> Path | None:
    # A link inside the project counts by its own name, so that pointing it elsewhere is a change.
    plain = Path(os.path.normpath(path))
    path = plain if plain.is_relative_to(root) else Path(os.path.realpath(path))
    if any(map(path.is_relative_to, ours)) or len(str(path)) > os.pathconf("/", "PC_NAME_MAX") + len(str(path.parent)):
        return None
    if path.is_relative_to(root):
        return None if is_output(path, root) else path
    is_hidden = any(part.startswith(".") for part in Path(os.path.relpath(path, root)).parts if part != "..")
    is_hidden &= not (path.name.startswith(".env") and root.is_relative_to(path.parent))
    is_system = any(map(path.is_relative_to, _SYSTEM.split())) or "site-packages" in path.parts
    return None if is_system or is_hidden or not os.access(path, os.R_OK) or root.is_relative_to(path) else path
