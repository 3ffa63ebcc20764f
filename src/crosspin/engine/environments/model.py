"""What every kind of environment gives the engine."""

import csv
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import PathDistribution
from pathlib import Path
from typing import Protocol, TypeVar

import msgspec
from packaging.utils import canonicalize_name

from crosspin.specs.model import Cell

OBSERVER_FILE = "zz-crosspin.pth"  # late in the alphabet, so that editable installs are there for a workaround
_Versions = TypeVar("_Versions", contravariant=True)
_MODULE = re.compile(r"(\w+)(?:/.*\.(?:py|so)|\.py|\.[\w.-]*so)")
_SLOPPY_MODULES = {"benchmarks", "doc", "docs", "examples", "scripts", "src", "test", "tests", "tools", "utils"}


class Interpreter(msgspec.Struct, frozen=True):
    executable: str
    prefix: str
    scripts: str
    sites: list[str]  # in the order of the import path
    version: str
    purelib: str = ""  # the site that installers write to
    is_free_threaded: bool = False

    @property
    def minor(self) -> str:
        return ".".join(self.version.split(".")[:2])

    @property
    def markers(self) -> dict[str, str]:
        return {"extra": "", "python_version": self.minor, "python_full_version": self.version}

    @property
    def site_in_venv(self) -> str:
        """The path of site-packages from the top of a virtual environment of this Python."""
        return f"lib/python{self.minor}{'t' if self.is_free_threaded else ''}/site-packages"


@dataclass(frozen=True)
class Installation:
    """An environment that is ready for a check. The sandbox lays `added` over it, and hides `removed`."""

    interpreter: Interpreter
    metadata: Mapping[str, Path]  # each package's .dist-info
    own_packages: Iterable[str] = ()  # those that hold the user's own code
    added: Path | None = None  # a tree of absolute paths
    removed: frozenset[Path] = frozenset()
    is_new: bool = False  # it was made afresh, so a process that ran in it before is out of date

    def has_program(self, name: str) -> bool:
        """Tell whether one of its packages brought a program of this name."""
        return any(brings_program(listed_files(metadata), name) for metadata in self.metadata.values())

    def modules_of(self, package: str) -> set[str]:
        """Name the top-level modules of a package, without those that wheels ship by mistake."""
        files = listed_files(self.metadata[package]) if package in self.metadata else ()
        modules = {found[1] for found in map(_MODULE.fullmatch, files) if found}
        return modules - (_SLOPPY_MODULES - {package})


class Environment(Protocol[_Versions]):
    def install(self, cell: Cell, versions: _Versions, *, afresh: bool) -> Installation:
        """Get ready to run a cell on these versions. Raises NotInstallable for a release that is at fault itself."""


def listed_files(metadata: Path) -> list[str]:
    """List a package's files from its site-packages. `Distribution.files` is slower, and fails on a blank line."""
    return [row[0] for row in record_of(metadata) if not row[0].endswith(".pyc")]


def brings_program(files: Iterable[str], name: str) -> bool:
    return any(file.startswith("..") and file.endswith(f"/bin/{name}") for file in files)


def record_of(metadata: Path) -> list[list[str]]:
    """Read the rows of a package's RECORD: a path, and then its hash and size if they are known."""
    package = PathDistribution(metadata)
    record = package.read_text("RECORD")
    if record is None:
        return [[file.as_posix()] for file in package.files or ()]
    return [row for row in csv.reader(record.splitlines()) if row]


def metadata_in(site: Path) -> dict[str, Path]:
    return {canonicalize_name(folder.name.partition("-")[0]): folder for folder in site.glob("*.dist-info")}


def under(tree: Path, path: Path | str) -> Path:
    """Give the place of an absolute path in a tree of absolute paths."""
    return tree / str(path).lstrip("/")
