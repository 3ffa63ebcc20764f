"""The releases that can be installed for a user's Python, and a look inside any release."""

import functools
import re

from msgspec.structs import replace
from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from crosspin.engine.environments.contents import Contents, published_contents
from crosspin.engine.environments.model import Interpreter
from crosspin.locking.index import Index, NotListed
from crosspin.locking.pages import Upload


class InstallableReleases:
    def __init__(self, index: Index, interpreter: Interpreter, *, with_sources: bool = False) -> None:
        """`with_sources` counts the source releases of packages that take no compiler as installable."""
        self.index, self.interpreter, self.with_sources = index, interpreter, with_sources
        self.prefetch = index.prefetch
        python = Version(interpreter.version).release[:2]
        name = f"cp{python[0]}{python[1]}"
        abi = f"{name}t" if interpreter.is_free_threaded else name
        self._tags = {*tags.cpython_tags(python, [abi]), *tags.compatible_tags(python, name)}
        self._files = functools.cache(self._files_by_release)
        self._fitting = functools.cache(self._fitting_files)
        self._dates = functools.cache(self._first_uploads)
        self.contents = functools.cache(self._contents)

    def of(self, package: str) -> list[str]:
        """Oldest first, without yanked releases and pre-releases. Empty for a package that the index lacks."""
        return [str(version) for version in self._fitting(package)]

    def for_any_python(self, package: str) -> list[str]:
        """List the same, with those that cannot be installed here."""
        return [str(version) for version, files in self._files(package).items() if _is_offered(version, files)]

    def on_python(self, minor: str) -> "InstallableReleases":
        other = replace(self.interpreter, version=f"{minor}.99", is_free_threaded=False)
        return InstallableReleases(self.index, other, with_sources=self.with_sources)

    def date(self, package: str, version: str) -> str:
        """When it came out, or nothing. `2.7.1+cpu` came out with 2.7.1."""
        return self._dates(package).get(Version(Version(version).public), "")

    def size(self, package: str, version: str) -> int:
        """Give the bytes of a release's download, or 0 if the index does not say."""
        file = self._fitting(package).get(Version(version))
        return file.size if file else 0

    def can_install(self, package: str, version: str) -> bool:
        """Tell the same of one release, which may be yanked or a pre-release."""
        return self._best(package, self._files(package).get(Version(version), [])) is not None

    def has_wheel(self, package: str, version: str) -> bool:
        return any(map(self._fits, self._files(package).get(Version(version), [])))

    def source_to_build(self, package: str, version: str) -> Upload | None:
        """Give a release's source, if no wheel of it fits."""
        files = self._files(package).get(Version(version), [])
        return None if self.has_wheel(package, version) else next(filter(self._is_source, files), None)

    def is_compiled(self, package: str) -> bool:
        """Tell whether the newest release that has wheels has none for all platforms."""
        wheels = (
            [file.filename for file in files if file.is_wheel] for files in reversed(self._files(package).values())
        )
        return not any(name.endswith("-any.whl") for name in next(filter(None, wheels), ["-any.whl"]))

    def _contents(self, package: str, version: str) -> Contents | None:
        files = self._files(package).get(Version(version), [])
        best = max(files, key=lambda file: (self._fits(file), file.is_wheel, "linux" in file.filename), default=None)
        return published_contents(best) if best else None

    def _files_by_release(self, package: str) -> dict[Version, list[Upload]]:
        releases: dict[Version, list[Upload]] = {}
        try:
            for upload in self.index.uploads(package):
                releases.setdefault(upload.version, []).append(upload)
        except NotListed:
            return {}
        return dict(sorted(releases.items()))

    def _first_uploads(self, package: str) -> dict[Version, str]:
        releases = reversed(self._files(package).items())
        return {Version(version.public): min(file.time for file in files) for version, files in releases}

    def _fitting_files(self, package: str) -> dict[Version, Upload]:
        offered = {version: files for version, files in self._files(package).items() if _is_offered(version, files)}
        best = {
            version: self._best(package, [file for file in files if not file.yanked])
            for version, files in offered.items()
        }
        return {version: file for version, file in best.items() if file}

    def _best(self, package: str, files: list[Upload]) -> Upload | None:
        """A release with wheels only for other Pythons is left to those."""
        if self.with_sources and not any(file.is_wheel for file in files) and not self.is_compiled(package):
            return next(filter(self._is_source, files), None)
        return next(filter(self._fits, files), None)

    def _is_source(self, file: Upload) -> bool:
        return file.filename.endswith((".tar.gz", ".zip")) and _allows(file.requires_python, self.interpreter.version)

    def _fits(self, file: Upload) -> bool:
        try:
            is_for_here = file.is_wheel and not self._tags.isdisjoint(parse_wheel_filename(file.filename)[3])
        except InvalidWheelFilename:
            return False
        return is_for_here and _allows(file.requires_python, self.interpreter.version)


def _is_offered(version: Version, files: list[Upload]) -> bool:
    return not version.is_prerelease and not all(file.yanked for file in files)


def _allows(requires_python: str, version: str) -> bool:
    """Read Requires-Python as installers do: `>=3.6.*` means `>=3.6`, and what cannot be read allows all."""
    try:
        return version in SpecifierSet(re.sub(r"([<>]=?\s*[\d.]*\d)\.\*", r"\1", requires_python))
    except InvalidSpecifier:
        return True
