"""The packages that a failure points at, each with how strongly and why."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.results.failure import Failure

_IMPORT = re.compile(r"(?:^|[;:])\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([\w., ]+))", re.MULTILINE)
_RUNNERS = ("pytest", "pluggy")  # their frames are in every failure of a test


@dataclass(frozen=True)
class Suspect:
    package: str
    weight: float
    why: str


class Owners:
    """Which installed package a file or a module belongs to."""

    def __init__(self, environment: UserEnvironment) -> None:
        self.environment = environment

    @functools.cached_property
    def _by_path(self) -> dict[str, str]:
        owners: dict[str, str] = {}
        for package in self.environment.packages.values():
            for file in package.files:
                owners[file] = package.name
                owners.setdefault(re.split(r"[/.]", file)[0], package.name)
        return owners

    def of_file(self, file: str) -> str | None:
        return self._by_path.get(file) or self.of_module(re.split(r"[/.]", file)[0])

    def of_module(self, module: str) -> str | None:
        path = module.replace(".", "/")
        names = (f"{path}/__init__.py", f"{path}.py", module.partition(".")[0])
        return next((self._by_path[name] for name in names if name and name in self._by_path), None)

    def imported_by(self, source: str) -> list[str]:
        modules = [each.split(".")[0].split()[0] for found in _IMPORT.findall(source) for each in _parts(found)]
        return list(dict.fromkeys(filter(None, map(self.of_module, modules))))

    def source_of(self, file: str) -> str:
        """As the user has it installed."""
        return _read(Path(site, file) for site in self.environment.interpreter.sites)


def suspects(
    failure: Failure, owners: Owners, root: Path, command: Sequence[str], uses: Sequence[str]
) -> list[Suspect]:
    """The likeliest first. The first that was in the traceback is the one that raised."""
    found: dict[str, Suspect] = {}
    direct = [*uses, *(owners.imported_by(_users_source(failure, root, command)) or _run_by(command, owners))]
    for suspect in sorted(_suspects(failure, owners, direct), key=lambda each: -each.weight):
        found.setdefault(suspect.package, suspect)
    return list(found.values())


def raised_in(failure: Failure, owners: Owners) -> list[str]:
    """The packages of the frames, the innermost first."""
    packages = (owners.of_file(frame.installed_file) for frame in reversed(failure.frames) if frame.installed_file)
    return [each for each in dict.fromkeys(packages) if each and each not in _RUNNERS]


def _suspects(failure: Failure, owners: Owners, direct: Sequence[str]) -> Iterator[Suspect]:
    installed, in_frames = owners.environment.packages, raised_in(failure, owners)
    for word in dict.fromkeys(re.findall(r"[a-z][\w-]+", failure.message.lower())):
        if package := owners.of_module(word) or (word if word in installed else None):
            yield Suspect(package, 0.7, "the error names it")
    for depth, package in enumerate(in_frames):
        yield Suspect(package, 0.4 if depth else 0.5, "it is in the traceback")
    for package in direct:
        yield Suspect(package, 0.45, "the command uses it")
    files = [frame.installed_file for frame in reversed(failure.frames) if frame.installed_file]
    for depth, file in enumerate(files[:3]):
        for package in owners.imported_by(owners.source_of(file)):
            yield Suspect(package, 0.2 if depth else 0.25, f"{file} imports it")
    for user in dict.fromkeys([*in_frames, *direct]):
        for requirement in installed[user].requires:
            if requirement.name in installed:
                yield Suspect(requirement.name, 0.1, f"{user} depends on it")


def _users_source(failure: Failure, root: Path, command: Sequence[str]) -> str:
    names = [*(frame.file for frame in failure.frames if frame.is_users), *command]
    files = [root / name for name in dict.fromkeys(names) if name.endswith(".py")]
    return "\n".join([*command, *(_read([file]) for file in files)])


def _run_by(command: Sequence[str], owners: Owners) -> list[str]:
    """For `python -m tool`, or a package's own program."""
    return list(filter(None, (owners.of_module(word.replace("-", "_")) for word in command[:3])))


def _parts(found: tuple[str, str]) -> list[str]:
    return [part for part in (found[0], *found[1].split(",")) if part.strip(" .")]


def _read(candidates: Iterable[Path]) -> str:
    for path in candidates:
        with contextlib.suppress(OSError):
            return path.read_text(encoding="utf-8", errors="replace")
    return ""
