"""Builds the user's own project once, so that every cell installs the same wheel."""

import hashlib
import sys
import tempfile
import zipfile
from pathlib import Path

import msgspec
from packaging.metadata import parse_email
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from crosspin.errors import BadInput
from crosspin.locking.uv import Uv, UvFailed
from crosspin.utils.cache import process_folder
from crosspin.utils.files import digest, write_atomically
from crosspin.utils.requirements import normalize
from crosspin.utils.text import scrub

ALWAYS = 'python_version >= "3"'  # stands in a marker for the test of an extra that was chosen


class OwnWheel(msgspec.Struct, frozen=True):
    path: Path
    source: str
    requires: tuple[str, ...]
    optional: dict[str, tuple[str, ...]] = {}  # what each extra adds
    pythons: str = ""  # its Requires-Python

    def supports(self, minor: str) -> bool:
        return any(f"{minor}.{patch}" in SpecifierSet(self.pythons) for patch in (0, 99))


def build_own_wheel(folder: Path, extras: tuple[str, ...], uv: Uv) -> OwnWheel:
    with tempfile.TemporaryDirectory() as scratch:
        try:
            # setuptools packs whatever is in its build folder, such as a module that has since been renamed.
            Path(scratch, "setup.cfg").write_text(f"[build]\nbuild_base = {scratch}/build\n", encoding="utf-8")
            options = ["--wheel", "--no-sources", f"--python={sys.executable}", f"--out-dir={scratch}"]
            uv("build", *options, str(folder), variables={"DIST_EXTRA_CONFIG": f"{scratch}/setup.cfg"})
        except UvFailed as error:
            if "build-system.requires" in error.output:  # the build tool could not be fetched
                raise
            raise BadInput(f"{folder}: the project does not build:\n{scrub(error.output)[-1500:]}") from None
        (built,) = Path(scratch).glob("*.whl")
        with zipfile.ZipFile(built) as wheel:
            files = {name: hashlib.sha256(wheel.read(name)).hexdigest() for name in wheel.namelist()}
            metadata, _ = parse_email(wheel.read(next(name for name in files if name.endswith(".dist-info/METADATA"))))
        # The rest of the metadata holds the README and the version, and a change in those alone needs no new run.
        code = {name: content for name, content in files.items() if ".dist-info/" not in name}
        entry_points = [content for name, content in files.items() if name.endswith("/entry_points.txt")]
        source = digest([code, entry_points, metadata.get("requires_python")])
        path = process_folder() / digest(files) / built.name
        write_atomically(path, built.read_bytes())
    provided, lines = (
        [canonicalize_name(each) for each in metadata.get("provides_extra", [])],
        metadata.get("requires_dist", []),
    )
    if unknown := set(extras) - set(provided):
        raise BadInput(f"{folder}: the project has no extra {', '.join(sorted(unknown))}")
    try:
        requires = [normalize(each) for line in lines for each in _wanted(line, extras)]
    except ValueError as error:
        raise BadInput(f"{folder}: {error}") from None
    optional = {
        str(extra): tuple(each for line in lines for each in _wanted(line, (extra,)) if each != line)
        for extra in provided
    }
    return OwnWheel(path, source, tuple(requires), optional, metadata.get("requires_python", ""))


def _wanted(line: str, extras: tuple[str, ...]) -> list[str]:
    """Other markers are left to uv, which knows the cell's Python."""
    requirement = Requirement(line)
    marker = str(requirement.marker or "")
    if "extra" not in marker:
        return [line]
    requirement.marker = None
    chosen = [marker.replace(test, ALWAYS) for extra in extras if (test := f'extra == "{extra}"') in marker]
    return [f"{requirement}; {each}" for each in chosen]
