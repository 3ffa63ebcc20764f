"""Reads the environment that a user's command runs in. Nothing in it is imported or changed."""

import functools
import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from crosspin.errors import BadInput
from crosspin.running.installed_files import listed_files
from crosspin.utils.text import first_line

_SECONDS = 60
_QUESTION = """
import json, sys, sysconfig
sites = [each for each in sys.path if each.endswith(("site-packages", "dist-packages"))]
print(json.dumps({
    "executable": sys.executable, "prefix": sys.prefix, "scripts": sysconfig.get_path("scripts"), "sites": sites,
    "version": "%d.%d.%d" % sys.version_info[:3],
}))
"""


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    prefix: str
    scripts: str
    sites: list[str]  # in the order of the import path
    version: str

    @property
    def minor(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def markers(self) -> dict[str, str]:
        return {"extra": "", "python_version": self.minor, "python_full_version": self.version}


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    metadata: Path  # its .dist-info or .egg-info
    requires: tuple[Requirement, ...]
    installer: str
    fixed_because: str  # why no other release can take its place, if none can

    @property
    def location(self) -> Path | None:
        """The folder or file that it was installed from, if any."""
        url = json.loads(PathDistribution(self.metadata).read_text("direct_url.json") or "{}").get("url", "")
        return Path(unquote(urlsplit(url).path)).resolve() if url.startswith("file:") else None

    @functools.cached_property
    def files(self) -> list[str]:
        """From its site-packages."""
        return listed_files(PathDistribution(self.metadata))


@dataclass(frozen=True)
class UserEnvironment:
    interpreter: Interpreter
    packages: dict[str, Package]

    @property
    def versions(self) -> dict[str, str]:
        return {name: package.version for name, package in self.packages.items()}

    @property
    def uses_uv(self) -> bool:
        """An environment without pip, which uv has filled or made."""
        if installers := [package.installer for package in self.packages.values()]:
            return installers.count("uv") > installers.count("pip")
        return True

    def broken_requirements(self) -> Iterator[tuple[Package, Requirement]]:
        """What `pip check` would list."""
        for package in self.packages.values():
            for requirement in package.requires:
                found = self.packages.get(requirement.name)
                if found is None or not requirement.specifier.contains(found.version, prereleases=True):
                    yield package, requirement


def find_python(root: Path, given: str | None) -> str | None:
    """`given` is an interpreter or an environment's folder. Without it: the active environment, then `.venv`."""
    if given is None:
        active = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), ".venv"]
        if os.environ.get("CONDA_DEFAULT_ENV") == "base":  # which conda activates in every shell
            active.append(active.pop(1))
        given = next((each for each in active if each and (root / each).is_dir()), None)
    if given is None:
        return None
    path = root / Path(given).expanduser()
    if path.is_dir():
        return str(path / "bin" / "python")
    return str(path) if path.exists() else shutil.which(given) or given


def read_environment(python: str) -> UserEnvironment:
    interpreter = _ask(python)
    packages: dict[str, Package] = {}
    for site in map(Path, interpreter.sites):
        for metadata in (*sorted(site.glob("*.dist-info")), *sorted(site.glob("*.egg-info"))):
            if package := _package(metadata, interpreter.markers):
                first = packages.setdefault(package.name, package)  # which is the one that gets imported
                if first.metadata.parent == site and first.version != package.version:
                    raise BadInput(f"{site} has both {first.metadata.name} and {metadata.name}; remove the leftover")
    return UserEnvironment(interpreter, packages)


def _ask(python: str) -> Interpreter:
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    command = [python, "-B", "-c", _QUESTION]
    try:
        done = subprocess.run(command, capture_output=True, cwd="/", env=variables, timeout=_SECONDS, input=b"")
        interpreter = msgspec.json.decode(done.stdout.strip().rpartition(b"\n")[2], type=Interpreter)
    except OSError as error:
        raise BadInput(f"--python {python}: {error.strerror}") from None
    except (subprocess.TimeoutExpired, msgspec.DecodeError):
        raise BadInput(f"--python {python}: does not answer as Python does") from None
    if Version(interpreter.version) < Version("3.8"):
        raise BadInput(f"--python {python}: is Python {interpreter.version}, and 3.8 or later is needed")
    return interpreter


def _package(metadata: Path, markers: dict[str, str]) -> Package | None:
    found = PathDistribution(metadata)
    try:
        name, version = found.metadata["Name"], found.metadata["Version"]
    except UnicodeDecodeError:
        raise BadInput(f"{metadata}: is not UTF-8; install the package again") from None
    try:
        Version((name and version) or "")
    except InvalidVersion:  # a leftover of an interrupted install, or too old to have a standard version
        return None
    installer = first_line(found.read_text("INSTALLER") or "")
    fixed_because = ""
    if installer == "conda":
        fixed_because = "conda installed it"
    elif found.read_text("direct_url.json"):
        fixed_because = "it was installed from a folder or a URL"
    elif found.read_text("RECORD") is None:
        fixed_because = "it does not list its files"
    requires = tuple(_requirements(found, markers))
    return Package(canonicalize_name(name), version, metadata, requires, installer, fixed_because)


def _requirements(found: PathDistribution, markers: dict[str, str]) -> Iterator[Requirement]:
    for line in found.requires or ():
        try:
            requirement = Requirement(line)
        except InvalidRequirement:  # installers forgive more in old metadata than packaging does
            continue
        if not requirement.marker or requirement.marker.evaluate(markers):
            requirement.name, requirement.marker = canonicalize_name(requirement.name), None
            yield requirement
