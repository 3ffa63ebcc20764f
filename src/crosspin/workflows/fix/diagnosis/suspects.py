"""The packages that a failure points at, each with how directly and why."""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.engine.judge.command import CALLED, IMPORTED
from crosspin.workflows.fix.diagnosis.case import Case
from crosspin.workflows.fix.imports import trees_of
from crosspin.workflows.fix.leads import Rank

_RUNNERS = ("pytest", "pluggy", "ipython", "ipykernel")  # their frames are in every failure of a test or a cell
_LAST_CALLED = 4  # packages. Those that were called before them count for less.


@dataclass(frozen=True)
class Suspect:
    package: str
    rank: Rank
    why: str


def suspects(case: Case, uses: Sequence[str]) -> list[Suspect]:
    """List them, the likeliest first. `uses` are known to matter, whatever the command imports."""
    found: dict[str, Suspect] = {}
    for suspect in sorted(_suspects(case, uses), key=lambda suspect: suspect.rank):
        if suspect.package in case.owners.versions:
            found.setdefault(suspect.package, suspect)
    return list(found.values())


def raised_in(case: Case) -> list[str]:
    """Name the packages of the frames, the innermost first."""
    files = (frame.installed_file for frame in reversed(case.failure.frames))
    packages = dict.fromkeys(case.owners.of_file(file) for file in files if file)
    return [package for package in packages if package and package not in _RUNNERS]


def _suspects(case: Case, uses: Sequence[str]) -> Iterator[Suspect]:
    owners, in_frames = case.owners, raised_in(case)
    for word in dict.fromkeys(re.findall(r"[A-Za-z][\w-]+", case.failure.message)):
        yield Suspect(owners.of_module(word) or word.lower().replace("_", "-"), Rank.NAMED, "the error names it")
    launchers = _launchers(case)
    for depth, package in enumerate(in_frames):
        rank = Rank.LOADED if package in launchers else Rank.USED if depth else Rank.NAMED
        yield Suspect(package, rank, "it is in the traceback")
    for package in _on_the_failing_line(case) if not in_frames else ():
        yield Suspect(package, Rank.NAMED, "the failing line uses it")
    called = [package for package in case.packages(CALLED) if package not in _RUNNERS]
    for number, package in enumerate(called):
        yield Suspect(package, Rank.USED if number < _LAST_CALLED else Rank.LOADED, "the run called it")
    imported = case.packages(IMPORTED)
    direct = [*uses, *(owners.imported_by(case.own_source) or _run_by(case))]
    for package in direct:
        is_idle = bool(called) and package not in called and package not in uses
        yield Suspect(package, Rank.LOADED if is_idle else Rank.USED, "the command uses it")
    files = [frame.installed_file for frame in reversed(case.failure.frames) if frame.installed_file]
    for file in list(dict.fromkeys(files))[:3]:
        for package in owners.imported_by(owners.source_of(file)):
            if package in imported or not imported:
                yield Suspect(package, Rank.LOADED, f"{file} imports it")
    for user in dict.fromkeys([*in_frames, *direct]):
        for requirement in owners.environment.packages[user].requires if user in owners.environment.packages else ():
            if requirement.name in imported or not imported:
                yield Suspect(requirement.name, Rank.RELATED, f"{user} depends on it")
    yield from (Suspect(package, Rank.RELATED, "the run imported it") for package in imported)


def _on_the_failing_line(case: Case) -> list[str]:
    """Name the packages whose imported names are in the user's last line. A wrong call leaves no frame of theirs."""
    words = re.findall(r"(?<![\w.])\w+", case.failure.frames[-1].code) if case.failure.frames else []
    modules = {}
    for node in (node for file in case.own_files[:1] for tree in trees_of(file) if tree for node in ast.walk(tree)):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            modules[alias.asname or alias.name.partition(".")[0]] = getattr(node, "module", None) or alias.name
    return list(filter(None, (case.owners.of_module(modules[word]) for word in words if word in modules)))


def _launchers(case: Case) -> set[str | None]:
    """Name the packages that only start the user's code, as a server does, if the error came from another."""
    frames = case.failure.frames
    start = next((at for at, frame in enumerate(frames) if frame.is_users and frame.file.endswith(".py")), 0)
    outer, inner = (
        {case.owners.of_file(frame.installed_file) for frame in part if frame.installed_file}
        for part in (frames[:start], frames[start:])
    )
    return outer - inner if inner else set()


def _run_by(case: Case) -> list[str]:
    """For `python -m tool`, or a package's own program."""
    modules = (Path(word).name.replace("-", "_") for word in case.command[:3])
    return list(filter(None, map(case.owners.of_module, modules)))
