"""The user's own environment with some packages changed. Nothing in it is touched: the changes lie beside it.

So it keeps what no index has: editable installs, `+cpu` builds, local patches and conda's libraries.
"""

import os
from collections.abc import Iterator, Mapping, Sequence, Set
from pathlib import Path

from crosspin.engine.environments.installed import UserEnvironment
from crosspin.engine.environments.model import OBSERVER_FILE, Installation, metadata_in, under
from crosspin.locking.model import Changes
from crosspin.locking.uv import Uv, UvFailed
from crosspin.specs.model import Cell
from crosspin.utils.files import remove_tree


class ChangedEnvironment:
    def __init__(self, original: UserEnvironment, folder: Path, uv: Uv, observer: str) -> None:
        """`observer` is the line that starts the observer."""
        self._original, self._folder, self._uv, self._observer = original, folder, uv, observer

    def install(self, cell: Cell, versions: Changes, *, afresh: bool) -> Installation:
        interpreter, packages, added = self._original.interpreter, self._original.packages, self._folder / "added"
        remove_tree(self._folder)
        site = under(added, interpreter.purelib)
        releases = {name: version for name, version in versions.changed.items() if version}
        # The same releases again are a test for damage, and a damaged file may be a link into uv's cache.
        self._add(releases, added, from_cache=not versions.changed.items() <= self._original.versions.items())
        site.mkdir(parents=True, exist_ok=True)
        (site / OBSERVER_FILE).write_text(self._observer, encoding="ascii")
        replaced = [packages[name] for name in versions.changed if name in packages]
        files = {
            os.path.normpath(f"{site}/{file}")
            for old in replaced
            for site in [old.metadata.parent]
            for file in old.files
        }
        return Installation(
            interpreter,
            {name: package.metadata for name, package in packages.items() if name in versions.versions}
            | metadata_in(site),
            [name for name, package in packages.items() if package.location],
            added,
            frozenset(map(Path, _outermost(files, interpreter.sites))),
        )

    def _add(self, releases: Mapping[str, str], added: Path, *, from_cache: bool) -> None:
        """Install under a prefix of our own, and move each part to where this environment has it."""
        if not releases:
            return
        interpreter, staged = self._original.interpreter, self._folder / "staged"
        pins = [f"{name}=={version}" for name, version in releases.items()]
        options = ["--no-deps", "--only-binary=:all:", f"--python={interpreter.executable}", f"--prefix={staged}"]
        try:  # the index was asked when the change was planned
            self._uv("pip", "install", *options, *pins, "--offline" if from_cache else "--no-cache")
        except UvFailed:
            if not from_cache:
                raise
            self._uv("pip", "install", *options, *pins)
        places = {staged / "bin": interpreter.scripts, staged / "share": f"{interpreter.prefix}/share"}
        places |= dict.fromkeys(staged.glob("lib*/python*/*-packages"), interpreter.purelib)
        for part, place in places.items():
            for entry in part.iterdir() if part.is_dir() else ():
                under(added, place).mkdir(parents=True, exist_ok=True)
                entry.rename(under(added, place) / entry.name)


def _outermost(files: Set[str], sites: Sequence[str]) -> Iterator[str]:
    """Name a whole folder in place of its files where no others are left in it, since an empty one can be imported.

    The paths are strings, as a large package has ten thousand.
    """
    gone, folders, inside = set(files), set[str](), tuple(f"{site}/" for site in sites)
    for path in files:
        while (path := path.rpartition("/")[0]).startswith(inside) and path not in folders:
            folders.add(path)
    for folder in sorted(filter(os.path.isdir, folders), key=len, reverse=True):
        if all(f"{folder}/{name}" in gone or name == "__pycache__" for name in os.listdir(folder)):  # noqa: PTH208
            gone.add(folder)
    return (path for path in gone if path.rpartition("/")[0] not in gone and os.path.lexists(path))
