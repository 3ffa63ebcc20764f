"""The releases that can be installed for a user's Python, and a look inside their wheels."""

import contextlib
import functools
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from crosspin.engine.environments.model import Interpreter
from crosspin.locking.index import Index, NotListed
from crosspin.locking.pages import Upload

MAX_LOOK_BYTES = 100_000_000  # a larger wheel is not worth fetching just to look for a name


class InstallableReleases:
    def __init__(self, index: Index, interpreter: Interpreter, work: Path) -> None:
        self.uv, self.prefetch = index.uv, index.prefetch
        self._index, self._interpreter, self._work = index, interpreter, work
        python = Version(interpreter.version).release[:2]
        name = f"cp{python[0]}{python[1]}"
        abi = f"{name}t" if interpreter.is_free_threaded else name
        self._tags = {*tags.cpython_tags(python, [abi]), *tags.compatible_tags(python, name)}
        self._wheels = functools.cache(self._fitting_wheels)
        self._dates = functools.cache(self._first_uploads)

    def of(self, package: str) -> list[str]:
        """Oldest first, without yanked releases and pre-releases. Empty for a package that the index lacks."""
        return [str(version) for version in sorted(self._wheels(package))]

    def date(self, package: str, version: str) -> str:
        """When it came out, or nothing. `2.7.1+cpu` came out with 2.7.1."""
        return self._dates(package).get(Version(Version(version).public), "")

    def size(self, package: str, version: str) -> int:
        """Give the bytes of a release's wheel, or 0 if the index does not say."""
        wheel = self._wheels(package).get(Version(version))
        return wheel.size if wheel else 0

    def has_wheel(self, package: str, version: str) -> bool:
        """Tell whether a wheel of this release fits, a yanked one included."""
        wheels = (upload for upload in self._uploads(package) if upload.is_wheel and upload.version == Version(version))
        return any(map(self._fits, wheels))

    def is_small(self, package: str) -> bool:
        return all(wheel.size <= MAX_LOOK_BYTES for wheel in self._wheels(package).values())

    @contextlib.contextmanager
    def unpacked(self, package: str, version: str) -> Iterator[Path]:
        """The wheel's files, in a folder of their own. None of its code runs."""
        with tempfile.TemporaryDirectory(dir=self._work) as folder:
            options = ["--no-deps", "--only-binary=:all:", f"--python={self._interpreter.executable}"]
            self.uv("pip", "install", *options, f"--target={folder}", f"{package}=={version}")
            yield Path(folder)

    def _uploads(self, package: str) -> list[Upload]:
        try:
            return self._index.uploads(package)
        except NotListed:
            return []

    def _first_uploads(self, package: str) -> dict[Version, str]:
        latest_first = sorted(self._uploads(package), key=lambda upload: upload.time, reverse=True)
        return {Version(upload.version.public): upload.time for upload in latest_first}

    def _fitting_wheels(self, package: str) -> dict[Version, Upload]:
        usable = (each for each in self._uploads(package) if each.is_wheel and not each.yanked)
        return {each.version: each for each in usable if not each.version.is_prerelease and self._fits(each)}

    def _fits(self, wheel: Upload) -> bool:
        try:
            wheel_tags = parse_wheel_filename(wheel.filename)[3]
        except InvalidWheelFilename:
            return False
        return not self._tags.isdisjoint(wheel_tags) and _allows(wheel.requires_python, self._interpreter.version)


def _allows(requires_python: str, version: str) -> bool:
    """Read Requires-Python as installers do: `>=3.6.*` means `>=3.6`, and what cannot be read allows all."""
    try:
        return version in SpecifierSet(re.sub(r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", requires_python))
    except InvalidSpecifier:
        return True
