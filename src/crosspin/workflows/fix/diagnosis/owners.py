"""Which package a file or a module belongs to, in the user's environment or in one with changes."""

import functools
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor

from crosspin.engine.environments.contents import Contents, installed_contents
from crosspin.engine.environments.installed import UserEnvironment

_IMPORT = re.compile(r"(?:^|[;:])\s*(?:from\s+(\w+)[\w.]*\s+import\b|import\s+([\w., ]+))", re.MULTILINE)
_BESIDE = ("..", "tests/", "test/")
_NOTHING = Contents((), lambda file: b"")


class Owners:
    def __init__(
        self,
        environment: UserEnvironment,
        changes: Mapping[str, str] = {},
        published: Callable[[str, str], Contents | None] = lambda package, version: None,
    ) -> None:
        """`published` looks into the releases that `changes` names."""
        self.environment, self._changes, self._published = environment, changes, published
        self.versions = {name: version for name, version in {**environment.versions, **changes}.items() if version}
        self.contents = functools.cache(self._contents)

    def of_file(self, file: str) -> str | None:
        return self._by_path.get(file) or self.of_module(re.split(r"[/.]", file)[0])

    def of_module(self, module: str) -> str | None:
        """A namespace such as `google` belongs to nobody who lacks the part that is asked for."""
        parts = module.split(".")
        paths = ["/".join(parts[:length]) for length in range(len(parts), 0, -1)]
        files = [f"{path}{end}" for path in paths for end in ("/__init__.py", ".py")]
        found = next((self._by_path[file] for file in files if file in self._by_path), None)
        return found or self._by_path.get("/".join(parts[:2]))

    def imported_by(self, source: str) -> list[str]:
        modules = [part.split(".")[0].split()[0] for found in _IMPORT.findall(source) for part in _parts(found)]
        return list(dict.fromkeys(filter(None, map(self.of_module, modules))))

    def source_of(self, file: str) -> str:
        package = self.of_file(file)
        return self.contents(package).read(file) if package else ""

    def rivals(self, package: str) -> list[str]:
        """Name the installed packages that have a module of this one's, so that one has overwritten the other."""
        packages = self.environment.packages
        own = {file for file in self._files(package) if file.endswith((".py", ".so")) and not file.startswith(_BESIDE)}
        others = (name for name in self.versions if name != package and name in packages)
        return [name for name in others if len(own.intersection(packages[name].files)) > len(own) / 2]

    def _contents(self, package: str) -> Contents:
        if package in self._changes:
            return self._published(package, self._changes[package]) or _NOTHING
        return installed_contents(self.environment.packages[package])

    def _files(self, package: str) -> list[str]:
        """Another release has much the same files, so only a package that is new takes a look into its wheel."""
        installed = self.environment.packages.get(package)
        return installed.files if installed else list(self.contents(package).files)

    @functools.cached_property
    def _by_path(self) -> dict[str, str]:
        owners: dict[str, str] = {}
        with ThreadPoolExecutor(8) as executor:
            for package, files in zip(self.versions, executor.map(self._files, self.versions), strict=True):
                owners |= dict.fromkeys(files, package)
                starts = {"/".join(file.split("/")[:length]).partition(".")[0] for file in files for length in (1, 2)}
                owners |= dict.fromkeys(starts - owners.keys(), package)
        return owners


def _parts(found: tuple[str, str]) -> list[str]:
    return [part for part in (found[0], *found[1].split(",")) if part.strip(" .")]
