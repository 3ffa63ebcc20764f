"""Reads the environment that a user's command runs in. Nothing in it is imported or changed."""

import contextlib
import functools
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from urllib.parse import unquote, urlsplit

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from crosspin.engine.environments.model import Interpreter, brings_program, listed_files
from crosspin.errors import BadInput
from crosspin.locking.settings import project_folders
from crosspin.utils.text import first_line

_SECONDS = 60
_CONDAS = ("conda", "mamba", "micromamba")
_WHERE = {"poetry": ("env", "info", "--path"), "pipenv": ("--venv",)}  # how each tool is asked for its environment
_QUESTION = """
import json, os, sys, sysconfig
real, purelib = os.path.realpath, sysconfig.get_path("purelib")
folder, name = os.path.split(sys.executable)
print(json.dumps({
    "executable": os.path.join(real(folder), name), "prefix": real(sys.prefix), "purelib": real(purelib),
    "scripts": real(sysconfig.get_path("scripts")), "version": "%d.%d.%d" % sys.version_info[:3],
    "sites": list({real(path): 0 for path in sys.path if path.endswith(("site-packages", "dist-packages"))}),
    "is_free_threaded": bool(sysconfig.get_config_var("Py_GIL_DISABLED")),
}))
"""


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    metadata: Path  # its .dist-info or .egg-info
    requires: tuple[Requirement, ...]
    installer: str
    fixed_because: str  # why no other release can take its place, if none can
    conda_name: str = ""  # if conda installed it

    @property
    def location(self) -> Path | None:
        """The folder or file that it was installed from, if any."""
        url = json.loads(PathDistribution(self.metadata).read_text("direct_url.json") or "{}").get("url", "")
        return Path(unquote(urlsplit(url).path)).resolve() if url.startswith("file:") and not self.conda_name else None

    @functools.cached_property
    def optional(self) -> list[str]:
        """The requirements of its extras, as they are written."""
        return [line for line in PathDistribution(self.metadata).requires or () if "extra" in line.partition(";")[2]]

    @functools.cached_property
    def files(self) -> list[str]:
        """Its files, from its site-packages."""
        return listed_files(self.metadata)


@dataclass(frozen=True)
class UserEnvironment:
    interpreter: Interpreter
    packages: dict[str, Package]

    @property
    def versions(self) -> dict[str, str]:
        return {name: package.version for name, package in self.packages.items()}

    @property
    def installer(self) -> str:
        """The tool that installed most of its packages: pip, poetry or uv. uv makes environments that have none."""
        names = [package.installer.lower().partition(" ")[0] for package in self.packages.values()]
        return max(("pip", "poetry", "uv"), key=names.count) if names else "uv"

    def owners_of_program(self, name: str) -> list[str]:
        """Name the packages that brought a program."""
        return [owner for owner, package in self.packages.items() if brings_program(package.files, name)]

    def broken_requirements(self) -> Iterator[tuple[Package, Requirement]]:
        """List what `pip check` would."""
        for package in self.packages.values():
            for requirement in package.requires:
                found = self.packages.get(requirement.name)
                if found is None or not requirement.specifier.contains(found.version, prereleases=True):
                    yield package, requirement


def find_python(root: Path, given: str | None, words: Sequence[str] = ()) -> str | None:
    """Find the interpreter of `given`, which may be a folder.

    Or else that of the environment which a command's words choose, of the active one, or of `.venv` or `venv`.
    """
    if given is None:
        active = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), ".venv", "venv"]
        if os.environ.get("CONDA_DEFAULT_ENV") == "base":  # which conda activates in every shell
            active.append(active.pop(1))
        given = next(
            (each for each in [_chosen_by(words, root), *active] if each and (root / each / "bin").is_dir()), None
        )
    if given is None:
        return None
    path = root / Path(given).expanduser()
    if path.is_dir():
        return str(path / "bin" / "python")
    return str(path) if path.exists() else shutil.which(given) or given


def _chosen_by(words: Sequence[str], root: Path) -> str | None:
    """Find the environment that a command runs in whatever is active, as `venv/bin/python` and `poetry run` do."""
    program, *rest = words or [""]
    if "/" in program:
        folder = (root / program).parent.parent
        return str(folder) if (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists() else None
    if rest[:1] != ["run"]:
        return None
    if program == "uv":
        return next((str(folder / ".venv") for folder in project_folders(root)[:1]), None)
    option = re.match(r"run (?:-[\w-]+ )*?(-n|--name|-p|--prefix)[ =](\S+)", " ".join(rest))
    if program in _CONDAS and option and option[1] in ("-p", "--prefix"):
        return option[2]
    with contextlib.suppress(OSError, subprocess.SubprocessError, ValueError, KeyError):
        ask = functools.partial(
            subprocess.check_output, cwd=root, text=True, stderr=subprocess.DEVNULL, timeout=_SECONDS
        )
        if program in _CONDAS and option:
            folders = json.loads(ask([program, "env", "list", "--json"]))["envs"]
            return next((folder for folder in folders if Path(folder).name == option[2]), None)
        return ask([program, *_WHERE[program]]).strip()
    return None


def read_environment(python: str) -> UserEnvironment:
    interpreter = _ask(python)
    packages: dict[str, Package] = {}
    from_conda = _conda_names(Path(interpreter.prefix))
    for site in map(Path, interpreter.sites):
        for metadata in (*sorted(site.glob("*.dist-info")), *sorted(site.glob("*.egg-info"))):
            if package := _package(metadata, interpreter.markers, from_conda.get(metadata.name, "")):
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


def _conda_names(prefix: Path) -> dict[str, str]:
    """Name conda's package for each .dist-info or .egg-info that it brought."""
    return {
        folder: record.stem.rsplit("-", 2)[0]
        for record in prefix.glob("conda-meta/*.json")
        for folder in re.findall(r'site-packages/([^/"]+-info)\b', record.read_text(encoding="utf-8"))
    }


def _package(metadata: Path, markers: dict[str, str], conda_name: str) -> Package | None:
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
    conda_name = conda_name or (canonicalize_name(name) if installer == "conda" else "")
    if found.read_text("direct_url.json") and not conda_name:  # conda's say where they were built
        fixed_because = "it was installed from a folder or a URL"
    elif found.read_text("RECORD") is None:
        fixed_because = "it does not list its files"
    requires = tuple(_requirements(found, markers))
    return Package(canonicalize_name(name), version, metadata, requires, installer, fixed_because, conda_name)


def _requirements(found: PathDistribution, markers: dict[str, str]) -> Iterator[Requirement]:
    for line in found.requires or ():
        try:
            requirement = Requirement(line)
        except InvalidRequirement:  # installers forgive more in old metadata than packaging does
            continue
        if not requirement.marker or requirement.marker.evaluate(markers):
            requirement.name, requirement.marker = canonicalize_name(requirement.name), None
            yield requirement
